"""The daemon's `tournament` operation: the entries, the heats, and the winner's run in the workspace."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import msgspec

from raebyes import account
from raebyes.link import RaebyesError
from raebyes.wire import Finding, Report
from raebyesd import words
from raebyesd.conf import CONF
from raebyesd.judge import trial
from raebyesd.judge.patches import Unusable, patched
from raebyesd.runs.job import Cancelled, Job
from raebyesd.runs.lab import Lab
from raebyesd.runs.missing import Errand
from raebyesd.tournament import applying, command, committing, entry
from raebyesd.tournament.heats import Candidate, Heats
from raebyesd.tournament.size import size
from raebyesd.tournament.worktrees import Worktrees
from raebyesd.trees import Change, Tree
from raebyesd.turns.judge import Judge
from raebyesd.verdict import codes, static
from raebyesd.verdict.conclusion import concluded
from raebyesd.workspace import lineage

MOST_CANDIDATES = 256

_HELD = threading.Lock()


class Request(msgspec.Struct):
    # Each one's name, and its bytes in Base64.
    patches: Annotated[list[tuple[str, bytes]], msgspec.Meta(min_length=1, max_length=MOST_CANDIDATES)]
    cmd: str = ""
    timeout: Annotated[float, msgspec.Meta(ge=0)] = 0
    # The caller means to commit the winner, and needs `steps`.
    commit: bool = False


@dataclass(frozen=True, kw_only=True)
class Row:
    patch: str
    won: bool
    verdict: str
    size: int | None
    reason: str
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    winner: str | None
    report: Report
    candidates: list[Row]
    steps: list[committing.Step] = field(default_factory=list)


class _Edited(Exception):
    def __init__(self, paths: frozenset[str]) -> None:
        super().__init__(f"The workspace was edited meanwhile ({words.some(paths)}), so nothing was applied.")


def hold(judge: Judge, arguments: Any, job: Job) -> Outcome:
    request = msgspec.convert(arguments, Request)
    if not _HELD.acquire(blocking=False):
        raise RaebyesError("Another tournament is running in this workspace. Wait for it to end.")
    try:
        return _Host(judge, request, job).run()
    finally:
        _HELD.release()


class _Host:
    def __init__(self, judge: Judge, request: Request, job: Job) -> None:
        self._judge, self._keeper, self._request = judge, judge.keeper, request
        self._job = replace(job, output=None)
        keeper, conf = judge.keeper, judge.keeper.conf()
        checks = (
            *conf.checks,
            *([command.as_check(request.cmd, conf.confinement)] if request.cmd.strip() else []),
        )
        if not checks:
            raise RaebyesError(f"{CONF} names no check, so no candidate could pass. Give one with --cmd.")
        if request.commit and lineage.before_operation(keeper.root):
            raise RaebyesError("A merge or a rebase is under way. Finish it, or leave out --commit.")
        self._conf = msgspec.structs.replace(conf, checks=checks)
        self._worktrees = Worktrees(keeper.files, keeper.store)
        ground = trial.Ground(
            surroundings=judge.surroundings,
            copies=self._worktrees,
            lab=Lab(judge.bench, keeper.store, judge.surroundings, self._worktrees.copy),
            conf=trial.side_by_side(self._conf, keeper.root),
        )
        self._arena = entry.Arena(ground=ground, bench=judge.bench, accepted=set(keeper.state.accepted))

    def run(self) -> Outcome:
        with self._judge.bench.reserved(self._job):
            self._worktrees.sweep()
            applying.recover(self._keeper.root, self._keeper.store)
            start = self._keeper.files.snapshot().tree
            candidates = [self._entered(name, patch, start) for name, patch in self._request.patches]
            Heats(candidates, self._arena, self._request.timeout, self._job).run()
        try:
            winner = next(filter(self._crowned, self._finalists(candidates)), None)
            report = Report(verdict="blocked", summary="No candidate passed, so nothing was applied.")
        except _Edited as error:
            winner, report = None, Report(verdict="unverified", summary=str(error))
        wanted = winner.change if winner and self._request.commit else None
        return Outcome(
            winner=winner.name if winner else None,
            report=winner.report if winner else report,
            candidates=_rows(candidates, winner),
            steps=committing.steps_of(wanted, self._keeper.root) if wanted else [],
        )

    def _finalists(self, candidates: list[Candidate]) -> list[Candidate]:
        """Those that pass under the person's approvals and `--hydrophobic`, the best first."""
        for each in candidates:
            if each.ruling and each.passed:
                found = self._judge.presented(each.report.findings)
                report = concluded(each.report.tree_hash, found, "", each.ruling.achievement)
                each.ruling = replace(each.ruling, report=report)
        passed = (each for each in candidates if each.passed)
        return sorted(passed, key=lambda each: (each.report.verdict != "verified", each.size))

    def _entered(self, name: str, patch: bytes, start: Tree) -> Candidate:
        if self._job.cancel.is_set():
            raise Cancelled
        candidate = Candidate(name)
        try:
            candidate.change = change = Change(start, patched(start, patch, self._keeper.store))
        except Unusable as error:
            candidate.fail(str(error))
            return candidate
        candidate.size = size(change)
        if not change.paths:
            candidate.fail("It changes nothing.")
        elif found := self._objections(change.after):
            candidate.ruling = entry.Ruling(concluded(change.after.hash, found))
        return candidate

    def _objections(self, tree: Tree) -> list[Finding]:
        """What would block the turn with this tree whatever the checks say, such as a decision."""
        turn = Change(self._keeper.baseline(), tree)
        found = [one for guard in self._judge.guards for one in guard.findings(turn, (), "")]
        found += (each.finding("block") for each in static.shortcuts(self._judge.inspect(turn)))
        return [each for each in static.at("block", found) if each.id not in self._keeper.state.approved]

    def _crowned(self, candidate: Candidate) -> bool:
        """Applies it, and leaves it there only if the workspace's own run and verdict agree."""
        assert candidate.change and candidate.ruling and candidate.ruling.settled
        change, settled, keeper = candidate.change, candidate.ruling.settled, self._keeper
        self._require_unedited(change.before, frozenset())
        self._job.progress(f"{candidate.name}: Applying it, for a run in the workspace")
        applying.apply(change, keeper.root, keeper.store)
        stays = False
        try:
            report = self._verdict(candidate.ruling)
            self._require_unedited(change.after, Change(change.after, settled).paths)
            candidate.ruling = entry.Ruling(report)
            stays = candidate.passed
        finally:
            if not stays:
                applying.take_back(change, settled, keeper.root, keeper.store)
        if stays:
            keeper.remember_proofs(report.proofs)
            keeper.journal.record("notice", f"{candidate.name} won a tournament, and was applied.")
        return stays

    def _require_unedited(self, expected: Tree, rewritten: frozenset[str]) -> None:
        if self._job.cancel.is_set():
            raise Cancelled
        if edited := Change(expected, self._keeper.files.snapshot().tree).paths - rewritten:
            raise _Edited(edited)

    def _verdict(self, heat: entry.Ruling) -> Report:
        bench, conf, accepted = self._judge.bench, self._conf, self._arena.accepted
        baseline = self._keeper.baseline()
        with bench.reserved(self._job):
            found = command.run_among(conf.checks, bench, self._job)
            disturbed = Errand(bench, conf, baseline, accepted, self._job).run()
        obstacle = f"{words.some(disturbed)} changed during each run of the checks." if disturbed else ""
        with self._keeper.editing() as state:
            state.turn.idle, state.turn.ran = False, True
        turn = self._judge.verdict(self._job, run=False, whole=True)
        if turn.report.verdict == "unverified" and self._keeper.conf().checks:
            obstacle = obstacle or turn.report.summary
        tallies = [bench.standing(turn.tree, check, conf, baseline) for check in conf.checks]
        for tally in tallies:
            faults = {each.id for each in (*tally.red, tally.complaint) if each}
            if not tally.complete or faults.difference(accepted):
                obstacle = (
                    obstacle or f"`{tally.check.command}` passed in a worktree, and not in the workspace."
                )
        report = concluded(
            turn.tree.hash, [*turn.report.findings, *found, *heat.report.findings], obstacle, heat.achievement
        )
        receipts = [tally.receipts[-1] for tally in tallies if tally.receipts]
        return replace(
            report, receipts=[each.id for each in receipts], proofs=[each.proof for each in receipts]
        )


def _rows(candidates: list[Candidate], winner: Candidate | None) -> list[Row]:
    return [
        Row(
            patch=each.name,
            won=each is winner,
            verdict=each.report.verdict,
            size=each.size,
            reason=_reason(each, winner),
            findings=each.report.findings,
        )
        for each in candidates
    ]


def _reason(candidate: Candidate, winner: Candidate | None) -> str:
    report = candidate.report
    if candidate is winner:
        return "The smallest change that passed."
    if report.verdict == "unverified":
        return report.summary
    if not candidate.passed or (
        report.verdict == "review" and winner and winner.report.verdict == "verified"
    ):
        first = report.findings[0]
        said = first.new.splitlines()[-3:] if first.code in codes.UNFINISHED_WORK else []
        cause = " ".join(" ".join(said).split())
        return f"{account.headline(first)} {cause[: account.MOST_COLUMNS]}".strip()
    if winner is None:
        return "It passed, on the files as they were."
    if candidate.size == winner.size:
        return f"It passed, but is no smaller than {winner.name}, which came first."
    return f"It passed, but its change is larger than that of {winner.name}."
