"""The rows of new or longer tables, each as a guard on its key."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.guards import Guard
from raebyesd.evidence.instrumented.packing import unpacked
from raebyesd.evidence.instrumented.pins import EQUAL, about, pinned, subject_of
from raebyesd.evidence.instrumented.syntax import Part

MOST_ROWS = 200

_ASKS = re.compile(r"[eE]qual|^test$|starts_?[wW]ith|HasPrefix|includes|[cC]ontains|^binary_search")


def guards(diff: Diff) -> Iterator[Guard]:
    for table in diff.touched("list"):
        if len(table.children) <= MOST_ROWS and any(map(_may_be_row, table.children)) and diff.is_new(table):
            key, sought = _looked_up_by(table, diff), _searched_by(table, diff)
            subject = subject_of(key, diff) if key else ""
            searched = {word for each in sought for word in each.names}
            packed = next((each for each in (key, *sought) if each and unpacked(each, 0, diff)), None)
            for row in table.children:
                keys, values = _columns(row, table, subject, searched, diff)
                for guard in _keyed(keys, values, row, table, subject, diff):
                    yield replace(guard, pins=about(packed, guard.pins, diff)) if packed else guard
    for store, _, keys, values in stores(diff):
        if store.parent and values and all(map(diff.is_fixed, values)) and diff.is_new(store):
            yield from _keyed(keys, values, store, store.parent, "", diff)


def stores(diff: Diff) -> Iterator[tuple[Part, Part, list[Part], list[Part]]]:
    """Each place that puts something into a collection, with the collection, the key and the value."""
    for store in diff.touched("call", "assign"):
        if store.kind == "call" and re.fullmatch(r"set|insert|Store", store.name):
            yield store, store.receiver or store, store.arguments[:1], store.arguments[1:]
        elif store.kind == "assign" and (target := store.children[0]).kind == "index":
            yield store, target.children[0], target.children[1:], store.children[1:]


def name_of(table: Part) -> str:
    return next((each.name for each in table.above("declare")), "")


def _may_be_row(part: Part) -> bool:
    return part.kind in ("pair", "list", "struct_expression", "composite_literal")


def _keyed(
    keys: Sequence[Part], values: Sequence[Part], row: Part, table: Part, subject: str, diff: Diff
) -> Iterator[Guard]:
    if pins := [pin for key in keys if all(map(diff.is_fixed, keys)) for pin in pinned(key, subject, diff)]:
        apart = [replace(pin, subject=f"#{n}") for n, pin in enumerate(pins)] if pins[1:] else pins
        yield Guard(tuple(apart), row, values, table)


def _columns(
    row: Part, table: Part, subject: str, searched: set[str], diff: Diff
) -> tuple[list[Part], list[Part]]:
    """A row's keys and its values. A record, whose keys are the names of fields, has neither."""
    if row.kind == "pair":
        key = row.children[0]
        if row.file.toolchain == "javascript":
            field = not subject and (key.kind == "name" or bool(table.function))
        else:
            field = key.kind == "name" and not diff.definition(key)
        return ([], []) if field else ([key], row.children[1:])
    cells = next(row.walk("list"), row).children if _may_be_row(row) else []
    mapped = any(
        re.search(r"Map\b|\bfromEntries\b", each.text_of("function", "constructor"))
        for each in table.above("call")
    )
    stored = bool(table.parent and table.parent.type == "for_in_statement" and ".set(" in table.parent.text)
    if not (searched or mapped or stored):
        return [], []
    if all(cell.kind == "pair" for cell in cells):
        keys = [cell for cell in cells if cell.name in searched] or cells[:-1]
        return [cell.children[-1] for cell in keys], [cell.children[-1] for cell in cells if cell not in keys]
    return cells[:-1], cells[-1:]


def _looked_up_by(table: Part, diff: Diff) -> Part | None:
    """The variable key by which code looks it up, if any code in sight does."""
    name = name_of(table)
    for holder, key in diff.lookups:
        if holder.holds(table) or holder.name == name:
            return key
    return None


def _searched_by(table: Part, diff: Diff) -> list[Part]:
    """The sides of the equalities by which code looks through a list of rows."""
    if all(each.kind == "pair" for each in table.children):
        return []
    name = name_of(table)
    users = [each for each in diff.touched("function") if name in each.names or each.holds(table)]
    return [
        side
        for user in users
        for each in user.walk("binary", "call")
        if (each.operator in EQUAL or (each.kind == "call" and _ASKS.search(each.name)))
        and not any(map(diff.is_fixed, each.arguments or each.children))
        for side in (*each.children, *each.arguments)
    ]
