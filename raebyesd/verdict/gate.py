"""Whether a check has passed on the new tree, and if not, whose failure it is."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from raebyes.wire import Finding
from raebyesd import words
from raebyesd.checks.makefile import is_make
from raebyesd.checks.model import Result
from raebyesd.runs import outages
from raebyesd.runs.tally import Tally, file_of
from raebyesd.trees import short_id
from raebyesd.verdict import codes
from raebyesd.verdict.inquiry import Inquiry

MOST_OUTPUT_LINES = 8
MOST_WITNESSES = 3
STOP_AGAIN = "If making it pass is your task, go on. If not, leave it alone, say so, and stop again."


@dataclass(frozen=True)
class Gate:
    findings: list[Finding] = field(default_factory=list)
    # Why nothing can be verified, through no fault of the turn's.
    obstacle: str = ""
    # What fails, by its finding's id.
    failing: dict[str, str] = field(default_factory=dict)
    # The failures behind the obstacle. They are shown only to a person who may want to accept them.
    excusable: list[Finding] = field(default_factory=list)
    # Every new failure is in a test file that the turn changed.
    only_own_tests_fail: bool = False


def examine(inquiry: Inquiry, accepted: Container[str]) -> Gate:
    now = inquiry.now
    if now.broken:
        return _broken(inquiry, now.broken)
    found = [*mixed(now, "On the same files"), *_unexplained(inquiry)]
    red = [*now.red, *filter(None, [now.complaint])]
    down = _down(inquiry, [each for each in now.outages if each.id not in accepted])
    excusable = {each.id: _preexisting(each, inquiry, now) for each in down}
    failing = {finding.id: name for name, finding in excusable.items()}
    new = []
    if open_failures := [each for each in red if each.id not in accepted and each.id not in excusable]:
        # Whether the suite broke a test that passes alone shows only in the suite.
        whole = now.complaint in open_failures or any(now.passes[each.id] for each in open_failures)
        before = inquiry.before(None if whole else {each.id for each in open_failures})
        for result in open_failures:
            if before.complaint if result is now.complaint else before.failed(result.id):
                found.append(_preexisting(result, inquiry, before))
            else:
                found.append(_failing(result, now))
                new.append(result)
            failing[found[-1].id] = result.id
    if known := [each.id for each in red if each.id in accepted]:
        message = f"Still failing, as the person accepted: {words.some(known)}."
        found.append(Finding(code=codes.ERR_PREEXISTING_FAILURE, level="note", message=message))
    if not now.complete and not new and not down:
        found.append(_no_receipt(now))
    own = all(file_of(each.origin) in inquiry.inspection.yardstick for each in new)
    return Gate(
        found,
        obstacle=_outage(down, now),
        failing=failing,
        excusable=list(excusable.values()),
        only_own_tests_fail=bool(new) and own and now.complete and not down,
    )


def _broken(inquiry: Inquiry, fault: Result) -> Gate:
    check = inquiry.now.check
    names = None if check.runner == "command" else ()
    before = (inquiry.before if inquiry.now.timed_out else inquiry.before_afresh)(names).broken
    # In a scratch copy make goes on past an error, so its exit code there says nothing.
    masked = r"(?<=^exited with )\d+" if is_make(shlex.split(check.command)) else "^"
    if before and re.sub(masked, "", before.error) == re.sub(masked, "", fault.error):
        cause = fault.message.rpartition("\n")[2].strip()
        return Gate(obstacle=f"`{check.command}` {fault.error}, at the baseline too: {cause}")
    return Gate([_failing(fault, inquiry.now)])


def _down(inquiry: Inquiry, results: list[Result]) -> list[Result]:
    """Those that fail for want of a service, where the baseline cannot reach it either."""
    kinds: dict[str, list[Result]] = defaultdict(list)
    for result in sorted(results, key=lambda each: file_of(each.origin) in inquiry.change.paths):
        kinds[result.error].append(result)
    if not kinds:
        return []
    # Each may wait for a time-out of its own, so a few stand for all.
    sample = {each.id for alike in kinds.values() for each in alike[:MOST_WITNESSES]}
    before = inquiry.before_afresh(None if inquiry.now.complaint in results else sample)
    confirmed = {each.error for each in before.outages}
    return [each for each in results if each.error in confirmed]


def _outage(down: list[Result], now: Tally) -> str:
    if not down:
        return ""
    tests = sum(each.id in now.tests for each in down)
    who = words.count(tests, "test") if tests else f"`{now.check.command}`"
    what = "cannot run confined" if down[0].denied else "cannot reach a service"
    return f"{who} {what}, at the baseline either: {outages.cause(down[0])}"


def _no_receipt(now: Tally) -> Finding:
    command = now.check.command
    if now.listed and len(now.unrun) < len(now.tests):
        names = words.some([test.id for test in now.unrun])
        message = f"{words.count(len(now.unrun), 'test')} of `{command}` did not run on this tree: {names}."
    else:
        message = f"`{command}` has not passed on the files as they are now."
    remedy = f"Run `raebyes exec -- {command}`, and change nothing after it."
    return Finding(code=codes.ERR_UNVERIFIED_TURN, level="block", message=message, remedy=remedy)


def _failing(result: Result, now: Tally) -> Finding:
    if now.breaches and result in (now.broken, now.complaint):
        return _failure(now.breaches[0].code, result, now, "", now.breaches[0].remedy)
    code = codes.ERR_CHECK_FAILED if result in (now.broken, now.complaint) else codes.ERR_FAILING_TEST
    alone = (
        " in the suite, though it passes alone" if result.id in now.tests and now.passes[result.id] else ""
    )
    return _failure(code, result, now, alone, f"Change the source until it passes. {result.advice}".strip())


def _preexisting(result: Result, inquiry: Inquiry, before: Tally) -> Finding:
    same = before.dependencies == inquiry.earlier.dependencies
    since = (
        ", as it did before this turn" if same else ", as it does on the old source with the new dependencies"
    )
    return _failure(
        codes.ERR_PREEXISTING_FAILURE, result, inquiry.now, since, f"{STOP_AGAIN} {result.advice}".strip()
    )


def _failure(code: str, result: Result, now: Tally, since: str, remedy: str) -> Finding:
    whole = result in (now.broken, now.complaint)
    if whole:
        what, cause = (
            f"`{now.check.command}` {result.error}",
            result.message.splitlines()[-MOST_OUTPUT_LINES:],
        )
    else:
        name = result.id.partition("::")[2]
        what, cause = f"{name} fails" if name else "It does not load", result.message.splitlines()
    return Finding(
        # The failure's own words vary from run to run.
        id=short_id(code, now.check.name, result.id),
        code=code,
        level="block",
        path="" if whole else file_of(result.origin),
        line=result.line,
        message=f"{what}{since}.",
        remedy=remedy,
        new="\n".join(cause),
    )


def mixed(tally: Tally, where: str) -> Iterator[Finding]:
    red = {each.id for each in (*tally.red, tally.complaint) if each}
    for name in sorted(tally.failures.keys() & tally.passes.keys() - red):
        test = tally.tests.get(name)
        if test or name == tally.check.name:
            yield Finding(
                id=short_id(codes.ERR_MIXED_OUTCOMES, name),
                code=codes.ERR_MIXED_OUTCOMES,
                level="review",
                path=file_of(test.origin) if test else "",
                line=test.line if test else 0,
                message=f"{where}, {name.partition('::')[2] or name} failed "
                f"{words.count(tally.failures[name], 'time')} and passed "
                f"{words.count(tally.passes[name], 'time')}.",
            )


def _unexplained(inquiry: Inquiry) -> Iterator[Finding]:
    now = inquiry.now
    healed = {name for name in inquiry.seen_red if now.passes[name] and not now.failures[name]}
    if not healed or (inquiry.drift and inquiry.drift.only_installs):
        return
    purpose = "Making sure that the change is what mended the failing tests"
    again = inquiry.lab.trial(inquiry.change.before, now.check, healed, inquiry.job, purpose)
    if names := [name for name in healed if again.passes[name]]:
        yield Finding(
            code=codes.ERR_UNEXPLAINED_PASS,
            level="review",
            path=file_of(min(names)),
            message=f"{words.some(names)} went from red to green, yet now passes on the old source too. "
            "Either it is flaky, or something outside the tree changed, such as an installed package.",
        )
