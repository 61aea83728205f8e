"""Turns what the probe wrote into results, with the origins that the facts know tests by."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from raebyes.account import uncoloured
from raebyesd.checks.model import Result
from raebyesd.checks.node.builds import source_of
from raebyesd.checks.reports import Report, read_report
from raebyesd.checks.seam import Stage

_LINES, _CHARACTERS = 12, 1200


def results(stage: Stage, file: Path, unfinished: Path, *, filtered: bool) -> Report:
    from raebyesd.languages.javascript import origin_of

    try:
        report = read_report(file.read_bytes())
        killed = [marker.read_text(errors="replace") for marker in unfinished.iterdir()]
    except OSError:
        return Report()  # a test emptied the temporary folder
    for path in killed:
        message = "Its process was ended before it reported."
        report.unloaded[path] = Result(
            id=path, origin=path, outcome="failed", error="Unfinished", message=message
        )

    @cache
    def written(path: str) -> tuple[str, bytes]:
        source = source_of(path, stage.root) or path
        with suppress(OSError):
            return source, (stage.root / source).read_bytes()
        return source, b""

    tests = {}
    for test in report.tests.values():
        path, *titles = json.loads(test.origin)
        source, content = written(path)
        origin, line = origin_of(source, content, titles, test.line if source == path else 0)
        name = source + test.id.removeprefix(path)
        outcome = "not_run" if filtered and test.outcome == "skipped" else test.outcome
        if name not in tests or outcome == "failed":
            tests[name] = _steady(replace(test, id=name, origin=origin, line=line, outcome=outcome), stage)
    sources = ((written(path)[0], result) for path, result in report.unloaded.items())
    report.unloaded = {path: _steady(replace(each, id=path, origin=path), stage) for path, each in sources}
    report.tests = tests
    return report


def _steady(result: Result, stage: Stage) -> Result:
    """Without what differs between two copies of the project."""
    text = uncoloured(result.message[: 8 * _CHARACTERS])
    trace = result.trace
    for root in sorted({stage.root, stage.workspace}, key=lambda each: -len(str(each))):
        text = text.replace(f"{root.as_uri()}/", "").replace(f"{root}/", "")
        trace = re.sub(rf"file://(?:{re.escape(root.as_uri()[7:])}|{re.escape(str(root))})/", "file:", trace)
        trace = trace.replace(f"{root}/", "")
    lines = [line.rstrip() for line in text.strip().splitlines() if line.strip()]
    return replace(result, message="\n".join(lines[:_LINES])[:_CHARACTERS], trace=trace)
