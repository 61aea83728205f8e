"""Fills in what a client's payload leaves out, from its earlier events, its transcript and the files."""

from __future__ import annotations

import os.path
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from raebyes_adapters import calls
from raebyes_adapters.model import CALLS, Adapter, Event, Simulation
from raebyesd.recent import Recent
from raebyesd.turns import stops
from raebyesd.turns.keeper import Keeper
from raebyesd.turns.presence import transcript_tail
from raebyesd.workspace.store import LARGE

TRANSCRIPT_LAG = 1.0  # seconds, at worst


class Completer:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        # By session: the client of each that is known to be no sub-agent, and the agent's last message.
        self._mains = Recent[str, str]()
        self._said = Recent[str, str]()
        self._calls = Recent[str, Event]()

    def complete(self, adapter: Adapter, event: Event) -> Event:
        with self._keeper.lock:
            if event.kind == "prompt" and stops.is_echo(self._keeper.state, event):
                return replace(event, kind="wake")
            event = self._with_message(self._with_call(self._with_parent(adapter, event)))
        return _consulted(adapter, self._placed(event))

    def _with_parent(self, adapter: Adapter, event: Event) -> Event:
        """Otherwise a sub-agent's writes would be another agent's, for which no stop is held."""
        if event.kind in ("prompt", "stop"):
            self._mains[event.session] = adapter.title
        stray = adapter.hides_parents and event.kind in (*CALLS, "done") and event.session not in self._mains
        if not (stray and self._keeper.state.turn.open):
            return event
        parents = (name for name in reversed(self._mains) if self._mains[name] == adapter.title)
        return replace(event, session=next(parents, event.session))

    def _with_call(self, event: Event) -> Event:
        """The hook after a call may give no more than its id."""
        if event.kind in CALLS:
            self._calls[event.call] = event
        elif event.kind == "done" and (call := self._calls.pop(event.call, None)) and not event.tool:
            return calls.after(call, failed=event.failed, interrupted=event.interrupted)
        return event

    def _with_message(self, event: Event) -> Event:
        if event.kind not in ("prompt", "said", "stop"):
            return event
        earlier = self._said.pop(event.session, "")
        if event.kind == "said" or event.cumulative:
            self._said[event.session] = event.text
        if event.kind != "stop":
            return event
        return replace(
            event, text=event.text.removeprefix(earlier) if event.cumulative else event.text or earlier
        )

    def _placed(self, event: Event) -> Event:
        """A path that no folder came with is from the workspace's root."""
        whole = partial(os.path.join, self._keeper.root)
        edits = {whole(path): simulation for path, simulation in event.edits.items()}
        for target, source in event.moves.items():
            edits[whole(target)] = partial(_moved, edits[whole(target)], Path(whole(source)))
        inexact = event.inexact and not all(map(os.path.exists, edits))
        if inexact:
            edits = {self._meant(path, each, whole(event.cwd)): each for path, each in edits.items()}
        return replace(event, edits=edits, inexact=inexact, reads=tuple(map(whole, event.reads)))

    def _meant(self, location: str, simulation: Simulation, cwd: str) -> str:
        """The one file whose path ends so, unless the edit would start a new one."""
        ending = "/" + os.path.relpath(location, cwd).lstrip("@/")
        found = [path for path in self._keeper.files.last.tree.entries if f"/{path}".endswith(ending)]
        return str(self._keeper.root / found[0]) if len(found) == 1 and simulation(None) is None else location


def _consulted(adapter: Adapter, event: Event) -> Event:
    if not (event.transcript and (consult := adapter.consults.get(event.kind))):
        return event
    deadline = time.monotonic() + TRANSCRIPT_LAG
    while (found := consult(event, transcript_tail(event))) is None and time.monotonic() < deadline:
        time.sleep(0.02)
    return found or event


def _moved(simulation: Simulation, source: Path, present: bytes | None) -> bytes | None:
    with suppress(OSError, ValueError):
        if source.is_file() and source.stat().st_size <= LARGE:
            return simulation(source.read_bytes())
    return simulation(None) or present
