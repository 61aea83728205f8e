"""Who changed a protected file just now."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from raebyes_adapters.model import Event
from raebyesd.guards.vault.record import Record
from raebyesd.turns.guard import Context
from raebyesd.turns.presence import HOOK_DELAY, Author, Call

MOST_CALLS = 64


class Witness:
    def __init__(self, context: Context, record: Record) -> None:
        self._context = context
        self._presence = context.presence
        self._record = record
        self._asked: set[str] = set()
        # The calls that may write anything, as of the last sweep.
        self._calls: list[Call] = []
        self._done: deque[tuple[str, str]] = deque(maxlen=MOST_CALLS)

    @property
    def unlocked(self) -> bool:
        """A clock that was set back locks it too."""
        return self._record.unlocked_since <= time.time() < self._record.unlocked_until

    @property
    def turn(self) -> int:
        """The open turn's number, or 0."""
        turn = self._context.keeper.state.turn
        return turn.number if turn.open else 0

    def commands(self) -> str:
        return "\n".join(call.event.text for call in self._calls)

    def hear(self, event: Event) -> None:
        if event.kind == "done":
            self._done.append((event.session, event.call))

    def _ran(self, call: Call) -> bool:
        """As opposed to one that the person refused or cut short."""
        if (call.event.session, call.event.call) in self._done:
            return True
        return not (call.asking or self._presence.was_dropped(call))

    @contextmanager
    def sweeping(self) -> Iterator[None]:
        """A call that has ended answers for what the next sweep finds, however late its events come."""
        live = [call for call in self._presence.calls() if call.wild]
        yield
        self._calls = live

    def at_once(self, path: str) -> Author | None:
        """None if only a hook that is yet to come can tell."""
        if self.unlocked:
            return Author.PERSON
        calls = self._presence.calls()
        if any(self._ran(call) for call in self._calls if call not in calls):
            return Author.AGENT
        if not all(map(self._ran, calls)):
            return None
        return self._weighed(self._presence.author(path, when=time.time()))

    def later(self, path: str, tell: Callable[[Author], None]) -> None:
        calls = self._presence.calls()

        def ask() -> None:
            try:
                author = self._await_author(path, calls)
            finally:
                self._asked.discard(path)
            tell(author)

        if path not in self._asked:
            self._asked.add(path)
            threading.Thread(target=ask, daemon=True).start()

    def _await_author(self, path: str, calls: list[Call]) -> Author:
        author = self._presence.author(path)
        # A call that was cut short ends too, but no hook follows it.
        if author is Author.AGENT and all(call.over.is_set() and not self._ran(call) for call in calls):
            self._context.closing.wait(HOOK_DELAY)
            if not any(map(self._ran, calls)):
                author = self._presence.author(path)
        return self._weighed(author)

    def _weighed(self, author: Author) -> Author:
        """A check runs the agent's code."""
        return Author.UNSURE if author is Author.PERSON and self._context.bench.running else author
