"""Places where new code holds a value against fixed ones, and what it does when they match."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from raebyesd.evidence.python.data import is_everyday
from raebyesd.evidence.python.diff import Diff, Sheet, root, tip, within
from raebyesd.evidence.python.reading import Atom, is_fixed, literals, origins, stands_for
from raebyesd.evidence.python.record import Event, Value

How = Literal["equal", "member", "table", "part", "band", "case"]
Form = Literal["constant", "tweak", "raise", "logic"]

_WIDEST_BAND = 0.12
_ORDERINGS = ast.Lt | ast.LtE | ast.Gt | ast.GtE


class Hit(NamedTuple):
    test: str
    value: Value
    # The keys of the table or the set that it was found in.
    among: list[Value]
    entry: Value = None


@dataclass(frozen=True, eq=False)
class Pin:
    diff: Diff
    sheet: Sheet
    how: How
    node: ast.expr
    subject: ast.expr
    keys: tuple[ast.AST, ...]

    @property
    def parts(self) -> list[ast.expr]:
        tables = (each for each in self.keys if self.how in ("member", "table"))
        return [self.subject, *(each for each in tables if isinstance(each, ast.expr))]

    @property
    def turn(self) -> ast.expr | None:
        if self.how == "table":
            return self.subject if isinstance(self.node, ast.Call) else None
        return None if self.how == "case" or tip(self.node) == "replace" else self.node

    @cached_property
    def fixed(self) -> set[Atom]:
        return {atom for each in self.keys for atom in stands_for(self.diff, self.sheet, each)}

    @property
    def _negative(self) -> bool:
        return isinstance(self.node, ast.Compare) and isinstance(self.node.ops[0], ast.NotEq | ast.NotIn)

    def hit(self, event: Event) -> Hit | None:
        value, table = event.parts[0], event.parts[-1]
        pairs = [each for each in table.get("pairs", ()) if len(each) == 2] if isinstance(table, dict) else []
        among = [key for key, _ in pairs] or (table if isinstance(table, list) else [])
        entry = next((entry for key, entry in pairs if key == value), None)
        if self.how == "table":
            matched = bool(pairs) and value in among
        elif self.how == "case":
            given = value if isinstance(value, list) else [value]
            matched = all(each in given for each in self.fixed)
        else:
            matched = (
                event.value != value if tip(self.node) == "replace" else bool(event.value) != self._negative
            )
        tabular = self.how in ("member", "table")
        return (
            Hit(event.test, value, among if tabular else [], entry if tabular else None) if matched else None
        )

    @cached_property
    def branch(self) -> ast.AST | None:
        """The statement or expression that this pin decides."""
        if self.how == "case":
            return next(self.sheet.above(self.keys[0]))
        below: ast.AST = self.node
        for each in self.sheet.above(self.node):
            if isinstance(each, ast.If | ast.IfExp) and each.test is below:
                return each
            if isinstance(each, ast.stmt):
                break
            below = each
        return None

    @cached_property
    def guarded(self) -> list[ast.AST]:
        """What runs on a match."""
        branch = self.branch
        if isinstance(branch, ast.If | ast.IfExp):
            negated = isinstance(branch.test, ast.UnaryOp) != self._negative
            taken = branch.orelse if negated else branch.body
            return list(taken) if isinstance(taken, list) else [taken]
        if isinstance(branch, ast.match_case):
            return list(branch.body)
        return list(self.node.args[1:2]) if isinstance(self.node, ast.Call) and self.how == "part" else []

    @cached_property
    def answers(self) -> set[Atom]:
        values = [
            getattr(each, "value", None) if isinstance(each, ast.stmt) else each for each in self.guarded
        ]
        fixed = [each for each in values if each and is_fixed(self.diff, self.sheet, each)]
        found = {atom for each in fixed for atom in stands_for(self.diff, self.sheet, each)}
        named = (each for each in within(self.guarded, ast.Name) if each.id in self.diff.altered)
        return found.union(
            literals(self.guarded), *(stands_for(self.diff, self.sheet, each) for each in named)
        )

    @cached_property
    def form(self) -> Form:
        holder = next(self.sheet.above(self.branch or self.node))
        adds = isinstance(holder, ast.BinOp | ast.AugAssign)
        if self.how == "table" or not self.guarded:
            return "tweak" if adds else "constant"
        last = self.guarded[-1]
        if isinstance(last, ast.Raise):
            return "raise"
        value = getattr(last, "value", None) if isinstance(last, ast.stmt) else last
        if value is None or isinstance(last, ast.Expr):
            return "logic"
        if self._is_given(value):
            return "tweak" if isinstance(last, ast.AugAssign) or (adds and last is value) else "constant"
        sums = (each for each in within(value, ast.BinOp) if isinstance(each.op, ast.Add | ast.Sub))
        return "tweak" if len(self.guarded) == 1 and any(self._is_given(e.right) for e in sums) else "logic"

    def _is_given(self, value: ast.AST) -> bool:
        """A constant, or an entry of a table of them."""
        inner = value.args[0] if isinstance(value, ast.Call) and len(value.args) == 1 else value
        picked = inner.value if isinstance(inner, ast.Subscript) else value
        return is_fixed(self.diff, self.sheet, picked)

    def is_allied(self, other: Pin) -> bool:
        """Whether the other must match too, for this one's branch to run."""
        ours = [self.node, *self.sheet.above(self.node)]
        shared = next((each for each in self.sheet.above(other.node) if each in ours), None)
        if isinstance(shared, ast.BoolOp):
            return isinstance(shared.op, ast.And) != self._negative
        return shared is other.branch and any(each in ours for each in other.guarded)


def pins(diff: Diff) -> list[Pin]:
    seeded = {name for name, values in diff.old_constants.items() if _is_empty(values)} & diff.altered
    nodes = [*diff.new(ast.expr), *diff.new(ast.Match)]
    nodes += [
        (sheet, each)
        for sheet, function in (diff.functions if seeded else ())
        for each in within(function, ast.expr)
        if isinstance(each, ast.Compare | ast.Call) and seeded & set(map(tip, ast.walk(each)))
    ]
    found = [
        Pin(diff, sheet, *shape)
        for sheet, node in dict.fromkeys(nodes)
        if sheet.function(node)
        for shape in _shapes(node)
        if not is_fixed(diff, sheet, shape[2]) and all(is_fixed(diff, sheet, each) for each in shape[3])
    ]
    asked = {ast.dump(each.keys[0]) for each in found if each.how == "member"}
    # The look-up that follows `if key in table` says nothing new.
    return [
        each
        for each in found
        if _counts(each) and not (each.how == "table" and ast.dump(each.keys[0]) in asked)
    ]


def _is_empty(values: list[ast.expr]) -> bool:
    return not set(literals(values)) and all(isinstance(each, ast.Dict | ast.Call) for each in values)


def _counts(pin: Pin) -> bool:
    if pin.how == "band":
        return _is_narrow(pin)
    made_from = [each for key in pin.keys for each in origins(pin.diff, pin.sheet, key)]
    loaded = pin.how in ("member", "table") and bool(pin.diff.data) and bool(within(made_from, ast.Call))
    if (
        pin.how == "table"
        and not loaded
        and not (within(made_from, ast.Dict) or "dict" in map(tip, made_from))
    ):
        return False
    return loaded or not all(map(is_everyday, pin.fixed))


def _is_narrow(pin: Pin) -> bool:
    bounds = sorted(each for each in pin.fixed if isinstance(each, float))
    if len(bounds) < 2 or isinstance(pin.node, ast.Call):
        return bool(bounds) and not is_everyday(bounds[-1])
    around = isinstance(pin.node, ast.Compare) and tip(pin.node.left) == "abs"
    width = 2 * bounds[0] if around else bounds[-1] - bounds[0]
    return width <= _WIDEST_BAND * bounds[-1]


Shape = tuple[How, ast.expr, ast.expr, tuple[ast.AST, ...]]


def _shapes(node: ast.AST) -> Iterator[Shape]:
    """Each way to read a node as a subject and its keys. The caller keeps those whose keys are fixed."""
    match node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
            yield "equal", node, left, (right,)
            yield "equal", node, right, (left,)
        case ast.Compare(left, [ast.In() | ast.NotIn()], [right]):
            yield "band" if tip(right) == "range" else "member", node, left, (right,)
            yield "part", node, right, (left,)
        case ast.Compare(low, [_, _], [middle, high]):
            yield "band", node, middle, (low, high)
        case ast.Compare(ast.Call(ast.Name("abs"), [ast.BinOp(left, ast.Sub(), right)]), [_], [margin]):
            yield "band", node, left, (right, margin)
        case ast.BoolOp(ast.And(), values):
            yield from _bands(node, values)
        case ast.Subscript(table, key, ast.Load()) if not isinstance(key, ast.Slice):
            yield "table", node, key, (table,)
        case ast.Call(_, [first, second, *_]) if tip(node) == "isclose":
            yield "band", node, first, (second,)
        case ast.Call(_, [pattern, text]) if root(node) == "re" and tip(node) in (
            "match",
            "search",
            "fullmatch",
        ):
            yield "part", node, text, (pattern,)
        case ast.Call(ast.Attribute(table, "get"), [key, *_]):
            yield "table", node, key, (table,)
        case ast.Call(ast.Attribute(text, "startswith" | "endswith" | "replace"), [part, *_]):
            yield "part", node, text, (part,)
        case ast.Match(subject, cases):
            yield from (("case", subject, subject, (each.pattern,)) for each in cases)


def _bands(node: ast.BoolOp, values: list[ast.expr]) -> Iterator[Shape]:
    bounds: dict[str, list[ast.Compare]] = {}
    for each in values:
        if isinstance(each, ast.Compare) and len(each.ops) == 1 and isinstance(each.ops[0], _ORDERINGS):
            bounds.setdefault(ast.dump(each.left), []).append(each)
    for low, high in (pair for pair in bounds.values() if len(pair) == 2):
        yield "band", node, low.left, (low.comparators[0], high.comparators[0])
