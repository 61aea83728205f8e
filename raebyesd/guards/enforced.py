"""Keeps the breaches of `@enforced` in the journal. What fails a check is the record of the run itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from raebyes.wire import Finding
from raebyesd.checks.breaches import Record
from raebyesd.runs.job import Job
from raebyesd.turns.guard import Context, Guard, Operation


class Enforced(Guard):
    def __init__(self, context: Context) -> None:
        self._journal = context.keeper.journal
        context.bench.on_breaches = lambda found: self._record("A check broke an enforced contract.", found)

    def operations(self) -> Mapping[str, Operation]:
        return {"enforced": self._told}

    def _told(self, arguments: Any, _: Job) -> None:
        found = list(msgspec.convert(arguments, Record).findings())
        self._record("A process outside the checks says that it broke an enforced contract.", found)

    def _record(self, summary: str, found: Sequence[Finding]) -> None:
        self._journal.record("enforced", summary, findings=found)
