"""What happened, in order. It is a file of its own in the store's folder, so it reads without a daemon."""

from __future__ import annotations

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from raebyes.wire import Finding, Report

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One event. These are the core's kinds; a guard may add its own.

    | kind     | when                                        | data                               |
    | daemon   | it started or ended                         |                                    |
    | turn     | a turn opened                               | by_person                          |
    | tool     | a tool call that edits or runs has ended    | tool, paths, command, failed       |
    | denial   | a hook refused a call                       | tool                               |
    | run      | a check ran in the workspace                | check, command, exit_code, receipt |
    | verdict  | `verify-turn` reported, or a stop was held  | held                               |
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
    def __init__(self, folder: Path, turn: Callable[[], int]) -> None:
        # Each is told of every new entry, in the thread that records it.
        self.listeners: list[Callable[[Entry], None]] = []
        self._turn = turn
        self._lock = threading.Lock()
        self._db = sqlite3.connect(folder / "journal.sqlite", check_same_thread=False)
        self._db.executescript(f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY, turn INTEGER, entry TEXT);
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
        with self._lock, self._db:
            row = entry.turn, json.dumps(msgspec.to_builtins(entry))
            added = self._db.execute("INSERT INTO entries (turn, entry) VALUES (?, ?)", row)
        entry = replace(entry, number=added.lastrowid or 0)
        for listener in self.listeners:
            listener(entry)
        return entry
