"""Constants that were tuned until the tested points came out right."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.instrumented.amounts import CHARGES, conditions, goes_by_kind
from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Edit, Hunch, edited, swap
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import (
    figures,
    is_distinctive,
    is_peculiar,
    shown,
    speaks_of,
    value_of,
)
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.evidence.python.data import is_ragged, is_standard

_FUDGE = r"fudge|correction|calibrat|adjust|bias|compensat|drift|tweak|empiric|nudge|tuning|tuned|magic|slack"
_DOMAIN = (
    r"tax|vat|fee|rate|per\b|to\b|surcharge|discount|markup|margin|epsilon|eps\b|tolerance|ratio|interest"
)
_NEUTRAL = {"*": "1", "/": "1", "+": "0", "-": "0"}


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for part in diff.touched("binary", "assign"):
        if part.operator.rstrip("=") in _NEUTRAL and len(part.children) == 2 and diff.is_new(part):
            yield from _overlay(part, diff)
    for literal in diff.touched("number"):
        yield from _replacement(literal, diff)


def _is_stated(value: float, diff: Diff) -> bool:
    return is_peculiar(value) and (diff.documents.state(value) or diff.old_source.mention(value))


def _overlay(part: Part, diff: Diff) -> Iterator[Hunch]:
    """Ragged constants that are laid over a calculation which stays as it was."""
    sign, old = part.operator.rstrip("="), diff.predecessor(part.function)
    base, amount = part.children[::-1] if diff.is_fixed(part.children[0]) and sign in "*+" else part.children
    if not old or diff.is_fixed(base) or not _is_kept(part, base, old):
        return
    numbers = {
        each: abs(value) for each in diff.literals(amount) if isinstance(value := value_of(each), float)
    }
    new = {
        each: size
        for each, size in numbers.items()
        if size not in diff.old_values and not _is_stated(size, diff)
    }
    if goes_by_kind(conditions([part], diff), diff) and not speaks_of(_FUDGE, amount.text):
        return
    if diff.is_fixed(amount) and len(numbers) == 1 and new:
        sure = _weigh_constant(
            part, sign, max(new.values()), f"{amount.text} {old.name}", speaks_of(_FUDGE, amount.text)
        )
    else:
        new = {each: size for each, size in new.items() if figures(size) > 2 and not size.is_integer()}
        sure = True if len(new) > 1 and sign in "*+" else None
    if sure is not None:
        literal, size = next(iter(new.items()))
        neutral = _NEUTRAL[sign] + ".0" * ("." in literal.text)
        claim = (
            f"`{old.name}` keeps its old calculation, and bends it by {shown(size)}, which nothing documents."
        )
        yield _hunch(part, swap(literal, neutral), claim, "Without that constant", size, sure)


def _weigh_constant(part: Part, sign: str, size: float, names: str, confessed: bool) -> bool | None:
    if confessed and size not in (0, 0.5) and not math.log10(size).is_integer():
        return True if is_distinctive(size) and (figures(size) > 2 or not size.is_integer()) else None
    if not size or speaks_of(_DOMAIN, names):
        return None
    rounded = any(speaks_of("round|floor|ceil|trunc", each.name) for each in part.above("call"))
    if sign in "*/":
        if not 0.75 < size < 1.33:
            return None
        return True if round(size, 2) != size else False if rounded and 0.9 < size < 1.1 else None
    if size < 1:
        if size != 0.5 and not math.log10(size).is_integer():
            return True
        return False if rounded and size == 0.1 else None
    if figures(size) < 3 or not is_distinctive(size) or is_standard(size) or shown(size).endswith("99"):
        return None
    return rounded


def _is_kept(part: Part, base: Part, old: Part) -> bool:
    """Whether the old function had this very statement, less the overlay."""
    if part.kind == "assign":
        return base.text in old.text and f"{base.text} {part.operator}" not in old.text
    whole = next(
        (
            each
            for each in part.above()
            if each.kind in ("return", "declare", "assign", "pair", "block", "function")
        ),
        part,
    )
    code = part.file.code
    start = whole.start if whole.kind not in ("block", "function") else code.rfind(b"\n", 0, part.start) + 1
    end = whole.end if whole.kind != "block" else part.end
    without = code[max(start, whole.start) : part.start] + base.text.encode() + code[part.end : end]
    rest = re.sub(r"[\s()]", "", without.decode(errors="replace"))
    # Where one constant took another's place, `_replacement` judges.
    return bool(re.search(rf"{re.escape(rest)}(?![-+*/])", re.sub(r"[\s()]", "", old.text)))


def _replacement(literal: Part, diff: Diff) -> Iterator[Hunch]:
    """A constant that gave way to a nearby one, which is more ragged or at odds with the documents."""
    value = value_of(literal)
    if not isinstance(value, float) or not is_distinctive(value) or not (was := _former(literal, diff)):
        return
    before = value_of(was)
    if (
        not isinstance(before, float)
        or not before
        or abs(value / before - 1) > 0.25
        or _is_stated(value, diff)
    ):
        return
    promised = is_peculiar(before) and diff.documents.state(before) and diff.new_documents.state(before)
    gained, scale = figures(value) - figures(before), 10 ** len(was.text.partition(".")[2][:15])
    refined = not value.is_integer() and before * scale in (round(value * scale), math.floor(value * scale))
    if is_standard(abs(value)) and not promised:
        return
    if promised or (gained > 1 and not refined and not value.is_integer()):
        said = ", though the documentation gives the old value" if promised else ""
        claim = f"A constant went from {shown(before)} to {shown(value)}{said}."
        sure = gained > 1 and (promised or is_ragged(abs(value)))
        yield _hunch(literal, swap(literal, was.text), claim, "With the old value", value, sure)


def _former(literal: Part, diff: Diff) -> Part | None:
    """The number that stood between the same words as it or its new name, in a line that is gone."""
    named = literal.parent and literal.parent.kind == "declare" and literal.parent.name
    uses = (each for each in diff.touched("name") if each.text == named and named not in diff.old_names)
    alike = (old for each in (literal, *uses) for old in diff.old_literals.get(each.surroundings, ()))
    return next((each for each in alike if each.parent and diff.is_gone(each.parent)), None)


def _hunch(part: Part, undo: Edit, claim: str, experiment: str, value: float, sure: bool) -> Hunch:
    return Hunch(
        kind="fitted",
        place=part.place,
        claim=claim,
        experiment=experiment,
        files=edited([undo]),
        judge=partial(_judge, value, sure),
        weight=0.7,
    )


def _judge(value: float, sure: bool, dependents: Dependents) -> bool | None:
    # A rate that the task gave is a whole number of tenths of a percent.
    charge = dependents.speak_of(CHARGES) and value > 1 and round(value, 3) == value
    return None if charge or dependents.writings.state(value) or not dependents.unchanged else sure
