"""A client's hook events, the same for every client."""

from __future__ import annotations

import os.path
import threading
import time
from dataclasses import replace

from raebyes import account
from raebyes_adapters.model import Event, Reply
from raebyesd.trees import Change
from raebyesd.turns import edits, shell, stops
from raebyesd.turns.judge import Judge
from raebyesd.verdict.job import Job
from raebyesd.workspace.watcher import Watcher

LONGEST_COMMAND = 600  # seconds for which a client lets a shell command run

BRIEFING = (
    "RAEBYES supervises this repository. When you stop, it runs the project's checks itself and replays the "
    "tests as they were against your source, so a weakened test or a stub sends the turn back. "
    f"{stops.WAY_OUT}"
)


class Hooks:
    def __init__(self, judge: Judge, closing: threading.Event) -> None:
        self._judge = judge
        self._keeper = judge.keeper
        self._closing = closing
        self._watcher = Watcher(judge.keeper.files)
        # When each session began a shell command that may still be running.
        self._commands: dict[str, float] = {}

    def handle(self, event: Event, job: Job) -> Reply:
        self._follow(event)
        reply = self._answer(event, job)
        with self._keeper.lock:
            if self._keeper.state.unseen is None or event.kind in ("end", "config", "other"):
                return reply
            with self._keeper.editing() as state:
                late, state.unseen = state.unseen, None
        told = [stops.for_person(late) if late else "", reply.tell_person]
        return replace(reply, tell_person="\n".join(filter(None, told)))

    def _follow(self, event: Event) -> None:
        """Keep track of whose turn it is."""
        keeper = self._keeper
        with keeper.editing() as state:
            state.hooks_seen = True
            self._commands.pop(event.session, None)
            # An agent's command can start another client, whose prompt is not the person's.
            alone = all(time.monotonic() - began > LONGEST_COMMAND for began in self._commands.values())
            if event.kind == "shell":
                self._commands[event.session] = time.monotonic()
            if event.kind in ("start", "prompt", "end") and alone:
                self._close_abandoned_turn()
                if event.kind == "start":
                    keeper.adopt()
                elif event.kind == "prompt":
                    keeper.open_turn(by_person=True)
                    self._judge.lab.forget()
            elif event.kind in ("prompt", "edit", "shell", "stop") or (
                event.kind == "wake" and state.turn.lingering
            ):
                if not state.turn.open:
                    keeper.open_turn(by_person=False)
                state.turn.idle = False

    def _close_abandoned_turn(self) -> None:
        """Clients skip the stop hook after an interrupt."""
        state = self._keeper.state
        if not state.turn.open:
            return
        if state.turn.idle:
            state.turn.open, state.turn.end = False, state.turn.start
            return
        judgement = self._judge.without_runs("The last turn was interrupted before its checks ran.")
        stops.end(self._judge, judgement)
        if judgement.report.verdict != "unchanged":
            state.unseen = judgement.report

    def _answer(self, event: Event, job: Job) -> Reply:
        match event.kind:
            case "start":
                return Reply(tell_agent=BRIEFING)
            case "edit":
                return edits.before_edit(self._judge, self._watcher.glance(), event.edits)
            case "shell" if command := shell.persons_command(event.text):
                return Reply(
                    refuse=f"`raebyes {command}` is the person's command, not yours. {stops.WAY_OUT}"
                )
            case "config":
                return self._before_reload(event.text)
            case "stop":
                return stops.stop(self._judge, event, job, self._closing)
        return Reply()

    def _before_reload(self, file: str) -> Reply:
        keeper = self._keeper
        if not keeper.state.turn.open or keeper.state.turn.idle:
            return Reply()
        path = os.path.relpath(os.path.realpath(file), keeper.root)
        breaches = keeper.breaches(Change(keeper.baseline(), keeper.files.snapshot().tree))
        return Reply(
            refuse=account.plain(account.finding_lines([each for each in breaches if each.path == path]))
        )
