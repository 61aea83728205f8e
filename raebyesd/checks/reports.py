"""Reads what the probe wrote during a run."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from raebyesd.checks.model import Outcome, Result
from raebyesd.checks.probe import NEWLINE, SEPARATOR

# When several sessions ran one test, the highest of their outcomes stands.
_RANK = {"not_run": 0, "skipped": 1, "passed": 2, "failed": 3}


@dataclass
class Report:
    reported: bool = False
    tests: dict[str, Result] = field(default_factory=dict)
    unloaded: dict[str, Result] = field(default_factory=dict)
    reads: dict[str, set[str]] = field(default_factory=dict)
    package_folders: set[str] = field(default_factory=set)

    def add(self, result: Result) -> None:
        """A result whose id is a mere path is that of a place that gave no tests."""
        results = self.tests if "::" in result.id else self.unloaded
        if result.id not in results or _RANK[result.outcome] > _RANK[results[result.id].outcome]:
            results[result.id] = result


def read_report(content: bytes) -> Report:
    report, intact = Report(), content.endswith(b"\n")
    ended: dict[str, bool] = {}
    latest: dict[tuple[str, str], list[str]] = {}
    for line in content.split(b"\n")[:-1]:
        match _fields(line):
            case ["begin" | "end" as event, session]:
                ended[session] = event == "end"
            case ["test", test, origin, number] if number.isdecimal() and len(number) < 10:
                report.tests[test] = Result(id=test, origin=origin, outcome="not_run", line=int(number))
            case ["outcome", session, test, kind, error, message, *trace] if (
                kind in _RANK and test in report.tests
            ):
                latest[session, test] = [kind, error, message, *trace[:1]]
            case ["unloaded", path, kind, error, message, *trace] if kind in _RANK:
                known = report.unloaded.get(path) or Result(id=path, origin=path, outcome="not_run")
                report.unloaded[path] = _merged(known, kind, error, message, *trace[:1])
            case ["read", path, reader]:
                report.reads.setdefault(path, set()).add(reader)
            case ["packages", folder]:
                report.package_folders.add(folder)
            case _:
                intact = False
    for (_, test), outcome in latest.items():
        report.tests[test] = _merged(report.tests[test], *outcome)
    report.reported = intact and bool(ended) and all(ended.values())
    return report


def _fields(line: bytes) -> list[str]:
    try:
        return line.decode("utf-8", "surrogatepass").replace(NEWLINE, "\n").split(SEPARATOR)
    except UnicodeDecodeError:
        return []


def _merged(known: Result, kind: str, error: str, message: str, trace: str = "") -> Result:
    if _RANK[kind] <= _RANK[known.outcome]:
        return known
    printable = message.encode("utf-8", "backslashreplace").decode()
    return replace(known, outcome=cast(Outcome, kind), error=error, message=printable, trace=trace)


def files_read(report: Report, root: Path) -> dict[str, frozenset[str]]:
    """The probe sees attempts, so keep what exists. Reading a link reads its target too."""
    reads: dict[str, frozenset[str]] = {}
    for path, readers in report.reads.items():
        try:
            target = (root / path).resolve(strict=True)
        except (OSError, RuntimeError):
            continue
        if target.is_file():
            names = {path, target.relative_to(root).as_posix()} if target.is_relative_to(root) else {path}
            reads.update({name: reads.get(name, frozenset()) | readers for name in names})
    return reads
