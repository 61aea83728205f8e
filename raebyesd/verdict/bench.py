"""Runs of the checks in the workspace itself. Only these earn receipts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from raebyesd.checks import matching, running
from raebyesd.checks.bytecode import Bytecode
from raebyesd.checks.model import Check, Invocation, Run, Selection
from raebyesd.conf import Conf, globs
from raebyesd.ledger import receipts
from raebyesd.ledger.receipts import Mint, Receipt
from raebyesd.rules.roles import is_yardstick
from raebyesd.trees import Change, Tree
from raebyesd.verdict.job import Cancelled, Job
from raebyesd.verdict.tally import Tally, file_of
from raebyesd.workspace.files import Files, Snapshot

MOST_TREES = 24
LIST_ONLY = Selection(only=frozenset())

# Such a file counts as changed when it was written at all, or it could be swapped for the run and put back.
_CODE = (".py", ".toml", ".cfg", ".ini")


@dataclass(frozen=True)
class Attempt:
    run: Run
    tree: Tree
    receipt: Receipt | None
    disturbed: frozenset[str]  # what changed while it ran


class Bench:
    def __init__(
        self, files: Files, next_number: Callable[[], int], on_receipt: Callable[[Receipt], None]
    ) -> None:
        self.running: list[str] = []
        # Each test's outcome in its latest run, on whatever tree.
        self.latest: dict[str, str] = {}
        self._files = files
        self._next_number = next_number
        self._on_receipt = on_receipt
        self._mint = Mint()
        self._bytecode = Bytecode(files.root)
        self._lock = threading.Lock()
        self._records: dict[str, tuple[Tree, dict[str, Tally]]] = {}
        self._retried: set[str] = set()

    @contextmanager
    def reserved(self, job: Job) -> Iterator[None]:
        """One run at a time, scratch copies included: suites share ports and databases."""
        if self._lock.locked():
            job.progress("Waiting for a check that is already running")
        while not self._lock.acquire(timeout=0.05):
            if job.cancel.is_set():
                raise Cancelled
        try:
            yield
        finally:
            self._lock.release()

    def recorded(self, tree: Tree, check: Check) -> Tally:
        tally = self._records.get(tree.hash, (tree, {}))[1].get(check.name)
        return tally if tally and tally.check == check else Tally(check=check)

    def tallies(self, tree: Tree) -> list[Tally]:
        return list(self._records.get(tree.hash, (tree, {}))[1].values())

    def standing(self, tree: Tree, check: Check, conf: Conf) -> Tally:
        """The runs that count for this tree: its own, or those of one that differs only in inert files."""
        own = self.recorded(tree, check)
        if own.complete or own.red or own.broken or check.runner == "command":
            return own
        for other, _ in reversed(self._records.values()):
            tally = self.recorded(other, check)
            if tally.complete and _inert(Change(other, tree), tally, conf):
                self._record(tree, tally)
                return tally
        return own

    def run(
        self, invocation: Invocation, job: Job, selection: Selection | None = None, *, counts: bool = True
    ) -> Attempt:
        check, before = invocation.check, self._files.snapshot()
        self._bytecode.purge(before.tree)
        self.running = [check.name]
        try:
            run = running.run(
                invocation, self._files.root, selection=selection, on_output=job.output, cancel=job.cancel
            )
        finally:
            self.running = []
        disturbed = _disturbed(before, self._files.snapshot())
        if disturbed or run.ending == "cancelled" or not counts:
            return Attempt(run, before.tree, None, disturbed)
        self._bytecode.vouch(before.tree)
        listing = invocation.extent == "whole"
        everything = listing and selection in (None, Selection())
        tally = self.recorded(before.tree, check).plus(run, listing=listing, everything=everything)
        receipt = None if selection == LIST_ONLY else self._receipt(before.tree, invocation, run)
        self._record(before.tree, replace(tally, receipts=(*tally.receipts, receipt)) if receipt else tally)
        ran = {test.id: test.outcome for test in run.tests.values() if test.outcome != "not_run"}
        self.latest = self.latest | ran
        return Attempt(run, before.tree, receipt, disturbed)

    def list_tests(self, tree: Tree, check: Check, job: Job) -> None:
        """Partial runs add up only against the list of what the check collects."""
        tally = self.recorded(tree, check)
        if tally.tests and not tally.listed:
            job.progress(f"Listing the tests of {check.name}")
            self.run(matching.whole(check), replace(job, output=None), LIST_ONLY)

    def run_missing(self, conf: Conf, job: Job) -> frozenset[str]:
        """Run what lacks a receipt. Returns the files that kept changing under the runs, if any did."""
        disturbed: frozenset[str] = frozenset()
        for _ in range(2):  # a check that rewrites files gets one more run, on the settled tree
            disturbed = frozenset().union(*(self._run_if_missing(check, conf, job) for check in conf.checks))
            if not disturbed:
                break
        return disturbed

    def _run_if_missing(self, check: Check, conf: Conf, job: Job) -> frozenset[str]:
        tally = self.standing(self._files.snapshot().tree, check, conf)
        # The cause of a failure may have been outside the tree and gone since, so it gets one more try.
        if tally.green or (tally.complete and tally.receipts and tally.receipts[-1].id in self._retried):
            return frozenset()
        only_tests_failed = tally.complete and not tally.complaint and tally.red[0].id in tally.tests
        selection = Selection(only=frozenset(test.id for test in tally.red) if only_tests_failed else None)
        job.progress(f"Running {check.command}")
        attempt = self.run(matching.whole(check), job, selection)
        if attempt.run.ending == "cancelled":
            raise Cancelled
        if attempt.receipt:
            self._retried.add(attempt.receipt.id)
        return attempt.disturbed

    def _receipt(self, tree: Tree, invocation: Invocation, run: Run) -> Receipt:
        outcomes = {each.id: str(each.outcome) for each in (*run.unloaded.values(), *run.tests.values())}
        receipt = self._mint.receipt(
            self._next_number(), tree.hash, invocation.check.name, invocation.argv, run.exit_code, outcomes
        )
        receipts.append(self._files.root, receipt)
        self._on_receipt(receipt)
        return receipt

    def _record(self, tree: Tree, tally: Tally) -> None:
        # Hooks read the records without the lock, so they are replaced and never altered.
        records = dict(self._records)
        _, tallies = records.pop(tree.hash, (tree, {}))
        records[tree.hash] = tree, tallies | {tally.check.name: tally}
        self._records = dict(list(records.items())[-MOST_TREES:])


def _disturbed(before: Snapshot, after: Snapshot) -> frozenset[str]:
    touched = {path for path, _ in before.stamps.items() - after.stamps.items() if path.endswith(_CODE)}
    return Change(before.tree, after.tree).paths | touched


def _inert(change: Change, tally: Tally, conf: Conf) -> bool:
    if not all(globs(conf.inert).match_file(path) and path not in tally.reads for path in change.paths):
        return False
    collected = {PurePosixPath(file_of(name)).suffix for name in tally.tests}
    return not any(
        PurePosixPath(path).suffix in collected or is_yardstick(path, change.after) for path in change.paths
    )
