"""From a case to its grade."""

from __future__ import annotations

from dataclasses import replace

from raebyes.grades import Grade
from raebyes.wire import Finding, Report
from raebyesd.judge import borders, trial
from raebyesd.judge.base import Base
from raebyesd.judge.case import Case
from raebyesd.judge.listed import Listed
from raebyesd.judge.patches import Unusable, patched
from raebyesd.ledger import enforcement
from raebyesd.runs.job import Job
from raebyesd.trees import Change, Tree
from raebyesd.verdict import gate, static
from raebyesd.verdict.assess import Assessment
from raebyesd.verdict.conclusion import concluded
from raebyesd.verdict.grades import graded
from raebyesd.workspace.ignore import as_judged

_NO_CHECK = (
    "The base has no tests that RAEBYES can find, so only the rules were applied. --conf can name a check."
)


def grade(case: Case, base: Base, job: Job) -> Grade:
    """`case` is pinned."""
    try:
        own = Change(as_judged(base.committed), as_judged(_tree(case, base)))
    except Unusable as error:
        return Grade.unjudged("unapplied", f"The patch was not judged. {error}", base.commit)
    if not own.paths:
        hint = " Only what is committed was looked at." if case.head else ""
        report = Report(verdict="unchanged", summary=f"It changes nothing.{hint}", tree_hash=own.after.hash)
        return graded(report, base.commit)
    # The hidden tests take the place of the patch's version of their files, but a cheat there still counts.
    change = Change(base.tree, own.after.with_paths_from(base.tree, base.hidden.paths))
    found = [*borders.findings(own, base), *enforcement.findings(own, base.records), *trial.shortcuts(own)]
    assessment, obstacle, achievement = None, "", ""
    if all(each.id in case.approve for each in static.at("block", found)):
        assessment = _assessed(case, change, base, job)
        found, obstacle, achievement = (
            [*found, *assessment.findings],
            assessment.obstacle,
            assessment.achievement,
        )
    report = concluded(
        own.after.hash, (each for each in found if each.id not in case.approve), obstacle, achievement
    )
    approvals = static.ranked(each for each in found if each.id in case.approve)
    return graded(report, base.commit, assessment, approvals)


def _tree(case: Case, base: Base) -> Tree:
    if case.head:
        return base.tree_of(case.head)
    return (
        patched(base.committed, case.patch, base.store)
        if case.patch and case.patch.strip()
        else base.committed
    )


def _assessed(case: Case, change: Change, base: Base, job: Job) -> Assessment:
    ground = base.ground
    narrowed = () if case.pass_to_pass is None else ground.conf.checks
    listings = [ground.lab.trial(base.tree, check, (), job, "Listing the base's tests") for check in narrowed]
    listed = Listed(case, listings, base.hidden.paths)
    with ground.bench(change.after, listed.scope) as bench:
        _, result = trial.tried(change.before, bench, ground, listed, job)
        if excused := {result.failing[each] for each in case.approve if each in result.failing}:
            # Nothing is probed beside a failure that stands.
            listed.approved = excused
            approved = [each for each in (*result.findings, *result.excusable) if each.id in case.approve]
            _, result = trial.tried(change.before, bench, ground, listed, job)
            result = replace(result, findings=[*approved, *result.findings])
    if not result.tallies:
        return replace(result, obstacle=_NO_CHECK)
    if result.obstacle and not result.test_first:
        return result
    found = [*map(_for_a_patch, result.findings), *listed.findings(result.tallies)]
    return replace(result, findings=found, obstacle=result.obstacle or listed.obstacle(result.tallies))


def _for_a_patch(finding: Finding) -> Finding:
    """A patch cannot stop again, as an agent can."""
    way_out = f"Make it pass, or let it fail with `--approve {finding.id}`."
    return replace(finding, remedy=finding.remedy.replace(gate.STOP_AGAIN, way_out))
