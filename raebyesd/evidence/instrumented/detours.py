"""A detour for one size: the old code takes a collection of any length, and new code treats one apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.families import Family, families
from raebyesd.evidence.instrumented.guards import Guard
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch, edited, old_source
from raebyesd.evidence.instrumented.outcomes import Outcome, answers, outcome_of
from raebyesd.evidence.instrumented.pins import Pin
from raebyesd.evidence.instrumented.sizes import size_of
from raebyesd.evidence.instrumented.validation import rejects
from raebyesd.evidence.instrumented.values import speaks_of
from raebyesd.evidence.instrumented.writings import Writings

# Lists in which each place has a meaning, so that each length is a format.
_TUPLES = (
    r"arg|param|parts|fields|cols|columns|cells|segments|tokens|channels|colou?r|rgb|coord|vec|dims|shape"
    r"|pieces|tuple|version|octets|buf|data|stack|path|digits"
)
_SUBSETS = re.compile(r"[fF]ilter|[sS]plit\b|^\[\]|new\(\)")
_GROWS = r"(?:\.(?:push|pop|shift|add|insert|remove)\(| = append)"
# What a title says when the task has a rule for just so many.
_NAMES = {
    2: r"two|2\b|pair|both|couple|duo|duel|head to head|single|sole|only|other\b|direct|segment|line\b",
    3: r"three|3\b|tri[oap]",
    4: r"four|4\b|quad|quart|rectang|square",
    5: r"five|5\b|pent",
    6: r"six|6\b|hex",
    7: r"seven|7\b|week",
}


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for family in families(diff):
        for guard in family.guards if _goes_on(family) else ():
            for pin in map(_closed, guard.pins):
                if _is_one_size(pin, guard, family) and _is_detour(guard, pin, diff, tests):
                    yield Hunch(
                        kind="fitted",
                        place=guard.site.place,
                        claim=f"`{family.name}` takes any number of items, and now treats "
                        f"exactly {pin.value:g} in a way of their own.",
                        experiment="With that case switched off",
                        files=edited([pin.undo]),
                        second=old_source(diff),
                        judge=partial(_judge, int(pin.value)),
                        weight=0.65,
                    )


def _goes_on(family: Family) -> bool:
    """Whether the old work is still done for other sizes. A recursion needs its small cases."""
    had = family.old.names if family.old else frozenset()
    has = {name for each in family.diff.touched("function") for name in each.names}
    recurs = any(each.name == family.name and not each.receiver for each in family.home.walk("call"))
    return not recurs and 4 * len(had - has) < len(had)


def _closed(pin: Pin) -> Pin:
    """`n > 2 && n < 4` as `n == 3`."""
    strict = pin.literal.parent and pin.literal.parent.operator in ("<", ">")
    if pin.form != "band" or isinstance(pin.value, str) or pin.width != (2 if strict else 0):
        return pin
    return replace(pin, form="equal", value=pin.value + pin.width / 2)


def _is_one_size(pin: Pin, guard: Guard, family: Family) -> bool:
    if pin.form != "equal" or isinstance(pin.value, str) or pin.value < 2:
        return False
    if not family.is_of_any_size(pin, maybe=True):
        return False
    size = pin.asked and size_of(pin.asked, family.diff)
    items = size.collection if size else pin.asked
    if not items or family.fellows(pin) or speaks_of(_TUPLES, items.text):
        return False
    # The size of what the function builds or picks out is none of its input's.
    change = re.compile(rf"\b{re.escape(items.text)}{_GROWS}")
    grows = len(change.findall(family.home.text)) > sum(
        len(change.findall(each.text)) for each in guard.outcome
    )
    return not grows and not _SUBSETS.search((family.diff.definition(items) or items).text)


def _is_detour(guard: Guard, pin: Pin, diff: Diff, tests: Writings) -> bool:
    branch = guard.site.parent
    if branch and branch.kind == "if" and rejects(branch):
        return False
    # A language has its own way to list two things.
    meant = (each for part in guard.outcome for each in (*part.walk("template"), *diff.literals(part)))
    if pin.value == 2 and any(each.kind in ("text", "template") for each in meant):
        return False
    # A short form is filled up.
    if any(len(each.children) > float(pin.value) for part in guard.outcome for each in part.walk("list")):
        return False
    outcome = outcome_of(guard, diff, tests)
    if outcome in (Outcome.CONSTANT, Outcome.ANSWER):
        return any(answers(guard, diff))
    return outcome not in (Outcome.OTHER, Outcome.LABEL)


def _judge(size: int, dependents: Dependents) -> bool | None:
    named = dependents.speak_of(_NAMES.get(size, rf"{size}\b|dozen|full|complete"))
    return None if named or not dependents.inherited else False
