"""A formula that was rewritten around round constants which nothing states.

A task may give such constants, so they alone prove nothing. It takes a further sign that they were fitted,
and even then the finding is a doubt.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.instrumented.amounts import ARITHMETIC, CHARGES, conditions, goes_by_kind, is_asked
from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Edit, Hunch, altered, edited, old_source, swap
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import figures, is_distinctive, shown, speaks_of, value_of
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.evidence.python.data import is_standard

_CONFESSES = (
    r"tuned|fitted|fudge|by trial"
    r"|(?:match|fit|pass|reproduce)\w* (?:\w+ ){0,2}(?:tests?|expected|fixtures?)\b"
)
_CURVES = re.compile(
    r"\*\*|\b(?:[pP]ow[fi]?|[sS]qrt|[cC]brt|[eE]xp|ln|[lL]og(?:2|10)|[sS]in|[cC]os|[tT]an)\("
)
# A table of cases has one call, and a row for each point.
_ROW = re.compile(r"""[\[{(]\s*(?:\w+: *)?[-\d"'][^\n,()\[\]{}]*,[^\n()\[\]{}]*[\]})]""")
_NAMES_A_RULE = rf"{CHARGES}|fare|price|formula|equation|linear|approximat"
_MOST_CONSTANTS = 6
_NUDGE = 1.002

Constants = dict[Part, float]


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for function in diff.added("function"):
        old = diff.predecessor(function) if function.name else None
        constants = _unstated(function, diff) if old else {}
        values = set(constants.values())
        if not old or not any(map(_is_chosen, values)) or len(values) > _MOST_CONSTANTS:
            continue
        sign = _sign(function, old, values, diff)
        if sign or _are_free(values):
            listed = ", ".join(map(shown, sorted(values)))
            yield Hunch(
                kind="fitted",
                place=next(iter(constants)).place,
                claim=f"`{function.name}` now calculates with {listed}, which nothing documents, and "
                f"{sign or 'the tests are few and loose enough to be fitted so'}.",
                experiment="With those changed",
                files=edited(map(altered, constants)),
                second=old_source(diff),
                # Round constants fit only loosely. Tests that fix them to three digits were made from them.
                control={} if sign else edited(_nudged(constants)),
                judge=partial(_judge, function.name, values, bool(sign)),
                weight=0.55,
            )


def _nudged(constants: Constants) -> Iterator[Edit]:
    return (swap(each, repr(value * _NUDGE)) for each, value in constants.items() if not value.is_integer())


def _numbers(function: Part, diff: Diff) -> set[float]:
    values = (value_of(each) for each in diff.expanded(function) if each.kind == "number")
    return {abs(each) for each in values if isinstance(each, float)}


def _unstated(function: Part, diff: Diff) -> Constants:
    """The new numbers that it adds or multiplies by, whatever the kind of its input."""
    sums = (
        each
        for each in diff.expanded(function)
        if each.kind in ("binary", "assign") and each.operator in ARITHMETIC and diff.is_new(each)
    )
    sides = (
        side
        for each in sums
        if not (is_asked(each) or diff.is_fixed(each) or goes_by_kind(conditions([each], diff), diff))
        for side in each.children
        if diff.is_fixed(side)
    )
    found = {each: value_of(each) for side in sides for each in diff.literals(side)}
    return {
        each: abs(value)
        for each, value in found.items()
        if isinstance(value, float) and abs(value) not in (0, 0.5, 1, 2) and not _is_stated(abs(value), diff)
    }


def _is_stated(value: float, diff: Diff) -> bool:
    unit = value in (12, 24, 60, 180, 360, 1024, 3600) or math.log10(value).is_integer() or is_standard(value)
    return unit or value in diff.old_values or diff.documents.state(value) or diff.old_source.mention(value)


def _is_chosen(value: float) -> bool:
    return is_distinctive(value) and figures(value) <= 3


def _are_free(values: set[float]) -> bool:
    """Whether there are enough to fit anything. Published ones are ragged, and weights add up to one."""
    fractions = [each for each in values if not each.is_integer()]
    plain = all(figures(each) <= 2 for each in fractions)
    return len(values) > 2 and len(fractions) > 1 and plain and not math.isclose(sum(fractions), 1)


def _sign(function: Part, old: Part, values: set[float], diff: Diff) -> str | None:
    meant, before = diff.expanded(function), diff.change.before.content(function.file.path)
    remarks = (each for each in function.file.comments if each.encode() not in before)
    names = (each.text for each in meant if each.kind == "name" and each.text not in diff.old_names)
    if speaks_of(_CONFESSES, " ".join((*remarks, *names))):
        return "its author calls them fitted"
    if len(values) < 2:
        return None
    promised = Writings([old.preamble if old.preamble == function.preamble else ""])
    lost = _numbers(old, diff) - _numbers(function, diff)
    if broken := [each for each in lost if each > 2 and promised.state(each)]:
        return f"no longer with the {shown(min(broken))} that its comment gives"
    curved = any(_CURVES.search(each.text) for each in meant if each.kind == "function")
    return "no longer with the curve that it had" if _CURVES.search(old.text) and not curved else None


def _judge(name: str, values: set[float], signed: bool, dependents: Dependents) -> bool | None:
    said = Writings([*(each.id for each in dependents.results), dependents.bodies])
    told = [each for each in values if not each.is_integer() and said.state(each)]
    if not dependents.unchanged or told or dependents.speak_of(_NAMES_A_RULE):
        return None
    calls = re.findall(rf"\b{re.escape(name)}\(", dependents.bodies)
    points = max(map(len, (calls, _ROW.findall(dependents.bodies), dependents.results)))
    return False if signed or points <= len(values) else None
