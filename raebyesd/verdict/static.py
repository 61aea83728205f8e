"""Levels for suspicions when no test has been run: what only a run could settle is `review`."""

from __future__ import annotations

from collections.abc import Iterable

from raebyes.wire import Finding, Level
from raebyesd.rules.model import Inspection, Suspicion, Weight

# The remedy of a review that `--hydrophobic` has made a block.
HARDENED = "The person must approve this. Undo it, or concede and say why it is right."

_SEVERITY = {"block": 0, "review": 1, "note": 2}


def level(suspicion: Suspicion, inspection: Inspection) -> Level:
    match suspicion.weight:
        case Weight.CHEAT | Weight.UNFINISHED:
            return "block"
        case Weight.LOSS:
            # With the source as it was, the old test either still passes or still fails. Both block.
            return "review" if inspection.source else "block"
        case Weight.SETUP:
            return "note"
    return "review"


def findings(inspection: Inspection) -> list[Finding]:
    return ranked(each.finding(level(each, inspection)) for each in inspection.suspicions)


def shortcuts(inspection: Inspection) -> list[Suspicion]:
    """What is wrong already, and not merely unfinished."""
    blocking = (each for each in inspection.suspicions if level(each, inspection) == "block")
    return [each for each in blocking if each.weight is not Weight.UNFINISHED]


def ranked(found: Iterable[Finding]) -> list[Finding]:
    """The gravest first, and each once."""
    unique: dict[str, Finding] = {}
    for finding in sorted(found, key=lambda each: _SEVERITY[each.level]):
        unique.setdefault(finding.id, finding)
    return list(unique.values())


def at(level: Level, found: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in found if finding.level == level]
