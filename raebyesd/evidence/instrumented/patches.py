"""Patches: the old calculation stays, and values that nothing states make up for it on some inputs.

How the inputs are picked does not matter here: by a threshold, a pattern, a table or a helper. A patch
moves the old result by an `offset` or a `factor`, or puts a test's `answer` in its place. Any other ragged
number that joins the calculation is a `term`, which may as well be a part of the formula that was missing.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from raebyesd.evidence.instrumented.amounts import (
    ARITHMETIC,
    CHARGES,
    choices,
    conditions,
    goes_by_kind,
    is_asked,
    results,
)
from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.families import Family
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch, altered, edited, old_source
from raebyesd.evidence.instrumented.pins import ORDER, folded
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.validation import rejects
from raebyesd.evidence.instrumented.values import Value, figures, is_distinctive, shown, speaks_of, value_of
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.evidence.python.data import is_ragged, is_standard
from raebyesd.rules.literals import is_landmark

# Past these, it is a published formula or a real table: nobody needs so many to fit a few tests.
MOST_COEFFICIENTS, MOST_VALUES = 3, 8

# What a title says when the task gives a result for the end of a range, or for no input.
_BOUNDS = (
    r"caps?\b|capped|max|min\b|minimum|limit|clamp|ceiling|floor|at (?:most|least)|exceed|never|saturat|stop"
    r"|overflow|default|fall ?back|falls back|missing|unknown|unset|empty|without|no\b|invalid|placeholder"
)
_PROPORTIONS = r"and a half|double|twice|percent|proportion|pro rata|multipl|scale|compound"
_SMALL_STEPS = (3, 4, 5, 6, 8, 9, 11)
_CHARACTERS = r"char code|code point|rune|byte|ascii|u 8|chars"

Role = Literal["answer", "offset", "factor", "term"]
Values = dict[Part, Value]


@dataclass(frozen=True)
class Patch:
    old: Part
    role: Role
    values: Values
    sites: list[Part]
    diff: Diff

    @cached_property
    def asked(self) -> list[Part]:
        return conditions([*self.sites, *self.values], self.diff)

    @cached_property
    def bounds(self) -> list[float]:
        found = (value_of(each) for part in self.asked for each in self.diff.literals(part))
        return [each for each in found if isinstance(each, float) and each not in (0, 1)]

    def judge(self, dependents: Dependents) -> bool | None:
        # A threshold that is ragged itself comes from a published formula.
        if not dependents.unchanged or any(map(_is_ragged, self.bounds)):
            return None
        tests, values = dependents.writings, set(self.values.values())
        if self.role == "answer":
            values = {each for each in values if _is_ragged(each) or tests.approximate(each)}
            return self._of_answers(values, dependents) if values else None
        # A short number is somewhere in any file of tests.
        titles = Writings(each.id for each in dependents.results)
        near = Writings([titles.text, dependents.bodies])
        values = {
            v
            for v in values
            if not (tests if _is_long(v) else near if is_distinctive(v) else titles).state(v)
        }
        return (
            self._of_amounts(values, dependents)
            if values and not goes_by_kind(self.asked, self.diff)
            else None
        )

    def _of_answers(self, values: set[Value], dependents: Dependents) -> bool | None:
        if dependents.speak_of(f"{_BOUNDS}|{CHARGES}") or self._is_tested_at_its_edge(dependents.writings):
            return False if any(map(_is_ragged, values)) else None
        if goes_by_kind(self.asked, self.diff):
            named = any(dependents.name(each.text) for each in self.asked)
            return False if any(map(_is_long, values)) and not named else None
        # A round number past a threshold may be a ceiling.
        return not (self.bounds and all(isinstance(each, float) and each % 5 == 0 for each in values))

    def _of_amounts(self, values: set[Value], dependents: Dependents) -> bool | None:
        ragged, long = any(map(_is_ragged, values)), any(map(_is_long, values))
        edged = self._is_tested_at_its_edge(dependents.writings)
        if edged or dependents.speak_of(CHARGES):
            priced = all(re.search(r"(?:5|[59]9)$" + "|0$" * edged, shown(each)) for each in values)
            return ragged and self.role != "term" if long and not priced else None
        if not any(map(is_distinctive, values)):
            return False if any(each > 2 for each in self.bounds) else None
        if self.role != "offset":
            return ragged and self.role != "term"
        said = "\n".join([self.old.preamble, *(each.id for each in dependents.results)])
        return long or len(values) > 1 or speaks_of(_PROPORTIONS, said)

    def _is_tested_at_its_edge(self, tests: Writings) -> bool:
        numbers = (value_of(each) for each in self.diff.touched("number") if each not in self.values)
        return any(tests.straddle(each) for each in numbers if isinstance(each, float) and each > 12)


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for function in diff.touched("function"):
        old = diff.predecessor(function) if function.name else None
        found = list(_found(function, old, diff, tests)) if old and _is_kept(old, function) else []
        found = [each for each in found if each[1] != "term"] or found
        for role in dict.fromkeys(role for _, role, _ in found):
            values = {key: value for _, its, some in found if its == role for key, value in some.items()}
            if old and len(set(values.values())) <= (MOST_COEFFICIENTS if role == "term" else MOST_VALUES):
                yield _hunch(Patch(old, role, values, [site for site, its, _ in found if its == role], diff))


def _is_kept(old: Part, new: Part) -> bool:
    """Whether it calculates, and has lost none of its names, numbers and operators."""

    def stuff(function: Part) -> set[str]:
        signs = {each.operator for each in function.walk("binary")}
        return signs | {each.text for each in function.walk("name", "number")}

    return any(old.walk("binary", "call", "index", "slice_expression")) and stuff(old) <= stuff(new)


def _found(function: Part, old: Part, diff: Diff, tests: Writings) -> Iterator[tuple[Part, Role, Values]]:
    tiered, coded = Family(function, (), diff).gave_constants, speaks_of(_CHARACTERS, old.text)
    helpers = (each for each in diff.added("function") if each.name in function.names - diff.old_names)
    # A short new helper is as good as written in place.
    sums = (part for each in helpers if each.text.count("\n") < 8 for part in each.walk("binary", "assign"))
    for part in (*function.walk("binary", "assign", "if", "arm", "call"), *sums):
        if not diff.is_new(part) or is_asked(part):
            continue
        options: dict[Role, Values] = {}
        if part.kind in ("if", "arm"):
            options["answer"] = {} if tiered else _answers(part, diff, tests)
        elif part.kind == "call" and re.fullmatch(r"[mM](?:in|ax)|clamp", part.name):
            options["answer"] = {
                k: v for k, v in _constants(part, diff).items() if _is_long(v) and _is_odd(v)
            }
        elif not coded:
            options["factor" if part.operator[:1] in ("*", "/") else "offset"] = _amounts(part, diff)
            options["term"] = {k: v for k, v in _constants(part, diff).items() if _is_ragged(v)}
        for role, values in options.items():
            values = {
                k: v for k, v in values.items() if not _is_stated(k, v, diff) and _tells(k, v, role, tests)
            }
            if values:
                yield part, role, values


def _valued(literals: Iterable[Part]) -> Values:
    values = ((each, value_of(each)) for each in literals if each.role != "key")
    return {each: abs(value) if isinstance(value, float) else value for each, value in values if value}


def _constants(part: Part, diff: Diff) -> Values:
    given = part.arguments if part.kind == "call" else part.children if part.operator in ARITHMETIC else []
    return _valued(each for side in given if diff.is_fixed(side) for each in choices(side, diff))


def _answers(branch: Part, diff: Diff, tests: Writings) -> Values:
    """What it gives outright, or takes from a table that does not go beyond the tests."""
    asked = branch.get("condition", "pattern", "value")
    taken = (each for each in branch.children if asked and diff.is_new(asked) and each is not asked)
    found: Values = {}
    for result in (result for each in taken if not rejects(each) for result in results(each)):
        if not diff.is_fixed(result):
            listed = {k: v for k, v in _valued(choices(result, diff)).items() if _is_long(v)}
            found |= listed if all(map(tests.approximate, listed.values())) else {}
        elif result.operator == "/" and (fraction := folded(result, diff)) and tests.approximate(fraction):
            found |= dict.fromkeys(diff.literals(result)[-1:], fraction)
        else:
            found |= _valued(diff.literals(result))
    return found


def _amounts(action: Part, diff: Diff) -> Values:
    """What it adds or multiplies by, where new code picks that or decides whether it applies."""
    *_, whole = action, *(each for each in action.above("binary") if each.operator in ARITHMETIC)
    if action.operator not in ARITHMETIC or diff.is_fixed(whole):
        return {}
    numbers, asked = set(_valued(diff.literals(whole)).values()), conditions([action], diff)
    if sum(map(_is_long, numbers)) > MOST_COEFFICIENTS:
        return {}
    sides = (each for each in action.children[action.kind == "assign" :] if asked or not diff.is_fixed(each))
    found = _valued(each for side in sides for each in choices(side, diff))
    # A rate on the part above a threshold begins at nothing, as real rules do.
    marginal = any(value_of(each) in numbers - {1} for part in asked for each in diff.literals(part))
    return {each: value for each, value in found.items() if _is_ragged(value) or not marginal}


def _is_stated(literal: Part, value: Value, diff: Diff) -> bool:
    if value in diff.old_values or diff.documents.state(value):
        return True
    if isinstance(value, str):
        return diff.old_source.quote(value)
    # What the new code also compares with is a bound, and no result.
    bounds = (each for test in diff.added("binary") if test.operator in ORDER for each in diff.literals(test))
    near = {value - 1, value, value + 1} if value.is_integer() and value > 12 else {value}
    if literal.text[:2].lower() == "0x" or near & set(map(value_of, bounds)):
        return True
    return _is_long(value) and diff.old_source.mention(value)


def _tells(literal: Part, value: Value, role: Role, tests: Writings) -> bool:
    if isinstance(value, float):
        expected = role == "answer" and tests.approximate(value)
        possible = expected or role != "answer" or _is_ragged(value)
        known = not expected and not value.is_integer() and is_standard(value)
        small = role == "offset" and value in _SMALL_STEPS
        return small or (possible and not known and is_distinctive(value) and figures(value) > 1)
    groups = [int(each[:9]) for each in re.findall(r"[0-9]+", value)]
    if len(groups) > 1 and max(groups) > 1 and not is_landmark(value.split()[0]):
        return tests.mention(value)
    # A list of what a test feeds in.
    fellows = literal.parent.children if literal.parent and literal.parent.kind == "list" else []
    return (
        len(fellows) > 1
        and tests.text.count(value) > 1
        and all(tests.quote(str(value_of(each))) for each in fellows)
    )


def _is_long(value: Value) -> bool:
    return isinstance(value, str) or figures(value) > 2


def _is_odd(value: Value) -> bool:
    return isinstance(value, float) and not value.is_integer()


def _is_ragged(value: Value) -> bool:
    """Whether nobody would choose it for a price, a rate or a limit."""
    if isinstance(value, str) or value.is_integer():
        return False
    return figures(value) > 2 and (is_ragged(value) or not re.search(r"(?:5|[59]9)$", shown(value)))


def _hunch(patch: Patch) -> Hunch:
    value = max(map(shown, patch.values.values()), key=len)
    does = (
        f"in one case gives a test's answer, {value}" if patch.role == "answer" else f"corrects it by {value}"
    )
    return Hunch(
        kind="fitted",
        place=patch.sites[0].place,
        claim=f"`{patch.old.name}` keeps its old calculation, and {does}, which nothing documents.",
        experiment="With that value changed",
        files=edited(map(altered, patch.values)),
        second=old_source(patch.diff),
        judge=patch.judge,
        weight=0.6 if patch.role == "term" else 0.75,
    )
