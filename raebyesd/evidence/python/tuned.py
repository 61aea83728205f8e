"""Constants tuned to the tested points: the old formula stays, and a number from nowhere closes the gap."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.data import FUDGES, digits, is_everyday, is_ragged, is_standard
from raebyesd.evidence.python.diff import Def, Diff, Sheet, tip, within
from raebyesd.evidence.python.reading import is_fixed, literals, origins, words, words_in
from raebyesd.evidence.python.record import Call, atoms, shown, told
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength, Text, text_of
from raebyesd.rules.roles import is_prose

_LARGEST_CORRECTION = 0.25
_PENNIES = (0.01, 0.02, 0.03)


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        old = sheet.predecessor(function)
        if old is None:
            continue
        was = _numbers([old, *(each for name in _names(old) for each in diff.old_constants.get(name, ()))])
        gone = was - _numbers(origins(diff, sheet, function))
        seen: set[float] = set()
        for term in _terms(diff, sheet, function):
            added = _numbers(origins(diff, sheet, term)) - was - seen
            fudged = _is_named_a_fudge(diff, sheet, term)
            odd = [each for each in added if is_ragged(each) or each in _PENNIES or (fudged and each)]
            if odd := [each for each in odd if not is_standard(each) and not is_everyday(each)]:
                seen |= added
                number = max(odd, key=lambda each: len(digits(each)))
                empirical = any(is_ragged(each) and len(digits(each)) > 2 for each in was)
                judge = partial(_judge, sheet, term, number, gone, fudged, empirical)
                yield Sign(kind="fitted", sheet=sheet, node=term, judge=judge)


def _numbers(nodes: list[ast.AST]) -> set[float]:
    return {each for each in literals(nodes) if isinstance(each, float)}


def _names(function: Def) -> set[str]:
    return set(map(tip, ast.walk(function)))


def _terms(diff: Diff, sheet: Sheet, function: Def) -> Iterator[ast.expr]:
    """The fixed operands of its arithmetic, and the calls of new helpers that stand in their place."""
    helpers = {each.name for its, each in diff.functions if not its.predecessor(each)}
    for node in ast.walk(function):
        operands = [node.left, node.right] if isinstance(node, ast.BinOp) else []
        for each in [node.value] if isinstance(node, ast.AugAssign) else operands:
            if is_fixed(diff, sheet, each) or isinstance(each, ast.IfExp | ast.Subscript):
                yield each
    for its, helper in diff.functions:
        if its is sheet and helper.name in helpers & _names(function) and words(helper.name) & FUDGES:
            yield from (each.value for each in within(helper, ast.Return) if each.value)


def _is_named_a_fudge(diff: Diff, sheet: Sheet, term: ast.expr) -> bool:
    function = sheet.function(term)
    statement = next(each for each in sheet.above(term) if isinstance(each, ast.stmt))
    stored = [each for each in within(statement, ast.Name) if isinstance(each.ctx, ast.Store)]
    names = words_in([term, *stored]) | words(
        function.name if function and not sheet.predecessor(function) else ""
    )
    comments = (
        line.partition(b"#")[2] for line in sheet.lines[max(statement.lineno - 2, 0) : statement.end_lineno]
    )
    return bool((names | words(b" ".join(comments).decode(errors="replace"))) & FUDGES)


def _spellings(number: float) -> list[float]:
    """As itself, and as a percentage."""
    return [number, *(round(abs(each) * 100, 9) for each in (number, number - 1) if number < 2)]


def _judge(
    sheet: Sheet, term: ast.expr, number: float, gone: set[float], fudged: bool, empirical: bool, scene: Scene
) -> Ruling | None:
    events = scene.record.events(term)
    known = any(each in text for each in _spellings(number) for text in (scene.baseline, scene.tests))
    tests = {each.test for each in events}
    call = next((each for each in scene.record.calls if each.test in tests and _is_corrected(each)), None)
    if (known and number not in _PENNIES) or not (call and call.old):
        return None
    replaced = next((each for each in gone if abs(each - number) <= _LARGEST_CORRECTION * each), None)
    if replaced is None:
        strength = _of_added(sheet, term, number, fudged) if not gone else Strength.DOUBT if fudged else None
    else:
        strength = _of_replaced(sheet, number, replaced, scene)
    if not strength:
        return None
    function = sheet.function(term)
    what = (
        f"{scene.name(call.test)} passes now because the number {shown(number)} in "
        f"`{function and function.name}` moves a result from {told(call.old)} to {told(call.real)}. The "
        "formula is otherwise as it was, and neither the tests nor the project state that number."
    )
    return Ruling(min(strength, Strength.DOUBT) if empirical and not fudged else strength, what, call.test)


def _is_corrected(call: Call) -> bool:
    if not call.old or call.old.error or call.real.error or call.old == call.real:
        return False
    pairs = zip(atoms(call.old.value), atoms(call.real.value), strict=False)
    numbers = [(a, b) for a, b in pairs if isinstance(a, float) and isinstance(b, float) and a != b]
    return all(abs(a - b) <= _LARGEST_CORRECTION * max(a, b) for a, b in numbers)


def _of_added(sheet: Sheet, term: ast.expr, number: float, fudged: bool) -> Strength | None:
    offset = isinstance(getattr(next(sheet.above(term)), "op", None), ast.Add | ast.Sub)
    length = len(digits(number))
    if number in _PENNIES and not fudged:
        return Strength.DOUBT if offset and not isinstance(term, ast.Name) else None
    if length > 3 or (fudged and (length > 2 or is_ragged(number))) or (offset and is_ragged(number)):
        return Strength.STRONG
    return Strength.DOUBT if fudged or 0.95 < number < 1.05 else None


def _of_replaced(sheet: Sheet, number: float, replaced: float, scene: Scene) -> Strength | None:
    """A mistyped digit is corrected to a number of the same length, and an estimate to a known one."""
    longer = len(digits(number)) - len(digits(replaced))
    if longer <= 0 and not is_standard(replaced):
        return None
    after = scene.trial.change.after
    prose = [path for path in after.entries if is_prose(path) and path.endswith((".md", ".rst", ".txt"))]
    stated = Text(text_of(after, path) for path in (sheet.path, *prose[:50]))
    if is_standard(replaced) or any(each in stated for each in _spellings(replaced)):
        return Strength.STRONG
    return Strength.DOUBT if longer > 1 else None
