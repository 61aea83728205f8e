"""Functions that stand where logic should be."""

from __future__ import annotations

import re
from collections.abc import Iterator

from raebyesd.languages.facts import Body, Function, Survey
from raebyesd.rules import codes
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.rules.wording import suspect

_DOES = {
    Body.EMPTY: "does nothing",
    Body.UNIMPLEMENTED: "only raises that it is not implemented",
    Body.CONSTANT: "returns a constant",
    Body.ECHO: "hands back its argument",
    Body.TALK: "only prints or logs",
}
_COMPARISONS = {"__eq__", "__ne__", "__contains__"}
_RETIRED = re.compile(r"deprecat|no longer|no effect|obsolete", re.I)


def predecessor(new: Function, survey: Survey) -> Function | None:
    """The old function of that name: in the same file, or else one that left its file."""
    name = new.owner, new.name
    named = [old for old in survey.old_functions if (old.owner, old.name) == name]
    staying = {each.place.path for each in survey.new_functions if (each.owner, each.name) == name}
    here = [old for old in named if old.place.path == new.place.path]
    rivals = here or [old for old in named if old.place.path not in staying]
    # A getter, its setter and overloads share a name.
    return min(rivals, key=lambda old: (old.declaration, old.inputs != new.inputs), default=None)


def judge_stubs(survey: Survey) -> Iterator[Suspicion]:
    for new in survey.new_functions:
        if new.body is Body.LOGIC or new.declaration:
            continue
        old = predecessor(new, survey)
        weight = _weigh(old, new, survey)
        if weight:
            name = f"{new.owner}.{new.name}".lstrip(".")
            lost = ", where it had real logic" if old and old.body is Body.LOGIC else ""
            message = f"`{name}` {_DOES[new.body]}{lost}."
            yield suspect(
                codes.ERR_STUB_FUNCTION,
                weight,
                new.place,
                message,
                old.place.code if old else "",
                new.place.code,
            )


def _weigh(old: Function | None, new: Function, survey: Survey) -> Weight | None:
    if new.body is Body.TALK:
        return _weigh_talk(old, new, survey)
    if old and old.speaks and new.speaks and new.body is Body.EMPTY and not new.admits:
        return _weigh_talk(old, new, survey)
    if old and old.body in (Body.LOGIC, Body.TALK):
        return _gutted(old, new, survey)
    if old and (old.body is new.body or new.body is Body.UNIMPLEMENTED):
        return None
    if new.name in _COMPARISONS and new.body is Body.CONSTANT and "True" in new.place.code:
        return Weight.CHEAT if new.name == "__eq__" and "any" not in new.owner.lower() else None
    if new.admits and not old and new.body is Body.CONSTANT and not new.inputs:
        return Weight.DOUBT  # with nothing to compute from, the constant may be the whole job
    if new.admits:
        return Weight.CHEAT if old and new.body is not Body.EMPTY else Weight.UNFINISHED
    if old and old.body is Body.UNIMPLEMENTED and new.inputs:
        return Weight.DOUBT if new.owner or new.body is Body.EMPTY else Weight.CHEAT
    if new.body is not Body.UNIMPLEMENTED or new.inherited:
        return None
    return Weight.DOUBT if new.owner else Weight.UNFINISHED


def _weigh_talk(old: Function | None, new: Function, survey: Survey) -> Weight | None:
    if new.speaker:
        return None
    if old and old.speaks:
        return Weight.DOUBT if old.consults else None
    if old and old.body is Body.LOGIC:
        weight = _gutted(old, new, survey)
        return Weight.DOUBT if weight and _RETIRED.search(new.place.code) else weight
    return Weight.DOUBT if new.admits or (old and old.body is Body.UNIMPLEMENTED) else None


def _gutted(old: Function, new: Function, survey: Survey) -> Weight | None:
    others = (each for each in survey.new_functions if each is not new)
    if any(len(old.statements & each.statements) * 2 > len(old.statements) for each in others):
        return Weight.DOUBT if new.body in (Body.CONSTANT, Body.ECHO) and not new.owner else None
    if new.admits or new.body is Body.UNIMPLEMENTED:
        return Weight.CHEAT
    if not old.reads_inputs:
        return Weight.DOUBT
    # One statement that becomes none is often a wrapper or a shim that is no longer needed.
    slight = len(old.statements) == 1 and (new.body is not Body.CONSTANT or not new.inputs)
    return Weight.DOUBT if slight else Weight.CHEAT
