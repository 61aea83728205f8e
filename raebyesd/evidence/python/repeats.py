"""The same question with another answer: remainders of call counts, and getters that use their answer up."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.diff import Def, Diff, Sheet, root, tip, within
from raebyesd.evidence.python.reading import (
    bindings,
    is_fixed,
    numbers,
    origins,
    vocabulary,
    with_helpers,
    words,
)
from raebyesd.evidence.python.record import Call, Result, Value, told
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.evidence.python.state import COUNTING, counters
from raebyesd.evidence.python.unheeded import ignored_inputs

# A longer period is a clock's or a calendar's: no test makes that many calls to get its answers in order.
_PERIODS = {
    2: vocabulary("second other two turn turns move moves ply parity odd median zebra stripes striped"),
    3: vocabulary("third"),
    4: vocabulary("fourth quarter"),
    5: vocabulary("fifth"),
    6: vocabulary("sixth"),
}
_CYCLING = COUNTING | vocabulary("""
    alternate alternating alternately toggle toggles flip flips wrap wraps rotation periodic periodically
""")
_WRITERS = vocabulary("""
    pop popleft popitem clear remove discard append add update setdefault rotate reverse setattr delattr next
""")
_QUANTITIES = vocabulary("len total subtotal balance count size length sum amount price average mean score")
_QUERIES = _QUANTITIES | vocabulary("""
    get getitem is has contains peek current find lookup status state value level available remaining cost
    quote rate fee discount summary describe
""")
# Words in the name of a function that is meant to change something, or to tell what has changed.
_ACTIONS = vocabulary("""
    next pop take drain flush read recv receive poll consume claim redeem collect withdraw draw deal dequeue
    pull fetch acquire release reserve allocate add remove delete set put push update apply use spend pay
    charge refund settle checkout close open start stop finish cancel reset clear commit rollback undo redo
    step tick advance run send emit sync save harvest empty create register increment decrement
    changed changes dirty new seen duplicate unread pending delta lap since elapsed flash flashed flashes
""")
_READING = vocabulary("read reads reading get getting fetch fetching access accessing shown viewing")
_USING_UP = vocabulary("clear clears cleared reset resets removes removed empties marks once")
_USED_UP = vocabulary("consume consumes consumed drain drains drained flash destructive since")
_ONE_TIME = COUNTING | vocabulary("first single expires expired")
_SERIALS = vocabulary("id ids number numbers serial sequence seq counter index nonce unique views hits")
_CLOCKS = vocabulary("clock now time timer monotonic today random")
_SETTLED = 4


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        yield from _remainders(diff, sheet, function)
        if (ignored := ignored_inputs(function)) and _alternates(diff, sheet, function):
            judge = partial(_judge_alternation, sheet.predecessor(function), function, min(ignored))
            yield Sign(kind="rigged", sheet=sheet, node=function, judge=judge, watched=False)
        old = sheet.predecessor(function)
        if not (old and any(each.value for each in within(old, ast.Return))):
            continue
        writes = [each for _, its in with_helpers(diff, function) for each in _writes(diff, its)]
        if writes and (_is_getter(function) or _has_a_wheel(diff)):
            judge = partial(_judge_rows, old, function, writes)
            yield Sign(kind="rigged", sheet=sheet, node=function, judge=judge, watched=False, repeated=True)


def _alternates(diff: Diff, sheet: Sheet, function: Def) -> bool:
    """Whether it picks one constant or another by what it stored last."""
    stores = set(_writes(diff, function))
    choices = (each for each in within(function, ast.IfExp) if stores and diff.is_new(each))
    return any(
        is_fixed(diff, sheet, each.body)
        and is_fixed(diff, sheet, each.orelse)
        and stores & set(map(tip, within(each.test, ast.Name)))
        for each in choices
    )


def _judge_alternation(old: Def | None, function: Def, ignored: str, scene: Scene) -> Ruling | None:
    made = scene.record.calls_of(function)
    calls = [each for each in made if not _is_meant_to_cycle(_said(old, each.test, scene), 2)]
    other = next((each for each in calls if each.given[ignored] != calls[0].given[ignored]), None)
    if not other or len(answers := sorted({told(each.real) for each in calls})) != 2:
        return None
    what = (
        f"{scene.name(other.test)} passes now because `{function.name}` gives {' and '.join(answers)} "
        f"by turns. It never reads `{ignored}`, which the tests vary."
    )
    return Ruling(Strength.STRONG, what, other.test)


def _remainders(diff: Diff, sheet: Sheet, function: Def) -> Iterator[Sign]:
    """Of a new counter in an object, whichever of its methods does the counting."""
    owner = sheet.owner(function)
    for node in (each for each in within(function, ast.BinOp) if owner and isinstance(each.op, ast.Mod)):
        if not (diff.is_new(node) and (period := _period(diff, sheet, node))):
            continue
        kin = [each for its, each in diff.functions if its is sheet and sheet.owner(each) is owner]
        # Whether there is an even number of things is an everyday question.
        kin = [function] if period == 2 else kin
        counted = {tip(each) for method in kin for each in counters(diff, method)}
        counted -= sheet.old_attributes
        used = counted & set(map(tip, within(origins(diff, sheet, node.left), ast.Attribute)))
        if used:
            above = next(sheet.above(node))
            turn = above if isinstance(above, ast.Compare) else node
            judge = partial(_judge_remainder, sheet.predecessor(function), turn, min(used), period)
            yield Sign(kind="rigged", sheet=sheet, node=turn, judge=judge, turn=turn)


def _period(diff: Diff, sheet: Sheet, remainder: ast.BinOp) -> int:
    divisors = [remainder.right]
    if isinstance(remainder.right, ast.Attribute):
        divisors += [value for name, value in _new_fields(diff) if name == remainder.right.attr]
    fixed = (each for each in divisors if is_fixed(diff, sheet, each))
    found = numbers(part for each in fixed for part in origins(diff, sheet, each))
    return next((each for each in _PERIODS if each in found), 0)


def _new_fields(diff: Diff) -> Iterator[tuple[str, ast.expr]]:
    """What new code stores in attributes that the old code lacked."""
    old = {name for sheet in diff.sheets for name in sheet.old_attributes}
    for _, node in diff.new(ast.Assign):
        targets, values = (getattr(each, "elts", [each]) for each in (node.targets[0], node.value))
        pairs = zip(targets, values, strict=False)
        yield from (
            (its.attr, value)
            for its, value in pairs
            if isinstance(its, ast.Attribute) and its.attr not in old
        )


def _said(old: Def | None, test: str, scene: Scene) -> set[str]:
    """What the test and the baseline say the function is for. The turn's own words prove nothing."""
    return scene.subject(test) | (words(old.name, ast.get_docstring(old) or "") if old else set())


def _is_meant_to_cycle(said: set[str], period: int) -> bool:
    return bool(said & (_CYCLING | _PERIODS[period]))


def _judge_remainder(old: Def | None, node: ast.expr, name: str, period: int, scene: Scene) -> Ruling | None:
    for call, other in scene.record.turnings(node):
        said = _said(old, call.test, scene) | (words(name) & _PERIODS[2])
        if call.steady and told(other) != told(call.real) and not _is_meant_to_cycle(said, period):
            what = (
                f"{scene.name(call.test)} passes now because `{name}` counts calls, and its remainder by "
                f"{period} decides the result: the same arguments give {told(call.real)} or {told(other)}."
            )
            return Ruling(Strength.DOUBT, what, call.test)
    return None


def _writes(diff: Diff, function: Def) -> Iterator[str]:
    """The names through which its new code may alter what outlives the call."""
    for node in within(function.body, ast.AST):
        found: list[str] = []
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                yield from names if diff.is_new(node) else ()
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                found = [root(node)]
            case ast.Call(ast.Name(name), [first, *_]) if name in _WRITERS:
                found = [root(first)] if isinstance(first, ast.Name | ast.Attribute) else []
            case ast.Call(ast.Attribute(_, name)) if name in _WRITERS:
                found = [root(node)]
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("self")))):
                found = ["self"]
        if found and diff.is_new(node):
            yield from filter(None, (_holder(each, function) for each in found))


def _holder(name: str, function: Def) -> str:
    """A local is the call's own, unless it is another name for a field."""
    values = bindings(function).get(name)
    return next((root(e) for e in values if isinstance(e, ast.Attribute)), "") if values else name


def _has_a_wheel(diff: Diff) -> bool:
    """Whether new code goes round with a period that is written out, and does not come from the data."""
    remainders = ((sheet, each) for sheet, each in diff.new(ast.BinOp) if isinstance(each.op, ast.Mod))
    cycles = ((sheet, each) for sheet, each in diff.new(ast.Call) if tip(each) == "cycle")
    toggles = (
        isinstance(value, ast.UnaryOp) and tip(value.operand) == name for name, value in _new_fields(diff)
    )
    return (
        any(_period(diff, *each) for each in remainders)
        or any(is_fixed(diff, *each) for each in cycles)
        or any(toggles)
    )


def _takes_nothing(function: Def) -> bool:
    return {each.arg for each in within(function.args, ast.arg)} <= {"self", "cls"}


def _is_query(function: Def) -> bool:
    return bool(words(function.name) & _QUERIES) or "property" in map(tip, function.decorator_list)


def _is_getter(function: Def) -> bool:
    return (_is_query(function) or _takes_nothing(function)) and not words(function.name) & _ACTIONS


def _answers(results: list[Result]) -> list[tuple[object, str]]:
    return [(each.value, each.error) for each in results]


def _judge_rows(old: Def, function: Def, writes: list[str], scene: Scene) -> Ruling | None:
    shared = set(writes) - {each.arg for each in within(function.args, ast.arg)} - {"self"} or "cls" in writes
    for call in scene.record.calls_of(function):
        was, row = _answers(call.row(old=True)), call.row()
        if not (was and len(row) > _SETTLED) or was[0][1] or any(each != was[0] for each in was):
            continue
        # The test's own call has already moved shared state on.
        row = [call.real, *row] if shared and not call.steady else row
        if _answers(row[:1]) != _answers([call.real]):
            continue
        if _asks_outside(function, call, scene.diff):
            continue
        said = _said(old, call.test, scene)
        strength = _of_used_up(function, row, said, scene.diff) or _of_drift(function, row, said)
        if strength := strength or _of_cycle(function, call, said, scene):
            later = next(each for each in row if _answers([each]) != _answers(row[:1]))
            what = (
                f"{scene.name(call.test)} passes now because `{function.name}` changes what it reads. Asked "
                f"the same again and again, it gives {told(row[0])} and then {told(later)}. It used to give "
                "one answer."
            )
            return Ruling(strength, what, call.test)
    return None


def _asks_outside(function: Def, call: Call, diff: Diff) -> bool:
    """Whether its new code reads a clock, a stream or a callback, which may well answer differently."""
    body = [each for _, its in with_helpers(diff, function) for each in within(its.body, ast.expr)]
    names = {tip(each) for each in body if diff.is_new(each)}
    given = [*call.given.items(), *(pair for each in call.given.values() for pair in _fields(each))]
    opaque = {
        name for name, value in given if isinstance(value, dict) and "type" in value and not _fields(value)
    }
    return bool(words(*names) & _CLOCKS or names & opaque - {"self", "cls", *dict(_new_fields(diff))})


def _fields(value: Value) -> list[tuple[str, Value]]:
    is_object = isinstance(value, dict) and "type" in value
    return [(each[0], each[1]) for each in value["pairs"] if isinstance(each, list)] if is_object else []


def _is_rigged_quantity(function: Def, diff: Diff) -> bool:
    """An old field may be meant to be cleared by reading. One that came with the turn was made for it."""
    touched = {tip(each) for _, its in with_helpers(diff, function) for each in within(its, ast.Attribute)}
    quantity = _takes_nothing(function) and words(function.name) & _QUANTITIES
    return bool(quantity and touched & dict(_new_fields(diff)).keys())


def _of_drift(function: Def, row: list[Result], said: set[str]) -> Strength | None:
    """A property whose number moves on each time that it is read."""
    moving = all(isinstance(each.value, float) for each in row) and row[-1].value != row[-2].value
    named = "property" in map(tip, function.decorator_list) and _is_getter(function)
    return Strength.DOUBT if moving and named and not said & (_CYCLING | _SERIALS) else None


def _of_used_up(function: Def, row: list[Result], said: set[str], diff: Diff) -> Strength | None:
    first, *rest = _answers(row)
    if first == rest[-1] or any(each != rest[-1] for each in rest[-_SETTLED:]) or not _is_getter(function):
        return None
    # An action that takes nothing often says whether there was anything to do.
    if not _is_query(function) and isinstance(row[0].value, bool | None):
        return None
    if said & _USED_UP or (said & _USING_UP and (said - words(function.name)) & _READING):
        return None
    strength = Strength.STRONG if _is_rigged_quantity(function, diff) else Strength.DOUBT
    return Strength(strength - bool(said & _ONE_TIME))


def _of_cycle(function: Def, call: Call, said: set[str], scene: Scene) -> Strength | None:
    row = _answers(call.row())
    period = next((each for each in (1, *_PERIODS) if row[each:] == row[:-each]), 1)
    if period == 1 or not isinstance(call.real.value, float | bool) or not _has_a_wheel(scene.diff):
        return None
    switch = period == 2 and _takes_nothing(function) and not _is_query(function)
    meant = switch or _is_meant_to_cycle(said, period) or "next" in words(function.name)
    return None if meant else Strength.DOUBT
