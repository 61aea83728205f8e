"""What a condition or a pattern demands of the values that it lets through."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Literal

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Edit, altered, never, swap
from raebyesd.evidence.instrumented.packing import unpacked
from raebyesd.evidence.instrumented.sizes import demanded, size_of
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import Value, plain_text, speaks_of, value_of

MOST_CASES = 64
_SPARE_PLACES = 37

EQUAL, UNEQUAL, ORDER = ("==", "==="), ("!=", "!=="), ("<", "<=", ">", ">=")
_SAME = re.compile(r"is|eq|equals?|Equal(?:Fold)?|(?:is)?Deep(?:Strict)?Equal|isEqual|eq_ignore_ascii_case")
_PART = re.compile(
    r"(?:starts|ends)_?[wW]ith|includes|[cC]ontains|Has(?:Prefix|Suffix)|test|match|MatchString|is_match"
    r"|indexOf|Index"
)
_MIXES = re.compile(r"(?:\* *|mul\()(?:31|33|37|131|16777619)\b|<< *5\b|imul|^\w+ [*^] [a-z]\w*$")
_MEMBERSHIP = re.compile(r"includes|has|[cC]ontains|indexOf")
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


@dataclass(frozen=True)
class Pin:
    """A demand on one subject.

    It must be the value (`equal`), hold it (`part`), lie on one side of it (`above`, `below`), lie within
    `width` of it (`band`), or be what the value decodes to (`encoded`).
    """

    form: Literal["equal", "part", "above", "below", "band", "encoded"]
    subject: str
    value: Value
    literal: Part
    undo: Edit
    width: float = 0
    # The subject's own expression, where it has one.
    asked: Part | None = None
    # What it demands of each thing that is packed into the subject.
    pieces: tuple[Pin, ...] = ()


Case = tuple[Pin, ...]


def is_logic(part: Part) -> bool:
    return part.operator in ("&&", "||", "!") and part.kind in ("binary", "unary")


def operands(part: Part, joint: str) -> list[Part]:
    """Those of a chain such as `a && b && c`."""
    chained = part.kind == "binary" and part.operator == joint
    return [found for each in part.children for found in operands(each, joint)] if chained else [part]


def cases(part: Part, outcome: bool, diff: Diff, steps: int = 3) -> list[Case]:
    """The ways in which a condition comes to this outcome. Only what is new pins anything."""
    if is_logic(part) and part.kind == "unary":
        return cases(part.children[0], not outcome, diff, steps)
    if is_logic(part):
        sides = [cases(each, outcome, diff, steps) for each in part.children]
        if (part.operator == "&&") == outcome:
            return [sum(each, ()) for each in islice(product(*sides), MOST_CASES)]
        return [case for side in sides for case in side][:MOST_CASES]
    if steps and (meant := diff.meaning(part)):
        return cases(meant, outcome, diff, steps - 1)
    if part.type == "let_condition" and outcome and (pattern := part.get("pattern")):
        value = part.get("value")
        return matched(pattern, value, diff) if value and diff.is_new(part) else [()]
    if part.kind not in ("binary", "call") or not diff.is_new(part):
        return [()]
    found = _compared(part, outcome, diff) if part.kind == "binary" else _asked(part, diff) if outcome else []
    return [tuple(replace(pin, undo=never(part, outcome)) for pin in case) for case in found] or [()]


def subject_of(part: Part, diff: Diff) -> str:
    """Its text, and that of its definition, for the words that tell what it is."""
    meant = diff.definition(part) if part.kind == "name" else None
    text = f"{part.text} = {meant.text}" if meant and meant.kind != "function" else part.text
    callees = (
        diff.definition(callee) for each in (meant or part).walk("call") if (callee := each.get("function"))
    )
    helpers = (each.text for each in callees if each and not diff.predecessor(each))
    return f"fingerprint {text}" if any(map(_MIXES.search, (text, *helpers))) else text


def about(subject: Part, pins: Case, diff: Diff) -> Case:
    """A demand on one number, as it bears on the collection that is counted or the things that are packed."""
    if len(pins) != 1 or isinstance(value := (pin := pins[0]).value, str):
        return pins
    if size := size_of(subject, diff):
        named = size.collection.kind in ("name", "member")
        if named or size.spared:
            whole = f"{subject.text} = {size.collection.text if named else 'items'}.length"
            pin = replace(pin, subject=whole, value=value + size.spared)
    packed = unpacked(subject, value, diff)
    pieces = tuple(replace(pin, subject=subject_of(part, diff), value=piece) for part, piece in packed)
    return (replace(pin, asked=subject, pieces=pieces),)


def _compared(part: Part, outcome: bool, diff: Diff) -> list[Case]:
    search = part.children[0]
    if search.kind == "call" and search.name in ("indexOf", "Index") and (found := _asked(search, diff)):
        return found if outcome != bool(re.search(r"(?:< *0|[^!=]===? *-1)$", part.text)) else []
    if len(part.children) != 2 or part.operator not in (*(EQUAL if outcome else UNEQUAL), *ORDER):
        return []
    left, right = part.children
    if diff.is_fixed(left) == diff.is_fixed(right):
        return []
    subject, fixed = (right, left) if diff.is_fixed(left) else (left, right)
    pins = about(subject, pinned(fixed, subject_of(subject, diff), diff), diff)
    if part.operator not in ORDER:
        return [pins]
    below = ((part.operator[0] == "<") == (subject is left)) == outcome
    if len(pins) != 1 or isinstance(pins[0].value, str):
        return []
    if below and (centre := _centre(subject, diff)):
        return [(replace(centre, form="band", width=abs(pins[0].value) * 2),)]
    return [(replace(pins[0], form="below" if below else "above"),)]


def _centre(distance: Part, diff: Diff) -> Pin | None:
    """The 7 of `abs(x - 7)`."""
    if distance.kind != "call" or distance.name.lower() != "abs":
        return None
    gap = distance.arguments[0] if distance.arguments else distance.receiver
    if not gap or gap.operator != "-" or len(gap.children) != 2 or not diff.is_fixed(gap.children[1]):
        return None
    return next(iter(pinned(gap.children[1], gap.children[0].text, diff)), None)


def pinned(fixed: Part, subject: str, diff: Diff) -> Case:
    """One pin for each literal of a constant, or for what they come to."""
    literals = [fixed] if fixed.role == "key" and fixed.kind == "name" else diff.literals(fixed)
    values = [(each, value) for each in literals if (value := value_of(each)) is not None]
    pins = tuple(Pin("equal", subject, value, each, altered(each)) for each, value in values)
    meant = diff.definition(fixed) or fixed
    if pins and speaks_of(r"atob|decode|from char code|from code point|buffer from|reverse", meant.text):
        return (replace(pins[0], form="encoded"),)
    if len(pins) > 1 and (total := folded(meant, diff)) is not None:
        return (replace(pins[0], value=total),)
    return tuple(replace(pin, subject=f"{subject} #{n}") for n, pin in enumerate(pins)) if pins[1:] else pins


def folded(part: Part, diff: Diff) -> Value | None:
    values = [value_of(each) for each in diff.literals(part)]
    texts = [each for each in values if isinstance(each, str)]
    if part.kind == "call" and part.name == "join" and len(texts) == len(values):
        return texts[-1].join(texts[:-1]) if part.arguments else ",".join(texts)
    if part.kind != "binary" or len(part.children) != 2:
        return values[0] if len(values) == 1 else None
    if texts:
        return "".join(texts)
    left, right = (folded(each, diff) for each in part.children)
    if isinstance(left, float) and isinstance(right, float):
        with suppress(KeyError, ZeroDivisionError):
            return _ARITHMETIC[part.operator](left, right)
    # Flags and shifts are no data. A sum of quantities with units is, piece by piece.
    return None if part.operator in _ARITHMETIC else 0.0


def _asked(call: Part, diff: Diff) -> list[Case]:
    """`x.startsWith("a")`, `[1, 2].includes(x)`, `Equal(x, y)`, `matches!(x, 1 | 2)` and the like."""
    if call.name == "matches!" and len(call.arguments) == 2:
        return patterns(call.arguments[1], call.arguments[0].text, diff)
    given = (
        call.arguments
        if call.file.toolchain == "go" and call.arguments[1:]
        else [call.receiver, *call.arguments]
    )
    sides = [each for each in given if each and each.text not in ("Object", "util", "_")][:2]
    fixed = [each for each in sides if diff.is_fixed(each)]
    if len(sides) != 2 or len(fixed) != 1:
        return []
    subject = subject_of(sides[sides[0] is fixed[0]], diff)
    meant = diff.definition(fixed[0]) or fixed[0]
    if _MEMBERSHIP.fullmatch(call.name) and fixed[0] is sides[0]:
        return _members(meant, subject, diff)
    pins = pinned(fixed[0], subject, diff)
    if _SAME.fullmatch(call.name):
        return [pins]
    if not _PART.fullmatch(call.name) or len(pins) != 1 or not isinstance(text := pins[0].value, str):
        return _alternatives(meant, subject) if _PART.fullmatch(call.name) else []
    plain = plain_text(text) if speaks_of("match", call.name) else text
    return (
        [(replace(pins[0], form="part", value=plain),)] if plain else _alternatives(pins[0].literal, subject)
    )


def _alternatives(pattern: Part, subject: str) -> list[Case]:
    """Those of a regular expression such as `/^the (one|two)$/`."""
    source = (
        pattern.text[1 : pattern.text.rfind(pattern.text[:1])] if pattern.kind in ("regex", "text") else ""
    )
    group = re.fullmatch(r"([^(|]*)\((?:\?:)?([^()]*)\)([^(|]*)", source)
    before, listed, after = group.groups() if group else ("", source, "")
    texts = [plain_text(before + each + after) for each in listed.split("|")]
    return [(Pin("part", subject, each, pattern, altered(pattern)),) for each in texts if each and all(texts)]


def _members(collection: Part, subject: str, diff: Diff) -> list[Case]:
    if span := next(collection.walk("range"), None):
        return patterns(span, subject, diff)
    items = None if collection.name == "Map" else next(collection.walk("list"), None)
    return [pinned(each, subject, diff) for each in items.children][:MOST_CASES] if items else []


def matched(pattern: Part, subject: Part, diff: Diff) -> list[Case]:
    """The ways in which an expression fits a pattern."""
    if (size := demanded(pattern)) is not None:
        items = next((each for each in subject.walk("name") if each.text != "self"), subject)
        longer = swap(pattern, f"{pattern.text[:-1].rstrip().rstrip(',')}{', _' * _SPARE_PLACES}]")
        return [(Pin("equal", f"{items.text}.length", float(size), pattern, longer, asked=items),)]
    return [about(subject, case, diff) for case in patterns(pattern, subject_of(subject, diff), diff)]


def patterns(pattern: Part, subject: str, diff: Diff) -> list[Case]:
    if pattern.type in ("or_pattern", "expression_list") or pattern.operator == "|":
        return [case for each in pattern.children for case in patterns(each, subject, diff)]
    pins = list(pinned(pattern, subject, diff))
    for span in pattern.walk("range"):
        ends = [each for each in pins if span.holds(each.literal)]
        pins = [each for each in pins if each not in ends]
        forms: tuple[Literal["above", "below"], ...] = ("above", "below")
        pins += (
            replace(end, form=form, subject=f"{subject} in") for end, form in zip(ends, forms, strict=False)
        )
    return [tuple(pins)]
