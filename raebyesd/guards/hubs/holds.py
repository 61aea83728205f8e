"""Which session holds each hub that it has edited.

A hold is a session's and not one agent's. Nothing tells when a sub-agent has handed its work back, so a hold
of its own would lock out the agent that waits for it.
"""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from raebyes_adapters.model import Event
from raebyesd.guards.hubs import records
from raebyesd.turns import processes
from raebyesd.turns.guard import Context
from raebyesd.turns.presence import Call

RECORD = "hub holds"


@dataclass(frozen=True)
class Hold:
    path: str
    label: str
    session: str
    agent: str
    # Its client's process id and time of birth, by which a daemon that has restarted knows whether it lives.
    client: tuple[int, float] | None


class Holds:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        # Replaced and never altered, so that hooks read it without the lock.
        self.by_path = {each.path: each for each in records.load(context.keeper.store, RECORD, Hold)}
        self._started = time.monotonic()
        self._heard: dict[str, float] = {}
        self._clients: dict[str, psutil.Process | None] = {}
        # Where the last that was heard of a session is the start of a call.
        self._last_call: dict[str, Call] = {}

    def hear(self, event: Event) -> None:
        self._heard[event.session] = time.monotonic()
        self._last_call.pop(event.session, None)
        for call in self._context.presence.calls(event.session):
            self._clients[event.session] = call.client
            if call.event is event:
                self._last_call[event.session] = call

    def silence(self, session: str) -> float:
        return time.monotonic() - self._heard.get(session, self._started)

    def is_alive(self, hold: Hold) -> bool:
        if hold.session in self._heard:
            return self._context.presence.is_alive(hold.session)
        if hold.client:
            with suppress(psutil.Error):
                process = psutil.Process(hold.client[0])
                return abs(process.create_time() - hold.client[1]) < 2 and processes.is_alive(process)
        return False

    def was_interrupted(self, hold: Hold) -> bool:
        """Its client then sends no stop, and waits for the person."""
        call = self._last_call.get(hold.session)
        return call is not None and self._context.presence.was_dropped(call)

    def take(self, path: str, label: str, session: str, agent: str) -> None:
        """Unless it is held already."""
        hold = Hold(path, label, session, agent, _identity(self._clients.get(session)))
        with self._lock:
            if path in self.by_path:
                return
            self._keep(self.by_path | {path: hold})
        self._record(hold, "taken", f"{label} is locked until the tests of its dependents pass.")

    def release(self, hold: Hold, why: str) -> None:
        with self._lock:
            if self.by_path.get(hold.path) is not hold:
                return
            self._keep({path: each for path, each in self.by_path.items() if each is not hold})
        self._record(hold, "released", f"{hold.label} is free: {why}.")

    def _keep(self, holds: dict[str, Hold]) -> None:
        self.by_path = holds
        records.save(self._context.keeper.store, RECORD, holds.values())

    def _record(self, hold: Hold, action: str, summary: str) -> None:
        self._context.keeper.journal.record("hub", summary, agent=hold.agent, action=action, path=hold.path)


def _identity(process: psutil.Process | None) -> tuple[int, float] | None:
    with suppress(psutil.Error):
        return (process.pid, process.create_time()) if process else None
    return None
