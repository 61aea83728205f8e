"""When an agent could have written a file. A change made at any other time is the person's.

A tool call is live from the hook before it to the hook after it. Processes that it leaves behind are taken to
write for a while longer. Older ones, such as a development server, only cast doubt.
"""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

import psutil

from raebyes_adapters.model import Event
from raebyesd import clock
from raebyesd.turns import processes

YOUNG = 120  # seconds for which a process that outlives its call is taken to write
ABSENT = 600  # seconds of silence after which a session no longer counts as working
DAY = 86_400
HOOK_DELAY = 1.5  # seconds between the end of a quick command and its hook, at worst
_TRANSCRIPT_TAIL = 1 << 18


class Author(Enum):
    AGENT = auto()
    PERSON = auto()
    UNSURE = auto()  # most likely the person, but a process of the agent's was running


@dataclass(eq=False)
class Call:
    event: Event
    client: psutil.Process | None
    older: frozenset[int]
    # More than one hook came from that process, so it is the client and no wrapper.
    steady: bool
    # The client is asking the person for permission, so the call may not have begun.
    asking: bool = False
    not_before: float = 0
    stirred: float = 0  # when a new process of the client's was last seen
    over: threading.Event = field(default_factory=threading.Event)

    @property
    def wild(self) -> bool:
        return self.event.wild


@dataclass
class Session:
    client: psutil.Process | None
    heard: float = 0
    steady: bool = False
    working: bool = False
    # It has sent a hook around a tool call, so silence means that no tool is running.
    reports_tools: bool = False


def transcript_tail(event: Event) -> bytes:
    with suppress(OSError, ValueError):
        if Path(event.transcript).is_file():
            with open(event.transcript, "rb") as file:
                file.seek(max(0, file.seek(0, 2) - _TRANSCRIPT_TAIL))
                return file.read()
    return b""


class Presence:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.RLock()
        self._sessions: dict[str, Session] = {}
        self._calls: dict[tuple[str, str], Call] = {}
        self._strays: dict[psutil.Process, float] = {}
        self._claimed_until = 0.0
        self._doubted_until = 0.0
        # A turn is open. With no session at work to account for it, every change is the agent's.
        self.blind = True
        # No person works in this tree.
        self.alone = False

    def hear(self, event: Event, hook: int) -> None:
        """Any event, before anything is decided on it."""
        with self._lock:
            session = self._sessions.get(event.session)
            if session is None or not (session.client and processes.is_alive(session.client)):
                session = self._sessions[event.session] = Session(processes.client_of(hook))
            session.heard, session.steady = clock.now(), bool(session.heard)
            if event.kind == "end":
                session.client = None
            if event.kind == "asking":
                for call in self._calls_of(event.session):
                    call.asking |= (call.event.tool, call.event.text) == (event.tool, event.text)

    def set_working(self, session: str, working: bool) -> None:
        self._sessions[session].working = working

    def dismiss_all(self) -> None:
        with self._lock:
            self._sessions = {
                name: each for name, each in self._sessions.items() if clock.now() - each.heard < DAY
            }
            for session in self._sessions.values():
                session.working = False

    def trust_silence(self, session: str) -> None:
        self._sessions[session].reports_tools = True

    def begin(self, event: Event) -> None:
        older = frozenset(psutil.pids() if event.wild else ())
        with self._lock:
            session = self._sessions[event.session]
            self._calls[event.session, event.call] = Call(event, session.client, older, session.steady)

    def calls(self, session: str | None = None) -> list[Call]:
        with self._lock:
            return list(self._calls.values()) if session is None else self._calls_of(session)

    def _calls_of(self, session: str) -> list[Call]:
        return [call for (owner, _), call in self._calls.items() if owner == session]

    def finish(self, call: Call) -> None:
        left = processes.started_by(call.client, call.older, self._root) if call.wild else set()
        with self._lock:
            self._calls.pop((call.event.session, call.event.call), None)
            if left and not self._strays:
                threading.Thread(target=self._follow_strays, daemon=True).start()
            self._strays = dict.fromkeys(left, clock.now() + YOUNG) | self._strays
        call.over.set()

    def linger(self) -> None:
        """The client says that background work goes on."""
        with self._lock:
            if not self._strays:
                self._claimed_until = clock.now() + YOUNG

    def has_strays(self) -> bool:
        return bool(self._strays)

    def doubt(self) -> None:
        """The agent's code has been running until now, in a check."""
        self._doubted_until = clock.now()

    def is_alive(self, session: str) -> bool:
        """Whether its client is still running."""
        known = self._sessions.get(session)
        return bool(known and known.client and processes.is_alive(known.client))

    def sessions_of(self, clients: list[psutil.Process]) -> list[str]:
        """The one that was heard last comes first."""
        with self._lock:
            names = [name for name, each in self._sessions.items() if each.client in clients]
            return sorted(names, key=lambda name: -self._sessions[name].heard)

    def others_at_work(self, session: str) -> bool:
        with self._lock:
            return any(self._at_work(name) for name in self._sessions if name != session)

    def _at_work(self, name: str) -> bool:
        session = self._sessions[name]
        return session.working and clock.now() - session.heard < ABSENT and self.is_alive(name)

    def author(self, path: str, *, when: float | None = None) -> Author:
        """Who changed this file, at `when` or else just now. May wait for a hook: hold no lock for "now"."""
        when = None if when is None else clock.of(when)
        with self._lock:
            working = [each for each in self._sessions.values() if each.working]
            if self.alone or (self.blind and not working) or not all(each.reports_tools for each in working):
                return Author.AGENT
            location = (self._root / path).resolve()
            calls = [
                call
                for call in self._calls.values()
                if call.wild or any(Path(each).resolve() == location for each in call.event.edits)
            ]
        if any(self._is_running(call) if when is None else when > call.not_before for call in calls):
            return Author.AGENT
        moment = clock.now() if when is None else when
        with self._lock:
            if moment <= max([self._claimed_until, *self._strays.values()]):
                return Author.AGENT
            return Author.UNSURE if self._strays or moment <= self._doubted_until else Author.PERSON

    def _is_running(self, call: Call) -> bool:
        if not (call.asking or self.was_dropped(call)):
            return True
        if call.wild and processes.started_by(call.client, call.older, self._root):
            return True
        return call.over.wait(HOOK_DELAY)

    def note_waiting(self, call: Call) -> None:
        """No hook says that the person gave permission, but a command shows as a process."""
        if call.asking and call.event.kind == "shell":
            if processes.started_by(call.client, call.older, self._root):
                call.stirred = clock.now()
            elif clock.now() - call.stirred > HOOK_DELAY:
                call.not_before = clock.now() - HOOK_DELAY

    def was_dropped(self, call: Call) -> bool:
        """No hook follows a call that the person refused or cut short, but the transcript has its result."""
        if call.steady and call.client and not processes.is_alive(call.client):
            return True
        epitaph = call.event.epitaph.encode(errors="replace")
        return bool(epitaph) and epitaph in transcript_tail(call.event)

    def _follow_strays(self) -> None:
        alive = True
        while alive:
            time.sleep(0.1)
            with self._lock:
                now = clock.now()
                self._doubted_until = now
                for process, until in list(self._strays.items()):
                    if not processes.is_alive(process):
                        self._claimed_until = max(self._claimed_until, min(until, now))
                        del self._strays[process]
                alive = bool(self._strays)
