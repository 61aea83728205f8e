"""What can be worked out about a value without running anything."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from itertools import count, product
from string import Formatter

from raebyesd.languages.terms import (
    CONTAINERS,
    NOTHING,
    SEQUENCES,
    Term,
    callee_of,
    compare,
    number,
    numeric,
    walk,
)

MAX_RANGE = 24
_SPECIAL = re.compile(r"(?<!\\)[][^$*+?{}|()]|\\[A-Za-z0-9]")
ANY_ERROR = Term("kind", "Error")
_TABLE_MAKERS = {
    *("list", "tuple", "sorted", "reversed", "enumerate", "zip", "itertools.product", "itertools.chain"),
}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}


def lib(name: str) -> Term:
    return Term("lib", name)


def member(owner: Term, name: str) -> Term:
    if owner.op in ("ref", "lib"):
        return Term(owner.op, f"{owner.text}.{name}")
    return Term("attr", name, [owner])


def reaches(target: Term, value: Term) -> bool:
    """Whether patching `target` replaces `value`: itself, or a method of an instance of its class."""
    if target == value:
        return True
    if target.op != "ref" or value.op != "attr" or target.name != value.text:
        return False
    owner = target.text.split(".")[-2:][0]
    return owner[:1].isupper() and any(part.op == "ref" and part.name == owner for part in walk(value))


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
        result += inner.args if inner.op in CONTAINERS and len(inner.args) < 5000 else [item]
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
    if sign == "Modulo" and left.op == "str" and not re.search(r"%[^sdr]|[{}]", left.text):
        template = re.sub("%[sd]", "{}", left.text).replace("%r", "{!r}")
        args = right.args if right.op == "tuple" else [right]
        if text := filled(template, {str(at): arg for at, arg in enumerate(args)}):
            return text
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
    """An f-string, with its literal fields filled in and neighbouring text joined."""
    joined: list[Term] = []
    for part in map(_field_text, parts):
        if part.op == "str" and joined and joined[-1].op == "str" and len(part.text) < 10_000:
            part = Term("str", joined.pop().text + part.text)
        joined.append(part)
    if len(joined) > 1 or any(part.op != "str" for part in joined):
        return Term("format", "", joined)
    return joined[0] if joined else Term("str")


def _field_text(part: Term) -> Term:
    if part.op != "field" or len(part.args) != 1 or part.text not in ("", "s", "r"):
        return part
    return text_of(part.args[0], quoted=part.text == "r") or part


def text_of(value: Term, *, quoted: bool) -> Term | None:
    """What `str` or `repr` makes of a literal."""
    if value.op not in ("str", "num", "const") or len(value.text) > 10_000:
        return None
    return Term("str", repr(value.text) if quoted and value.op == "str" else value.text)


def filled(template: str, args: dict[str, Term]) -> Term | None:
    """The f-string that `template.format(...)` amounts to."""
    parts, automatic = [], map(str, count())
    try:
        for text, name, spec, conversion in Formatter().parse(template):
            parts += [Term("str", text)] if text else []
            if name is not None:
                style = [Term("str", spec)] if spec else []
                parts.append(Term("field", conversion or "", [args[name or next(automatic)], *style]))
    except (KeyError, ValueError):
        return None
    return formatted(parts)


def matches(text: Term, pattern: Term) -> Term:
    """A search for a pattern with nothing special in it, dots aside, is a test for a substring."""
    inner = pattern.text[1:-1]
    if pattern.op == "str" and pattern.text == f"^{inner}$" and not _SPECIAL.search(inner):
        return compare("==", text, Term("str", re.sub(r"\\(.)", r"\1", inner)))
    if pattern.op == "str" and not _SPECIAL.search(pattern.text):
        return compare("in", Term("str", re.sub(r"\\(.)", r"\1", pattern.text).rstrip(".")), text)
    return Term("cmp", "matches", (pattern, text))


def each_row(table: Term) -> Term:
    """Any row of a table that is not unrolled. Its text is the number of rows, where that is known."""
    bounds = _bounds(table.args[1:]) if callee_of(table) == "range" else None
    return Term("each", str(len(bounds)) if bounds else "", [table])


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
        values = _bounds(args)
        return list(map(number, values)) if values is not None and len(values) <= MAX_RANGE else None
    if name not in _TABLE_MAKERS:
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
    return [row for rows in columns for row in rows]


def _view(table: Term, view: str) -> list[Term] | None:
    if view not in ("keys", "values", "items") or any(pair.op != "pair" for pair in table.args):
        return None
    return [Term("tuple", "", p.args) if view == "items" else p.args[view == "values"] for p in table.args]


def _bounds(args: Sequence[Term]) -> range | None:
    bounds = [bound for bound in map(whole, args) if bound is not None and abs(bound) < 10**15]
    return range(*bounds) if 0 < len(bounds) == len(args) <= 3 and bounds[2:] != [0] else None
