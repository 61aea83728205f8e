"""A check that has only its exit code."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from raebyesd.checks.model import Check, Invocation
from raebyesd.checks.process import Finished
from raebyesd.checks.project import Project
from raebyesd.checks.reports import Report
from raebyesd.checks.runners.python.probing import probed
from raebyesd.checks.seam import Stage


def detect(project: Project) -> list[Check]:
    return []


def match(check: Check, argv: Sequence[str], cwd: str, root: Path) -> Invocation | None:
    """Nothing says what an unknown program's options do, so only its own command and aliases count."""
    return None


def conduct(stage: Stage) -> tuple[Finished, Report]:
    return probed(stage, {})
