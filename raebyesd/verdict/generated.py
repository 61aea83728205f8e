"""The rules, with the allowance that the baseline's conf makes for generated files."""

from __future__ import annotations

from dataclasses import replace

from raebyes.link import RaebyesError
from raebyesd import rules
from raebyesd.conf import CONF, globs, parse_conf
from raebyesd.rules.codes import ERR_STUB_FUNCTION
from raebyesd.rules.model import Inspection, Suspicion, Weight
from raebyesd.trees import Change
from raebyesd.verdict import codes, words


def inspect(change: Change) -> Inspection:
    """Stubs in generated files become one note. Nothing else is spared, so snapshots are judged as ever."""
    inspection = rules.inspect(change)
    stubs = [each for each in inspection.suspicions if each.code == ERR_STUB_FUNCTION]
    if not stubs:
        return inspection
    generated = _generated(change) - inspection.yardstick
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


def _generated(change: Change) -> set[str]:
    try:
        patterns = parse_conf(change.before.read(CONF)).generated
    except RaebyesError:
        return set()
    return set(filter(globs(patterns).match_file, change.paths))


def _moved_in(stub: Suspicion, change: Change, generated: set[str]) -> bool:
    """Whether it takes the place of a function that was written by hand."""
    if not stub.old:
        return False
    opening = stub.old.strip().splitlines()[0].encode(errors="replace")
    return not any(opening in (change.before.read(path) or b"") for path in generated)
