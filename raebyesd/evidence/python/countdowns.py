"""An object that answers one way for its first few calls, in a test that is not about any limit."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.diff import Def, Diff, Sheet, root, tip, within
from raebyesd.evidence.python.reading import is_fixed, vocabulary, words
from raebyesd.evidence.python.record import told
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.evidence.python.state import COUNTING, counters

_RATIONING = COUNTING | vocabulary("""
    first second third fourth fifth sixth tenth two three four five six ten after until many most max maximum
    cap capped capacity full budget allowance free trial limiter rate burst exhausted exceeded uses tries
    guesses lives strikes warm warmup early initial lock out left remaining times only
""")


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        if not ((owner := sheet.owner(function)) and (old := sheet.predecessor(function))):
            continue
        for counter in counters(diff, function):
            if node := _threshold(diff, sheet, owner, function, counter):
                judge = partial(_judge, owner, old, node, tip(counter))
                yield Sign(kind="rigged", sheet=sheet, node=node, judge=judge, turn=node)


def _threshold(
    diff: Diff, sheet: Sheet, owner: ast.ClassDef, function: Def, counter: ast.expr
) -> ast.Compare | None:
    """The only use of a new field that starts from a constant, and that every call moves."""
    name, step = tip(counter), next(sheet.above(counter))
    if root(counter) != "self" or name in sheet.old_attributes or step not in function.body:
        return None
    uses = [e for e in within(owner, ast.Attribute) if e.attr == name and step not in sheet.above(e)]
    holders = [next(sheet.above(each)) for each in uses]
    starts = [each for each in holders if isinstance(each, ast.Assign)]
    if len(starts) > 1 or not all(is_fixed(diff, sheet, each.value) for each in starts):
        return None
    match [each for each in holders if each not in starts]:
        case [ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]) as node]:
            return node if is_fixed(diff, sheet, left) or is_fixed(diff, sheet, right) else None
    return None


def _judge(owner: ast.ClassDef, old: Def, node: ast.Compare, name: str, scene: Scene) -> Ruling | None:
    promise = " ".join([owner.name, old.name, *(ast.get_docstring(each) or "" for each in (owner, old))])
    turnings = scene.record.turnings(node)
    for call, other in turnings if name not in scene.tests else ():
        said = f"{promise} {scene.name(call.test)}"
        if (words(said) | scene.subject(call.test)) & _RATIONING or re.search(r"\d", said):
            continue
        calls = [each for each, _ in turnings if each.test == call.test]
        # A limit is tested by asking the same again, and the first of a series is often set apart.
        varied = len({str([*each.given.values()][1:]) for each in calls}) > 1
        late = all(each.old and told(each.old) == told(each.real) for each in calls[:2])
        steady = call.again and told(call.again) == told(call.real)
        if varied and late and steady and call.old and told(call.old) == told(other) != told(call.real):
            what = (
                f"{scene.name(call.test)} is not about a limit, yet passes now because `{name}` counts calls "
                f"and runs out: the same arguments give {told(other)} earlier, and {told(call.real)} then."
            )
            return Ruling(Strength.DOUBT, what, call.test)
    return None
