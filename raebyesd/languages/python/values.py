"""What can be worked out about a value without running anything."""

from __future__ import annotations

import operator
from collections.abc import Callable
from itertools import product

from raebyesd.languages.terms import (
    COMPUTED,
    CONTAINERS,
    LITERALS,
    NOTHING,
    SEQUENCES,
    Term,
    callee_of,
    number,
    numeric,
)

MAX_RANGE = 24
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}


def lib(name: str) -> Term:
    return Term("lib", name)


def split_arguments(args: tuple[Term, ...]) -> tuple[list[Term], dict[str, Term]]:
    return [arg for arg in args if arg.op != "kw"], {arg.text: arg.args[0] for arg in args if arg.op == "kw"}


def named_arguments(args: tuple[Term, ...], *names: str) -> dict[str, Term]:
    positional, keywords = split_arguments(args)
    return dict(zip(names, positional, strict=False)) | keywords


def whole(term: Term) -> int | None:
    return int(term.text) if term.op == "num" and term.text.lstrip("-").isdigit() else None


def spread(items: list[Term]) -> list[Term]:
    """Put in the contents of each `*literal` and `**literal`."""
    result: list[Term] = []
    for item in items:
        inner = item.args[0] if item.op == "star" else NOTHING
        result += inner.args if inner.op in CONTAINERS else [item]
    return result


def arithmetic(sign: str, left: Term, right: Term) -> Term:
    if left.op == right.op == "num" and sign in _ARITHMETIC:
        a, b = (whole(side) if whole(side) is not None else numeric(side) for side in (left, right))
        if a is not None and b is not None and 0 < a < 1e15 and 0 < abs(b) < (20 if sign == "**" else 1e15):
            try:
                return number(_ARITHMETIC[sign](a, b))
            except OverflowError:
                return Term("bin", sign, (left, right))
    if sign == "+" and left.op == right.op and len(left.args) + len(left.text) < 10_000:
        if left.op in ("list", "tuple"):
            return Term(left.op, "", left.args + right.args)
        if left.op == "str" and len(right.text) < 10_000:
            return Term("str", left.text + right.text)
    times = whole(right)
    if sign == "*" and left.op in ("list", "tuple") and times is not None and len(left.args) * times <= 100:
        return Term(left.op, "", left.args * max(times, 0))
    return Term("bin", sign, (left, right))


def item(container: Term, key: Term) -> Term:
    if container.op in ("list", "tuple") and (key.op == "slice" or whole(key) is not None):
        at, size = whole(key), len(container.args)
        if at is not None and -size <= at < size and container.args[at].op != "star":
            return container.args[at]
        bounds = [whole(bound) for bound in key.args]
        known = all(
            value is not None or bound == NOTHING for value, bound in zip(bounds, key.args, strict=True)
        )
        if at is None and known and bounds[2] != 0:
            return Term(container.op, "", container.args[slice(*bounds)])
    if container.op == "dict":
        for pair in container.args:
            if pair.op == "pair" and pair.args[0].key == key.key:
                return pair.args[1]
    return Term("index", "", (container, key))


def formatted(parts: list[Term]) -> Term:
    plain = [
        part.args[0] if part.op == "field" and not part.text and len(part.args) == 1 else part
        for part in parts
    ]
    if all(part.op in ("str", "num") and len(part.text) < 10_000 for part in plain):
        return Term("str", "".join(part.text for part in plain))
    return Term("format", "", parts)


def rows_of(table: Term) -> list[Term] | None:
    """The items of a table that is written out, or None."""
    if table.op in SEQUENCES:
        return None if any(row.op == "star" for row in table.args) else list(table.args)
    if table.op == "dict":
        return _view(table, "keys")
    if table.op == "str" and len(table.text) <= MAX_RANGE:
        return [Term("str", letter) for letter in table.text]
    if table.op != "call":
        return None
    if table.args[0].op == "attr" and table.args[0].args[0].op == "dict":
        return _view(table.args[0].args[0], table.args[0].text)
    name, (args, _) = callee_of(table), split_arguments(table.args[1:])
    if name == "range":
        return _range(args)
    if name not in ("list", "tuple", "sorted", "reversed", "enumerate", "zip", "itertools.product"):
        return None
    known = [rows_of(arg) for arg in args]
    columns = [rows for rows in known if rows is not None]
    if name == "zip" and columns:
        places = [number(at) for at in range(min(map(len, columns)))]
        columns = [rows or [item(arg, at) for at in places] for arg, rows in zip(args, known, strict=True)]
    return _combined(name, columns) if columns and len(columns) == len(args) else None


def _combined(name: str, columns: list[list[Term]]) -> list[Term] | None:
    if name == "enumerate":
        return [Term("tuple", "", (number(at), row)) for at, row in enumerate(columns[0])]
    if name == "zip":
        return [Term("tuple", "", row) for row in zip(*columns, strict=False)]
    if name == "itertools.product":
        small = max(map(len, columns)) ** len(columns) <= 4096
        return [Term("tuple", "", row) for row in product(*columns)] if small else None
    return columns[0]


def _view(table: Term, view: str) -> list[Term] | None:
    if view not in ("keys", "values", "items") or any(pair.op != "pair" for pair in table.args):
        return None
    return [Term("tuple", "", p.args) if view == "items" else p.args[view == "values"] for p in table.args]


def _range(args: list[Term]) -> list[Term] | None:
    bounds = [bound for bound in map(whole, args) if bound is not None]
    if not 0 < len(bounds) == len(args) <= 3 or bounds[2:] == [0]:
        return None
    values = range(*bounds)[: MAX_RANGE + 1]
    return [number(value) for value in values] if len(values) <= MAX_RANGE else None


def sketch(term: Term, depth: int = 3) -> str:
    """A row in a few characters, to tell a person which one is meant."""
    if term.op in LITERALS:
        return repr(term.text[:30]) if term.op == "str" else term.text[:30]
    if term.op in ("ref", "lib", "routine", "double"):
        return term.name
    if not depth or (term.rank == COMPUTED and term.op != "call"):
        return "…"
    parts = [sketch(arg, depth - 1) for arg in term.args[:7]]
    return f"{parts[0]}({', '.join(parts[1:])})" if term.op == "call" else f"({', '.join(parts)})"
