"""Two agents in one workspace: each is held only for its own writes."""

from __future__ import annotations

from dataclasses import replace

from raebyesd.runs.job import Job
from raebyesd.trees import Change
from raebyesd.turns.judge import Judge, Judgement
from raebyesd.verdict import codes, static


def wrote_nothing(judge: Judge, session: str) -> bool:
    """While another agent works on, and all that has changed is that one's."""
    with judge.keeper.lock:
        if not judge.presence.others_at_work(session):
            return False
        change = Change(judge.keeper.references().start, judge.keeper.files.snapshot().tree)
        return judge.authors.of_others(change, session) == change.paths


def apportion(judge: Judge, judgement: Judgement, session: str, job: Job) -> Judgement:
    """Marks the blocking findings that come from what only other sessions wrote."""
    blocks = static.at("block", judgement.report.findings)
    with judge.keeper.lock:
        change = Change(judge.keeper.baseline(), judgement.tree)
        others = judge.authors.of_others(change, session)
    if not others or not blocks:
        return judgement
    theirs = {each.id for each in blocks if each.path in others and each.code != codes.ERR_CONTAINMENT_BREACH}
    failing = {each.id: judgement.failing[each.id] for each in blocks if each.code == codes.ERR_FAILING_TEST}
    if failing:
        alone = change.after.with_paths_from(change.before, others)
        purpose = "Testing this agent's changes alone"
        with judge.bench.reserved(job):
            checks = judge.keeper.conf().checks
            tallies = [
                judge.lab.outcomes(alone, check, set(failing.values()), job, purpose) for check in checks
            ]
        theirs -= failing.keys()
        theirs |= {key for key, test in failing.items() if not any(each.failed(test) for each in tallies)}
    return replace(judgement, of_others=frozenset(theirs))
