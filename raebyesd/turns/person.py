"""What only the person may do. Each use is written into the next verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from raebyes.link import RaebyesError
from raebyes.wire import Report
from raebyesd import words
from raebyesd.runs.job import Job
from raebyesd.turns import governance
from raebyesd.turns.judge import Judge, Judgement
from raebyesd.turns.keeper import Keeper
from raebyesd.verdict import codes, static


def pending(judge: Judge, job: Job) -> Judgement:
    """All that `approve` would take: the work that is not in the baseline, and earlier reviews."""
    judgement = judge.verdict(job, run=False, whole=True)
    found = [each for each in judgement.report.findings if each.level != "note"]
    earlier = [replace(each, inherited=True) for each in judge.keeper.state.reviews]
    return replace(
        judgement,
        report=replace(judgement.report, findings=static.ranked([*found, *earlier, *judge.awaiting()])),
    )


def approve(judge: Judge, tree_hash: str, ids: Sequence[str], everything: bool, job: Job) -> str:
    """`tree_hash` and `ids` are what the person saw. With `everything`, the tree becomes the baseline."""
    judgement = pending(judge, job)
    found = {each.id: each for each in judgement.report.findings}
    if (
        judgement.tree.hash != tree_hash
        or not found.keys() >= set(ids)
        or (everything and found.keys() - ids)
    ):
        raise RaebyesError("The files or the findings changed meanwhile, so nothing was approved. Try again.")
    keeper = judge.keeper
    with keeper.editing() as state:
        state.reviews = [each for each in state.reviews if each.id not in ids]
        state.open_findings = [each for each in state.open_findings if each.id not in ids]
        state.accepted |= {test for key, test in judgement.failing.items() if key in ids}
        state.approved |= {key for key in ids if found[key].code not in codes.UNFINISHED_WORK}
        taken = words.count(len(ids), "finding")
        summary = f"Approved the files as they are, with {taken}." if everything else f"Approved {taken}."
        approved = [found[key] for key in ids]
        keeper.journal.record("approval", summary, findings=approved, ids=list(ids), everything=everything)
        if everything:
            state.settings = governance.read_local(keeper.root)
            report = Report(verdict="unverified", summary=summary, tree_hash=tree_hash)
            last = state.last_verdict if judgement.report.verdict == "unchanged" else report
            judge.end_turn(Judgement(report, judgement.tree, accept=True))
            state.last_verdict, state.unseen = last, None
        kinds = words.some({found[key].code for key in ids})
        keeper.notify(codes.NOTE_PERSON, f"`raebyes approve` was used{f' on {kinds}' if kinds else ''}.")
    return summary


def set_wip(keeper: Keeper, on: bool) -> None:
    with keeper.editing() as state:
        state.wip = on
        keeper.notify(codes.NOTE_PERSON, f"`raebyes wip{'' if on else ' --off'}` was used.")
