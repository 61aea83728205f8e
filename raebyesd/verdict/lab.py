"""How tests fare on trees other than the workspace's. Each question is answered by one run at most."""

from __future__ import annotations

from collections.abc import Callable, Collection

from raebyesd.checks import matching, running
from raebyesd.checks.model import Check, Selection
from raebyesd.trees import Tree
from raebyesd.verdict.job import Cancelled, Job
from raebyesd.verdict.tally import Tally
from raebyesd.workspace.files import Files
from raebyesd.workspace.scratch import scratch_copy
from raebyesd.workspace.store import Store

MOST_TALLIES = 32

Names = Collection[str] | None  # ids, origins or files; None is every test


class Lab:
    def __init__(self, files: Files, store: Store, recorded: Callable[[Tree, Check], Tally]) -> None:
        self.recorded = recorded
        self._files = files
        self._store = store
        self._tried: dict[tuple[str, str], Tally] = {}

    def forget(self) -> None:
        """Dependencies are outside the tree, and may have changed."""
        self._tried = {}

    def known(self, tree: Tree, check: Check) -> Tally:
        """What scratch runs have shown so far."""
        tally = self._tried.get((tree.hash, check.name))
        return tally if tally and tally.check == check else Tally(check=check)

    def outcomes(self, tree: Tree, check: Check, names: Names, job: Job, purpose: str) -> Tally:
        """From the runs that the workspace had on this tree, where they tell enough."""
        recorded = self.recorded(tree, check)
        if not recorded.broken and recorded.lacks(names) is None:
            return recorded
        return self.trial(tree, check, names, job, purpose)

    def trial(self, tree: Tree, check: Check, names: Names, job: Job, purpose: str) -> Tally:
        """From a scratch copy."""
        tally = self.known(tree, check)
        if (selection := tally.lacks(names)) is None:
            return tally
        job.progress(purpose)
        root = self._files.root
        with scratch_copy(tree, self._store, root, self._files.last.outside) as copy:
            run = running.run(
                matching.whole(check), copy, workspace=root, selection=selection, cancel=job.cancel
            )
        if run.ending == "cancelled":
            raise Cancelled
        tally = tally.plus(run, listing=True, everything=selection == Selection())
        self._tried = dict(list(self._tried.items())[-MOST_TALLIES:]) | {(tree.hash, check.name): tally}
        return tally
