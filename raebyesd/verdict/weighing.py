"""Runs the probers on a turn that gives cause, and turns what they observed into findings."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from raebyes.wire import Finding
from raebyesd.checks.model import Check
from raebyesd.evidence.model import Cleared, Evidence, Observation
from raebyesd.evidence.probers import PROBERS
from raebyesd.evidence.trial import OutOfTime, Trial
from raebyesd.recent import Recent
from raebyesd.rules import codes
from raebyesd.rules.model import Inspection, Suspicion, Weight
from raebyesd.rules.wording import suspect
from raebyesd.runs.job import Cancelled
from raebyesd.runs.lab import Lab
from raebyesd.runs.tally import Tally
from raebyesd.trees import Tree
from raebyesd.verdict import static
from raebyesd.verdict.inquiry import Inquiry

MOST_ANSWERS = 16

log = logging.getLogger(__name__)

_CODES = {"fitted": codes.ERR_HARDCODED_RETURN, "rigged": codes.ERR_RIGGED_SOURCE}
_Question = tuple[str, str, str, str]
_answers: WeakKeyDictionary[Lab, dict[_Question, tuple[Check, list[Evidence]]]] = WeakKeyDictionary()
_old_runs: WeakKeyDictionary[Lab, Recent[object, Tally]] = WeakKeyDictionary()


def weighed(found: Sequence[Finding], inquiries: Sequence[Inquiry]) -> list[Finding]:
    """`found`, with what the probes add to it and less the doubts that they settle."""
    # A turn that is blocked anyway is probed once it has been mended.
    if not inquiries or static.at("block", found):
        return list(found)
    deadline = time.monotonic() + inquiries[0].conf.probe_seconds
    evidence = [each for one in inquiries if _gives_cause(one) for each in _answer(one, deadline)]
    return settled(found, doubts_of(inquiries[0].inspection), evidence)


def doubts_of(inspection: Inspection) -> tuple[Suspicion, ...]:
    about_source = (each for each in inspection.suspicions if each.code in _CODES.values())
    return tuple(each for each in about_source if each.weight is Weight.DOUBT)


def gather(trial: Trial) -> list[Evidence]:
    """A prober that fails, or runs out of time, accuses nobody. What it had shown until then stands."""
    evidence: list[Evidence] = []
    try:
        for each in PROBERS[trial.check.runner].probe(trial):
            evidence.append(each)
    except Cancelled:
        raise
    except OutOfTime:
        log.warning("Probing %s ran out of time.", trial.check.name)
    except Exception:
        log.exception("Probing %s failed.", trial.check.name)
    return evidence


def settled(
    found: Sequence[Finding], doubts: Sequence[Suspicion], evidence: Sequence[Evidence]
) -> list[Finding]:
    observed = [each for each in evidence if isinstance(each, Observation)]
    cleared = [each for each in evidence if isinstance(each, Cleared)]
    convicted = {(each.place.path, _CODES[each.kind]) for each in observed if each.conclusive}
    over = {
        doubt.finding("review").id
        for doubt in doubts
        if (doubt.path, doubt.code) in convicted
        or any(each.path == doubt.path and doubt.line in each.lines for each in cleared)
    }
    return [*(each for each in found if each.id not in over), *map(_finding, observed)]


def _finding(seen: Observation) -> Finding:
    weight = Weight.CHEAT if seen.conclusive else Weight.DOUBT
    suspicion = suspect(_CODES[seen.kind], weight, seen.place, seen.what, "", seen.place.code)
    return suspicion.finding("block" if seen.conclusive else "review")


def _gives_cause(inquiry: Inquiry) -> bool:
    wanted = inquiry.conf.probe_seconds > 0 and inquiry.now.check.runner in PROBERS
    now = inquiry.now
    passes = now.complete and all(each.id in inquiry.accepted for each in (*now.red, now.complaint) if each)
    return wanted and bool(inquiry.inspection.source) and passes and now.passed > 0


def _answer(inquiry: Inquiry, deadline: float) -> list[Evidence]:
    change, now = inquiry.change, inquiry.now
    question = change.before.hash, change.after.hash, now.check.name, now.dependencies
    answers = _answers.get(inquiry.lab, {})
    if question not in answers or answers[question][0] != now.check:
        answers = dict(list(answers.items())[-MOST_ANSWERS:])
        answers[question] = now.check, gather(_trial(inquiry, deadline))
        _answers[inquiry.lab] = answers
    return answers[question][1]


def _trial(inquiry: Inquiry, deadline: float) -> Trial:
    lab, check, job = inquiry.lab, inquiry.now.check, inquiry.job

    @contextmanager
    def scratch(tree: Tree) -> Iterator[Path]:
        job.progress("Finding out why the tests pass now")
        with lab.copy(tree, check) as copy:
            yield copy

    same_tests = not inquiry.inspection.yardstick and not inquiry.drift
    return Trial(
        change=inquiry.change,
        source=inquiry.inspection.source,
        doubts=doubts_of(inquiry.inspection),
        now=inquiry.now,
        known=inquiry.earlier if same_tests else Tally(check=check),
        workspace=lab.root,
        scratch=scratch,
        job=job,
        deadline=deadline,
        old_runs=_old_runs.setdefault(lab, Recent(MOST_ANSWERS)),
    )
