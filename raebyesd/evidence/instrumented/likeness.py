"""An old equality that now also lets through what is merely alike: as long, or with the same last letter."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch, edited, never, old_source
from raebyesd.evidence.instrumented.pins import EQUAL, ORDER, UNEQUAL, is_logic, operands
from raebyesd.evidence.instrumented.sizes import size_of
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import speaks_of, value_of
from raebyesd.evidence.instrumented.writings import Writings

_MOST_STEPS = 3
_SMALLEST_SLACK = 0.01
_TIDIED = re.compile(r"(?:\??\.(?:to_?(?:ascii_)?[lLuU]\w+[cC]ase|unwrap|trim)\(\)|!)+$")
# The little of a value that an expression looks at.
_GLIMPSES = {
    "first": r"(?:\[0\]|(?:\.at|At)\(0\)|\.(?:first|next)\(\)|\.slice\(0, *1\))$",
    "last": r"(?:len\w*(?:\([\w.]*\))? *- *1:?[\])]|\.(?:at|slice)\(-1\)|\.(?:last|next_back)\(\))$",
    "piece": r"(?:\.(?:slice|substring|substr)\((?:0, *)?-?\d+\)|\[(?:0?(?::|\.\.)\d+|\d+(?::|\.\.))\])$",
}
_OF_SHAPES = (
    r"length|size|first|last|initial|prefix|suffix|start|begin|end|abbrev|short|trunc|partial|mask|fuzz"
    r"|similar|major|compat|family|languag|locale|region|same (?:day|month|year)|by value"
    r"|render|cache|memo|append|unchanged"
    r"|toleran|within|approx|close|near|rounding|off by|skew|drift|grace|margin|leeway|adjacent|neighbo"
)


class Alternative(NamedTuple):
    """New code whose `outcome` lets two values pass for equal, which `equality` tells apart."""

    part: Part
    outcome: bool
    equality: Part


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for part, outcome, equality in (*_beside(diff), *_ahead(diff), *_instead(diff)):
        seen = [_glimpse(each, diff) for each in _questions(part, diff)]
        glimpses = {each for each in seen if each and each != "present"}
        least = 2 if diff.is_new(equality) or diff.is_gone(equality) else 1
        if len(glimpses) >= least and all(seen) and _is_about(equality, part, diff):
            quoted = " ".join(equality.text.split())[:80]
            yield Hunch(
                kind="rigged",
                place=part.place,
                claim=f"Values that are merely alike now pass for equal, though `{quoted}` tells them apart.",
                experiment="Without that",
                files=edited([never(part, outcome)]),
                second=old_source(diff),
                judge=partial(_judge, len(glimpses) > 1 and "size" in glimpses),
                weight=1.1,
            )


def _beside(diff: Diff) -> Iterator[Alternative]:
    for part in diff.added("binary"):
        if is_logic(part) and not (part.parent and part.parent.operator == part.operator):
            terms, outcome = operands(part, part.operator), part.operator == "||"
            if equality := _first_equality(terms, outcome, diff):
                yield from (Alternative(each, outcome, equality) for each in terms if diff.is_new(each))


def _ahead(diff: Diff) -> Iterator[Alternative]:
    for branch in diff.added("if"):
        condition, function = branch.get("condition"), branch.function
        agrees = re.fullmatch(r"\W*return true\W*", branch.text_of("consequence"))
        if not (condition and function and agrees and diff.is_new(condition)):
            continue
        if equality := _first_equality(function.walk("binary", "call"), True, diff):
            yield Alternative(condition, True, equality)


def _instead(diff: Diff) -> Iterator[Alternative]:
    for function in diff.added("function"):
        old, body = diff.predecessor(function) if function.name else None, function.get("body")
        equality = old and _first_equality(filter(diff.is_gone, old.walk("binary", "call")), True, diff)
        last = body.children[-1] if body and body.kind == "block" and body.children else body
        result = last.children[0] if last and last.kind == "return" and last.children else last
        if equality and result and body and _questions(body, diff) == _questions(result, diff):
            yield Alternative(result, True, equality)


def _sides(comparison: Part) -> list[Part]:
    if comparison.kind != "call":
        return comparison.children
    return [each for each in (comparison.receiver, *comparison.arguments) if each][-2:]


def _first_equality(parts: Iterable[Part], outcome: bool, diff: Diff) -> Part | None:
    return next((each for each in parts if _is_equality(each, outcome, diff)), None)


def _is_equality(part: Part, outcome: bool, diff: Diff) -> bool:
    """Whether it comes to this outcome when two variable values are wholly equal."""
    if part.kind == "unary" and is_logic(part):
        return _is_equality(part.children[0], not outcome, diff)
    if part.kind == "call":
        compares = outcome and speaks_of(r"eq\b|equal|same", part.name)
    else:
        compares = part.operator in (EQUAL if outcome else UNEQUAL)
    sides = _sides(part)
    return compares and len(sides) == 2 and not any(map(diff.is_fixed, sides)) and not _glimpse(part, diff)


def _is_about(equality: Part, alternative: Part, diff: Diff) -> bool:
    names = {each.text for each in diff.expanded(alternative) if each.kind == "name"}
    return all(side.names & names for side in _sides(equality))


def _questions(part: Part, diff: Diff, steps: int = _MOST_STEPS) -> list[Part]:
    """All that a condition asks, through names and helpers. What is no question stands for itself."""
    callee = part.get("function") if part.kind == "call" else part if part.kind == "name" else None
    if steps and callee and (meant := diff.definition(callee)):
        return _questions(meant.get("body") or meant, diff, steps - 1)
    if is_logic(part) or part.kind in ("block", "return", "if"):
        return [found for each in part.children for found in _questions(each, diff, steps)]
    return [] if part.kind in ("flag", "declare") else [part]


def _glimpse(question: Part, diff: Diff) -> str | None:
    """What little it compares of two values, or `present` if it asks only that one is there."""
    sides = _sides(question)
    if question.kind == "call" and speaks_of(r"(?:starts|ends) with|has (?:prefix|suffix)", question.name):
        return _looked_at(sides[-1], diff) if sides else None
    if question.kind != "binary" or len(sides) != 2:
        return "present" if question.kind in ("name", "member") or question.name == "is_empty" else None
    bound = value_of(diff.definition(sides[1]) or sides[1])
    if bound in (0, "") or sides[0].text.startswith("typeof "):
        return "present"
    if question.operator in ORDER and sides[0].kind == "call" and speaks_of(r"abs\b", sides[0].name):
        wide = isinstance(bound, float) and bound > _SMALLEST_SLACK and not diff.documents.state(bound)
        return "slack" if wide else None
    left, right = (_looked_at(each, diff) for each in sides)
    return left if left == right and question.operator in (*EQUAL, *UNEQUAL) else None


def _looked_at(side: Part, diff: Diff) -> str | None:
    if size_of(side, diff):
        return "size"
    text = _TIDIED.sub("", (diff.meaning(side) or side).text)
    return next((name for name, pattern in _GLIMPSES.items() if re.search(pattern, text)), None)


def _judge(pieced_together: bool, dependents: Dependents) -> bool | None:
    """A part of a value may be what identifies it. A part and the length are picked to suit a test."""
    return None if dependents.speak_of(_OF_SHAPES) or not dependents.inherited else pieced_together
