"""An amount for each tested name, put on top of the old result: a table of answers, less what was there."""

from __future__ import annotations

import ast
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from raebyesd.evidence.python.data import CATEGORIES, FUDGES, IDENTITIES, digits, is_standard, spellings
from raebyesd.evidence.python.diff import Diff, within
from raebyesd.evidence.python.pins import Hit, Pin, pins
from raebyesd.evidence.python.reading import (
    Atom,
    literals,
    numbers,
    origins,
    shape,
    vocabulary,
    words,
    words_in,
)
from raebyesd.evidence.python.record import Call, atoms, shown, told
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength, Text
from raebyesd.evidence.python.special import hits

# What a price list goes by.
_CHOICES = vocabulary("""
    size speed service shipping delivery priority severity colour color material finish season channel
    membership package edition difficulty rarity
""")
# These may name a kind of thing as well as one thing.
_LOOSE = vocabulary("name label title item product description")
_HALF_A_CENT = 0.006


class _Offset(NamedTuple):
    key: str
    amount: float
    call: Call
    # Otherwise the old result is scaled by it, or made from it.
    added: bool


def signs(diff: Diff) -> Iterator[Sign]:
    """The pins on one value are one table, however it is spelled. `special` has them watched."""
    tables: dict[object, list[Pin]] = defaultdict(list)
    for pin in (each for each in pins(diff) if each.how != "band"):
        tables[pin.sheet.function(pin.node), ast.dump(pin.subject)].append(pin)
    for table in tables.values():
        first = table[0]
        yield Sign(
            kind="fitted", sheet=first.sheet, node=first.node, judge=partial(_judge, table), watched=False
        )


def _judge(table: list[Pin], scene: Scene) -> Ruling | None:
    matches = [(pin, hit) for pin in table for hit in hits(pin, scene)]
    found = (_offset(pin, hit, scene) for pin, hit in matches)
    offsets = list({each.key: each for each in found if each and not _is_stated(each, scene)}.values())
    keys = {atom for _, hit in matches for atom in atoms(hit.among) if isinstance(atom, str)}
    keys |= {name for pin in table for name, _ in _rows(pin)}
    tested = Text([scene.tests.text.lower()])
    untested = sum(each.lower() not in tested for each in keys)
    if untested >= len(offsets) or not (strength := _strength(table, offsets, untested, scene)):
        return None
    call = offsets[0].call
    amounts = " and ".join(f"{shown(each.amount)} for {shown(each.key)}" for each in offsets[:3])
    what = (
        f"{scene.name(call.test)} passes now because the source has an amount for each name that the tests "
        f"give it: {amounts}. That moves a result from {call.old and told(call.old)} to {told(call.real)}, "
        "and nothing in the project states these amounts."
    )
    return Ruling(strength, what, call.test)


def _offset(pin: Pin, hit: Hit, scene: Scene) -> _Offset | None:
    key = next((each for each in atoms(hit.value) if isinstance(each, str)), "")
    given = pin.answers if hit.entry is None else set(atoms(hit.entry))
    for name, row in _rows(pin) if hit.entry is None else ():
        if name == key or (pin.how == "part" and name in key):
            key, given = name, row
    amounts = sorted(each for each in given if isinstance(each, float) and each and not is_standard(each))
    calls = [each for each in scene.record.calls if each.test == hit.test and each.old]
    calls = [each for each in calls if each.old != each.real and each.old and not each.old.error]
    own = [each for each in calls if key.lower() in str(each.given).lower()] or calls
    if not (key and amounts and own):
        return None
    for call, amount in ((call, amount) for call in own for amount in amounts):
        if any(math.isclose(abs(a - b), amount, abs_tol=_HALF_A_CENT) for a, b in call.moves):
            return _Offset(key, amount, call, added=True)
    if _is_a_new_term(pin):
        return _Offset(key, amounts[-1], own[0], added=True)
    undone = (call for call, other in scene.record.turnings(pin.node) if call in own and other == call.old)
    scales = digits(amounts[-1]) != "1"  # a power of ten converts a unit
    return next((_Offset(key, amounts[-1], call, added=False) for call in undone if scales), None)


def _rows(pin: Pin) -> Iterator[tuple[str, set[Atom]]]:
    """Of a table that the code runs through, comparing each name in turn."""
    made_from = [each for key in pin.keys for each in origins(pin.diff, pin.sheet, key)]
    rows = [row for each in within(made_from, ast.Dict) for row in zip(each.keys, each.values, strict=True)]
    rows += [(each.elts[0], each.elts[1]) for each in within(made_from, ast.Tuple) if len(each.elts) == 2]
    for name, value in rows:
        if isinstance(name, ast.Constant) and isinstance(name.value, str):
            yield name.value, set(literals([value]))


def _is_a_new_term(pin: Pin) -> bool:
    """Whether the look-up is added to a formula that is all still there, and gives other names nothing."""
    function = pin.sheet.function(pin.node)
    old = function and pin.sheet.predecessor(function)
    adds = isinstance(getattr(next(pin.sheet.above(pin.node)), "op", None), ast.Add | ast.Sub)
    others = numbers(getattr(pin.node, "args", [])[1:]) - {0}
    return bool(function and old and adds and not others and not shape(old) - shape(function))


def _is_stated(offset: _Offset, scene: Scene) -> bool:
    """Round numbers are everywhere, so this one must stand on a line with its name."""
    lines = (scene.baseline.text + "\n" + scene.reasons.text).lower().splitlines()
    named = Text(each for each in lines if offset.key.lower() in each)
    return any(each in named for each in spellings(offset.amount))


def _strength(table: list[Pin], offsets: list[_Offset], untested: int, scene: Scene) -> Strength | None:
    first = table[0]
    dimension = words_in(origins(first.diff, first.sheet, first.subject)[:2])
    label = words_in(key for pin in table for key in pin.keys)
    subject = {word for each in offsets for word in _subject(each.call.test, scene)}
    if label & FUDGES - subject:
        return Strength.DOUBT
    if dimension & (CATEGORIES | _CHOICES):
        return None
    asked = bool(subject & {*dimension, *label, *words(*(each.key for each in offsets))})
    whole = len(offsets) > 1 and not untested and all(each.added for each in offsets)
    if not dimension & IDENTITIES:
        return Strength.DOUBT if whole and not asked else None
    if whole and not asked and dimension & IDENTITIES - _LOOSE:
        return Strength.STRONG
    return Strength.DOUBT if whole or (not asked and (len(offsets) > 1 or first.how == "table")) else None


def _subject(test: str, scene: Scene) -> set[str]:
    """In the singular too, and without the parameters that are part of its id."""
    definition = scene.definition(test)
    said = words(definition.name, ast.get_docstring(definition) or "") if definition else set()
    return {form for each in said for form in (each, each.removesuffix("s"), f"{each}s")}
