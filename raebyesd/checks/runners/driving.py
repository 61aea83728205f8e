"""Conducts a run in which one of the `drivers` stands in for a program, however deep in a script that is."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from raebyesd.checks import drivers
from raebyesd.checks.drivers.session import ORDERS, RECORD, SHIMS, Row
from raebyesd.checks.model import Outcome, Result
from raebyesd.checks.process import Finished
from raebyesd.checks.reports import Report
from raebyesd.checks.seam import Stage

_MAIN = str(Path(drivers.__file__).with_name("__main__.py"))

# Gives rows their ids. A row whose place failed may stand for several files.
Naming = Callable[[list[Row]], Iterable[Result]]


def conduct(
    stage: Stage,
    program: str,
    naming: Naming,
    *,
    keep: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> tuple[Finished, Report]:
    driver = (sys.executable, "-I", "-S", _MAIN, str(stage.folder), program)
    _lay_out(stage, program, driver, keep or stage.folder)
    direct = os.path.basename(stage.argv[0]) == program
    argv = (*driver, *stage.argv) if direct else stage.argv
    finished = stage.start(argv, env=env, prefix={"PATH": str(stage.folder / SHIMS)})
    records = sorted(stage.folder.glob(f"*{RECORD}"))
    if direct and not records and finished.exit_code == 127:
        finished = replace(finished, ending="not_started")
    return finished, _report(records, naming, stage.root)


def result_of(row: Row, test: str, origin: str, line: int = 0) -> Result:
    outcome = msgspec.convert(row.outcome, Outcome)
    return Result(
        id=test,
        origin=origin,
        outcome=outcome,
        line=line,
        error=row.error,
        message=row.message,
        trace=row.trace,
    )


def _lay_out(stage: Stage, program: str, driver: tuple[str, ...], keep: Path) -> None:
    only = stage.selection.only if stage.selection else None
    orders = {"root": str(stage.root), "scratch": stage.scratch, "keep": str(keep)}
    orders |= {"own": stage.selection is not None, "only": None if only is None else sorted(only)}
    (stage.folder / ORDERS).write_text(json.dumps(orders))
    shim = stage.folder / SHIMS / program
    shim.parent.mkdir()
    shim.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(driver)} {program} "$@"\n'))
    shim.chmod(0o755)


def _report(records: list[Path], naming: Naming, root: Path) -> Report:
    report = Report(reported=bool(records))
    rows: list[Row] = []
    for record in records:
        try:
            ended, found, reads = msgspec.convert(
                json.loads(record.read_bytes()), tuple[bool, list[Row], list[str]]
            )
        except (OSError, ValueError, msgspec.ValidationError):
            ended, found, reads = False, [], []
        report.reported &= ended
        rows += found
        report.reads |= {path: {""} for path in reads if not path.startswith("..")}
    for result in naming(rows):
        message, trace = (text.replace(f"{root}/", "") for text in (result.message, result.trace))
        report.add(replace(result, message=message, trace=trace))
    return report
