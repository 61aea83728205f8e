"""pytest and unittest share a probe, and differ in their command lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from raebyesd.checks.model import Extent
from raebyesd.checks.runners.python import pytest, unittest


class Dialect(Protocol):
    # Names of its own programs. `python -m <its name>` starts it too.
    PROGRAMS: tuple[str, ...]

    def combine(
        self, own: Sequence[str], asked: Sequence[str], cwd: str, root: Path
    ) -> tuple[list[str], Extent] | None:
        """The arguments to run in the root, from the check's and the caller's. None refuses the caller's."""

    def detect(self, root: Path, tests: Mapping[str, str]) -> list[str] | None:
        """The arguments that run these test files, given by path with their text, if they are its kind."""


# Detection asks them in this order.
DIALECTS: dict[str, Dialect] = {"pytest": pytest, "unittest": unittest}
