"""One candidate's trial: what it may not touch, `--cmd`, and the engine's verdict."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from raebyes.wire import Finding, Report
from raebyesd.guards.vault import scope
from raebyesd.judge import trial
from raebyesd.judge.patches import Outside
from raebyesd.runs.bench import Bench
from raebyesd.runs.job import Job
from raebyesd.tournament import command
from raebyesd.trees import Change, Tree
from raebyesd.verdict import codes
from raebyesd.verdict.conclusion import concluded
from raebyesd.workspace.files import Files
from raebyesd.workspace.ignore import OWN, folders_above


@dataclass(frozen=True, kw_only=True)
class Arena:
    ground: trial.Ground
    # The workspace's own.
    bench: Bench
    # The tests that may fail.
    accepted: Collection[str]


@dataclass(frozen=True)
class Ruling:
    report: Report
    # The tree once the checks have run: a formatter rewrites files.
    settled: Tree | None = None
    achievement: str = ""


def judge(change: Change, arena: Arena, job: Job) -> Ruling:
    """`change` is from a tree to what `patches.patched` made of it. Raises `Outside` for an ignored path."""
    ground = arena.ground
    _require_visible(change, arena.bench.files)
    if found := [*_protected(change, ground), *trial.shortcuts(change)]:
        return Ruling(concluded(change.after.hash, found))
    with ground.bench(change.after) as bench:
        found = command.run_among(ground.conf.checks, bench, job)
        settled, result = trial.tried(change.before, bench, ground, arena.accepted, job)
    found = [*_protected(Change(change.before, settled), ground), *result.findings, *found]
    return Ruling(
        concluded(settled.hash, found, result.obstacle, result.achievement), settled, result.achievement
    )


def _require_visible(change: Change, files: Files) -> None:
    outside = set(files.last.outside) - set(OWN)
    for path in sorted(change.paths - change.before.entries.keys() - set(OWN)):
        hidden = files.ignores.hides(path) and not path.startswith(".raebyes/")
        above = {name for folder in folders_above([path]) for name in (folder, folder[:-1])}
        if hidden or outside & {path, f"{path}/", *above}:
            raise Outside(f"{path}, which is ignored or another repository's")


def _protected(change: Change, ground: trial.Ground) -> list[Finding]:
    message = "It touches a protected file, which only the person may change."
    return [
        Finding(code=codes.ERR_CONTAINMENT_BREACH, level="block", path=path, message=message)
        for path in scope.among(change.paths, ground.conf, ground.lab.root)
    ]
