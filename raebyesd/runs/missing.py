"""The daemon's own runs: whatever a verdict needs and has no receipt for."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace

from raebyesd.checks import matching
from raebyesd.checks.model import Check, Selection
from raebyesd.conf import Conf
from raebyesd.runs import retries
from raebyesd.runs.bench import Attempt, Bench, Purpose
from raebyesd.runs.job import Cancelled, Job
from raebyesd.runs.retries import Retry
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree


@dataclass(frozen=True)
class Errand:
    bench: Bench
    conf: Conf
    baseline: Tree
    accepted: Container[str]
    job: Job

    def run(self) -> frozenset[str]:
        """Returns the files that kept changing under the runs, if any did."""
        tree = self.bench.files.snapshot().tree
        for _ in range(2):  # one check may rewrite what another has passed on
            start = tree
            for check in self.conf.checks:
                if disturbed := self._complete(check, tree):
                    return disturbed
                tree = self.bench.files.last.tree
            if tree.hash == start.hash:
                break
        return Change(start, tree).paths

    def _complete(self, check: Check, tree: Tree) -> frozenset[str]:
        tally = self.bench.standing(tree, check, self.conf, self.baseline)
        attempt = None
        if self._is_due(tally):
            part = ", as far as the change reaches" if tally.scope else ""
            self.job.progress(f"Running {check.command}{part}")
            attempt = self._run(check, Selection(only=tally.scope), "affected" if tally.scope else "all")
            if attempt.disturbed:
                return attempt.disturbed
            tree, tally = attempt.tree, self.bench.recorded(attempt.tree, check)
        elif down := [each.id for each in tally.outages if each.id not in self.accepted]:
            self.job.progress("Seeing whether the service is back")
            self._run(check, Selection(only=frozenset(down[: retries.MOST_TESTS])), "alone")
            tally = self.bench.recorded(tree, check)
        self._retry(tally, tree, at_once=attempt is not None)
        return frozenset()

    def _is_due(self, tally: Tally) -> bool:
        # The cause of a failure may have been outside the tree and gone since, so it gets one more try.
        untried = not tally.receipts or tally.receipts[-1].id not in self.bench.own_receipts
        if tally.broken:
            return untried or not tally.timed_out
        whole = [each for each in (*tally.red, tally.complaint) if each and each.id not in tally.tests]
        open_faults = [each for each in whole if each.id not in self.accepted]
        return not tally.complete or any(untried or each in tally.outages for each in open_faults)

    def _retry(self, tally: Tally, tree: Tree, *, at_once: bool) -> None:
        check, before = tally.check, self.bench.recorded(self.baseline, tally.check)
        known = {(each.id, each.error, each.message) for each in before.red if each not in before.outages}
        names = {each.id for each in tally.red if (each.id, each.error, each.message) not in known}

        def again(retry: Retry) -> tuple[Tally, float] | None:
            self.job.progress(f"Trying what failed again, {'in the suite' if retry.together else 'alone'}")
            purpose: Purpose = "together" if retry.together else "alone"
            attempt = self._run(check, retry.selection, purpose, at_once=at_once)
            counts = attempt.receipt and attempt.tree.hash == tree.hash and attempt.run.reported
            return (self.bench.recorded(tree, check), attempt.run.seconds) if counts else None

        retries.retried(
            tally, [each for each in names if each not in self.accepted], self.conf.retries, again
        )

    def _run(self, check: Check, selection: Selection, purpose: Purpose, *, at_once: bool = False) -> Attempt:
        job = self.job if purpose in ("all", "affected") else replace(self.job, output=None)
        attempt = self.bench.run(matching.whole(check), job, selection, purpose=purpose, at_once=at_once)
        if attempt.run.ending == "cancelled":
            raise Cancelled
        return attempt
