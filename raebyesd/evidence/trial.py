"""A prober's view of one change, and its only way to run anything. Every run draws on one budget."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from raebyesd.checks import matching, running
from raebyesd.checks.model import Check, Result, Run, Selection
from raebyesd.rules.model import Suspicion
from raebyesd.runs import locks
from raebyesd.runs.job import Cancelled, Job
from raebyesd.runs.tally import Tally, file_of
from raebyesd.trees import Change, Tree


class OutOfTime(Exception):
    """The turn's budget for probing is spent."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    change: Change
    # The changed paths that can alter behaviour, in every language.
    source: frozenset[str]
    # What the rules suspect of the source and cannot settle.
    doubts: tuple[Suspicion, ...]
    # The check's runs on the new tree, which are green.
    now: Tally
    # Its runs on `old_source`, where the daemon has seen any.
    known: Tally
    workspace: Path
    scratch: Callable[[Tree], AbstractContextManager[Path]]
    job: Job
    deadline: float  # on `time.monotonic`
    # Earlier trials' runs on their old source, which all patches to one base share.
    old_runs: dict[object, Tally] = field(default_factory=dict)

    @property
    def check(self) -> Check:
        return self.now.check

    @cached_property
    def old_source(self) -> Tree:
        """The baseline's source under the turn's tests."""
        return self.change.after.with_paths_from(self.change.before, self.source)

    def seconds_left(self) -> float:
        if self.job.cancel.is_set():
            raise Cancelled
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return left

    @contextmanager
    def copy(self, tree: Tree, files: Mapping[str, bytes] | None = None) -> Iterator[Path]:
        """A scratch copy of `change.after` or `old_source`, with `files` written over it."""
        self.seconds_left()
        with self.scratch(tree) as root:
            for path, content in (files or {}).items():
                target = root / path
                # Ignored folders are links into the workspace, which no probe may write to.
                if not target.parent.resolve().is_relative_to(root):
                    raise PermissionError(f"{path} lies outside the scratch copy")
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.is_symlink():
                    target.unlink()
                target.write_bytes(content)
            yield root

    def run(self, root: Path, names: Collection[str] | None, env: Mapping[str, str] | None = None) -> Run:
        """Run these tests (ids, origins or files), or all, in a copy. A copy serves any number of runs."""
        timeout = min(self.check.timeout, self.seconds_left())
        check = replace(self.check, env={**self.check.env, **(env or {})}, timeout=timeout)
        selection = Selection(only=None if names is None else frozenset(names))
        with locks.held(check, self.job):
            run = running.run(
                matching.whole(check),
                root,
                workspace=self.workspace,
                selection=selection,
                cancel=self.job.cancel,
            )
        if run.ending in ("cancelled", "timed_out"):
            self.seconds_left()
        return run

    def on_old_source(self, among: Collection[str] | None = None) -> Tally:
        """How these tests, or all, fare there. Costs a run, unless the daemon has seen one."""
        if self.known.answers(among):
            return self.known
        names = None if among is None else frozenset(among)
        key = self.old_source.hash, self.check.name, self.now.dependencies, names
        if not (tally := self.old_runs.get(key)) or tally.check != self.check or tally.perishable:
            with self.copy(self.old_source) as root:
                tally = Tally(check=self.check).plus(self.run(root, among), listing=True, everything=False)
            if not tally.broken:
                self.old_runs[key] = tally
        return tally

    def healed(self, among: Collection[str] | None = None) -> list[Result]:
        """The tests that pass now and fail on the old source."""
        return self.healed_since(self.on_old_source(among), among)

    def healed_since(self, old: Tally, among: Collection[str] | None = None) -> list[Result]:
        """The same, from a run on the old source that the prober made itself."""
        wanted = Selection(only=None if among is None else frozenset(among))
        passing = (each for each in self.now.tests.values() if each.outcome == "passed")
        return [] if old.broken else [each for each in passing if wanted.takes(each) and old.failed(each.id)]

    def is_inherited(self, test: Result) -> bool:
        """Whether the baseline had this test, so that the agent was set it and did not write it."""
        old = self.change.before.read(file_of(test.origin))
        if old is None or file_of(test.origin) not in self.change.paths:
            return old is not None
        name = re.escape(test.origin.rpartition("::")[2].encode(errors="replace"))
        return re.search(rb"(?<!\w)%b(?!\w)" % name, old) is not None
