"""Keeps track of whose turn it is, from a client's events."""

from __future__ import annotations

import threading
from typing import Any

from raebyes_adapters.model import CALLS, Event
from raebyesd.turns.judge import Judge
from raebyesd.turns.presence import Call
from raebyesd.workspace.watcher import Watcher


class Follower:
    def __init__(self, judge: Judge, watcher: Watcher, closing: threading.Event) -> None:
        self._judge = judge
        self._keeper = judge.keeper
        self._presence = judge.presence
        self._authors = judge.authors
        self._watcher = watcher
        self._heard = threading.Event()
        threading.Thread(target=self._watch_calls, args=[closing], daemon=True).start()

    def _watch_calls(self, closing: threading.Event) -> None:
        while not closing.wait(0.25):
            self._heard.clear()
            if self._keeper.state.at_rest and not self._presence.calls():
                self._heard.wait()
            for call in self._presence.calls():
                self._presence.note_waiting(call)
                if self._presence.was_dropped(call):
                    with self._keeper.lock:
                        self._finish([call] if call in self._presence.calls() else [])

    def _finish(self, calls: list[Call]) -> list[str]:
        if any(call.not_before for call in calls):
            self._authors.catch_up_fully()
        return self._authors.finish(calls)

    def follow(self, event: Event, hook: int) -> None:
        with self._keeper.editing() as state:
            state.hooks_seen |= not event.proxied
            self._presence.hear(event, hook)
            if self._judge.bench.running:
                self._presence.doubt()
            if event.kind in ("start", "prompt", "end") and not event.unawaited:
                self._the_person_speaks(event)
            elif event.kind == "done":
                self._call_ended(event)
            elif event.kind in (*CALLS, "stop"):
                self._the_agent_acts(event)
            self._presence.blind = state.turn.open
        self._heard.set()

    def _the_person_speaks(self, event: Event) -> None:
        keeper, turn = self._keeper, self._keeper.state.turn
        self._finish(self._presence.calls(event.session))
        if turn.open and not turn.idle:
            self._authors.catch_up_fully()
        self._presence.set_working(event.session, False)
        # This may also be a client that an agent's command has started.
        if self._presence.others_at_work(event.session):
            self._reopen()
        else:
            self._authors.finish(self._presence.calls())
            self._presence.dismiss_all()
            self._close_abandoned_turn()
            self._presence.blind = False
            if event.kind != "end":
                keeper.adopt_between_turns(self._authors.author)
            if event.kind == "prompt":
                keeper.open_turn(by_person=True)
                self._authors.restart_from(keeper.files.last.tree)
                self._judge.lab.forget()
        self._presence.set_working(event.session, event.kind == "prompt")

    def _close_abandoned_turn(self) -> None:
        """Clients skip the stop hook after an interrupt."""
        state = self._keeper.state
        if state.turn.open and state.turn.idle:
            state.turn.open, state.turn.end = False, state.turn.start
        elif state.turn.open:
            judgement = self._judge.without_runs("The last turn was interrupted before its checks ran.")
            self._judge.end_turn(judgement)
            if judgement.report.verdict != "unchanged":
                state.unseen = judgement.report

    def _the_agent_acts(self, event: Event) -> None:
        self._reopen()
        self._keeper.state.turn.idle = False
        self._presence.set_working(event.session, True)
        if event.kind == "stop":
            self._authors.finish(
                call for call in self._presence.calls(event.session) if _is_over(call, event)
            )
            self._authors.catch_up_fully()
            return
        if not event.proxied:
            self._presence.trust_silence(event.session)
        if event.kind != "read":
            self._authors.catch_up(self._watcher.glance())

    def _reopen(self) -> None:
        if not self._keeper.state.turn.open:
            self._keeper.open_turn(by_person=False)
            self._authors.restart_from(self._keeper.tree(self._keeper.state.turn.start))

    def _call_ended(self, event: Event) -> None:
        calls = [call for call in self._presence.calls(event.session) if call.event.call == event.call]
        paths = self._finish(calls)
        if event.after != "read":
            if not calls:  # its start went unseen
                self._authors.restart_from(self._keeper.files.snapshot().tree)
            summary = event.text if event.after == "shell" else " ".join([event.tool, *paths[:3]])
            data: dict[str, Any] = {"tool": event.tool, "paths": paths[:100], "command": event.text[:2000]}
            self._keeper.journal.record("tool", summary[:200], agent=event.agent, failed=event.failed, **data)


def _is_over(call: Call, stop: Event) -> bool:
    """A sub-agent in the background goes on past the stop."""
    return call.event.agent == stop.agent or not stop.background
