"""Rows, and the library calls that only rearrange values which are written out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from raebyesd.languages import values
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.javascript import claims, promises
from raebyesd.languages.rendering import render
from raebyesd.languages.terms import FALSE, NONE, NOTHING, TRUE, Term, call, number
from raebyesd.languages.trace import settled
from raebyesd.languages.values import lib

_VIEWS = {"Object.keys": "keys", "Object.values": "values", "Object.entries": "items"}


def argument_lists(how: str, table: Term) -> Term | None:
    """`each` spreads a row that is a list, and `for` does not."""
    rows = values.rows_of(table) if table.op == "list" else None
    if rows is None:
        return None
    spreads = how == "each" and all(row.op == "list" for row in rows)
    return Term("list", "", (row if spreads else Term("list", "", [row]) for row in rows))


def from_template(template: Term) -> Term:
    """A table written as a tagged template, with the names of its columns in the first line."""
    cells = [each.args[0] for each in template.args if each.op == "field"]
    heading = "".join(each.text for each in takewhile(lambda each: each.op == "str", template.args))
    names = re.findall(r"[\w$]+", heading) or [""]
    rows = (zip(names, cells[at:], strict=False) for at in range(0, len(cells), len(names)))
    return Term("list", "", map(forms.record, rows))


def as_dict(entries: Sequence[Term]) -> Term:
    """The last value of a key counts, and the order of keys does not."""
    items = values.spread(list(entries))
    pairs = {each.args[0]: each for each in items if each.op == "pair"}
    unknown = [each for each in items if each.op != "pair"]
    return Term("dict", "", [*unknown, *sorted(pairs.values(), key=lambda each: each.args[0].text)])


def worked_out(name: str, args: Sequence[Term]) -> Term | None:
    first = args[0] if args else NOTHING
    if name in _VIEWS and first.op == "dict":
        rows = values.rows_of(call(Term("attr", _VIEWS[name], [first])))
        return None if rows is None else Term("list", "", rows)
    if name == "Map" and first.op == "list" and first.args and all(len(row.args) == 2 for row in first.args):
        return Term("dict", "", (Term("pair", "", row.args) for row in first.args))
    if name == "Array.isArray":
        return call(lib("isinstance"), first, lib("Array"))
    if name == "RegExp" and len(args) == 1:
        return Term("regex", f"/{first.text}/") if first.op == "str" else None
    if name == "Math.abs":
        return call(lib("abs"), first)
    if name in ("Object.freeze", "Promise.resolve") or (
        name in ("Set", "Array.from") and first.op == "list" and first.args and not args[1:]
    ):
        return first if args else NONE
    return None


def method(owner: Term, name: str, args: Sequence[Term], reader: Reader) -> Term | None:
    first = args[0] if args else NOTHING
    if name in ("includes", "has") and len(args) == 1:
        return claims.contains(owner, first)
    if name == "test" and owner.op == "regex":
        return claims.matches(first, owner)
    if name == "slice" and owner.op == "list":
        return values.item(owner, Term("slice", "", (*args[:2], NOTHING, NOTHING, NOTHING)[:3]))
    if (
        name == "join"
        and owner.op == "list"
        and first.op == "str"
        and {each.op for each in owner.args} == {"str"}
    ):
        return Term("str", first.text.join(each.text for each in owner.args))
    if name == "at" and values.whole(first) is not None:
        return values.item(owner, first)
    if name in ("forEach", "map", "filter") and first.op == "routine" and reader.fuel > 0:
        return _each(owner, name, first, reader)
    return None


def _each(table: Term, how: str, function: Term, reader: Reader) -> Term | None:
    rows, trace = values.rows_of(table) if table.op == "list" else None, reader.trace
    if rows is None or len(rows) > reader.fuel:
        if how != "forEach":
            return None
        trace.computed(table)
        promises.drop(reader.call(function, [values.each_row(table), Term("given", "1")]), reader)
        reader.lend(function)
        return TRUE
    outer, results = trace.row, []
    for at, row in enumerate(rows):
        trace.row = render(row, 3)[:80]
        results.append(reader.call(function, [row, number(at)]))
    trace.row = outer
    if how == "forEach":
        for each in results:
            promises.drop(each, reader)
        return TRUE
    if how == "map":
        return Term("list", "", results)
    kept = list(map(settled, results))
    return (
        Term("list", "", (r for r, k in zip(rows, kept, strict=True) if k == TRUE))
        if {*kept} <= {TRUE, FALSE}
        else None
    )
