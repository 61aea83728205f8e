"""`go test`. Each module of a repository is a check of its own."""

from __future__ import annotations

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from raebyesd.checks.arguments import is_program, project_path
from raebyesd.checks.drivers import go_words
from raebyesd.checks.drivers.go_words import Words
from raebyesd.checks.drivers.session import Row
from raebyesd.checks.model import Check, Extent, Invocation, Result
from raebyesd.checks.process import Finished
from raebyesd.checks.project import Project, nearest
from raebyesd.checks.reports import Report
from raebyesd.checks.runners import driving
from raebyesd.checks.seam import Stage

_MANIFEST = "go.mod"
# A caller may give only these, with such a value. Any other might load code, skip a test or write a file.
_ALLOWED = {
    **dict.fromkeys(("v", "json", "failfast", "fullpath", "cover", "covermode", "coverpkg", "race"), ".*"),
    **dict.fromkeys(("timeout", "p", "parallel", "shuffle"), ".*"),
    "count": r"[1-9]\d*",
    # A test of which only some subtests ran would count as passed.
    **dict.fromkeys(("run", "skip"), "[^/]*"),
}


def detect(project: Project) -> list[Check]:
    tested = {nearest(_MANIFEST, os.path.dirname(path), project.root) for path in _test_files(project)}
    return [
        Check(name="go", command="go test ./...", runner="go", folder=folder, env=_env(project, folder))
        for folder in project.folders_with(_MANIFEST)
        if folder in tested and not re.search(r"(?:^|/)_", folder)
    ]


def _test_files(project: Project) -> Iterator[str]:
    tests = (path for path in project.files if path.endswith("_test.go"))
    return (path for path in tests if not {"testdata", "vendor"}.intersection(path.split("/")))


def _env(project: Project, folder: str) -> dict[str, str]:
    """go refuses a module that lies below a `go.work` and is not named there."""
    above = nearest("go.work", folder, project.root)
    if above is None:
        return {}
    words = re.findall(r'"[^"]*"|[^\s()]+', re.sub(r"//.*", "", project.text(above, "go.work")))
    used = {os.path.normpath(os.path.join(above, word.strip('"'))) for word in words}
    return {} if folder in used else {"GOWORK": "off"}


def match(check: Check, argv: Sequence[str], cwd: str, root: Path) -> Invocation | None:
    command = shlex.split(check.command)
    direct = os.path.basename(command[0]) == "go" and command[1:2] == ["test"]
    if list(argv[1:2]) != ["test"] or not is_program(argv[0], "go", command[0]):
        return None
    own, asked = go_words.read(command[2:] if direct else ()), go_words.read(argv[2:])
    added = {name: value for name, value in asked.flags.items() if own.flags.get(name) != value}
    harmless = all(name in _ALLOWED and re.fullmatch(_ALLOWED[name], added[name]) for name in added)
    packages = [_rebased(each, cwd, check.folder, root) or "" for each in asked.packages or ["."]]
    if not harmless or not all(packages) or asked.rest not in ([], own.rest):
        return None
    extent: Extent = "narrowed"
    if not {"run", "skip"} & added.keys():
        same = direct and set(packages) == set(own.packages or ["."])
        # The race detector is also a build tag.
        extent = "whole" if same and "race" not in added else "unknown"
    words = Words(own.flags | added, packages, own.rest).spelled()
    program = command[0] if direct else "go"
    return Invocation(check=check, argv=(program, "test", *words), cwd=check.folder, extent=extent)


def _rebased(package: str, cwd: str, folder: str, root: Path) -> str | None:
    """A pattern of this module's packages, from the check's folder."""
    path = package.removesuffix("/...")
    inner = project_path(path, cwd, root) if re.match(r"\.\.?(?:/|$)", path) else None
    if inner is None or not (root / inner).is_dir():
        return None
    if nearest(_MANIFEST, inner, root) != nearest(_MANIFEST, folder, root):
        return None
    relative = os.path.relpath(root / inner, root / folder)
    return (relative if relative[0] == "." else f"./{relative}") + package[len(path) :]


def conduct(stage: Stage) -> tuple[Finished, Report]:
    return driving.conduct(stage, "go", _results)


def _results(rows: list[Row]) -> Iterator[Result]:
    below: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in rows:
        if "/" in row.name:
            below[row.place, row.name.partition("/")[0]].add(row.outcome)
    for row in rows:
        name, _, subtest = row.name.partition("/")
        origin = f"{row.place}::{name}" if name else row.place
        # go calls a test passed when all its subtests were skipped.
        hollow = row.outcome == "passed" and below.get((row.place, row.name)) == {"skipped"}
        row = row._replace(outcome="skipped") if hollow else row
        yield driving.result_of(row, f"{origin}[{subtest}]" if subtest else origin, origin, row.line)
