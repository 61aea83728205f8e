"""How tests fare on trees other than the workspace's. An answer is kept for the turn."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path

from raebyesd.checks import matching, running
from raebyesd.checks.model import Check, Run, Selection
from raebyesd.runs import locks, retries
from raebyesd.runs.bench import Bench
from raebyesd.runs.job import Cancelled, Job
from raebyesd.runs.retries import Retry
from raebyesd.runs.surroundings import Surroundings
from raebyesd.runs.tally import Tally
from raebyesd.trees import Tree
from raebyesd.workspace.spare import Spare
from raebyesd.workspace.store import Store

MOST_TALLIES = 32

Names = Collection[str] | None  # ids, origins or files; None is every test
Copier = Callable[[Tree, list[Check]], AbstractContextManager[Path]]


class Lab:
    def __init__(
        self, bench: Bench, store: Store, surroundings: Surroundings, copier: Copier | None = None
    ) -> None:
        self.root = bench.files.root
        self.recorded, self.earlier, self.drift = bench.recorded, bench.earlier, surroundings.drift
        self._files = bench.files
        self.spare = Spare(store)
        self._copier = copier
        self._surroundings = surroundings
        self._tried: dict[tuple[str, str, str], Tally] = {}

    def forget(self) -> None:
        """Ignored files and services are outside the tree, and may have changed."""
        self._tried = {}

    def forget_outages(self) -> None:
        self._tried = {key: tally for key, tally in self._tried.items() if not tally.perishable}

    def known(self, tree: Tree, check: Check) -> Tally:
        """What scratch runs have shown so far."""
        dependencies = self._surroundings.now(check)
        tally = self._tried.get((tree.hash, check.name, dependencies))
        return tally if tally and tally.check == check else Tally(check=check, dependencies=dependencies)

    def outcomes(self, tree: Tree, check: Check, names: Names, job: Job, purpose: str) -> Tally:
        """From the runs that the workspace had on this tree, where they tell enough."""
        recorded = self.recorded(tree, check)
        return recorded if recorded.answers(names) else self.trial(tree, check, names, job, purpose)

    def trial(self, tree: Tree, check: Check, names: Names, job: Job, purpose: str) -> Tally:
        """From a scratch copy."""
        tally = self.known(tree, check)
        if (selection := tally.lacks(names)) is None:
            return tally
        run = self._run(tree, check, selection, job, purpose)
        return self._keep(tree, tally.plus(run, listing=True, everything=selection == Selection()))

    def afresh(self, tree: Tree, check: Check, names: Names, job: Job, purpose: str) -> Tally:
        """From a scratch copy and from this moment, for a question about something that comes and goes."""
        selection = Selection(only=None if names is None else frozenset(names))
        run = self._run(tree, check, selection, job, purpose)
        tally = Tally(check=check, dependencies=self._surroundings.now(check))
        tally = tally.plus(run, listing=True, everything=names is None)
        return tally if self.known(tree, check).listed else self._keep(tree, tally)

    def retried(self, tree: Tree, tally: Tally, names: Collection[str], most: int, job: Job) -> Tally:
        """`tally` is what `outcomes` gave for this tree."""
        kept = tally is self.known(tree, tally.check)

        def again(retry: Retry) -> tuple[Tally, float] | None:
            nonlocal tally
            run = self._run(tree, tally.check, retry.selection, job, "Trying what failed on replay again")
            tally = tally.plus(run, listing=False, everything=False, together=retry.together, at_once=True)
            return (tally, run.seconds) if run.reported else None

        retries.retried(tally, names, most, again)
        return self._keep(tree, tally) if kept else tally

    def copy(self, tree: Tree, check: Check) -> AbstractContextManager[Path]:
        if self._copier:
            return self._copier(tree, [check])
        return self.spare.copy(tree, self.root, self._files.last.outside, check.copy)

    def _run(self, tree: Tree, check: Check, selection: Selection, job: Job, purpose: str) -> Run:
        job.progress(purpose)
        with locks.held(check, job), job.timer(check), self.copy(tree, check) as copy:
            run = running.run(
                matching.whole(check), copy, workspace=self.root, selection=selection, cancel=job.cancel
            )
        if run.ending == "cancelled":
            raise Cancelled
        return run

    def _keep(self, tree: Tree, tally: Tally) -> Tally:
        key = tree.hash, tally.check.name, tally.dependencies
        self._tried = dict(list(self._tried.items())[-MOST_TALLIES:]) | {key: tally}
        return tally
