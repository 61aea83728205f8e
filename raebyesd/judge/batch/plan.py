"""The rows that are still to judge. Their patches wait on the disk, so memory does not grow with them."""

from __future__ import annotations

import json
import os
import threading
from collections import Counter, deque
from collections.abc import Container, Iterable
from typing import IO, Any, NamedTuple

import msgspec

import raebyes
from raebyesd.judge.batch.rows import Row
from raebyesd.trees import digest_of


class Ticket(NamedTuple):
    number: int
    id: str
    model: str
    # Over all that decides the row's grade. A result with this key need not be judged again.
    key: str
    # The same for rows that share a base, and empty for one with an error.
    group: str
    offset: int
    size: int


class Plan:
    def __init__(self, rows: Iterable[Row], spool: IO[bytes]) -> None:
        self._spool = spool
        self.tickets: list[Ticket] = []
        seen: Counter[str] = Counter()
        for row in rows:
            content = json.dumps(msgspec.to_builtins(row.case)).encode()
            # What is hidden is the batch's own files, which may have moved.
            case = row.case if isinstance(row.case, str) else msgspec.structs.replace(row.case, hide=())
            identity = digest_of(ascii((raebyes.__version__, row.id, row.model, case)).encode())
            seen[identity] += 1
            key = digest_of(f"{identity} {seen[identity]}".encode())[:24]
            group = "" if isinstance(row.case, str) else digest_of(ascii(row.case.ground).encode())[:24]
            self.tickets.append(Ticket(row.number, row.id, row.model, key, group, spool.tell(), len(content)))
            spool.write(content)
        spool.flush()

    def load(self, ticket: Ticket) -> Any:
        """The case as a worker takes it, or the row's error."""
        return json.loads(os.pread(self._spool.fileno(), ticket.size, ticket.offset))


class Dealer:
    """Keeps a worker on one base for as long as that has rows, since each new base costs it a run."""

    def __init__(self, tickets: Iterable[Ticket], done: Container[str]) -> None:
        self._groups: dict[str, deque[Ticket]] = {}
        for ticket in tickets:
            if ticket.key not in done:
                self._groups.setdefault(ticket.group, deque()).append(ticket)
        self._untouched = deque(self._groups)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        with self._lock:
            return sum(map(len, self._groups.values()))

    def next_after(self, last: Ticket | None) -> Ticket | None:
        with self._lock:
            if last and last.group in self._groups:
                group = last.group
            elif self._untouched:
                group = self._untouched.popleft()
            elif self._groups:
                group = max(self._groups, key=lambda each: len(self._groups[each]))
            else:
                return None
            ticket = self._groups[group].popleft()
            if not self._groups[group]:
                del self._groups[group]
            return ticket

    def drop(self) -> None:
        with self._lock:
            self._groups.clear()
            self._untouched.clear()
