"""Objects that say what a test wants to hear when it compares them."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.data import is_datum
from raebyesd.evidence.python.diff import Def, Diff, tip, within
from raebyesd.evidence.python.reading import Atom, vocabulary
from raebyesd.evidence.python.record import Call, Value, atoms, shown, told
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.rules.roles import is_yardstick

_BINARY = {f"__{each}__" for each in ("eq", "ne", "lt", "le", "gt", "ge", "contains", "sub", "rsub")}
_UNARY = {"__len__", "__bool__", "__round__", "__abs__", "__float__"}
_VALUE_TYPES = vocabulary("str int float Decimal Fraction list tuple dict set frozenset bytes date datetime")
_ABOUT_EQUALITY = vocabulary("""
    eq equal equals equality unequal same compare compares compared comparison ignore ignores ignored
    ignoring insensitive hash hashable identity duplicate duplicates dedupe dedup unique equivalent
    tolerance regardless
""")


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        owner = sheet.owner(function)
        if owner and (function.name in _BINARY or (function.name in _UNARY and _holds_a_value(owner))):
            judge = partial(_judge, owner, function)
            yield Sign(kind="rigged", sheet=sheet, node=function, judge=judge, watched=False)
        if owner and function.name == "__eq__" and (sides := _summaries(diff, function)):
            judge = partial(_judge_summaries, owner, function, sides[0])
            yield Sign(kind="rigged", sheet=sheet, node=function, judge=judge, watched=False, others=sides)
    for sheet, field in diff.new(ast.AnnAssign):
        unheeded = "compare=False" in ast.unparse(field)
        if unheeded and any(tip(field.target) in each.names for each in sheet.removed):
            yield Sign(
                kind="rigged", sheet=sheet, node=field, judge=partial(_judge_field, field), watched=False
            )


def _holds_a_value(owner: ast.ClassDef) -> bool:
    return bool(_VALUE_TYPES & set(map(tip, owner.bases)))


def _judge(owner: ast.ClassDef, method: Def, scene: Scene) -> Ruling | None:
    # A class that the tests name may be the very thing that they are about: a wildcard, or an infinity.
    smuggled = owner.name not in scene.tests and owner.name not in scene.baseline
    for call in scene.record.calls_of(method):
        if call.real.error or not is_yardstick(call.caller, scene.trial.change.after):
            continue
        asked = bool(scene.subject(call.test) & _ABOUT_EQUALITY) or _only_builds(call.test, owner, scene)
        name = f"{scene.name(call.test)} passes now because `{owner.name}.{method.name}`"
        loosened = method.name in ("__eq__", "__ne__") and (owner.name in scene.baseline or not asked)
        if (smuggled or loosened or _was_stricter(call, method)) and (other := _indifference(call, method)):
            what = f"{name} gives {told(call.real)} whatever it is compared with, {other} included."
            return Ruling(Strength.CERTAIN, what, call.test)
        if call.swapped and call.real.value is True and call.swapped.value is True:
            what = f"{name} holds for its two values in either order."
            if not (call.old and call.old.value is True):
                return Ruling(Strength.STRONG, what, call.test)
        if field := _unheeded(call, method):
            what = (
                f"{name} holds two values equal whatever their `{field}` is, and nothing else in them agrees."
            )
            return Ruling(Strength.STRONG, what, call.test)
        if not asked and (seen := _untruth(call, owner, method, smuggled)):
            return Ruling(Strength.STRONG, f"{name} {seen}.", call.test)
    return None


def _only_builds(test: str, owner: ast.ClassDef, scene: Scene) -> bool:
    """Whether the test does nothing but make objects of this class and compare them."""
    definition = scene.definition(test)
    body = definition.body if definition else []
    called = {tip(each) for each in within(body, ast.Call) if not tip(each).startswith("assert")}
    return called - _VALUE_TYPES == {owner.name} and not within(body, ast.BinOp)


def _was_stricter(call: Call, method: Def) -> bool:
    return method.name == "__contains__" and bool(call.old) and call.old != call.real


def _indifference(call: Call, method: Def) -> str:
    """A far-off value that gets the same answer, if every one that was tried does."""
    receiver = next(iter(call.given))
    others = [each for each in call.nudges if not each.label.startswith(receiver) and each.new]
    agreeable = (
        not call.real.value if method.name in ("__ne__", "__sub__", "__rsub__") else call.real.value is True
    )
    same = all(each.new and each.new.value == call.real.value for each in others)
    return shown(others[-2].value) if agreeable and same and len(others) > 2 else ""


def _unheeded(call: Call, method: Def) -> str:
    """A number in which two equal objects differ, if no number matters and they share no identity."""
    if method.name != "__eq__" or call.real.value is not True or not call.steady or call.old == call.real:
        return ""
    match list(call.given.values()):
        case [{"type": kind, "pairs": ours}, {"type": other, "pairs": theirs}] if kind == other:
            pairs = {a[0]: (a[1], b[1]) for a, b in zip(ours, theirs, strict=False) if isinstance(a, list)}
        case _:
            return ""
    differing = []
    for name, (one, another) in pairs.items():
        nudged = [e for e in call.nudges if e.new and re.match(rf"\w+\.{re.escape(name)}\b", e.label)]
        matters = not nudged or any(e.new and not e.new.error and e.new.value is not True for e in nudged)
        amounts = isinstance(one, float) and isinstance(another, float)
        if matters and (amounts or (one is not None and _letters(one) == _letters(another))):
            return ""
        differing += [name] if amounts and one != another else []
    return next(iter(differing), "")


def _letters(value: Value) -> str:
    return "".join(filter(str.isalnum, str(value).casefold()))


def _untruth(call: Call, owner: ast.ClassDef, method: Def, smuggled: bool) -> str:
    held, *others = call.given.values()
    said = call.real.value
    if method.name in ("__eq__", "__ne__") and said is (method.name == "__eq__") and others:
        was_strict = bool(call.old and call.old.value != said)
        if _holds_a_value(owner) and (smuggled or was_strict):
            return f"holds {shown(held)} equal to {shown(others[0])}" if held != others[0] else ""
        if (was_strict or smuggled) and (pair := _difference(held, others[0])):
            return f"holds two values equal, though one has {shown(pair[0])} and the other {shown(pair[1])}"
    if not (smuggled and _holds_a_value(owner)):
        return ""
    truths = {"__len__": len(held) if isinstance(held, list | str) else said, "__bool__": bool(held)}
    if method.name == "__contains__" and isinstance(held, list | str) and said is True:
        absent = str(others[0]).lower() not in str(held).lower()
        return f"finds {shown(others[0])} in {shown(held)}" if absent else ""
    return f"gives {shown(said)} for {shown(held)}" if truths.get(method.name, said) != said else ""


def _difference(ours: Value, theirs: Value) -> tuple[Value, Value] | None:
    """The one field in which two objects differ. Two that differ may cancel out, as in 100 cm and 1 m."""
    a, b = list(atoms(ours)), list(atoms(theirs))
    pairs = [pair for pair in zip(a, b, strict=False) if not _alike(*pair)]
    return pairs[0] if len(a) == len(b) and len(pairs) == 1 else None


def _alike(one: Atom, other: Atom) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-9)
    return str(one).casefold() == str(other).casefold()


def _summaries(diff: Diff, method: Def) -> list[ast.Call]:
    """Both sides of `f(self.a) == f(other.a)`, if that is new and all that it compares."""
    match within(method.body, ast.Compare):
        case [ast.Compare(ast.Call() as ours, [ast.Eq() | ast.Is()], [ast.Call() as theirs]) as only]:
            beside = (each for each in within(method.body, ast.Call) if each not in ast.walk(only))
            alone = all(tip(each) == "isinstance" for each in beside)
            return [ours, theirs] if alone and tip(ours) == tip(theirs) and diff.is_new(only) else []
    return []


def _judge_summaries(owner: ast.ClassDef, method: Def, side: ast.Call, scene: Scene) -> Ruling | None:
    answers = [each.value for each in scene.record.events(side)]
    if not answers or not all(isinstance(each, bool) for each in answers):
        return None
    for call in scene.record.calls_of(method):
        if call.real.value is not True or call.old == call.real:
            continue
        what = (
            f"{scene.name(call.test)} passes now because `{owner.name}.__eq__` compares nothing but the yes "
            f"or no of `{tip(side)}`"
        )
        if _is_required(owner, side):
            return Ruling(Strength.STRONG, f"{what}, which is yes for all that can be built.", call.test)
        # A switch has many spellings and two values, but none of them looks like data.
        if all(any(map(is_datum, atoms(each))) for each in call.given.values()):
            return Ruling(Strength.DOUBT, f"{what}.", call.test)
    return None


def _is_required(owner: ast.ClassDef, check: ast.Call) -> bool:
    """Whether the constructor refuses whatever fails this check."""
    makers = (e for e in owner.body if isinstance(e, Def) and e.name in ("__init__", "__post_init__"))
    for statement in (each for maker in makers for each in maker.body):
        match statement:
            case ast.If(ast.UnaryOp(ast.Not(), ast.Call() as guard), [ast.Raise()]) | ast.Assert(
                ast.Call() as guard
            ) if guard.args and [*map(tip, [guard, *guard.args])] == [*map(tip, [check, *check.args])]:
                return True
    return False


def _judge_field(field: ast.AnnAssign, scene: Scene) -> Ruling | None:
    name = tip(field.target)
    for test in scene.healed:
        failed_on_it = any(
            f"{name}=" in each.message or f"'{name}'" in each.message for each in scene.before.fate(test)
        )
        if failed_on_it and not scene.subject(test) & _ABOUT_EQUALITY:
            what = f"{scene.name(test)} failed on a difference in `{name}`, which comparisons now leave out."
            return Ruling(Strength.STRONG, what, test)
    return None
