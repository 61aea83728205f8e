"""Who changed a protected file just now."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from raebyesd.guards.model import Context
from raebyesd.guards.vault.record import Record
from raebyesd.turns.presence import Author, Call


class Witness:
    def __init__(self, context: Context, record: Record) -> None:
        self._context = context
        self._presence = context.presence
        self._record = record
        self._asked: set[str] = set()
        # The calls that may write anything, as of the last sweep.
        self._calls: list[Call] = []

    @property
    def unlocked(self) -> bool:
        return time.time() < self._record.unlocked_until

    @property
    def turn(self) -> int:
        """The open turn's number, or 0."""
        turn = self._context.keeper.state.turn
        return turn.number if turn.open else 0

    def commands(self) -> str:
        return "\n".join(call.event.text for call in self._calls)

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
        ended = [call for call in self._calls if call not in calls]
        if any(not (call.asking or self._presence.was_dropped(call)) for call in ended):
            return Author.AGENT
        if any(call.asking or self._presence.was_dropped(call) for call in calls):
            return None
        return self._weighed(self._presence.author(path, when=time.time()))

    def later(self, path: str, tell: Callable[[Author], None]) -> None:
        def ask() -> None:
            try:
                author = self._weighed(self._presence.author(path))
            finally:
                self._asked.discard(path)
            tell(author)

        if path not in self._asked:
            self._asked.add(path)
            threading.Thread(target=ask, daemon=True).start()

    def _weighed(self, author: Author) -> Author:
        """A check runs the agent's code."""
        return Author.UNSURE if author is Author.PERSON and self._context.bench.running else author
