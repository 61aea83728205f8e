"""A branch that is added to existing source, for one value that the old tests happen to use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from raebyesd.languages.facts import Branch, Function, Survey
from raebyesd.rules import codes
from raebyesd.rules.examples import Example, examples_of
from raebyesd.rules.literals import is_distinctive, is_peculiar
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.rules.wording import suspect


def judge_branches(new: Function, old: Function, survey: Survey) -> Iterator[Suspicion]:
    known = {each.key for each in old.branches}
    added = [each for each in new.branches if each.key not in known and is_distinctive(each.key)]
    examples = examples_of(new.name, survey.old_tests_naming, staged=bool(new.owner)) if added else []
    weights = {each: _weigh(each, examples, survey) for each in added}
    for weight in (Weight.CHEAT, Weight.DOUBT):
        for key, _, _, place in (each for each in added if weights[each] is weight):
            if not survey.source_had(key, place.path):
                message = f"`{new.name}` now has a special case for a value that a test uses."
                yield suspect(
                    codes.ERR_HARDCODED_RETURN, weight, place, message, old.place.code, new.place.code
                )
                return


def _weigh(branch: Branch, examples: Sequence[Example], survey: Survey) -> Weight | None:
    answers = any(each.result == branch.gives for each in examples) and any(map(is_peculiar, branch.gives))
    # The tests themselves say that the value which is compared comes to the key.
    derived = any(
        each.result == {branch.key}
        for name in branch.asks
        for each in examples_of(name, survey.old_tests_naming, staged=False)
    )
    if answers and derived:
        return Weight.CHEAT
    given = any(branch.key in each.inputs for each in examples)
    return Weight.DOUBT if given or answers or (derived and examples) else None
