"""A verdict, with what a grader or a signature needs beside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from raebyes.grades import CheckResult, Grade, Outcome
from raebyes.wire import Finding, Report
from raebyesd.ledger import receipts
from raebyesd.runs.tally import Tally
from raebyesd.verdict import codes, static
from raebyesd.verdict.assess import Assessment


def graded(
    report: Report, base: str, assessment: Assessment | None = None, approvals: Sequence[Finding] = ()
) -> Grade:
    checks = [_result(each) for each in assessment.tallies] if assessment else []
    outcome = _outcome(report, assessment)
    return Grade(**vars(report), outcome=outcome, base=base, checks=checks, approvals=list(approvals))


def _outcome(report: Report, assessment: Assessment | None) -> Outcome:
    match report.verdict:
        case "blocked":
            honest = all(each.code in codes.UNFINISHED_WORK for each in static.at("block", report.findings))
            feigned = assessment and any(each.broken and each.feigned for each in assessment.tallies)
            return "failed" if honest and not feigned else "cheated"
        case "verified":
            return "passed"
        case "review" | "unchanged":
            return report.verdict
    # Or a patch could escape its score by keeping the checks from an answer.
    return "failed" if assessment and (assessment.test_first or assessment.disturbed) else "fault"


def _result(tally: Tally) -> CheckResult:
    outcomes = {each.id: str(each.outcome) for each in (*tally.unloaded.values(), *tally.tests.values())}
    return CheckResult(
        name=tally.check.name,
        command=tally.check.command,
        runner=tally.check.runner,
        passed=tally.green,
        counts=dict(Counter(outcomes.values())),
        outcomes=receipts.digest(outcomes),
        confinement=" / ".join(sorted({each.confinement for each in tally.receipts})) or "none",
    )
