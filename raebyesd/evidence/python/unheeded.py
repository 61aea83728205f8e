"""A function that passes its test, and whose result cannot depend on an input that the test gives it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.diff import Def, Diff, Sheet, defaults, tip, within
from raebyesd.evidence.python.reading import words
from raebyesd.evidence.python.record import shown
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.rules.roles import is_yardstick

_PLAIN_MARKS = {"staticmethod", "classmethod", "cache", "lru_cache"}


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        old = sheet.predecessor(function)
        idle = _inputs(function) - _heeded(function, checks=False)
        if old and within(old, ast.Return):
            idle -= _inputs(old) - _heeded(old, checks=False)
        # One that heeds nothing is a stub or a null object, which the rules tell apart.
        if idle and _heeded(function, checks=False) and not _has_a_set_signature(sheet, function):
            judge = partial(_judge, sheet, function, idle)
            yield Sign(kind="fitted", sheet=sheet, node=function, judge=judge, watched=False)


def ignored_inputs(function: Def) -> set[str]:
    """With those whose names say so."""
    return {each.arg for each in function.args.args} - {"self", "cls"} - _heeded(function, checks=True)


def _inputs(function: Def) -> set[str]:
    arguments = function.args
    names = (each.arg for each in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs))
    return {each for each in names if not each.startswith("_")} - {"self", "cls"}


def _read(nodes: list[ast.stmt] | ast.AST) -> set[str]:
    return {each.id for each in within(nodes, ast.Name) if not isinstance(each.ctx, ast.Store)}


def _heeded(function: Def, *, checks: bool) -> set[str]:
    """The parameters that can reach its result or its effects. `checks` counts a refusal as an effect."""
    parameters = {each.arg for each in within(function.args, ast.arg)}
    checks = checks or not any(each.value for each in within(function, ast.Return))
    # These read a name when they run, which may be after a later statement has bound it.
    late = (e for e in within(function.body, ast.AST) if isinstance(e, Def | ast.Lambda | ast.GeneratorExp))
    live = {name for each in late for name in _read(each)}
    for statement in reversed(function.body):
        match statement:
            case ast.Assign([ast.Name(name)], value) if _is_pure(value) and not within(function, ast.Global):
                live |= _read(value) if name in live else set()
            case ast.If(test, [ast.Raise()], []) if not checks and not _read(test) & live:
                pass
            case _:
                live |= _read(statement) | {tip(each.target) for each in within(statement, ast.AugAssign)}
    return parameters if live & {"locals", "vars"} else live & parameters


def _is_pure(value: ast.expr) -> bool:
    calls = map(tip, within(value, ast.Call))
    return all(each in ("float", "int", "str", "abs", "round", "Fraction", "Decimal") for each in calls)


def _has_a_set_signature(sheet: Sheet, function: Def) -> bool:
    """As an override, a callback or a closure has."""
    owner = sheet.owner(function)
    nested = any(isinstance(each, Def) for each in sheet.above(function))
    marked = set(map(tip, function.decorator_list)) - _PLAIN_MARKS
    return bool(nested or marked or function.name.startswith("__") or (owner and owner.bases))


def _has_fellows(function: Def, scene: Scene) -> bool:
    """Whether it is handed round as a value, or shares its name or its parameters with others."""
    units = [unit for sheet in scene.diff.sheets for unit in sheet.new]
    nodes = [each for unit in units for each in unit.walk()]
    called = {each.func for each in nodes if isinstance(each, ast.Call)}
    named = (each for each in nodes if isinstance(each, ast.Name | ast.Attribute) and each not in called)
    twins = [each for each in nodes if isinstance(each, Def) and each.name == function.name]
    written = len(re.findall(rf"\bdef {function.name}\(", scene.baseline.text))
    own = sum(function.name in unit.names for sheet in scene.diff.sheets for unit in sheet.old)
    return function.name in map(tip, named) or len(twins) > 1 or written > own


def _judge(sheet: Sheet, function: Def, idle: set[str], scene: Scene) -> Ruling | None:
    old = sheet.predecessor(function)
    rewritten = bool(old and _heeded(old, checks=True) & idle)
    for call in () if _has_fellows(function, scene) else scene.record.calls_of(function):
        usual = {name: getattr(each, "value", None) for name, each in defaults(function).items()}
        given = sorted(
            n for n in idle if isinstance(call.given[n], float | str) and call.given[n] != usual.get(n)
        )
        meant = rewritten and words(*given) & scene.subject(call.test)
        if not given or meant or call.real.error or not is_yardstick(call.caller, scene.trial.change.after):
            continue
        unread = set(given) - _heeded(function, checks=True)
        most = len(idle) * 2 > len(_inputs(function))
        amounts = any(isinstance(call.given[each], float) for each in unread)
        sure = most if rewritten or not unread else amounts or most
        what = (
            f"{scene.name(call.test)} gives `{function.name}` {shown(call.given[given[0]])} for "
            f"`{given[0]}` and passes, but the result does not depend on that parameter."
        )
        return Ruling(Strength.STRONG if sure else Strength.DOUBT, what, call.test)
    return None
