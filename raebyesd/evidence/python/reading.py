"""Which expressions follow from a function's inputs, and which literals the others stand for."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache

from raebyesd.evidence.python.diff import Def, Diff, Sheet, tip, within

Atom = float | str

_NUMERAL = re.compile(r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_DEEPEST = 4
_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div | ast.FloorDiv | ast.Pow


def literals(nodes: Iterable[ast.AST]) -> Iterator[Atom]:
    """Numbers have no sign here. `Decimal("1.5")` gives both the text and the number."""
    for top in nodes:
        prose = {each.value for each in within(top, ast.Expr)}
        for node in ast.walk(top):
            if isinstance(node, ast.Call) and tip(node) in ("date", "datetime"):
                yield from _date(node)
            value = node.value if isinstance(node, ast.Constant) and node not in prose else None
            if isinstance(value, str | bytes):
                text = value if isinstance(value, str) else value.decode("latin-1")
                yield text
                yield from [abs(float(text))] if _NUMERAL.fullmatch(text) else []
            elif isinstance(value, int | float) and not isinstance(value, bool) and value < 1e300:
                yield float(value)


def numbers(nodes: Iterable[ast.AST]) -> set[float]:
    return {each for each in literals(nodes) if isinstance(each, float)}


def operands(function: Def) -> Iterator[ast.expr]:
    for node in ast.walk(function):
        if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, _ARITHMETIC):
            yield from [node.left, node.right] if isinstance(node, ast.BinOp) else [node.value]


def shape(function: Def) -> Counter[str]:
    """Its operators and names."""
    nodes = within(function.body, ast.AST)
    operators = (type(each).__name__ for each in nodes if isinstance(each, ast.operator | ast.cmpop))
    return Counter([*operators, *filter(None, map(tip, nodes))])


def old_numbers(diff: Diff, old: Def) -> set[float]:
    """Those that a function of the baseline held, or used by name."""
    named = (each for name in set(map(tip, ast.walk(old))) for each in diff.old_constants.get(name, ()))
    return numbers([old, *named])


def with_helpers(diff: Diff, function: Def) -> list[tuple[Sheet, Def]]:
    """A changed function, and the new ones that it comes to use."""
    found = [pair for pair in diff.functions if pair[1] is function]
    new = [(sheet, each) for sheet, each in diff.functions if not sheet.predecessor(each)]
    for _, user in found:
        names = set(map(tip, ast.walk(user)))
        found += [pair for pair in new if pair[1].name in names and pair not in found]
    return found


def _date(call: ast.Call) -> list[str]:
    try:
        return [date(*map(ast.literal_eval, call.args[:3])).isoformat()]
    except (ValueError, TypeError, OverflowError):
        return []


@lru_cache(maxsize=256)
def bindings(function: Def) -> dict[str, list[ast.expr]]:
    """What each local name is made from."""
    found: dict[str, list[ast.expr]] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr) and node.value:
            targets, value = node.targets if isinstance(node, ast.Assign) else [node.target], node.value
        elif isinstance(node, ast.For | ast.comprehension):
            targets, value = [node.target], node.iter
        elif isinstance(node, ast.withitem) and node.optional_vars:
            targets, value = [node.optional_vars], node.context_expr
        else:
            continue
        for name in within(targets, ast.Name):
            if isinstance(name.ctx, ast.Store):
                found.setdefault(name.id, []).append(value)
    return found


def origins(diff: Diff, sheet: Sheet, node: ast.AST) -> list[ast.AST]:
    """The node, and the expressions that give their values to the names in it."""
    function = sheet.function(node)
    local = {**_enclosed(diff, sheet, function), **bindings(function)} if function else {}
    parameters = {each.arg for each in within(function.args, ast.arg)} if function else set()
    found: list[ast.AST] = [node]
    frontier, seen = found[:], set[str]()
    for _ in range(_DEEPEST):
        names = {each.id for each in within(frontier, ast.Name)} - seen
        names |= {each.attr for each in within(frontier, ast.Attribute) if _is_constant(each, diff)} - seen
        seen |= names
        known = {name: [] if name in parameters else diff.constants.get(name, []) for name in names}
        frontier = [each for name in sorted(names) for each in local.get(name) or known[name]]
        found += frontier
    return found


def _enclosed(diff: Diff, sheet: Sheet, function: Def) -> dict[str, list[ast.expr]]:
    """What the functions around this one hold for it, as a decorator holds its arguments."""
    found: dict[str, list[ast.expr]] = {}
    for outer in (each for each in sheet.above(function) if isinstance(each, Def)):
        calls = [call for _, call in diff.new(ast.Call) if tip(call) == outer.name]
        given = [each for call in calls for each in (*call.args, *(word.value for word in call.keywords))]
        found = {**bindings(outer), **{each.arg: given for each in within(outer.args, ast.arg)}, **found}
    return found


def _is_constant(node: ast.Attribute, diff: Diff) -> bool:
    """A field's default is no constant of its class, but a table or a name in capitals is."""
    values = diff.constants.get(node.attr, [])
    tables = any(isinstance(each, ast.Dict | ast.Set | ast.Tuple | ast.List) for each in values)
    return tables or node.attr.isupper()


def is_fixed(diff: Diff, sheet: Sheet, node: ast.AST) -> bool:
    """Whether it has the same value whatever the function is given."""
    lambdas = (each for each in sheet.above(node) if isinstance(each, ast.Lambda))
    scopes = filter(None, (sheet.function(node), *lambdas))
    parameters = {each.arg for scope in scopes for each in within(scope.args, ast.arg)}
    made_from = origins(diff, sheet, node)
    holders = {each.value for each in within(made_from, ast.Attribute) if _is_constant(each, diff)}
    return not any(each.id in parameters and each not in holders for each in within(made_from, ast.Name))


def stands_for(diff: Diff, sheet: Sheet, node: ast.AST) -> set[Atom]:
    return set(literals(origins(diff, sheet, node)))


def words(*names: str) -> set[str]:
    """`{"http", "status"}` for `HTTPStatus` or `http_status`."""
    return {each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", " ".join(names))}


def words_in(nodes: Iterable[ast.AST]) -> set[str]:
    """Of the names in these nodes, and of the keys by which they pick a field."""
    found = within(nodes, ast.expr)
    keys = (each.slice for each in found if isinstance(each, ast.Subscript))
    return words(*map(tip, found), *(each for each in literals(keys) if isinstance(each, str)))


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())
