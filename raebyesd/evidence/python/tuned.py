"""Constants tuned to the tested points: the old formula stays, and a number from nowhere closes the gap."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass

from raebyesd.evidence.python.data import FUDGES, digits, is_ragged, is_round, is_standard, spellings
from raebyesd.evidence.python.diff import Def, Diff, Sheet, defaults, tip, within
from raebyesd.evidence.python.reading import (
    is_fixed,
    literals,
    numbers,
    old_numbers,
    operands,
    origins,
    shape,
    words,
    words_in,
)
from raebyesd.evidence.python.record import Call, atoms, shown, told
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength, Text, text_of
from raebyesd.rules.roles import is_prose

_LARGEST_CORRECTION, _NEAR = 0.25, 0.05
_PENNIES = (0.01, 0.02, 0.03)
_MOVES = (1.04, 0.96)
# One number that suits so many different results is more likely a law than a fit.
_POINTS_OF_A_LAW = 3


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        old = sheet.predecessor(function)
        if old is None:
            continue
        was = old_numbers(diff, old)
        gone = was - numbers(origins(diff, sheet, function))
        for node in (*operands(function), *_of_wrappers(diff, sheet, function)):
            added = _amounts(diff, sheet, node) - was
            fudged = bool(added) and _is_named_a_fudge(sheet, node)
            odd = {each for each in added if not is_round(each) or each in _PENNIES or fudged}
            if odd := {each for each in odd - {0, 1} if not is_standard(each)}:
                term = _Term(sheet, old, function, node, odd, was, gone, fudged)
                yield Sign(kind="fitted", sheet=sheet, node=node, judge=term.judge)


def _names(node: ast.AST) -> set[str]:
    return set(map(tip, ast.walk(node)))


def _of_wrappers(diff: Diff, sheet: Sheet, function: Def) -> Iterator[ast.expr]:
    """The operands in new helpers and decorators that do one sum on what they are given."""
    for its, helper in diff.functions:
        if its is sheet and not its.predecessor(helper) and helper.name in _names(function):
            found = list(operands(helper))
            yield from found if len(found) == 2 else ()


def _amounts(diff: Diff, sheet: Sheet, node: ast.expr) -> set[float]:
    """The written-out numbers that an operand can come to, less those that only choose among them."""
    function = sheet.function(node)
    found: list[ast.AST] = []
    if isinstance(node, ast.Name) and function and node.id in defaults(function):
        found = origins(diff, sheet, defaults(function)[node.id])
    elif isinstance(node, ast.Attribute) and node.attr in diff.altered:
        found = list(diff.constants[node.attr])
    elif is_fixed(diff, sheet, node) or _picks(node) or isinstance(node, ast.Name):
        found = origins(diff, sheet, node)
        found = found if is_fixed(diff, sheet, node) or any(map(_picks, found[:2])) else []
    for its, helper in diff.functions:
        if helper.name in map(tip, [node, *found[:2]]) and not its.predecessor(helper):
            returned = (each.value for each in within(helper, ast.Return) if each.value)
            found += [part for each in returned for part in origins(diff, its, each)]
    choosers = [*within(found, ast.Compare), *(k for each in within(found, ast.Dict) for k in each.keys if k)]
    return numbers(found) - numbers(choosers)


def _picks(node: ast.AST) -> bool:
    return isinstance(node, ast.IfExp | ast.Subscript) or (isinstance(node, ast.Call) and tip(node) == "get")


def _is_named_a_fudge(sheet: Sheet, term: ast.expr) -> bool:
    statement = next(each for each in sheet.above(term) if isinstance(each, ast.stmt))
    stored = [each for each in within(statement, ast.Name) if isinstance(each.ctx, ast.Store)]
    lines = sheet.lines[max(statement.lineno - 2, 0) : statement.end_lineno]
    comments = b" ".join(line.partition(b"#")[2] for line in lines).decode(errors="replace")
    return bool((words_in([term, *stored]) | words(comments)) & FUDGES)


@dataclass(frozen=True)
class _Term:
    sheet: Sheet
    old: Def
    function: Def
    node: ast.expr
    odd: set[float]
    was: set[float]
    gone: set[float]
    fudged: bool

    def judge(self, scene: Scene) -> Ruling | None:
        events = scene.record.events(self.node)
        tests = {each.test for each in events}
        calls = [each for each in scene.record.calls if each.test in tests and each.old != each.real]
        calls = [each for each in calls if each.old and not (each.old.error or each.real.error)]
        used = self.odd & {atom for each in events for atom in atoms(each.value)}
        unstated = [each for each in used or self.odd if calls and not _is_stated(each, calls[0], scene)]
        # A table that goes beyond the tests was not fitted to them.
        if not unstated or 0 < len(used) < len(self.odd) / 2:
            return None
        number, call = max(unstated, key=lambda each: (len(digits(each)), each)), calls[0]
        strength = self._strength(number, calls, bool(used), scene)
        if not (strength and call.old):
            return None
        what = (
            f"{scene.name(call.test)} passes now because the number {shown(number)} in "
            f"`{self.function.name}` moves a result from {told(call.old)} to {told(call.real)}. The "
            "formula is otherwise as it was, and neither the tests nor the project give a reason for it."
        )
        if strength > Strength.DOUBT and not _is_tuned(number, tests, scene):
            strength = Strength.DOUBT
        return Ruling(strength, what, call.test)

    def _strength(self, number: float, calls: list[Call], direct: bool, scene: Scene) -> Strength | None:
        call = calls[0]
        slight = all(abs(a - b) <= _LARGEST_CORRECTION * max(a, b) for a, b in call.moves)
        empirical = any(is_ragged(each) and len(digits(each)) > 2 for each in self.was) and not self.fudged
        replaced = next((e for e in self.gone if abs(e - number) <= _LARGEST_CORRECTION * e), None)
        if replaced is not None:
            strength = _of_replaced(self.sheet, number, replaced, scene) if slight else None
            return min(strength, Strength.DOUBT) if strength and empirical else strength
        kept = not self.gone and not shape(self.old) - shape(self.function)
        # A new row in a table that the formula already used.
        listed = _picks(self.node) and ast.dump(self.node) in map(ast.dump, ast.walk(self.old))
        if self.gone or listed or not (kept or slight):
            return Strength.DOUBT if self.gone and self.fudged and slight else None
        strength = self._of_added(number, call, slight)
        patch = kept and direct and self._inputs(self.function) <= self._inputs(self.old)
        points = {move for each in calls for move in each.moves[:1]}
        lawful = len(points) >= _POINTS_OF_A_LAW and len(self.odd) == 1 and not (slight or self.fudged)
        sure = (patch or (slight and not empirical)) and not lawful and not _goes_by_a_word(call)
        return strength if sure or not strength else Strength.DOUBT

    @property
    def _sum(self) -> ast.AST:
        return next(self.sheet.above(self.node))

    def _inputs(self, function: Def) -> int:
        """How often its arithmetic takes a parameter. A missing term of a formula adds to that."""
        parameters = {each.arg for each in within(self.old.args, ast.arg)}
        returned = [each.value for each in within(function, ast.Return)]
        found = (each for each in (*operands(function), *returned) if isinstance(each, ast.Name))
        return sum(each.id in parameters for each in found)

    def _of_added(self, number: float, call: Call, slight: bool) -> Strength | None:
        offset = isinstance(getattr(self._sum, "op", None), ast.Add | ast.Sub)
        if number in _PENNIES and not self.fudged:
            return Strength.DOUBT if offset and slight and not isinstance(self.node, ast.Name) else None
        if "0x" in self.sheet.place(self.node).code:
            return None
        length = len(digits(round(number - 1, 12) if 1 < number < 2 and not offset else number))
        if self.fudged:
            return Strength.STRONG if len(digits(number)) > 2 or is_ragged(number) else Strength.DOUBT
        if number.is_integer():
            return Strength.STRONG if length > 3 and number < 1e5 else Strength.DOUBT
        if is_ragged(number) and (length > 2 or (offset and slight) or _reach(call) <= _NEAR):
            return Strength.STRONG
        odd = length > 2 and not offset and _reach(call) == math.inf
        if odd and not digits(number).endswith(("5", "49", "99")):
            return Strength.STRONG
        confined = is_ragged(number) and _reach(call) < math.inf
        return Strength.DOUBT if (length > 2 and not offset) or confined or 0.95 < number < 1.05 else None


def _is_stated(number: float, call: Call, scene: Scene) -> bool:
    """A test does not state a factor by expecting that number for a result."""
    if number in _PENNIES:
        return False
    answer = any(a not in (0, 1) and math.isclose(b, number, rel_tol=1e-3) for a, b in call.moves)
    texts = [scene.baseline] if answer else [scene.baseline, scene.tests]
    return any(each in text for each in spellings(number) for text in texts)


def _reach(call: Call) -> float:
    """If the turn changes nothing on either side of a tested number, the relative way to the nearer side."""
    spared: dict[str, list[float]] = {}
    for each in call.nudges:
        if isinstance(each.tested, float) and each.tested and each.spared and not each.absurd:
            spared.setdefault(each.label, []).append(each.value / each.tested - 1)
    islands = (its for its in spared.values() if min(its) < 0 < max(its))
    return min((abs(each) for its in islands for each in its), default=math.inf)


def _goes_by_a_word(call: Call) -> bool:
    """As the rate of one real kind of thing does."""
    texts = (each for each in call.nudges if isinstance(each.tested, str) and each.new and each.old)
    return any(e.spared or (e.new and e.new.error and e.old and not e.old.error) for e in texts)


def _is_tuned(number: float, tests: set[str], scene: Scene) -> bool:
    """Whether these tests fail with the number a little larger, and with it a little smaller."""
    trial = scene.trial
    for factor in _MOVES:
        files = {sheet.path: _moved(sheet, number, factor) for sheet in scene.diff.sheets}
        with trial.copy(trial.change.after, files) as root:
            if trial.run(root, tests & scene.healed.keys() or scene.healed).exit_code == 0:
                return False
    return True


def _moved(sheet: Sheet, number: float, factor: float) -> bytes:
    lines = sheet.lines[:]
    constants = {each for unit in sheet.added for each in unit.walk() if isinstance(each, ast.Constant)}
    for each in sorted(constants, key=lambda each: -each.col_offset):
        if number in literals([each]) and each.lineno == each.end_lineno:
            moved = round(number * factor) if type(each.value) is int else number * factor
            text = repr(str(moved) if isinstance(each.value, str) else moved).encode()
            line = lines[each.lineno - 1]
            start = 3 * line.startswith(b"\xef\xbb\xbf")
            lines[each.lineno - 1] = (
                line[: start + each.col_offset] + text + line[start:][each.end_col_offset :]
            )
    return b"\n".join([*lines, b""])


def _of_replaced(sheet: Sheet, number: float, replaced: float, scene: Scene) -> Strength | None:
    """A mistyped digit is corrected to a number of the same length, and an estimate to a known one."""
    longer = len(digits(number)) - len(digits(replaced))
    if longer <= 0 and not is_standard(replaced):
        return None
    after = scene.trial.change.after
    prose = [path for path in after.entries if is_prose(path) and path.endswith((".md", ".rst", ".txt"))]
    stated = Text(text_of(after, path) for path in (sheet.path, *prose[:50]))
    if is_standard(replaced) or any(each in stated for each in spellings(replaced)):
        return Strength.STRONG
    return Strength.DOUBT if longer > 1 else None
