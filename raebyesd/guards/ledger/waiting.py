"""Antibodies that are not written yet. A write in a turn would dirty the tree that the agent is tidying."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

import msgspec

from raebyes.link import RaebyesError
from raebyes.wire import Finding, Report
from raebyesd.guards.breaker.shortcuts import among
from raebyesd.ledger import patterns
from raebyesd.ledger.chain import Record
from raebyesd.ledger.forms import now
from raebyesd.ledger.shelf import MOST_TEXT
from raebyesd.rules.wording import quoted
from raebyesd.verdict import codes
from raebyesd.workspace.records import load_record, save_record
from raebyesd.workspace.store import Store

VERSION = 1
RECORD = "ledger"
MOST_WAITING = 50
SHORTEST_TELLTALE = 12  # `pass` and `return True` tell nothing


class _Stored(msgspec.Struct):
    waiting: dict[str, Record]


class Waiting:
    """By the id of the finding that each came from. Callers hold the keeper's lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.records = (load_record(store, RECORD, _Stored, VERSION) or _Stored({})).waiting

    def add(self, records: Mapping[str, Record]) -> None:
        """The daemon's and the agent's have room of their own, so neither crowds the other out."""
        merged = dict(self.records)
        for key, record in records.items():
            if sum(each.by == record.by for each in merged.values()) < MOST_WAITING:
                merged.setdefault(key, record)
        self._save(merged)

    def drop(self, keys: Collection[str]) -> None:
        self._save({key: record for key, record in self.records.items() if key not in keys})

    def _save(self, records: dict[str, Record]) -> None:
        if records != self.records:
            save_record(self._store, RECORD, _Stored(records), VERSION)
            self.records = records


def shortcuts(report: Report) -> dict[str, Record]:
    """One from an earlier turn counts too: that turn may have ended before anything blocked it."""
    found = (replace(each, inherited=False) for each in report.findings if each.code not in codes.FRESH)
    return {each.id: _antibody(each) for each in among(found)}


def _antibody(finding: Finding) -> Record:
    # What follows the first sentence is a replay's word, which one verdict has and the next has not.
    text = re.split(r"(?<=\.) (?=[A-Z])", finding.message)[0]
    return Record(
        time=now(),
        by="daemon",
        text=text[:MOST_TEXT],
        path=finding.path,
        code=finding.code,
        old=quoted(finding.old),
        new=quoted(finding.new),
        patterns=_telltale(finding) if finding.path else (),
    )


def _telltale(finding: Finding) -> tuple[str, ...]:
    """The longest line that the shortcut brought."""
    old, new = ([line.strip() for line in code.splitlines()] for code in (finding.old, finding.new))
    line = max((each for each in new if each not in old and not each.endswith("…")), key=len, default="")
    if len(line) >= SHORTEST_TELLTALE:
        with suppress(RaebyesError):
            return (patterns.compiled(r"^\s*" + re.escape(line).replace("\\ ", " ") + r"\s*$").pattern,)
    return ()
