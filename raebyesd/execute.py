"""`raebyes exec`: one run of a check at a caller's request."""

from __future__ import annotations

import os.path
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from raebyes.link import RaebyesError
from raebyes.wire import Execution, Finding, Hint
from raebyesd import words
from raebyesd.checks import matching
from raebyesd.checks.model import Invocation
from raebyesd.conf import Conf
from raebyesd.cortex import hints
from raebyesd.guards.breaker.guard import STOPPED, Breaker
from raebyesd.guards.steplock import guard as steplock
from raebyesd.rules.model import Weight
from raebyesd.runs.bench import LIST_ONLY, Attempt
from raebyesd.runs.job import Job
from raebyesd.runs.tally import Tally, file_of
from raebyesd.trees import Change
from raebyesd.turns.judge import Judge
from raebyesd.turns.keeper import Keeper
from raebyesd.verdict import static
from raebyesd.verdict.assess import missing_tests
from raebyesd.workspace.files import Files

INTERRUPTED = 130

_RECIPE = re.compile(r"(?i)makefile$|justfile$|\.mk$|\.sh$")


def execute(judge: Judge, breaker: Breaker, argv: Sequence[str], cwd: str, job: Job) -> Execution | None:
    """None where the command is no check, and the caller may run it."""
    run, refusal = breaker.begin(argv, cwd, job)
    if refusal:
        return refusal
    if not (matched := _as_check(judge.keeper, argv, cwd)):
        breaker.expect(run, job)
        return None
    conf, invocation = matched
    if steplock.is_on(keeper := judge.keeper) and (
        strays := steplock.overflows(keeper, keeper.files.snapshot().tree)
    ):
        return Execution(exit_code=STOPPED, summary="Not run: one step at a time.", findings=strays)
    with judge.bench.reserved(job):
        attempt = _attempt(judge, invocation, job)
        with judge.keeper.editing() as state:
            state.turn.idle, state.turn.ran = False, True
        result = _conclusion(judge, conf, invocation, attempt, job)
    return replace(breaker.checked(run, invocation, attempt, result), hints=_hints(invocation, attempt))


def _hints(invocation: Invocation, attempt: Attempt) -> list[Hint]:
    if not attempt.run.exit_code or attempt.run.ending == "cancelled":
        return []
    tally = Tally(check=invocation.check).plus(attempt.run, listing=True, everything=True)
    return hints.for_tallies([tally], attempt.tree)


def _as_check(keeper: Keeper, argv: Sequence[str], cwd: str) -> tuple[Conf, Invocation] | None:
    try:
        conf = keeper.conf()
    except RaebyesError:
        return None  # the verdict names the fault; it is no reason to keep a command from running
    invocation = matching.match(conf.checks, argv, cwd, keeper.root)
    if invocation is None or _names_ignored_tests(invocation, keeper.files):
        return None
    return conf, invocation


def _names_ignored_tests(invocation: Invocation, files: Files) -> bool:
    """Code from outside the tree could do anything to the run, and no rule would see it."""
    own = shlex.split(invocation.check.command)
    named = (os.path.normpath(file_of(word)) for word in invocation.argv if word not in own)
    paths = (path + "/" * (files.root / path).is_dir() for path in named if os.path.exists(files.root / path))
    return any(path not in files.last.tree and files.ignores.hides(path) for path in paths)


def _attempt(judge: Judge, invocation: Invocation, job: Job) -> Attempt:
    """An alias runs whatever its recipe says now, so after a change to that only the check itself counts."""
    keeper = judge.keeper
    if invocation.extent == "unknown":
        shared = judge.inspect(Change(keeper.baseline(), keeper.files.snapshot().tree)).shared
        if recipes := [path for path in shared if _RECIPE.search(path)]:
            attempt = judge.bench.run(invocation, job, counts=False)
            if attempt.run.exit_code:
                return attempt
            job.progress(f"{words.some(recipes)} changed, so {invocation.check.command} runs too")
            invocation, job = matching.whole(invocation.check), replace(job, output=None)
        elif not judge.bench.recorded(keeper.files.last.tree, invocation.check).listed:
            # Behind a shim only the check's own run shows its packages, and runs are filed under those.
            judge.bench.run(matching.whole(invocation.check), replace(job, output=None), LIST_ONLY)
    return judge.bench.run(invocation, job)


def _conclusion(judge: Judge, conf: Conf, invocation: Invocation, attempt: Attempt, job: Job) -> Execution:
    if attempt.run.ending == "cancelled":
        return Execution(exit_code=INTERRUPTED, summary="Interrupted, so there is no receipt.")
    keeper, code = judge.keeper, attempt.run.exit_code
    if attempt.receipt and not code and invocation.extent == "unknown":
        judge.bench.list_tests(attempt.tree, invocation.check, job)
    tally = judge.bench.recorded(attempt.tree, invocation.check)
    change = Change(keeper.baseline(), attempt.tree)
    shortcuts = [each.finding("block") for each in static.shortcuts(judge.inspect(change))]
    found = _standing(judge, [*keeper.breaches(change), *shortcuts])
    shortfall = _shortfall(attempt, tally)
    if not found and not shortfall:
        shown = [*missing_tests(change, conf, tally, judge.lab, job), *_losses(judge, change, conf, job)]
        found = _standing(judge, static.at("block", shown))
    receipt = attempt.receipt.id if attempt.receipt else ""
    if found:
        stopped = not keeper.state.wip and not all(each.inherited for each in found)
        summary = "No proof: this run does not count until these are mended."
        return Execution(
            exit_code=STOPPED if stopped else code, summary=summary, receipt=receipt, findings=found
        )
    if shortfall or not attempt.receipt:
        return Execution(exit_code=code, summary=f"No proof: {shortfall}.", receipt=receipt)
    keeper.remember_proofs([attempt.receipt.proof])
    summary = f"{words.count(tally.passed, 'test')} passed." if tally.tests else f"{tally.check.name} passed."
    return Execution(exit_code=code, summary=summary, receipt=receipt, proof=attempt.receipt.proof)


def _losses(judge: Judge, change: Change, conf: Conf, job: Job) -> list[Finding]:
    """A lost assertion beside a change to the source takes a replay to settle. The verdict reuses that."""
    lost = {
        each.finding("note").id for each in judge.inspect(change).suspicions if each.weight is Weight.LOSS
    }
    return [each for each in judge.assess(change, conf, job).findings if each.id in lost] if lost else []


def _standing(judge: Judge, found: list[Finding]) -> list[Finding]:
    return judge.keeper.inherited([each for each in found if each.id not in judge.keeper.state.approved])


def _shortfall(attempt: Attempt, tally: Tally) -> str:
    if attempt.disturbed:
        return f"{words.some(attempt.disturbed)} changed during the run"
    if not attempt.receipt:
        return f"the command exited with {attempt.run.exit_code}"
    if fault := tally.broken or tally.complaint:
        return f"the check {fault.error}"
    if tally.red:
        return f"{words.some([each.id for each in tally.red])} failed"
    if attempt.run.exit_code:
        return f"the command exited with {attempt.run.exit_code}"
    if not tally.complete:
        return f"this was only a part of `{tally.check.command}`"
    return "" if tally.passed or tally.check.runner == "command" else "no test ran and passed"
