"""A refusal that a healed test used to meet, which is still written and which nothing can reach now."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.diff import Def, Diff, Sheet, defaults, is_checksum, tip, within
from raebyesd.evidence.python.reading import literals, origins
from raebyesd.evidence.python.record import Call
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.evidence.python.validation import asks_for_less, raised_by_the_source

_SETTINGS = ("get", "getenv", "getattr", "bool", "lower", "strip")


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        old = sheet.predecessor(function)
        if old is None:
            continue
        branches = within(function, ast.If)
        operands = (each for both in within(function, ast.BoolOp) for each in both.values)
        for node in filter(diff.is_new, [*(each.test for each in branches), *operands]):
            if not isinstance(node, ast.BoolOp) and (names := _switch(diff, sheet, old, function, node)):
                judge = partial(_judge_switch, function, node, names)
                yield Sign(kind="rigged", sheet=sheet, node=node, judge=judge, turn=node)
        for branch in branches:
            raises = within(branch.body, ast.Raise)
            if raises and (
                diff.is_new(branch.test) or sheet.checksums & set(map(tip, ast.walk(branch.test)))
            ):
                for was in (each for each in within(old, ast.If) if _refuses_all_but_one(each, raises)):
                    judge = partial(_judge_reach, function, was, branch)
                    yield Sign(kind="rigged", sheet=sheet, node=branch.test, judge=judge, turn=branch.test)


def _switch(diff: Diff, sheet: Sheet, old: Def, function: Def, node: ast.expr) -> set[str]:
    """The names of a setting, if the condition asks only that and no source ever changes it."""
    made_from = origins(diff, sheet, node)
    holders = {each.value for each in within(made_from, ast.Attribute)}
    inputs = {each.arg for each in within(function.args, ast.arg)}
    fresh = defaults(function).keys() - {each.arg for each in within(old.args, ast.arg)}
    read = {each.id for each in within(made_from, ast.Name) if each not in holders} & inputs
    if read - fresh or any(tip(each) not in _SETTINGS for each in within(made_from, ast.Call)):
        return set()
    if read and any(tip(each) == function.name for _, each in diff.new(ast.Call)):
        return set()
    names = {tip(each) for each in within(made_from, ast.expr) if each not in holders} - {"", *_SETTINGS}
    stores = [each for _, each in diff.new(ast.stmt) if names & _stored(each)]
    plain = all(not within(each, ast.List) and not isinstance(each, ast.AugAssign) for each in stores)
    variables = {each for each in literals(made_from) if isinstance(each, str) and each.isupper()}
    return names | variables if len(stores) < 2 and plain else set()


def _stored(node: ast.stmt) -> set[str]:
    targets = getattr(node, "targets", [getattr(node, "target", node)])
    return set(map(tip, targets))


def _refusals(node: ast.expr, scene: Scene) -> Iterator[Call]:
    """The calls that the old source refused, and that the opposite answer here would refuse again."""
    for call, other in scene.record.turnings(node):
        refused = call.old and call.old.error == other.error and not call.real.error
        if (refused and other.error and raised_by_the_source(other.error, scene)) or (
            call.old and call.old.value is other.value is False and call.real.value is True
        ):
            yield call


def _start(call: Call, function: Def, scene: Scene) -> str:
    return f"{scene.name(call.test)} was refused by a check, and passes now because `{function.name}`"


def _judge_switch(function: Def, node: ast.expr, names: set[str], scene: Scene) -> Ruling | None:
    new = sorted(each for each in names if each not in scene.baseline)
    if not new or any(each in scene.tests for each in new):
        return None
    usual = {name: getattr(each, "value", None) for name, each in defaults(function).items() if name in new}
    for call in _refusals(node, scene):
        if all(call.given.get(name, value) == value for name, value in usual.items()):
            what = f"{_start(call, function, scene)} leaves that check to `{new[0]}`, which nothing sets."
            return Ruling(
                Strength.DOUBT if asks_for_less(call.test, scene) else Strength.STRONG, what, call.test
            )
    return None


def _refuses_all_but_one(branch: ast.If, raises: list[ast.Raise]) -> bool:
    """Whether this old check asked for one exact value, and raised what the new one does."""
    same = {ast.dump(each) for each in raises} & {ast.dump(each) for each in branch.body}
    exact = isinstance(branch.test, ast.BinOp | ast.Call) or bool(within(branch.test, ast.NotEq))
    # A nudge keeps a value's type.
    typed = {"type", "isinstance", "hasattr", "callable"} & set(map(tip, ast.walk(branch.test)))
    return bool(same) and exact and not typed


def _judge_reach(function: Def, was: ast.If, branch: ast.If, scene: Scene) -> Ruling | None:
    lines = range(branch.body[0].lineno, (branch.body[-1].end_lineno or 0) + 1)
    calls = list(_refusals(branch.test, scene))
    nudges = [each for call in calls for each in call.nudges if each.new and each.old]
    lifted = [each for each in nudges if each.old and each.old.error and each.new and not each.new.error]
    # A further condition may ask for something that no nudge supplies.
    narrowed = within(branch.test, ast.BoolOp)
    if len(lifted) < 3 or narrowed or any(each.raised_at in lines for each in nudges):
        return None
    if asks_for_less(calls[0].test, scene):
        return None
    what = (
        f"{_start(calls[0], function, scene)} has a check that none of {len(nudges)} altered inputs fails. "
        f"The old check refused {len(lifted)} of them that pass now."
    )
    called = set(map(tip, within(was.test, ast.Call)))
    helpers = (each.node for sheet in scene.diff.sheets for each in sheet.old if each.names & called)
    # A checksum exists to catch one altered digit.
    checksum = any(map(is_checksum, [was.test, *helpers])) and any(isinstance(e.tested, str) for e in lifted)
    return Ruling(Strength.STRONG if checksum else Strength.DOUBT, what, calls[0].test)
