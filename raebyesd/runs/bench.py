"""Runs of the checks in the workspace, or in the copy that stands for it. Only these earn receipts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from raebyes.wire import Finding
from raebyesd.checks import matching, running
from raebyesd.checks.bytecode import Bytecode
from raebyesd.checks.model import Check, Invocation, Run, Selection
from raebyesd.conf import Conf
from raebyesd.languages.suffixes import CODE, SETTINGS
from raebyesd.ledger.receipts import Mint, Receipt, Scope
from raebyesd.runs import locks, sparing
from raebyesd.runs.job import Cancelled, Job
from raebyesd.runs.surroundings import Surroundings, fingerprint
from raebyesd.runs.tally import Tally, file_of, lies_in
from raebyesd.trees import Change, Tree
from raebyesd.workspace.files import Files, Snapshot

MOST_TREES = 24
LIST_ONLY = Selection(only=frozenset())

# Why the daemon runs a check of its own accord. The last two try failures again.
Purpose = Literal["all", "affected", "alone", "together"]
_SCOPES: dict[Purpose | None, Scope] = {"affected": "affected", "alone": "retry", "together": "retry"}

# Such a file counts as changed when it was written at all, or it could be swapped for the run and put back.
_CODE = CODE + SETTINGS


@dataclass(frozen=True)
class Attempt:
    run: Run
    tree: Tree
    receipt: Receipt | None
    disturbed: frozenset[str]  # what changed while it ran


class Bench:
    def __init__(
        self,
        files: Files,
        surroundings: Surroundings,
        conf: Callable[[], Conf],
        next_number: Callable[[], int],
        on_receipt: Callable[[Receipt], None] = lambda _: None,
        *,
        workspace: Path | None = None,
        scope: frozenset[str] | None = None,
    ) -> None:
        """With `workspace`, `files` are a copy of it. With `scope`, only those test files have to run."""
        self.files = files
        self._workspace, self._only = workspace, scope
        self.running: list[str] = []
        # Each test's outcome in its latest run, on whatever tree.
        self.latest: dict[str, str] = {}
        # For each test's origin, the last tree on which it failed since the baseline took one.
        self.last_failed: dict[str, Tree] = {}
        # Of the runs that nobody asked for.
        self.own_receipts: set[str] = set()
        self.on_breaches: Callable[[Sequence[Finding]], None] = lambda _: None
        # It may be out of date: the walk after the run would then differ, and the run earn no receipt.
        self.look_before: Callable[[], Snapshot] = files.snapshot
        self._surroundings = surroundings
        self._conf = conf
        self._next_number = next_number
        self._on_receipt = on_receipt
        self._mint = Mint()
        self._bytecode = Bytecode(files.root)
        self._lock = threading.Lock()
        # By the tree's hash, and then by the check's name and the fingerprint of its dependencies.
        self._records: dict[str, tuple[Tree, dict[tuple[str, str], Tally]]] = {}
        # The files that each check has read, on whatever tree.
        self._reads: dict[str, frozenset[str]] = {}

    @contextmanager
    def reserved(self, job: Job) -> Iterator[bool]:
        """One run at a time, scratch copies included: suites share ports and databases. True after a wait."""
        if waited := not self._lock.acquire(blocking=False):
            job.progress("Waiting for a check that is already running")
        while waited and not self._lock.acquire(timeout=0.05):
            if job.cancel.is_set():
                raise Cancelled
        try:
            self._surroundings.look(self._conf().checks)
            yield waited
        finally:
            self._lock.release()

    def recorded(self, tree: Tree, check: Check, dependencies: str = "") -> Tally:
        """Under the dependencies as they are now, unless a fingerprint is given."""
        dependencies = dependencies or self._surroundings.now(check)
        tally = self._records.get(tree.hash, (tree, {}))[1].get((check.name, dependencies))
        return tally if tally and tally.check == check else Tally(check=check, dependencies=dependencies)

    def earlier(self, tree: Tree, check: Check) -> Tally:
        """Under the dependencies as the baseline had them."""
        return self.recorded(tree, check, fingerprint(self._surroundings.drift(check).before))

    def tallies(self, tree: Tree) -> list[Tally]:
        return [self.recorded(tree, check) for check in self._conf().checks]

    def standing(self, tree: Tree, check: Check, conf: Conf, baseline: Tree | None = None) -> Tally:
        """The runs that count for this tree: its own, or those of one that differs only in inert files.

        With `baseline`, a check whose scope is `affected` is complete without the tests out of reach.
        """
        own = replace(self.recorded(tree, check), scope=None)
        if check.runner == "command" or own.complete:
            return own
        scope = self._scope(Change(baseline, tree), check) if baseline else None
        own = replace(own, scope=scope)
        if own.complete or (own.red and any(each.tree_hash == tree.hash for each in own.receipts)):
            return own
        for other, _ in reversed(self._records.values()):
            tally = self.recorded(other, check)
            # The baseline's own scope is the one under which it was accepted.
            if not (baseline and other.hash == baseline.hash):
                tally = replace(tally, scope=scope)
            reads = self._reads.get(check.name, frozenset())
            if tally.complete and sparing.is_inert(Change(other, tree), tally, reads, conf):
                self._record(tree, tally)
                return tally
        return own

    def standings(self, change: Change, conf: Conf, job: Job) -> list[Tally]:
        """Of every check, as a verdict needs them."""
        for check in conf.checks:
            self.list_tests(change.after, check, job)
        return [self.standing(change.after, check, conf, change.before) for check in conf.checks]

    def _scope(self, change: Change, check: Check) -> frozenset[str] | None:
        if self._only:
            return self._only
        if check.scope == "all" or self._surroundings.drift(check):
            return None
        failing = {file_of(name) for name, outcome in self.latest.items() if outcome == "failed"}
        return sparing.affected(change, self._reads.get(check.name, frozenset()), failing)

    def run(
        self,
        invocation: Invocation,
        job: Job,
        selection: Selection | None = None,
        *,
        counts: bool = True,
        purpose: Purpose | None = None,
        at_once: bool = False,
    ) -> Attempt:
        """`at_once`: it retries a failure of a moment ago, so nobody can have brought a service back."""
        with locks.held(invocation.check, job):
            attempt = self._attempt(invocation, job, selection)
            settled = self.files.last.tree.hash == attempt.tree.hash
            if counts and not settled and attempt.run.ending == "exited":
                job.progress("Files changed during the run, so it runs once more")
                attempt = self._attempt(invocation, job, selection)
        run, tree, check = attempt.run, attempt.tree, invocation.check
        if attempt.disturbed or run.ending == "cancelled" or not counts:
            return attempt
        self._bytecode.vouch(tree)
        whole = selection in (None, Selection())
        listing = invocation.extent == "whole" and _SCOPES.get(purpose) != "retry"
        tally = self.recorded(tree, check).plus(
            run,
            listing=listing,
            everything=listing and whole,
            together=purpose in ("affected", "together") or (whole and invocation.extent != "narrowed"),
            at_once=at_once,
        )
        if purpose == "affected" and selection:
            tally = replace(tally, scope=selection.only)
        receipt = None if selection == LIST_ONLY else self._receipt(tree, invocation, run, purpose)
        self._record(tree, replace(tally, receipts=(*tally.receipts, receipt)) if receipt else tally)
        self._remember(run, check)
        self.last_failed |= {each.origin: tree for each in run.tests.values() if each.outcome == "failed"}
        return replace(attempt, receipt=receipt)

    def _attempt(self, invocation: Invocation, job: Job, selection: Selection | None) -> Attempt:
        before = self.look_before()
        if not self._workspace:
            self._bytecode.purge(before.tree)
        self.running = [invocation.check.name]
        try:
            with job.timer(invocation.check):
                run = running.run(
                    invocation,
                    self.files.root,
                    workspace=self._workspace,
                    selection=selection,
                    on_output=job.output,
                    cancel=job.cancel,
                )
        finally:
            self.running = []
        if run.breaches:
            self.on_breaches(run.breaches)
        after = self.files.snapshot()
        # After the run, since a launcher such as `uv run` installs first. An alias may use another Python.
        folders = frozenset() if invocation.extent == "unknown" else run.package_folders
        if not self._workspace:
            self._surroundings.learn(invocation.check, folders)
        return Attempt(run, before.tree, None, _disturbed(before, after, self._conf()))

    def _remember(self, run: Run, check: Check) -> None:
        self._reads[check.name] = self._reads.get(check.name, frozenset()).union(run.reads)
        places = [name for name, outcome in self.latest.items() if outcome == "failed" and "::" not in name]
        loaded = {place: "passed" for place in places if any(lies_in(name, place) for name in run.tests)}
        results = (*run.unloaded.values(), *run.tests.values())
        ran = {each.id: str(each.outcome) for each in results if each.outcome != "not_run"}
        self.latest = self.latest | loaded | ran

    def list_tests(self, tree: Tree, check: Check, job: Job) -> None:
        """Partial runs add up only against the list of what the check collects."""
        tally = self.recorded(tree, check)
        if tally.tests and not tally.listed:
            job.progress(f"Listing the tests of {check.name}")
            self.run(matching.whole(check), replace(job, output=None), LIST_ONLY)

    def _receipt(self, tree: Tree, invocation: Invocation, run: Run, purpose: Purpose | None) -> Receipt:
        outcomes = {each.id: str(each.outcome) for each in (*run.unloaded.values(), *run.tests.values())}
        receipt = self._mint.receipt(
            self._next_number(),
            tree.hash,
            invocation.check.name,
            invocation.argv,
            run.exit_code,
            outcomes,
            self._surroundings.now(invocation.check),
            _SCOPES.get(purpose, "all"),
            run.confinement,
        )
        if purpose:
            self.own_receipts.add(receipt.id)
        self._on_receipt(receipt)
        return receipt

    def _record(self, tree: Tree, tally: Tally) -> None:
        # Hooks read the records without the lock, so they are replaced and never altered.
        records = dict(self._records)
        _, tallies = records.pop(tree.hash, (tree, {}))
        records[tree.hash] = tree, tallies | {(tally.check.name, tally.dependencies): tally}
        self._records = dict(list(records.items())[-MOST_TREES:])


def _disturbed(before: Snapshot, after: Snapshot, conf: Conf) -> frozenset[str]:
    touched = {path for path in before.touched_by(after) if path.endswith(_CODE)}
    touched -= {path for path in touched if sparing.is_generated(path, before.tree, conf)}
    return Change(before.tree, after.tree).paths | touched
