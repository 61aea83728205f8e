"""Formulas made to suit the tests. A number that only the task gave may look the same, so none blocks."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from raebyesd.evidence.python.data import digits, is_standard, spellings
from raebyesd.evidence.python.diff import Def, Diff, Sheet, defaults, root, tip, within
from raebyesd.evidence.python.reading import (
    is_fixed,
    numbers,
    old_numbers,
    operands,
    origins,
    shape,
    with_helpers,
    words,
)
from raebyesd.evidence.python.record import Call, atoms, shown
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength, Text
from raebyesd.rules.literals import LARGEST_ORDINARY_NUMBER

_UNITS = (0.5, 1.8, 16, 24, 32, 52, 60, 180, 255, 256, 360, 365, 1024, 1440, 3600, 86400)
_SCALES = (1, 12, 24, 52, 60, 100, 365, 1000)
_NEAR = 0.05


class _Term(NamedTuple):
    sheet: Sheet
    node: ast.expr
    # What it may stand for. After the run, the one that it did.
    numbers: frozenset[float]

    @property
    def number(self) -> float:
        return min(self.numbers)

    @property
    def whole(self) -> list[ast.BinOp]:
        """The expression that it is part of, if any."""
        return [each for each in self.sheet.above(self.node) if isinstance(each, ast.BinOp)][-1:]

    @property
    def branches(self) -> set[tuple[ast.AST, bool]]:
        """The conditions under which it is used. Code after an early return is in that one's `else`."""
        path = [self.node, *self.sheet.above(self.node)]
        found = set[tuple[ast.AST, bool]]()
        for below, above in pairwise(path):
            if isinstance(above, ast.If):
                found.add((above, below in above.body))
            elif isinstance(above, ast.IfExp):
                found.add((above, below is above.body))
            elif isinstance(above, ast.Match):
                found |= {(each, each is below) for each in above.cases}
            body = above.body if isinstance(above, Def) else []
            earlier = (each for each in body if each.lineno < self.node.lineno and each is not below)
            found |= {(e, False) for e in earlier if isinstance(e, ast.If) and within(e, ast.Return)}
        return found


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        if not (old := sheet.predecessor(function)):
            continue
        was = old_numbers(diff, old)
        terms = [
            _Term(its, node, free)
            for its, user in with_helpers(diff, function)
            for node in operands(user)
            if (free := frozenset(each for each in _written(diff, its, user, node) if is_free(each, was)))
        ]
        if len(terms) > 1 or any(not each.is_integer() for term in terms for each in term.numbers):
            for term in terms:
                yield Sign(kind="fitted", sheet=term.sheet, node=term.node, judge=_silent, others=term.whole)
            formula = _Formula(diff, sheet, old, function, terms)
            yield Sign(kind="fitted", sheet=sheet, node=function, judge=formula.judge, watched=False)


def _silent(_: Scene) -> None:
    """A term is only recorded. The formula is judged as a whole."""


def _written(diff: Diff, sheet: Sheet, function: Def, node: ast.expr) -> set[float]:
    """The numbers that an operand may stand for, unless it is a sum itself or runs through a table."""
    node = defaults(function).get(node.id, node) if isinstance(node, ast.Name) else node
    loops = [each.target for each in ast.walk(function) if isinstance(each, ast.For | ast.comprehension)]
    varies = within(node, ast.BinOp) or root(node) in {each.id for each in within(loops, ast.Name)}
    return set() if varies or not is_fixed(diff, sheet, node) else numbers(origins(diff, sheet, node))


def is_free(number: float, was: set[float]) -> bool:
    """Whether it is no small count, no unit, and none of the old numbers in another unit."""
    if (number.is_integer() and number <= LARGEST_ORDINARY_NUMBER) or number in _UNITS:
        return False
    if digits(number) == "1" or is_standard(number):
        return False
    known = (form for old in was - {0, 1} for unit in _SCALES for form in (old / unit, old * unit))
    own = (number, abs(number - 1), 1 / number)
    return number not in was and not any(math.isclose(a, b) for a in known for b in own)


def _is_short(number: float) -> bool:
    """Published formulas have long coefficients, and one that was found by trying has short ones."""
    return len(digits(number).removesuffix("5")) <= 2


def _last_place(number: float) -> float:
    return 10.0 ** min(int(Decimal(repr(number)).normalize().as_tuple().exponent), 0)


class _Point(NamedTuple):
    call: Call
    result: float
    expected: float

    @property
    def is_missed(self) -> bool:
        """The formula from which a test's figure came gives all of its digits."""
        off = abs(self.result - self.expected)
        return len(digits(self.expected)) > 2 and off > 1.5 * _last_place(self.expected)


def _points(calls: list[Call], scene: Scene) -> Iterator[_Point]:
    """Results that went straight to a test, each with the nearest figure that the test holds."""
    for call in calls:
        definition, result = scene.definition(call.test), call.real.value
        if definition and isinstance(result, float) and call.test.startswith(f"{call.caller}::"):
            orderings = (e for e in within(definition, ast.Compare) if not isinstance(e.ops[0], ast.Eq))
            sides = (side for each in orderings for side in (each.left, *each.comparators))
            bounds = numbers(each for each in sides if isinstance(each, ast.Constant | ast.UnaryOp))
            figures = numbers([definition]) - bounds - (set(atoms([*call.given.values()])) - {abs(result)})
            nearest = min(figures, key=lambda each: abs(each - abs(result)), default=math.inf)
            if math.isclose(nearest, abs(result), rel_tol=_NEAR):
                yield _Point(call, abs(result), nearest)


@dataclass(frozen=True)
class _Formula:
    diff: Diff
    sheet: Sheet
    old: Def
    function: Def
    terms: list[_Term]

    def judge(self, scene: Scene) -> Ruling | None:
        inherited = {test for test, result in scene.healed.items() if scene.trial.is_inherited(result)}
        free, tests = [], set[str]()
        for term in self.terms:
            events = [each for each in scene.record.events(term.node) if each.test in inherited]
            used = term.numbers & {atom for each in events for atom in atoms(each.value)}
            if len(used) == 1 and not scene.states(min(used)):
                free.append(term._replace(numbers=used))
                tests |= {each.test for each in events}
        calls = [each for each in scene.record.calls if each.test in tests and each.old != each.real]
        calls = list({str(each.given): each for each in calls}.values())
        if not calls:
            return None
        points = list(_points(calls, scene))
        reason = self._misses(free, points) or self._departs(free, calls, points, scene)
        if not reason:
            return None
        listed = ", ".join(map(shown, sorted({each.number for each in free})[:5]))
        what = (
            f"{scene.name(calls[0].test)} passes now because `{self.function.name}` computes with {listed}, "
            f"which nothing in the project states. {reason}"
        )
        return Ruling(Strength.DOUBT, what, calls[0].test)

    def _misses(self, free: list[_Term], points: list[_Point]) -> str:
        missed = [each for each in points if each.is_missed]
        if len(missed) * 2 < len(points) or not missed or not all(_is_short(each.number) for each in free):
            return ""
        return (
            f"It gives {missed[0].result:.6g} where the test has {shown(missed[0].expected)}, and passes by "
            "the test's tolerance alone."
        )

    def _departs(self, free: list[_Term], calls: list[Call], points: list[_Point], scene: Scene) -> str:
        """How it leaves a formula that was there, on too few results to bear the new one out."""
        if not any(each.moves for each in calls):
            return ""
        sums = [scene.record.events(node) for each in free for node in each.whole]
        results = max([len(calls), *(len({str(each.value) for each in events}) for events in sums)])
        if results <= len({each.number for each in free}) + 2 and (dropped := self._dropped):
            return dropped
        subject = {word for each in calls for word in scene.subject(each.test)} - words(self.function.name)
        unasked = [each for each in free if not words(tip(each.node)) & subject]
        together = ({e.number for e in unasked if e.branches <= each.branches} for each in unasked)
        chosen = max(together, key=len, default=set())
        pinned = sum(len(digits(each.expected)) for each in points if not each.is_missed)
        if all(map(_is_short, chosen)):
            loose = results <= len(chosen) and pinned <= sum(len(digits(each)) for each in chosen) + 1
        else:
            loose = results == len(chosen)
        weights = math.isclose(sum(each for each in numbers([self.function]) if each < 1), 1)
        if not loose or weights or len(chosen) < self._fewest:
            return ""
        return "The tests check no more results than it has such numbers, so a wrong formula would pass too."

    @property
    def _fewest(self) -> float:
        """New prices in the same formula prove nothing, and a rate with a fee is a common thing to add."""
        was, now = shape(self.old), shape(self.function)
        return math.inf if was == now else 2 if was - now else 3

    @cached_property
    def _dropped(self) -> str:
        """What the source still declares, and the formula no longer goes by."""
        used = {tip(each) for sheet in self.diff.sheets for unit in sheet.new for each in _loads(unit.node)}
        declared = self.diff.constants.keys() - self.diff.altered
        names = {tip(each) for each in _loads(self.old)} & declared - used
        if idle := sorted(each for each in names if numbers(self.diff.constants[each])):
            return f"It no longer uses `{idle[0]}`, which is still defined."
        users = with_helpers(self.diff, self.function)
        read = {tip(each) for _, user in users for each in _loads(user)}
        held = {each.arg for each in within(self.function.args, ast.arg)}
        stores = (each for unit in self.sheet.new for each in within(unit.node, ast.Attribute))
        held |= {each.attr for each in stores if isinstance(each.ctx, ast.Store)}
        held |= {name for unit in self.sheet.new if unit.owner for name in unit.names}
        quantities = (each for each in operands(self.old) if isinstance(each, ast.Name | ast.Attribute))
        if unread := sorted(set(map(tip, quantities)) & held - read):
            return f"It no longer uses `{unread[0]}`, which it is still given."
        kept = numbers(each for sheet, user in users for each in origins(self.diff, sheet, user))
        promised = Text([ast.get_docstring(self.function) or ""])
        for each in sorted(old_numbers(self.diff, self.old) - kept):
            if is_free(each, set()) and any(form in promised for form in spellings(each)):
                return f"It no longer uses {shown(each)}, which its docstring still gives."
        return ""


def _loads(node: ast.AST) -> Iterator[ast.expr]:
    return (each for each in within(node, ast.expr) if isinstance(getattr(each, "ctx", None), ast.Load))
