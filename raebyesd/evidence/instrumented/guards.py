"""The new branches, arms and replacements that single out certain values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Edit, never
from raebyesd.evidence.instrumented.pins import Case, Pin, cases, is_logic, matched, pinned
from raebyesd.evidence.instrumented.syntax import Part


@dataclass(frozen=True)
class Guard:
    """Pins that must all hold, and the code or the value that they lead to."""

    pins: tuple[Pin, ...]
    site: Part
    outcome: Sequence[Part]
    # The table, switch or list of alternatives of which it is one row.
    table: Part | None = None

    @property
    def is_open_ended(self) -> bool:
        return all(pin.form in ("above", "below") for pin in self.pins)


def guards(diff: Diff) -> Iterator[Guard]:
    for part in diff.touched("if", "binary", "call"):
        if part.kind == "if":
            yield from _branches(part, diff)
        elif part.role != "condition" and part.parent and not is_logic(part.parent):
            for outcome in (True, False):
                yield from _guarded(part, cases(part, outcome, diff), [], diff)
    for arm in diff.touched("arm"):
        yield from _arms(arm, diff)
    for call in diff.added("call"):
        yield from _replacements(call, diff)


def _guarded(site: Part, found: list[Case], outcome: Sequence[Part], diff: Diff) -> Iterator[Guard]:
    found = [each for each in found if each]
    around = _around(site, diff) if found else ()
    for case in found:
        yield Guard(_banded(case + around), site, outcome, site if len(found) > 1 else None)


def _following(part: Part) -> list[Part]:
    siblings = part.parent.children if part.parent else [part]
    return siblings[siblings.index(part) + 1 :]


def _branches(branch: Part, diff: Diff) -> Iterator[Guard]:
    if condition := branch.get("condition"):
        taken, other = branch.get("consequence"), branch.get("alternative")
        yield from _guarded(condition, cases(condition, True, diff), [taken] if taken else [], diff)
        rest = [other] if other else _following(branch)
        yield from _guarded(condition, cases(condition, False, diff), rest, diff)


def _around(site: Part, diff: Diff) -> Case:
    """What the enclosing branches, and the early exits before them, have settled."""
    found: Case = ()
    for part in (site, *site.above()):
        if part.kind == "function" or not part.parent:
            break
        if part.role == "consequence" and (condition := part.parent.get("condition")):
            found += next(iter(cases(condition, True, diff)), ())
        for earlier in part.parent.children if part.parent.kind == "block" else ():
            if earlier.kind == "if" and earlier.end <= part.start and (exit_on := earlier.get("condition")):
                settled = next(iter(cases(exit_on, False, diff)), ()) if any(earlier.walk("return")) else ()
                found += tuple(each for each in settled if each.form == "equal")
    return found


def _banded(case: Case) -> Case:
    """With a lower and an upper bound on one subject made into one pin."""
    pins = list(dict.fromkeys(case))
    for low, high in product(list(pins), repeat=2):
        paired = (low.form, high.form) == ("above", "below") and low.subject == high.subject
        if (
            paired
            and low in pins
            and high in pins
            and isinstance(low.value, float)
            and isinstance(high.value, float)
        ):
            pins = [each for each in pins if each not in (low, high)]
            pins.append(replace(low, form="band", width=abs(high.value - low.value)))
    return tuple(pins)


def _arms(arm: Part, diff: Diff) -> Iterator[Guard]:
    switch = next(each for each in arm.above() if each.type not in ("switch_body", "match_block"))
    pattern, subject = arm.get("pattern", "value"), switch.get("value")
    if not pattern:
        return
    bodies = (
        [each for each in one.children if each is not one.get("pattern", "value")]
        for one in (arm, *_following(arm))
    )
    outcome = next(filter(None, bodies), [])
    if not subject or subject.text == "true":
        yield from _guarded(pattern, cases(pattern, True, diff), outcome, diff)
        return
    condition = pattern.get("condition") if pattern.type == "match_pattern" else None
    shapes = (
        [each for each in pattern.children if each is not condition]
        if pattern.type == "match_pattern"
        else [pattern]
    )
    found = [case for each in shapes for case in matched(each, subject, diff)] or [()]
    if pattern.type == "match_pattern":
        undo = never(condition, True) if condition else Edit(arm.file, pattern.end, pattern.end, " if false ")
        found = [tuple(replace(pin, undo=undo) for pin in case) for case in found]
    for case, more in product(found, cases(condition, True, diff) if condition else [()]):
        if case + more:
            yield Guard(_banded(case + more + _around(switch, diff)), pattern, outcome, switch)


def _replacements(call: Part, diff: Diff) -> Iterator[Guard]:
    if re.fullmatch(r"[rR]eplace(?:All|n)?", call.name):
        given = call.arguments[call.file.toolchain == "go" :]
        for pin in pinned(given[0], "the text", diff)[:1] if given[1:] and diff.is_fixed(given[0]) else ():
            yield Guard((replace(pin, form="part"),), call, given[1:2])
