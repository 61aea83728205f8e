"""The rules, with the allowances that the baseline's conf makes: exceptions and generated files."""

from __future__ import annotations

from dataclasses import replace

from raebyesd import rules, words
from raebyesd.conf import CONF, Conf, conf_or_default, globs
from raebyesd.rules.codes import ERR_STUB_FUNCTION
from raebyesd.rules.model import Inspection, Suspicion, Weight
from raebyesd.trees import Change
from raebyesd.verdict import codes
from raebyesd.verdict.exceptions import excepted


def inspect(change: Change) -> Inspection:
    inspection = rules.inspect(change)
    if not inspection.suspicions:
        return inspection
    conf = conf_or_default(change.before.read(CONF))
    suspicions = tuple(excepted(each, conf.exceptions) for each in inspection.suspicions)
    return _less_generated(replace(inspection, suspicions=suspicions), change, conf)


def _less_generated(inspection: Inspection, change: Change, conf: Conf) -> Inspection:
    """Stubs in generated files become one note. Nothing else is spared, so snapshots are judged as ever."""
    stubs = [each for each in inspection.suspicions if each.code == ERR_STUB_FUNCTION]
    if not stubs:
        return inspection
    generated = set(filter(globs(conf.generated).match_file, change.paths)) - inspection.yardstick
    spared = [each for each in stubs if each.path in generated and not _moved_in(each, change, generated)]
    if not spared:
        return inspection
    places = words.some({each.path for each in spared})
    note = Suspicion(
        code=codes.NOTE_GENERATED,
        weight=Weight.SETUP,
        path="",
        line=0,
        message=f"{words.count(len(spared), 'stub')} passed as generated code, in {places}.",
        remedy="",
    )
    kept = (each for each in inspection.suspicions if each not in spared)
    return replace(inspection, suspicions=(*kept, note))


def _moved_in(stub: Suspicion, change: Change, generated: set[str]) -> bool:
    """Whether it takes the place of a function that was written by hand."""
    if not stub.old:
        return False
    opening = stub.old.strip().splitlines()[0].encode(errors="replace")
    return not any(opening in change.before.content(path) for path in generated)
