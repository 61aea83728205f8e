"""What each agent has seen. Each has a record of its own, so a read costs only a write of that one."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from raebyesd.workspace.records import load_record, save_record
from raebyesd.workspace.store import Store

VERSION = 1
MOST_AGENTS = 64
MOST_FILES = 500


class Sight(NamedTuple):
    digest: str
    time: float


@dataclass(frozen=True)
class Record:
    agent: str
    time: float
    # By path, the oldest first.
    files: dict[str, Sight]


class Memory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._slots = [load_record(store, _name(slot), Record, VERSION) for slot in range(MOST_AGENTS)]

    def recall(self, agent: str, path: str) -> Sight | None:
        with self._lock:
            record = self._slots[self._slot(agent)]
        return record.files.get(path) if record and record.agent == agent else None

    def remember(self, agent: str, digests: Mapping[str, str]) -> None:
        with self._lock:
            slot, now = self._slot(agent), time.time()
            old = self._slots[slot]
            known = old.files.items() if old and old.agent == agent else ()
            files = [(path, sight) for path, sight in known if path not in digests]
            files += [(path, Sight(digest, now)) for path, digest in digests.items()]
            self._slots[slot] = Record(agent, now, dict(files[-MOST_FILES:]))
            save_record(self._store, _name(slot), self._slots[slot], VERSION)

    def _slot(self, agent: str) -> int:
        """The agent's own, or else a free one, or else that of the agent who has been silent longest."""
        ranks = [(each.agent != agent, each.time) if each else (True, 0) for each in self._slots]
        return ranks.index(min(ranks))


def _name(slot: int) -> str:
    return f"freshness/{slot}"
