"""Judges one change to a tree, in a worktree, by the engine that judges a turn. It needs no daemon."""

from __future__ import annotations

import itertools
import os.path
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import msgspec

from raebyes.wire import Finding, Report, Verdict
from raebyesd.checks import running
from raebyesd.checks.model import Check, Invocation, Run, Selection
from raebyesd.conf import Conf
from raebyesd.guards.vault import scope
from raebyesd.tournament import command
from raebyesd.tournament.patches import Outside
from raebyesd.tournament.worktrees import Worktrees
from raebyesd.trees import Change, Tree
from raebyesd.verdict import codes, generated, locks, static, words
from raebyesd.verdict.assess import assess
from raebyesd.verdict.bench import Attempt, Bench, _disturbed
from raebyesd.verdict.job import Job
from raebyesd.verdict.lab import Lab
from raebyesd.verdict.missing import Errand
from raebyesd.verdict.surroundings import Surroundings
from raebyesd.workspace.files import Files
from raebyesd.workspace.ignore import OWN, folders_above
from raebyesd.workspace.store import Store

# Is entered for each run of a check, once that has its lock.
Timer = Callable[[Check], AbstractContextManager[object]]


@dataclass(frozen=True, kw_only=True)
class Ground:
    """The workspace, which lends its ignored files and what its own runs have shown, and is never written."""

    bench: Bench
    store: Store
    surroundings: Surroundings
    worktrees: Worktrees
    conf: Conf
    # The tests that may fail.
    accepted: Collection[str] = ()


@dataclass(frozen=True)
class Ruling:
    report: Report
    # The tree once the checks have run: a formatter rewrites files.
    settled: Tree | None = None


def judge(change: Change, ground: Ground, job: Job, timer: Timer = lambda _: nullcontext()) -> Ruling:
    """`change` is from a tree to what `patches.patched` made of it. Raises `Outside` for an ignored path."""
    _require_visible(change, ground.bench.files)
    if found := [*_protected(change, ground), *_shortcuts(change)]:
        return Ruling(concluded(change.after.hash, found))
    conf = side_by_side(ground.conf, ground.bench.files.root)
    with ground.worktrees.worktree(change.after, conf.checks) as files:
        bench = _Bench(files, ground, timer)
        found, obstacle = run_checks(bench, conf, change.before, ground.accepted, job)
        settled = Change(change.before, files.snapshot().tree)
        for check in conf.checks:
            bench.list_tests(settled.after, check, job)
        tallies = [bench.standing(settled.after, check, conf, change.before) for check in conf.checks]
    if obstacle:
        return Ruling(concluded(settled.after.hash, [], obstacle), settled.after)
    result = assess(settled, conf, tallies, ground.accepted, {}, _Lab(ground, timer), job)
    found = [*_protected(settled, ground), *result.findings, *found]
    report = concluded(settled.after.hash, found, result.obstacle, f"{result.achievement}.")
    return Ruling(report, settled.after)


def side_by_side(conf: Conf, root: Path) -> Conf:
    """Cargo's scratch copies share one target folder, so its checks take turns."""
    checks = tuple(
        msgspec.structs.replace(each, lock=each.lock or f"{root}/target") if each.runner == "cargo" else each
        for each in conf.checks
    )
    return msgspec.structs.replace(conf, checks=checks)


def run_checks(
    bench: Bench, conf: Conf, before: Tree, accepted: Collection[str], job: Job
) -> tuple[list[Finding], str]:
    """What the variance guard found in the output of `--cmd`, and why the runs do not count, if so."""
    further = [check for check in conf.checks if check.name == command.NAME]
    found = [each for check in further for each in command.run(bench, check, job)]
    disturbed = Errand(bench, conf, before, accepted, job).run()
    return found, f"{words.some(disturbed)} changed during each run of the checks." if disturbed else ""


def concluded(tree_hash: str, found: list[Finding], obstacle: str = "", achievement: str = "") -> Report:
    found = static.ranked(found)
    verdict: Verdict = "review" if static.at("review", found) else "verified"
    if blocks := static.at("block", found):
        verdict, achievement = "blocked", f"{words.count(len(blocks), 'finding')} to mend."
    elif obstacle:
        verdict, achievement = "unverified", obstacle
    return Report(verdict=verdict, summary=achievement, tree_hash=tree_hash, findings=found)


def _shortcuts(change: Change) -> list[Finding]:
    """What no run can clear."""
    return [each.finding("block") for each in static.shortcuts(generated.inspect(change))]


def _require_visible(change: Change, files: Files) -> None:
    outside = set(files.last.outside) - set(OWN)
    for path in sorted(change.paths - change.before.entries.keys() - set(OWN)):
        hidden = files.ignores.hides(path) and not path.startswith(".raebyes/")
        above = {name for folder in folders_above([path]) for name in (folder, folder[:-1])}
        if hidden or outside & {path, f"{path}/", *above}:
            raise Outside(f"{path}, which is ignored or another repository's")


def _protected(change: Change, ground: Ground) -> Iterator[Finding]:
    root = ground.bench.files.root
    named = {*scope.STANDARD, *ground.conf.vault.protect, ".raebyes/"}
    places = {each.rstrip("/").lower() for each in named}
    places |= {os.path.relpath(os.path.realpath(root / each), root).lower() for each in named}
    for path in sorted(change.paths):
        if places & {each.rstrip("/").lower() for each in (path, *folders_above([path]))}:
            message = "It touches a protected file, which only the person may change."
            yield Finding(code=codes.ERR_CONTAINMENT_BREACH, level="block", path=path, message=message)


class _Bench(Bench):
    """Its runs import the worktree's source. Its receipts are under a key that goes with it."""

    def __init__(self, files: Files, ground: Ground, timer: Timer) -> None:
        numbers = itertools.count(1)
        super().__init__(files, ground.surroundings, lambda: ground.conf, numbers.__next__, lambda _: None)
        self._workspace, self._timer = ground.bench.files.root, timer

    def _attempt(self, invocation: Invocation, job: Job, selection: Selection | None) -> Attempt:
        before = self.files.snapshot()
        with self._timer(invocation.check):
            run = running.run(
                invocation,
                self.files.root,
                workspace=self._workspace,
                selection=selection,
                on_output=job.output,
                cancel=job.cancel,
            )
        return Attempt(run, before.tree, None, _disturbed(before, self.files.snapshot(), self._conf()))


class _Lab(Lab):
    """A replay can hang too, and its copy can outlive a kill."""

    def __init__(self, ground: Ground, timer: Timer) -> None:
        super().__init__(ground.bench, ground.store, ground.surroundings)
        self._worktrees, self._timer = ground.worktrees, timer

    def copy(self, tree: Tree, check: Check) -> AbstractContextManager[Path]:
        return self._worktrees.copy(tree, [check])

    def _run(self, tree: Tree, check: Check, selection: Selection, job: Job, purpose: str) -> Run:
        with locks.held(check, job), self._timer(check):
            return super()._run(tree, msgspec.structs.replace(check, lock=""), selection, job, purpose)
