"""Any runner that writes JUnit XML."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers import expat

from raebyesd.checks.drivers.session import brief
from raebyesd.checks.model import Outcome, Result
from raebyesd.checks.process import Finished
from raebyesd.checks.reports import Report
from raebyesd.checks.runners.command import detect, match
from raebyesd.checks.runners.python.probing import probed
from raebyesd.checks.seam import Stage
from raebyesd.trees import digest_of

__all__ = ["conduct", "detect", "match"]

MOST_BYTES = 64 << 20
# Some file systems keep whole seconds, or pairs of them.
_CLOCK_SLACK = 2


class _Seen(NamedTuple):
    stamp: tuple[int, int]
    digest: str


def conduct(stage: Stage) -> tuple[Finished, Report]:
    """The runner knows no `Selection`, so everything runs."""
    began, before = time.time(), {file: _seen(file) for file in _files(stage)}
    for file in before:
        if stage.scratch and file.is_symlink():
            file.unlink()  # or the run would write over the workspace's report
    finished, report = probed(stage, {})
    try:
        fresh = [file for file in _files(stage) if _is_fresh(file, before.get(file), began)]
        if not fresh:
            raise ValueError(f"the run wrote no new file that matches {stage.check.report}")
        if sum(file.stat().st_size for file in fresh) > MOST_BYTES:
            raise ValueError(f"its files hold more than {MOST_BYTES >> 20} MB")
        for file in fresh:
            _read(file, stage, report)
    except (OSError, ValueError) as error:
        complaint = f"\nThere is no JUnit report: {error}.\n"
        stage.show(complaint.encode(errors="replace"))
        return Finished(finished.exit_code, finished.ending, finished.tail + complaint), Report()
    report.reported = True
    return finished, report


def _files(stage: Stage) -> list[Path]:
    return sorted(file for file in stage.cwd.glob(stage.check.report) if file.is_file())


def _seen(file: Path) -> _Seen:
    """Only a report that holds the time of its run is sure to differ from the last."""
    status = file.stat()
    content = file.read_bytes() if status.st_size <= MOST_BYTES else b""
    dated = re.search(rb'\btimestamp="[^"]*:\d\d\.\d', content)
    return _Seen((status.st_ino, status.st_mtime_ns), digest_of(content) if dated else "")


def _is_fresh(file: Path, before: _Seen | None, began: float) -> bool:
    if file.stat().st_mtime < began - _CLOCK_SLACK:
        return False
    now = _seen(file)
    return before is None or (now.stamp != before.stamp and not (now.digest and now.digest == before.digest))


def _read(file: Path, stage: Stage, report: Report) -> None:
    try:
        top = _parse(file)
    except (expat.ExpatError, ParseError, LookupError, ValueError) as error:
        raise ValueError(f"{file.name} is not valid ({error})") from error
    if top.tag not in ("testsuites", "testsuite"):
        raise ValueError(f"{file.name} holds no <testsuite>")
    for suite in (top, *top.iterfind(".//testsuite")):
        for case in suite.iterfind("testcase"):
            report.add(_result(case, suite, stage))


def _parse(file: Path) -> Element:
    def refuse(*_: object) -> None:
        raise ValueError("it has a DOCTYPE, whose entities could fill the memory or read other files")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(file.read_bytes(), True)
    return builder.close()


def _result(case: Element, suite: Element, stage: Stage) -> Result:
    file = case.get("file") or suite.get("file")
    path = file and os.path.relpath(stage.cwd / file, stage.root)
    group = case.get("classname") or suite.get("name") or ("" if path else stage.check.name)
    test = "::".join(filter(None, (path, group, case.get("name") or "test")))
    mark = next((each for tag in ("error", "failure", "skipped") for each in case.iterfind(tag)), None)
    outcome: Outcome = "passed" if mark is None else "skipped" if mark.tag == "skipped" else "failed"
    if mark is None and case.get("status") in ("notrun", "disabled", "skipped"):
        outcome = "skipped"
    said = "" if mark is None else mark.get("message") or mark.text or ""
    return Result(
        id=test,
        origin=re.sub(r"\[.*\]$", "", test),
        outcome=outcome,
        line=int(line) if re.fullmatch(r"[0-9]{1,9}", line := case.get("line", "")) else 0,
        error=mark.get("type", "Failure").rpartition(".")[2]
        if mark is not None and outcome == "failed"
        else "",
        message=brief(said.replace(f"{stage.root}/", "")),
        trace="" if mark is None else brief((mark.text or "").replace(f"{stage.root}/", "")),
    )
