"""From a client's payload to an event that is complete, and from the reply to the client's own format."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS, calls
from raebyes_adapters.model import LIVE, PROBE, Adapter, Event, Reply, Simulation
from raebyesd.turns import governance, stops
from raebyesd.turns.keeper import Keeper
from raebyesd.turns.presence import transcript_tail
from raebyesd.verdict.job import Job
from raebyesd.workspace.store import LARGE

T = TypeVar("T")

MOST_SESSIONS = 256
_LENDER = "claude-code"


class Gateway:
    def __init__(self, keeper: Keeper, handle: Callable[[Event, Job], Reply]) -> None:
        self._keeper = keeper
        self._handle = handle
        # By session: whether its client's own hooks run, and the agent's last message.
        self._native: dict[str, bool] = {}
        self._said: dict[str, str] = {}

    def answer(self, body: bytes, job: Job) -> bytes:
        """The body is `CLIENT` or `CLIENT:EVENT`, a newline and the payload."""
        address, _, payload = body.partition(b"\n")
        client, _, occasion = address.decode(errors="replace").partition(":")
        if not (named := ADAPTERS.get(client)):
            raise RaebyesError(f"There is no client {client!r}. Try: {', '.join(ADAPTERS)}.")
        try:
            if occasion:
                payload = calls.dump(calls.load(payload) | {"hook_event_name": occasion})
            borrowers = (each for each in ADAPTERS.values() if client == _LENDER and each.borrows(payload))
            adapter = next(borrowers, named)
            event = adapter.parse(payload)
        except ValueError as error:
            raise RaebyesError(str(error)) from error
        if event.session == PROBE:
            return adapter.render(payload, Reply(refuse=LIVE))
        if self._is_repeat(adapter, event.session, borrowed=adapter is not named):
            return adapter.render(payload, Reply())
        if event.kind == "start" and job.output:
            # The relay hands this to the agent's shell.
            job.output(os.fsencode(adapter.shell_setup(str(self._keeper.root))))
        return adapter.render(payload, self._handle(self._completed(adapter, self._placed(event)), job))

    def _is_repeat(self, adapter: Adapter, session: str, *, borrowed: bool) -> bool:
        """Decided once a session: a client may not load hooks that were installed after it began."""
        with self._keeper.lock:
            if not borrowed:
                _remember(self._native, session, True)
            elif session not in self._native:
                path = adapter.files[0]
                _remember(
                    self._native, session, governance.has_hooks(path, self._keeper.baseline().read(path))
                )
            return borrowed and self._native[session]

    def _placed(self, event: Event) -> Event:
        """A path that no folder came with is from the workspace's root."""
        whole = partial(os.path.join, self._keeper.root)
        edits = {whole(path): simulation for path, simulation in event.edits.items()}
        for target, source in event.moves.items():
            edits[whole(target)] = partial(_moved, edits[whole(target)], whole(source))
        return replace(event, edits=edits, reads=tuple(map(whole, event.reads)))

    def _completed(self, adapter: Adapter, event: Event) -> Event:
        with self._keeper.lock:
            if event.kind == "prompt" and stops.is_echo(self._keeper.state, event):
                return replace(event, kind="wake")
            if event.kind in ("prompt", "said"):
                _remember(self._said, event.session, event.text if event.kind == "said" else "")
            if event.kind != "stop":
                return event
            earlier = self._said.pop(event.session, "")
            if event.cumulative:
                _remember(self._said, event.session, event.text)
                return replace(event, text=event.text.removeprefix(earlier))
        if adapter.last_message:
            earlier = adapter.last_message(transcript_tail(event))
        return replace(event, text=event.text or earlier)


def _moved(simulation: Simulation, source: str, present: bytes | None) -> bytes | None:
    with suppress(OSError):
        if os.path.isfile(source) and os.path.getsize(source) <= LARGE:
            with open(source, "rb") as file:
                return simulation(file.read())
    return simulation(None) or present


def _remember(memory: dict[str, T], session: str, value: T) -> None:
    memory.pop(session, None)
    memory[session] = value
    if len(memory) > MOST_SESSIONS:
        del memory[next(iter(memory))]
