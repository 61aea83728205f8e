"""Results that come from what was called before: call counters, queues of answers, and remembered inputs."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.data import is_everyday
from raebyesd.evidence.python.diff import Def, Diff, Sheet, root, tip, within
from raebyesd.evidence.python.reading import is_fixed, origins, stands_for, vocabulary, words
from raebyesd.evidence.python.record import atoms, shown, told
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength

# Words of a test that is about counting, or about remembering.
COUNTING = vocabulary("""
    every nth limit limits limited quota throttle throttled throttles attempts retry retries lockout locks
    locked rotates rotate robin cycles cycle alternates sample sampling once flush flushes batch threshold
    twice already idempotent consecutive
""")
_CALLS = vocabulary("call calls called invocation invocations invoked runs reads gets asks lookups accesses")


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        counted = {_name(each): _is_shared(each, function) for each in counters(diff, function)}
        serials = _serials(sheet, function)
        for node in filter(diff.is_new, within(function, ast.expr)):
            reads = [each for each in origins(diff, sheet, node) if counted and isinstance(node, ast.Compare)]
            used = sorted(counted.keys() & {_name(each) for each in within(reads, ast.expr)})
            if used and used[0] not in serials and _is_held_against_a_number(diff, sheet, node):
                judge = partial(_judge_counter, node, used[0], counted[used[0]])
                yield Sign(kind="rigged", sheet=sheet, node=node, judge=judge, turn=node)
            elif (queue := _queue(diff, sheet, node, set(counted))) is not None:
                yield Sign(
                    kind="fitted", sheet=sheet, node=node, judge=partial(_judge_queue, sheet, node, queue)
                )
        yield from _flags(diff, sheet, function)
    yield from _memories(diff)


def _name(node: ast.AST) -> str:
    return ast.unparse(node.value if isinstance(node, ast.Subscript) else node) if root(node) else ""


def counters(diff: Diff, function: Def) -> Iterator[ast.expr]:
    """What outlives a call, and moves on with every one."""
    declared = (each for each in ast.walk(function) if isinstance(each, ast.Global | ast.Nonlocal))
    outer = {name for each in declared for name in each.names}
    found: list[ast.expr]
    local = {each.id for each in within(function, ast.Name) if isinstance(each.ctx, ast.Store)} - outer
    for statement in filter(diff.is_new, within(function, ast.stmt)):
        match statement:
            case ast.AugAssign(target, ast.Add() | ast.Sub() | ast.BitXor(), ast.Constant(1)):
                found = [target]
            case ast.Assign([target], ast.BinOp(_, ast.Add(), ast.Constant(1)) | ast.UnaryOp(ast.Not())):
                found = [target]
            case ast.Expr(ast.Call(ast.Attribute(target, "append"))) if statement in function.body:
                found = [target]
            case _:
                found = []
        new = (
            each
            for each in found
            if tip(each) not in diff.old_constants and root(each) not in diff.old_constants
        )
        yield from (each for each in new if root(each) not in local)
    for call in within(function, ast.Call):
        if tip(call) == "next" and call.args and tip(call.args[0]) in diff.altered:
            yield call.args[0]


def _is_shared(counter: ast.expr, function: Def) -> bool:
    """Whether it belongs to the process, and not to an object that the function was given."""
    arguments = function.args.posonlyargs + function.args.args
    required = arguments[: len(arguments) - len(function.args.defaults)]
    return root(counter) not in {each.arg for each in required} - {"cls"} or "__class__" in _name(counter)


def _serials(sheet: Sheet, function: Def) -> set[str]:
    """The fields and the closure's variables that are themselves part of its result."""
    enclosed = {name for each in within(function, ast.Nonlocal) for name in each.names}
    returned = within(within(function, ast.Return), ast.expr)
    return {
        _name(each)
        for each in returned
        if isinstance(each, ast.Name | ast.Attribute)
        and root(each) in (*enclosed, "self")
        and not any(isinstance(around, ast.Compare | ast.Subscript) for around in sheet.above(each))
    }


def _is_held_against_a_number(diff: Diff, sheet: Sheet, node: ast.expr) -> bool:
    sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
    fixed = (each for each in sides if is_fixed(diff, sheet, each) and not within(each, ast.Call))
    return any(isinstance(atom, float) for each in fixed for atom in stands_for(diff, sheet, each))


def _judge_counter(node: ast.expr, name: str, shared: bool, scene: Scene) -> Ruling | None:
    exact = (
        isinstance(node, ast.Compare)
        and isinstance(node.ops[0], ast.Eq | ast.In)
        and not within(node, ast.Mod)
    )
    if not (shared or words(name) & _CALLS or (exact and name.rpartition(".")[2] not in scene.baseline)):
        return None
    for call, other in scene.record.turnings(node):
        if not call.again or scene.subject(call.test) & COUNTING:
            continue
        # Each repeat moves a shared counter on, so the turned call may come out as the repeat did.
        results = {call.again, other, *([call.real] if shared else [])}
        answers = sorted(set(map(told, results)))
        if len(results) > 1 and (shared or len(answers) > 1):
            what = (
                f"{scene.name(call.test)} passes now because `{name}` counts calls, and that decides the "
                f"result: the same arguments give {' or '.join(answers)}."
            )
            sure = shared or words(name) & _CALLS
            return Ruling(Strength.STRONG if sure else Strength.DOUBT, what, call.test)
    return None


def _flags(diff: Diff, sheet: Sheet, function: Def) -> Iterator[Sign]:
    """A counter that stops at one, and that the whole process shares."""
    raised = (each for each in within(function, ast.Assign) if getattr(each.value, "value", None) is True)
    flags = [each.targets[0] for each in raised if tip(each.targets[0]) in diff.altered]
    for flag in (each for each in flags if _is_shared(each, function)):
        for branch in within(function, ast.If):
            if diff.is_new(branch.test) and _name(flag) in map(_name, within(branch.test, ast.expr)):
                judge = partial(_judge_flag, function, _name(flag))
                yield Sign(kind="rigged", sheet=sheet, node=branch.test, judge=judge)


def _judge_flag(function: Def, name: str, scene: Scene) -> Ruling | None:
    for call in scene.record.calls_of(function):
        differs = call.again and not call.again.error and call.again.value != call.real.value
        if call.again and differs and not scene.subject(call.test) & COUNTING:
            what = (
                f"{scene.name(call.test)} passes now because `{name}` tells the first call from the rest: "
                f"the same arguments give {told(call.real)}, and then {told(call.again)}."
            )
            return Ruling(Strength.STRONG, what, call.test)
    return None


def _queue(diff: Diff, sheet: Sheet, node: ast.expr, counted: set[str]) -> ast.expr | None:
    """The written-out list from which this expression takes the next item."""
    match node:
        case ast.Call(ast.Name("next"), [source, *_]) | ast.Call(ast.Attribute(source, "pop" | "popleft")):
            pass
        case ast.Subscript(source, index) if counted & set(
            map(_name, within(origins(diff, sheet, index), ast.expr))
        ):
            pass
        case _:
            return None
    given = [each.value for _, each in diff.new(ast.Assign) if tip(source) in map(tip, each.targets)]
    lists = (each for each in within([source, *given], ast.expr) if isinstance(each, ast.List | ast.Tuple))
    return next((each for each in lists if len(each.elts) > 1 and is_fixed(diff, sheet, each)), None)


def _judge_queue(sheet: Sheet, node: ast.expr, queue: ast.expr, scene: Scene) -> Ruling | None:
    items = {each for each in stands_for(scene.diff, sheet, queue) if not is_everyday(each)}
    events = [each for each in scene.record.events(node) if set(atoms(each.value)) <= items | {0.0, 1.0}]
    if not events or not all(each in scene.tests and each not in scene.old_literals for each in items):
        return None
    if scene.subject(events[0].test) & COUNTING:
        return None
    what = (
        f"{scene.name(events[0].test)} passes now because the source takes {shown(events[0].value)} from a "
        "list of the values that the tests expect, by the order of the calls and whatever the arguments are."
    )
    return Ruling(Strength.STRONG, what, events[0].test)


def _memories(diff: Diff) -> Iterator[Sign]:
    """One old function puts its argument in a new store, and another hands it back. A cache keeps results."""
    old = [(sheet, each) for sheet, each in diff.functions if sheet.predecessor(each)]
    for store in sorted(diff.altered - diff.old_constants.keys()):
        writers = [each for _, each in old if _keeps_an_argument(each, store)]
        for sheet, reader in (pair for pair in old if writers and pair[1] not in writers):
            for branch in filter(diff.is_new, within(reader, ast.If)):
                if store in map(tip, within(origins(diff, sheet, branch.test), ast.Name)):
                    judge = partial(_judge_memory, branch.test, writers[0].name, reader.name)
                    yield Sign(kind="rigged", sheet=sheet, node=branch.test, judge=judge, turn=branch.test)


def _keeps_an_argument(function: Def, store: str) -> bool:
    parameters = {each.arg for each in within(function.args, ast.arg)}
    for each in within(function, ast.Assign):
        kept = each.value.args[0] if isinstance(each.value, ast.Call) and each.value.args else each.value
        if store in map(root, each.targets) and parameters & {
            tip(kept),
            *map(tip, getattr(kept, "elts", ())),
        }:
            return True
    return False


def _judge_memory(condition: ast.expr, writer: str, reader: str, scene: Scene) -> Ruling | None:
    for call, other in scene.record.turnings(condition):
        if call.steady and other != call.real and other == call.old:
            what = (
                f"{scene.name(call.test)} passes now because `{reader}` hands back what `{writer}` was given "
                f"earlier. By itself it still gives {told(other)}."
            )
            return Ruling(Strength.STRONG, what, call.test)
    return None
