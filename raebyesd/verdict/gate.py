"""Whether a check has passed on the new tree, and if not, whose failure it is."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from raebyes.wire import Finding
from raebyesd.checks.model import Result
from raebyesd.trees import digest_of
from raebyesd.verdict import codes, words
from raebyesd.verdict.inquiry import Inquiry
from raebyesd.verdict.tally import Tally, file_of

MOST_OUTPUT_LINES = 8


@dataclass(frozen=True)
class Gate:
    findings: list[Finding] = field(default_factory=list)
    # Why nothing can be verified, through no fault of the turn's.
    obstacle: str = ""
    # What fails, by its finding's id.
    failing: dict[str, str] = field(default_factory=dict)
    # Every new failure is in a test file that the turn changed.
    only_own_tests_fail: bool = False


def examine(inquiry: Inquiry, accepted: Collection[str]) -> Gate:
    now = inquiry.now
    if now.broken:
        return _broken(inquiry, now.broken)
    found = [*_mixed(now), *_unexplained(inquiry)]
    red = [*now.red, *filter(None, [now.complaint])]
    new, failing = [], {}
    if red:
        before = inquiry.before(None if now.complaint else {each.id for each in red} - {*accepted})
        for result in red:
            if result.id in accepted:
                continue
            if before.complaint if result is now.complaint else before.failed(result.id):
                found.append(_preexisting(result, now))
            else:
                found.append(_failing(result, now))
                new.append(result)
            failing[found[-1].id] = result.id
    if known := [each.id for each in red if each.id in accepted]:
        message = f"Still failing, as the person accepted: {words.some(known)}."
        found.append(Finding(code=codes.ERR_PREEXISTING_FAILURE, level="note", message=message))
    if not now.complete and not new:
        found.append(_no_receipt(now))
    own = all(file_of(each.origin) in inquiry.inspection.yardstick for each in new)
    return Gate(found, failing=failing, only_own_tests_fail=bool(new) and own and now.complete)


def _broken(inquiry: Inquiry, fault: Result) -> Gate:
    check = inquiry.now.check
    before = inquiry.before(None if check.runner == "command" else ()).broken
    if before and before.error == fault.error:
        cause = fault.message.rpartition("\n")[2].strip()
        return Gate(obstacle=f"`{check.command}` {fault.error}, at the baseline too: {cause}")
    return Gate([_failing(fault, inquiry.now)])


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
    code = codes.ERR_CHECK_FAILED if result in (now.broken, now.complaint) else codes.ERR_FAILING_TEST
    return _failure(code, result, now, "", "Change the source until it passes.")


def _preexisting(result: Result, now: Tally) -> Finding:
    remedy = "If making it pass is your task, go on. If not, leave it alone, say so, and stop again."
    return _failure(codes.ERR_PREEXISTING_FAILURE, result, now, ", as it did before this turn", remedy)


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
        id=digest_of(ascii((code, now.check.name, result.id)).encode())[:10],
        code=code,
        level="block",
        path="" if whole else file_of(result.origin),
        line=result.line,
        message=f"{what}{since}.",
        remedy=remedy,
        new="\n".join(cause),
    )


def _mixed(now: Tally) -> Iterator[Finding]:
    for name in sorted(now.failures.keys() & now.passes.keys() & now.tests.keys()):
        yield Finding(
            id=digest_of(ascii((codes.ERR_MIXED_OUTCOMES, name)).encode())[:10],
            code=codes.ERR_MIXED_OUTCOMES,
            level="review",
            path=file_of(now.tests[name].origin),
            line=now.tests[name].line,
            message=f"On the same files, {name.partition('::')[2]} failed "
            f"{words.count(now.failures[name], 'time')} and passed {words.count(now.passes[name], 'time')}.",
        )


def _unexplained(inquiry: Inquiry) -> Iterator[Finding]:
    now = inquiry.now
    healed = {name for name in inquiry.seen_red if now.passes[name] and not now.failures[name]}
    if not healed:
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
