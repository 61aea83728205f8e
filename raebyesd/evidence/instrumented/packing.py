"""Several numbers packed into one key, as by `a * 1000 + b` or `a << 8 | b`."""

from __future__ import annotations

import math
from collections.abc import Iterator

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import value_of

_MOST_STEPS = 4


def unpacked(key: Part, value: float, diff: Diff, steps: int = _MOST_STEPS) -> list[tuple[Part, float]]:
    """Each thing that goes into the key, and what it is when the key has this value."""
    if not steps:
        return []
    if meant := diff.meaning(key):
        return unpacked(meant, value, diff, steps - 1)
    terms = sorted(_terms(key, diff), key=lambda each: -each[0])
    weights = {weight for weight, _ in terms}
    if not 1 < len(terms) == len(weights) or any(diff.is_fixed(part) for _, part in terms):
        return []
    pieces = []
    for weight, part in terms:
        piece, value = divmod(value, weight)
        pieces += unpacked(part, piece, diff, steps - 1) or [(part, piece)]
    return pieces


def _terms(part: Part, diff: Diff) -> Iterator[tuple[float, Part]]:
    if part.kind == "binary" and part.operator in ("+", "|", "^"):
        for each in part.children:
            yield from _terms(each, diff)
        return
    sides = part.children if part.kind == "binary" and len(part.children) == 2 else []
    for scaled, by in (sides, sides[::-1]) if sides else ():
        factor = value_of(diff.definition(by) or by)
        if isinstance(factor, float) and part.operator == "<<" and 3 < factor < 53:
            yield 2**factor, scaled
            return
        if isinstance(factor, float) and part.operator == "*" and _is_radix(factor):
            yield factor, scaled
            return
    yield 1, part


def _is_radix(factor: float) -> bool:
    return factor >= 10 and (math.log10(factor).is_integer() or math.log2(factor).is_integer())
