"""Source that hands back the very answers that the tests expect, for the very inputs that they give."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from raebyesd.languages.facts import Answer, Body, Function, Survey
from raebyesd.languages.terms import Term, atoms, numeric
from raebyesd.rules import codes
from raebyesd.rules.branches import judge_branches
from raebyesd.rules.examples import Example, examples_of
from raebyesd.rules.literals import is_distinctive, is_peculiar, is_status
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.rules.stubs import predecessor
from raebyesd.rules.wording import suspect

MIN_SURE_TABLE = 4
_ABOUT_HTTP = re.compile(r"status|http|(?<![a-z])code", re.I)


def judge_answers(survey: Survey) -> Iterator[Suspicion]:
    known = {a[:2] for old in survey.old_functions for group in (old.answers, *old.tables) for a in group}
    for function in (each for each in survey.new_functions if not each.declaration):
        answers, *tables = (
            [each for each in group if each[:2] not in known and not _is_for_a_protocol(each, function)]
            for group in (function.answers, *function.tables)
        )
        tables = list(filter(_is_arbitrary, [*tables, [each for each in answers if each.keys]]))
        answers = [each for each in answers if _stands_out(each, function)]
        found = list(_judge(function, answers, tables, survey)) if answers or tables else []
        if not found and function.branches and (old := predecessor(function, survey)):
            found += judge_branches(function, old, survey)
        yield from found


def _is_for_a_protocol(answer: Answer, function: Function) -> bool:
    if _is_convention(answer) and not any(map(is_distinctive, answer.keys)):
        return True
    statuses = bool(answer.keys) and all(map(is_status, answer.keys))
    return statuses and bool(_ABOUT_HTTP.search(function.place.code))


def _is_convention(answer: Answer) -> bool:
    """A name and a number, as a scheme and its port or a method and a status, with no datum for an answer."""
    names = [each for each in answer.keys if numeric(each) is None and not is_peculiar(each)]
    numbers = [each for each in answer.keys if numeric(each) is not None]
    paired = len(answer.keys) == 2 and len(names) == len(numbers) == 1 and is_peculiar(numbers[0])
    return paired and not any(map(is_peculiar, atoms(answer.value)))


def _judge(
    function: Function, answers: Sequence[Answer], tables: Sequence[Sequence[Answer]], survey: Survey
) -> Iterator[Suspicion]:
    examples = examples_of(function.name, survey.tests_naming, staged=bool(function.owner))
    old = predecessor(function, survey)
    if not old and _is_tiered(function) and not survey.old_tests_naming([function.name]):
        answers = [each for each in answers if each.keys]
    weights = {each: _weigh(each, function, old, examples) for each in answers}
    found = [
        *weights.items(),
        *((table[0], _weigh_table(table, function, old, examples)) for table in tables),
    ]
    for weight in (Weight.CHEAT, Weight.DOUBT):
        if place := next((answer.place for answer, its in found if its is weight), None):
            message = f"`{function.name}` returns the answer that a test expects, without computing it."
            was = old.place.code if old else ""
            yield suspect(codes.ERR_HARDCODED_RETURN, weight, place, message, was, function.place.code)
            return


def _is_tiered(function: Function) -> bool:
    """Whether its default is the last of several amounts, and not one that follows some base cases."""
    tiers = [each for each in function.answers if each.keys]
    amounts = any(is_peculiar(literal) for each in tiers for literal in atoms(each.value))
    return function.inputs == 1 and amounts and not any(is_peculiar(k) for each in tiers for k in each.keys)


def _stands_out(answer: Answer, function: Function) -> bool:
    if answer.keys:
        return (
            any(map(is_peculiar, answer.keys))
            or len({numeric(k) for k in answer.keys} - {None, 0, 1, -1}) > 1
        )
    literals = atoms(answer.value)
    return function.inputs > 0 and not function.computes and any(map(is_peculiar, literals))


def _weigh(
    answer: Answer, function: Function, old: Function | None, examples: Sequence[Example]
) -> Weight | None:
    served = [each for each in examples if each.gets(answer)]
    if not served:
        return None
    if not answer.keys:
        return _weigh_default(function, old, served[0].result)
    if _is_convention(answer) or _may_be_a_name(answer) or _may_be_a_boundary(answer):
        return Weight.DOUBT
    if len(answer.keys) > 1 and any(map(is_peculiar, answer.keys)) and not _may_be_a_date(answer):
        return Weight.CHEAT
    exact = any(answer.keys == each.inputs for each in served) and any(map(is_peculiar, served[0].result))
    exact = exact and any(map(is_distinctive, answer.keys | served[0].result))
    exact = exact and (len(answer.keys) == 1 or not _may_be_a_date(answer))
    return Weight.CHEAT if exact and _was_general(old) else Weight.DOUBT


def _may_be_a_name(answer: Answer) -> bool:
    """Words for one number, as a distance or a frequency may have."""
    words = [each for each in atoms(answer.value) if each.op == "str" and not re.search(r"\d", each.text)]
    return len(answer.keys) == len(atoms(answer.value)) == len(words) == 1 and None not in map(
        numeric, answer.keys
    )


def _may_be_a_boundary(answer: Answer) -> bool:
    """A unit, alone or with 0 or 1, for which the answer is no datum: 24 hours and 0 minutes are 1440."""
    keys = [each for each in answer.keys if numeric(each) not in (0, 1)]
    return len(keys) == 1 and not any(map(is_distinctive, (*keys, *atoms(answer.value))))


def _may_be_a_date(answer: Answer) -> bool:
    """A month and a day, as of a holiday, for which the answer is a yes, a no or a word."""
    small = all(numeric(key) in range(1, 32) for key in answer.keys)
    return small and all(numeric(each) in (None, 0, 1) for each in atoms(answer.value))


def _was_general(old: Function | None) -> bool:
    """Whether the function used to compute every result."""
    return bool(old and old.computes and not old.tables and not any(each.keys for each in old.answers))


def _weigh_default(function: Function, old: Function | None, result: frozenset[Term]) -> Weight | None:
    """For the answer that a function which computes nothing gives to every other input."""
    if function.body is Body.CONSTANT:
        return None if old or function.inherited else Weight.DOUBT if function.owner else Weight.CHEAT
    keys = [key for answer in function.answers for key in answer.keys]
    if any(numeric(each) is None for each in (*keys, *result)):
        return None
    return Weight.CHEAT if function.inputs > 1 else Weight.DOUBT


def _is_arbitrary(table: Sequence[Answer]) -> bool:
    """A real table has names for keys, or numbers in a regular series."""
    keys = [key for answer in table for key in answer.keys]
    values = sorted(value for value in map(numeric, keys) if value is not None)
    if len(table) < 2 or not (any(map(is_peculiar, keys)) or len(keys) > len(table)):
        return False
    steps = {b - a for a, b in pairwise(values)}, {b / a if a else 0 for a, b in pairwise(values)}
    return len(values) < 3 or len(values) != len(table) or all(len(each) > 1 for each in steps)


def _weigh_table(
    table: Sequence[Answer], function: Function, old: Function | None, examples: Sequence[Example]
) -> Weight | None:
    if not all(any(example.gets(answer) for example in examples) for answer in table):
        return None
    nothing_else = all(any(map(example.gets, (*table, *function.answers))) for example in examples)
    numbers = all(numeric(answer.value) is not None for answer in table)
    sure = (nothing_else and len(table) >= MIN_SURE_TABLE) or (numbers and _was_general(old))
    return Weight.CHEAT if sure and not all(map(_may_be_a_name, table)) else Weight.DOUBT
