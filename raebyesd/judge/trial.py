"""Judges one change to a tree, in a copy, by the engine that judges a turn. It needs no daemon."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from raebyes.wire import Finding
from raebyesd.checks.model import Check
from raebyesd.conf import Conf
from raebyesd.judge.copies import Copies
from raebyesd.runs.bench import Bench
from raebyesd.runs.job import Job
from raebyesd.runs.lab import Lab
from raebyesd.runs.missing import Errand
from raebyesd.runs.surroundings import Surroundings
from raebyesd.trees import Change, Tree
from raebyesd.verdict import generated, static
from raebyesd.verdict.assess import Assessment, assess
from raebyesd.verdict.conclusion import unsettled


@dataclass(frozen=True, kw_only=True)
class Ground:
    """What the trials on one workspace share. It lends its ignored files, and is never written."""

    surroundings: Surroundings
    copies: Copies
    lab: Lab
    conf: Conf

    @contextmanager
    def bench(self, tree: Tree, scope: frozenset[str] | None = None) -> Iterator[Bench]:
        """Its runs import the copy's source. Its receipts are under a key that goes with it."""
        with self.copies.checkout(tree, self.conf.checks) as files:
            numbers = itertools.count(1).__next__
            yield Bench(
                files, self.surroundings, lambda: self.conf, numbers, workspace=self.lab.root, scope=scope
            )


def tried(
    before: Tree, bench: Bench, ground: Ground, accepted: Container[str], job: Job
) -> tuple[Tree, Assessment]:
    """The bench's tree once the checks have run, for a formatter rewrites files, and what came of them."""
    conf = ground.conf
    disturbed = Errand(bench, conf, before, accepted, job).run()
    change = Change(before, bench.files.snapshot().tree)
    tallies = bench.standings(change, conf, job)
    return change.after, unsettled(assess(change, conf, tallies, accepted, {}, ground.lab, job), disturbed)


def shortcuts(change: Change) -> list[Finding]:
    """What no run can clear."""
    return [each.finding("block") for each in static.shortcuts(generated.inspect(change))]


def side_by_side(conf: Conf, root: Path) -> Conf:
    """Cargo's scratch copies share one target folder, so its checks take turns."""

    def in_turn(check: Check) -> Check:
        shares = check.runner == "cargo" and not check.lock
        return msgspec.structs.replace(check, lock=f"{root}/target") if shares else check

    return msgspec.structs.replace(conf, checks=tuple(map(in_turn, conf.checks)))
