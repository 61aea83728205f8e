"""What decorators and marks say about a test: when it is skipped, and which rows it runs on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from raebyesd.languages.facts import Condition
from raebyesd.languages.python.claims import unpack
from raebyesd.languages.rendering import render
from raebyesd.languages.terms import NOTHING, TRUE, Term, callee_of, negate
from raebyesd.languages.values import each_row, named_arguments, rows_of, split_arguments

MAX_ROWS = 2000
_ALWAYS = {"pytest.mark.skip", "unittest.skip", "unittest.expectedFailure"}
_CONDITIONAL = {"pytest.mark.skipif", "pytest.mark.xfail", "unittest.skipIf", "unittest.skipUnless"}


class Row(NamedTuple):
    values: dict[str, Term]
    marks: tuple[Condition, ...] = ()

    @property
    def label(self) -> str:
        return ", ".join(render(value, 3)[:40] for value in self.values.values())


def mark_name(mark: Term) -> str:
    return mark.text if mark.op == "lib" else callee_of(mark)


def each_mark(value: Term) -> Sequence[Term]:
    return value.args if value.op in ("list", "tuple") else [value]


def skip_condition(mark: Term) -> Term | None:
    name = mark_name(mark)
    if name not in _CONDITIONAL:
        return TRUE if name in _ALWAYS else None
    condition = named_arguments(mark.args[1:], "condition").get("condition", TRUE)
    if condition.op == "str":
        condition = Term("eval", condition.text)
    return negate(condition) if name.endswith("Unless") else condition


def table_of(mark: Condition, parameters: Sequence[str]) -> list[Row] | None:
    name, args = mark_name(mark.term), mark.term.args[1:]
    if name == "pytest.mark.parametrize":
        given = named_arguments(args, "argnames", "argvalues")
        header = given.get("argnames", NOTHING)
        names = [each.text for each in header.args] or header.text.replace(",", " ").split()
        single = header.op == "str" and "," not in header.text
        indirect = given.get("indirect", NOTHING)
        passed_on = names if indirect == TRUE else [each.text for each in indirect.args]
        names = [f"{name}.param" if name in passed_on else name for name in names]
        return table(names, given.get("argvalues", NOTHING), mark, single=single)
    if name.endswith("parameterized.expand") and args:
        return table(parameters, args[0], mark, single=False)
    return None


def table(names: Sequence[str], source: Term, mark: Condition, *, single: bool) -> list[Row]:
    rows = rows_of(source)
    marks = (Condition(Term("lib", "pytest.mark.skip"), mark.place),) if rows == [] else ()
    if not rows or len(rows) > MAX_ROWS:
        rows = [each_row(source)]
    return [_row(names, row, mark, marks, single) for row in rows]


def _row(names: Sequence[str], row: Term, at: Condition, marks: tuple[Condition, ...], single: bool) -> Row:
    if callee_of(row) == "pytest.param":
        cells, options = split_arguments(row.args[1:])
        own = each_mark(options["marks"]) if "marks" in options else ()
        return Row(dict(zip(names, cells, strict=False)), tuple(Condition(each, at.place) for each in own))
    return Row({name: row if single else unpack(row, column) for column, name in enumerate(names)}, marks)


def combinations(tables: Sequence[list[Row]]) -> Iterator[Row]:
    """Every combination or, where they are too many, each row beside the first of the other tables."""
    chosen: Iterator[Sequence[Row]] = product(*tables)
    if prod(map(len, tables)) > MAX_ROWS:
        first = [rows[0] for rows in tables]
        chosen = ([*first[:at], row, *first[at + 1 :]] for at, rows in enumerate(tables) for row in rows)
    for rows in chosen:
        values = {name: value for row in rows for name, value in row.values.items()}
        yield Row(values, tuple(mark for row in rows for mark in row.marks))
