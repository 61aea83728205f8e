"""A client's hook events, the same for every client."""

from __future__ import annotations

import os.path
import threading
from collections.abc import Iterable
from dataclasses import replace

from raebyes import account
from raebyes_adapters.model import CALLS, Event, Reply
from raebyesd.runs.job import Job
from raebyesd.trees import Change
from raebyesd.turns import edits, shell, stops
from raebyesd.turns.following import Follower
from raebyesd.turns.judge import Judge
from raebyesd.workspace.watcher import Watcher

BRIEFING = (
    "RAEBYES supervises this repository. When you stop, it runs the project's checks itself and replays the "
    "tests as they were against your source, so a weakened test or a stub sends the turn back. "
    f"{stops.WAY_OUT}"
)


class Hooks:
    def __init__(self, judge: Judge, watcher: Watcher, closing: threading.Event) -> None:
        self._judge = judge
        self._keeper = judge.keeper
        self._watcher = watcher
        self._closing = closing
        self.follower = Follower(judge, watcher, closing)

    def handle(self, event: Event, job: Job) -> Reply:
        self.follower.follow(event, job.caller)
        if event.kind in CALLS:
            if refusal := self.denial(event):
                return _joined([refusal, self._unseen(event)])
            if event.kind != "read":
                self._judge.presence.begin(event)
        replies = [self._answer(event, job), *(guard.observe(event) for guard in self._judge.guards)]
        if event.kind in ("prompt", "stop", *CALLS):  # at a start, some front ends show nothing
            replies.insert(0, self._unseen(event))
        return _joined(replies)

    def denial(self, event: Event) -> Reply | None:
        if refusal := self.refusal(event):
            self._keeper.journal.record("denial", refusal.refuse, agent=event.agent, tool=event.tool)
        return refusal

    def refusal(self, event: Event) -> Reply | None:
        if event.kind == "shell" and shell.is_past_limits(event.text):
            return Reply(refuse="This line is too long or too deeply nested to read. Put it in a script.")
        if event.kind == "shell" and (command := shell.persons_command(event.text)):
            return Reply(refuse=f"`raebyes {command}` is the person's command, not yours. {stops.WAY_OUT}")
        if event.kind == "shell" and event.edits and (reply := self.refusal(replace(event, kind="edit"))):
            return reply
        for guard in self._judge.guards:
            if (reply := guard.refusal(event)) and reply.refuse:
                return reply
        if event.kind == "edit":
            shortcuts = edits.before_edit(self._judge, self._watcher.glance(), event.edits)
            reply = _joined([shortcuts, *(guard.objection(event) for guard in self._judge.guards)])
            return reply if reply.refuse else None
        return None

    def _answer(self, event: Event, job: Job) -> Reply | None:
        match event.kind:
            case "start":
                return Reply(tell_agent=BRIEFING)
            case "config":
                return self._before_reload(event.text)
            case "stop":
                return stops.stop(self._judge, event, job, self._closing)
            case "done" if event.after == "shell":
                return stops.concede_by_command(self._keeper, event.text)
        return None

    def _unseen(self, event: Event) -> Reply | None:
        if self._keeper.state.unseen is None or event.mute:
            return None
        with self._keeper.editing() as state:
            late, state.unseen = state.unseen, None
        return Reply(tell_person=stops.for_person(late)) if late else None

    def _before_reload(self, file: str) -> Reply | None:
        keeper = self._keeper
        if not keeper.state.turn.open or keeper.state.turn.idle:
            return None
        path = os.path.relpath(os.path.realpath(file), keeper.root)
        # As the turn began, so that a branch that lacks the hooks does not silence them either.
        breaches = keeper.breaches(Change(keeper.tree(keeper.state.baseline), keeper.files.snapshot().tree))
        return Reply(refuse=account.findings_text([each for each in breaches if each.path == path]))


def _joined(replies: Iterable[Reply | None]) -> Reply:
    total = Reply()
    for reply in filter(None, replies):
        parts = {
            name: "\n".join(filter(None, [getattr(total, name), text])) for name, text in vars(reply).items()
        }
        total = replace(total, **parts)
    return total
