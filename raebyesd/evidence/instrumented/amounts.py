"""The written-out values that an expression can come to, and what picks among them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.pins import EQUAL, ORDER, UNEQUAL
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import value_of

ARITHMETIC = ("+", "-", "*", "/", "+=", "-=", "*=", "/=")
# What a title says when the task itself gives an amount.
CHARGES = (
    r"fees?\b|surcharge|charge|discount|bonus|penalt|deduct|rebate|allowance|supplement|premium|extra\b|flat"
    r"|fixed|tax|vat|markup|conver[ts]|cheaper|off\b|tiers?\b|bands?\b|brackets?\b|offset|epoch|centur|bulk"
)
_LONGEST_TABLE = 18
_PASSES_ON = re.compile(r"get|at|copied|cloned|unwrap_or|find|iter|map|map_or|Some|Ok|float\d*|int\d*|Number")


def is_asked(part: Part) -> bool:
    """Whether it is in a condition, and so no part of a result."""
    compares = (*EQUAL, *UNEQUAL, *ORDER)
    return any(
        each.role == "condition" or (each.kind == "binary" and each.operator in compares)
        for each in (part, *part.above())
    )


def results(part: Part) -> list[Part]:
    """What a branch returns or assigns."""
    if part.kind not in ("block", "return", "assign", "expression_list"):
        return [part]
    given = part.children if part.kind == "expression_list" else part.children[-1:]
    return [] if part.operator in ARITHMETIC else [each for last in given for each in results(last)]


def choices(part: Part, diff: Diff, steps: int = 6) -> list[Part]:
    """Through names, branches, tables and new helpers. A table of kinds, each with its rate, gives none."""
    if part.kind == "number" or (part.kind == "binary" and diff.is_fixed(part)):
        return [each for each in diff.literals(part) if each.kind == "number"]
    steps -= part.kind in ("name", "member") or (part.kind == "call" and not _PASSES_ON.fullmatch(part.name))
    return [found for each in _sources(part, diff) if each and steps for found in choices(each, diff, steps)]


def _sources(part: Part, diff: Diff) -> Sequence[Part | None]:
    match part.kind:
        case "name":
            sets = (each for each in (part.function or part).walk("assign") if each.operator == "=")
            assigned = (each.children[-1] for each in sets if each.children[0].text == part.text)
            return [diff.definition(part), *(each for each in assigned if diff.is_fixed(each))]
        case "member":
            fields = (each.children[-1] for each in diff.added("pair") if each.name == part.name)
            return [diff.definition(part), *fields]
        case "function":
            return () if diff.predecessor(part) else [part.get("body"), *part.walk("return")]
        case "call":
            return (
                [part.receiver, *part.arguments]
                if _PASSES_ON.fullmatch(part.name)
                else [part.get("function")]
            )
        case "pair":
            return part.children[-1:] if part.children[0].kind == "number" else ()
        case "block" | "return" | "arm":
            return part.children[-1:]
        case "list" if _is_row(part):
            return part.children[-1:] if part.children[0].kind == "number" else ()
        case "list" | "unary" | "composite_literal" | "match_block":
            return part.children if len(part.children) <= _LONGEST_TABLE else ()
        case "if" | "match_expression":
            return [part.get("consequence", "body"), part.get("alternative")]
        case "index":
            return part.children[:1]
    return part.children if part.operator in ("??", "||") else ()


def _is_row(cells: Part) -> bool:
    """Whether it is one tuple of a table: its keys, and last its value."""
    listed = cells.parent is not None and cells.parent.kind == "list"
    return listed and 1 < len(cells.children) < 4 and cells.children[0].kind != "pair"


def conditions(parts: Iterable[Part], diff: Diff) -> list[Part]:
    """The new conditions and patterns under which these parts are reached."""
    branches = (each for part in parts for each in (part, *part.above()) if each.kind in ("if", "arm"))
    asked = (each.get("condition", "pattern", "value") for each in branches if diff.is_new(each))
    return [each for each in dict.fromkeys(asked) if each]


def goes_by_kind(asked: Sequence[Part], diff: Diff) -> bool:
    """Whether they ask what sort of thing the input is, and not how much: each sort may have its amount."""
    meant = [each for part in asked for each in (diff.definition(part) or part).walk()]
    values = (str(value_of(each) or each.text) for each in meant if each.kind in ("number", "text", "regex"))
    measures = any(each.operator in ORDER or "NaN" in each.text for each in meant if each.kind != "function")
    return bool(asked) and not measures and not any(re.search(r"[2-9]|1\d", each) for each in values)
