"""What happened, in order. It is a file of its own in the store's folder, so it reads without a daemon."""

from __future__ import annotations

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from raebyes.link import RaebyesError
from raebyes.wire import Finding, Report
from raebyesd.storage import NewerVersion

VERSION = 1
FILE = "journal.sqlite"
MOST_BYTES = 64 << 20

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One event. These are the core's kinds; a guard may add its own.

    | kind     | when                                        | data                               |
    | daemon   | it started or ended                         |                                    |
    | turn     | a turn opened                               | by_person                          |
    | tool     | a tool call that edits or runs has ended    | tool, paths, command, failed       |
    | denial   | a hook refused a call                       | tool                               |
    | run      | a check ran in the workspace                | check, command, exit_code, receipt |
    | verdict  | `verify-turn` reported, or a stop was held  | held; late, if it outlived its turn |
    | end      | a turn ended                                | accepted                           |
    | approval | the person approved                         | ids, everything                    |
    | notice   | something that the next verdict will say    |                                    |
    | breach   | a protected file was tampered with          |                                    |
    """

    number: int = 0
    time: float
    turn: int
    kind: str
    summary: str
    agent: str = ""
    findings: list[Finding] = field(default_factory=list)
    report: Report | None = None
    data: dict[str, Any] = field(default_factory=dict)


class Journal:
    def __init__(self, folder: Path, turn: Callable[[], int], most_bytes: int = MOST_BYTES) -> None:
        # Each is told of every new entry, in the thread that records it.
        self.listeners: list[Callable[[Entry], None]] = []
        self._turn = turn
        self._lock = threading.Lock()
        self._most_bytes = most_bytes
        self._db = _connect(folder)
        self._db.executescript(f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS entries (
                number INTEGER PRIMARY KEY AUTOINCREMENT, turn INTEGER, kind TEXT, entry TEXT
            );
            PRAGMA user_version = {VERSION};
        """)

    def record(
        self,
        kind: str,
        summary: str,
        *,
        agent: str = "",
        findings: Sequence[Finding] = (),
        report: Report | None = None,
        **data: Any,
    ) -> Entry:
        entry = Entry(
            time=time.time(),
            turn=self._turn(),
            kind=kind,
            summary=summary,
            agent=agent,
            findings=list(findings),
            report=report,
            data=data,
        )
        try:
            with self._lock, self._db:
                self._make_room()
                row = entry.turn, kind, json.dumps(msgspec.to_builtins(entry))
                added = self._db.execute("INSERT INTO entries (turn, kind, entry) VALUES (?, ?, ?)", row)
            entry = replace(entry, number=added.lastrowid or 0)
        except sqlite3.DatabaseError as error:  # the listeners must hear of it all the same
            log.warning("the journal lacks an entry of the kind %s: %s", kind, error)
        for listener in self.listeners:
            listener(entry)
        return entry

    def _make_room(self) -> None:
        """The kind that takes most room loses its oldest quarter, so no flood of calls flushes a breach."""
        pages, free, size = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        if (pages - free) * size <= self._most_bytes:
            return
        largest = "SELECT kind, count(*) FROM entries GROUP BY kind ORDER BY sum(length(entry)) DESC LIMIT 1"
        for kind, count in self._db.execute(largest).fetchall():
            oldest = "SELECT number FROM entries WHERE kind = ? ORDER BY number LIMIT ?"
            self._db.execute(f"DELETE FROM entries WHERE number IN ({oldest})", (kind, count // 4 + 1))


def read(folder: Path) -> list[Entry]:
    """Every entry that is kept, oldest first, whether or not a daemon is writing."""
    if not (folder / FILE).exists():
        return []
    with closing(_connect(folder)) as db:
        try:
            rows = db.execute("SELECT number, entry FROM entries ORDER BY number").fetchall()
            # msgspec's own decoder refuses the surrogates that stand for bytes of an undecodable file name.
            return [msgspec.convert(json.loads(text) | {"number": number}, Entry) for number, text in rows]
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            raise _damaged(folder, error) from error


def _connect(folder: Path) -> sqlite3.Connection:
    try:
        db = sqlite3.connect(folder / FILE, check_same_thread=False)
        (version,) = db.execute("PRAGMA user_version").fetchone()
    except sqlite3.DatabaseError as error:
        raise _damaged(folder, error) from error
    if version > VERSION:
        db.close()
        raise NewerVersion(folder / FILE)
    return db


def _damaged(folder: Path, error: Exception) -> RaebyesError:
    return RaebyesError(f"{folder / FILE} is damaged ({error}). Move it away; no verdict rests on it.")
