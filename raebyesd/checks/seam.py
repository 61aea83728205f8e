"""What a test runner's module provides, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from raebyesd.checks.model import Check, Invocation, Selection
from raebyesd.checks.process import Finished
from raebyesd.checks.project import Project
from raebyesd.checks.reports import Report

Output = Callable[[bytes], None]


class Start(Protocol):
    def __call__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        prefix: Mapping[str, str] | None = None,
        on_output: Output | None = None,
    ) -> Finished:
        """Run one command to its end, under the check's wrapper. All of a run's commands share its time-out.

        `cwd` is `Stage.cwd` unless given. `env` is set over `Stage.env`, and over whatever a wrapper sets.
        `prefix` goes in front of a variable's value instead, joined by a colon for a name that ends in PATH
        and by a space for any other. stdout and stderr go to `on_output`, and by default to `Stage.show`.
        """


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One run of a check, ready to begin. Every path is absolute and resolved."""

    check: Check
    # The check's command, an alias, or what `match` made of a caller's words. It may be `make` or a script.
    argv: tuple[str, ...]
    cwd: Path
    # For reading. `start` applies it.
    env: Mapping[str, str]
    # The tree under test, which is the workspace or else a scratch copy that links to its ignored paths.
    root: Path
    workspace: Path
    # Empty, outside the tree, and removed after the run.
    folder: Path
    # None for a caller's own run. The daemon's runs have one, and are to carry on after a failure.
    selection: Selection | None
    start: Start
    show: Output

    @property
    def scratch(self) -> bool:
        return self.root != self.workspace


class Runner(Protocol):
    """A runner is one module with these functions, and an entry in `runners.RUNNERS` for each value of
    `Check.runner` that it serves. The module does not import that table."""

    def detect(self, project: Project) -> list[Check]:
        """The checks of its kind in the whole repository, each with its `folder`. It runs no test.

        Names may repeat, for the caller makes them unique. The caller also deals with a Makefile.
        """

    def match(self, check: Check, argv: Sequence[str], cwd: str, root: Path) -> Invocation | None:
        """How to run a caller's command as this check. None, unless it is the runner with harmless options.

        `cwd` is the caller's folder and `Invocation.cwd` the run's, both relative to `root`. The check's own
        command and its aliases are recognised before this is asked.
        """

    def conduct(self, stage: Stage) -> tuple[Finished, Report]:
        """Run the check and say how each test fared, with paths from `stage.root`.

        `Report.tests` has every test that `stage.argv` collects, those that were left out or never reached
        as `not_run`. A run may take more tests than `stage.selection` asks for, and a selection with an
        empty `only` asks for just the list. A file or folder that gave no tests goes in `Report.unloaded`,
        with the error "CompileError" for a compiler's refusal. `Report.reported` is true only if the runner
        reached its end, or what cut it short shows as a failure.
        """
