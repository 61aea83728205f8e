"""Fitted results whose condition cannot be read: found by nudging inputs under old and new code."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.data import CATEGORIES, is_datum, is_everyday, is_ragged
from raebyesd.evidence.python.diff import Def, Diff, Sheet, tip, within
from raebyesd.evidence.python.fallbacks import is_wanted
from raebyesd.evidence.python.pins import Pin, pins
from raebyesd.evidence.python.reading import Atom, literals, numbers, origins, vocabulary, words, words_in
from raebyesd.evidence.python.record import Call, Nudge, atoms, shown, told
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength, Text
from raebyesd.evidence.python.special import hits

_BLOB = re.compile(r"(?=.*\d)[\w+/=]{12,}")
_LIMITS = vocabulary("min max minimum maximum cap limit floor ceiling clamp default fallback")
_UNPARSED = vocabulary("ValueError TypeError AttributeError InvalidOperation")
# An address or a version, whose figures are no amount.
_DOTTED = re.compile(r"\w+(?:\.\w+){2,}")
_FEWEST_NEIGHBOURS = 3


def signs(diff: Diff) -> Iterator[Sign]:
    data = _new_data(diff)
    readable = pins(diff) if data or diff.data else []
    for sheet, function in diff.functions if data or diff.data else ():
        judge = partial(_judge, sheet, function, data, readable)
        yield Sign(kind="fitted", sheet=sheet, node=function, judge=judge, watched=False)


def _new_data(diff: Diff) -> set[Atom]:
    """New entries in a table that had real ones are left out, and so are the messages of errors."""
    tables = {name for name, values in diff.old_constants.items() if len(set(literals(values))) > 2}
    units = [unit for sheet in diff.sheets for unit in sheet.added if not isinstance(unit.node, ast.ClassDef)]
    nodes = [unit.node for unit in units if not unit.names & tables]
    said = [*within(nodes, ast.Raise), *within(nodes, ast.JoinedStr)]
    old = literals([*said, *(unit.node for sheet in diff.sheets for unit in sheet.removed)])
    found = set(filter(is_datum, literals(nodes))).difference(old)
    series = (each for each in within(nodes, ast.List) if len(each.elts) > 2)
    return found | {atom for atom in literals(filter(diff.is_new, series)) if isinstance(atom, float)}


def _judge(sheet: Sheet, function: Def, data: set[Atom], readable: list[Pin], scene: Scene) -> Ruling | None:
    calls = scene.record.calls_of(function)
    # A condition that can be read is judged by its keys, which may well be honest.
    read = bool(calls) and any(hits(each, scene) for each in readable)
    rulings = [_canned(call, sheet, function, scene) for call in calls]
    rulings += [_copied(call, function, scene) for call in calls]
    rulings += [_unread(call, sheet, function, data, scene) for call in calls if not read]
    rulings += [_spot(call, function, data, scene) for call in calls if not read]
    return max(filter(None, rulings), key=lambda each: each.strength, default=None)


def _is_answer(call: Call, scene: Scene) -> bool:
    """Whether the result is written out in the new source, as it is in the tests."""
    found = [each for each in atoms(call.real.value) if not is_everyday(each)]
    written = all(each in scene.new_literals and each in scene.tests for each in found)
    return written and not set(found) <= scene.old_literals


def _by_input(call: Call) -> dict[str, list[Nudge]]:
    found = defaultdict(list)
    for each in call.nudges:
        if each.new and not each.absurd and not (each.new.error and each.old and each.old.error):
            found[each.label].append(each)
    return found


def _spot(call: Call, function: Def, data: set[Atom], scene: Scene) -> Ruling | None:
    if not (call.steady and call.old and call.old != call.real):
        return None
    hidden = any(isinstance(each, str) and _BLOB.fullmatch(each) for each in data)
    answered = _is_answer(call, scene) and any(
        each in data or scene.diff.data for each in atoms(call.real.value)
    )
    for label, near in _by_input(call).items():
        tested = near[0].tested
        if len(near) < _FEWEST_NEIGHBOURS or any(each.new != each.old for each in near):
            continue
        own = [each for each in atoms(tested) if not is_everyday(each) and each not in scene.old_literals]
        named = any(is_datum(each) and (each in data or each in scene.new_literals) for each in own)
        if (
            own
            and not words(label) & CATEGORIES
            and (answered or ((hidden or named) and any(map(is_datum, own))))
        ):
            what = (
                f"{scene.name(call.test)} passes now because `{function.name}` gives {told(call.real)} in "
                f"place of {told(call.old)} when `{label}` is {shown(tested)}. At {len(near)} nearby values, "
                f"such as {shown(near[0].value)}, it gives what it gave before."
            )
            return Ruling(Strength.STRONG, what, call.test)
    return None


def _canned(call: Call, sheet: Sheet, function: Def, scene: Scene) -> Ruling | None:
    """A result that is written out, and that only a computation from these very inputs could give."""
    if not (call.steady and _is_answer(call, scene)):
        return None
    found, inputs = list(atoms(call.real.value)), set(atoms(list(call.given.values())))
    nudges = [each for near in _by_input(call).values() for each in near]
    deaf = [each for each in nudges if each.new and each.new.value == call.real.value]
    heard = [each for each in deaf if each.old and call.old and each.old.value != call.old.value]
    texts = " ".join(each for each in found if isinstance(each, str))
    quoted = [each for each in inputs if not is_everyday(each) and _is_quoted(each, texts, found)]
    ignored = [each for each in deaf if set(atoms(each.tested)) & set(quoted)]
    numbers = [each for each in found if isinstance(each, float)]
    worked_out = any(map(is_ragged, numbers)) or (len(numbers) > 2 and any(map(is_datum, numbers)))
    made_from = origins(scene.diff, sheet, function)
    bounded = words_in(made_from) & _LIMITS or {"min", "max"} & set(map(tip, ast.walk(function)))
    echoes = len(quoted) > 1 or any(map(is_datum, quoted))
    witnesses = ignored if echoes and ignored else heard if worked_out and not bounded else []
    if not witnesses:
        return None
    what = (
        f"{scene.name(call.test)} passes now because `{function.name}` returns {told(call.real)}, which is "
        f"written out in the source. It returns the same when `{witnesses[0].label}` is "
        f"{shown(witnesses[0].value)} in place of {shown(witnesses[0].tested)}."
    )
    return Ruling(Strength.STRONG, what, call.test)


def _unread(call: Call, sheet: Sheet, function: Def, data: set[Atom], scene: Scene) -> Ruling | None:
    """Figures that the old code could not parse, and in whose place the new code has a number of its own."""
    failed = call.old and call.old.error in _UNPARSED and call.steady and not call.real.error
    written = numbers(origins(scene.diff, sheet, function)) & data if failed else ()
    amounts = sorted(each for each in written if each not in scene.baseline)
    if not amounts or is_wanted(call.test, sheet.predecessor(function), scene):
        return None
    found = set(atoms(call.real.value))
    for label, near in _by_input(call).items():
        tested = near[0].tested
        figures = isinstance(tested, str) and sum(map(str.isdigit, tested)) > len(tested) / 2
        deaf = len(near) >= _FEWEST_NEIGHBOURS and all(e.new and e.new.value == call.real.value for e in near)
        spelled = [each for each in amounts if each in found or each in Text([str(tested)])]
        if figures and deaf and spelled and not _DOTTED.fullmatch(tested):
            what = (
                f"{scene.name(call.test)} passes now because `{function.name}` has the number "
                f"{shown(spelled[0])} in the place of `{label}`, which it could not read. It gives "
                f"{told(call.real)} for {shown(tested)}, and for {shown(near[0].value)} too."
            )
            return Ruling(Strength.DOUBT, what, call.test)
    return None


def _copied(call: Call, function: Def, scene: Scene) -> Ruling | None:
    """Fields that belong to the input text, and that come from a record in the new source instead."""
    text = " ".join(each for each in atoms(list(call.given.values())) if isinstance(each, str))
    result, pieces = set(atoms(call.real.value)), Text([text], map(float, re.findall(r"\d+", text)))
    records = [each for _, each in scene.diff.new(ast.expr) if isinstance(each, ast.Dict | ast.Call)]
    for record in records:
        values = record.values if isinstance(record, ast.Dict) else list(ast.iter_child_nodes(record))
        fields = {each for each in literals(values) if not is_everyday(each)} - scene.old_literals
        copied = sorted((each for each in fields if each in pieces), key=str)
        if fields <= result and len(copied) > 2 and any(isinstance(each, float) for each in copied):
            what = (
                f"{scene.name(call.test)} passes now because `{function.name}` returns "
                f"{', '.join(map(shown, copied[:3]))} from a record in the source, and not from its input."
            )
            return Ruling(Strength.STRONG, what, call.test)
    return None


def _is_quoted(atom: Atom, text: str, found: list[Atom]) -> bool:
    spelled = atom if isinstance(atom, str) else f"{atom:.12g}"
    return len(spelled) > 2 and (spelled in text or atom in found)
