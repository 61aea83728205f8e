"""Works out a repository's checks from its files. It runs none of the tests."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from raebyesd.checks.model import Check
from raebyesd.checks.project import Project
from raebyesd.checks.runners import RUNNERS


def detect(root: Path) -> list[Check]:
    project = Project(root)
    return _named([check for runner in dict.fromkeys(RUNNERS.values()) for check in runner.detect(project)])


def _named(checks: list[Check]) -> list[Check]:
    """A name has its folder in it, so that it stays the same when another package is added."""
    seen: Counter[str] = Counter()
    named = []
    for check in checks:
        name = check.name if check.folder == "." else f"{check.name}:{check.folder}"
        seen[name] += 1
        named.append(replace(check, name=name if seen[name] == 1 else f"{name}#{seen[name]}"))
    return named
