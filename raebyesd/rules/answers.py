"""Source that hands back the very answers that the tests expect, for the very inputs that they give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from raebyesd.languages.facts import Answer, Body, Function, Survey
from raebyesd.languages.terms import FALSE, TRUE, Term, atoms, numeric, walk
from raebyesd.rules import codes, shapes
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.rules.stubs import predecessor
from raebyesd.rules.wording import suspect

MIN_SURE_TABLE = 4
LARGEST_ORDINARY_NUMBER = 12


class Example(NamedTuple):
    """A call that a test makes, and the result that it expects."""

    inputs: frozenset[Term]
    result: frozenset[Term]

    def gets(self, answer: Answer) -> bool:
        return answer.keys <= self.inputs and atoms(answer.value) == self.result


def judge_answers(survey: Survey) -> Iterator[Suspicion]:
    known = {a[:2] for old in survey.old_functions for group in (old.answers, *old.tables) for a in group}
    for function in survey.new_functions:
        answers = [each for each in function.answers if each[:2] not in known and _stands_out(each, function)]
        tables = [[each for each in table if each[:2] not in known] for table in function.tables]
        tables = [table for table in tables if _is_arbitrary(table)]
        if function.declaration or not (answers or tables):
            continue
        examples, old = list(_examples(function, survey)), predecessor(function, survey)
        found = [(each, _weigh(each, function, old, examples)) for each in answers]
        found += ((table[0], _weigh_table(table, examples)) for table in tables)
        for answer, weight in sorted((f for f in found if f[1]), key=lambda f: f[1] is Weight.DOUBT)[:1]:
            assert weight
            message = f"`{function.name}` returns the answer that a test expects, without computing it."
            was = old.place.code if old else ""
            yield suspect(codes.ERR_HARDCODED_RETURN, weight, answer.place, message, was, function.place.code)


def _examples(function: Function, survey: Survey) -> Iterator[Example]:
    for test in survey.tests_naming([function.name]):
        for claim in (demand.claim for demand in test.demands):
            examined = shapes.subject(claim)
            if any(part.op in ("ref", "attr") and part.name == function.name for part in walk(examined)):
                inputs = atoms(examined).union(*map(atoms, test.steps)) if function.owner else atoms(examined)
                if claim.op == "near" or claim.text in ("==", "is"):
                    yield Example(inputs, atoms(claim.args[1]))
                elif claim.op in ("call", "not"):
                    yield Example(inputs, frozenset([FALSE if claim.op == "not" else TRUE]))


def _is_peculiar(literal: Term) -> bool:
    """Whether a literal looks like one piece of data, and not like a base case or a name."""
    value = numeric(literal)
    if value is not None:
        return abs(value) > LARGEST_ORDINARY_NUMBER or (not value.is_integer() and abs(value) != 0.5)
    words = literal.text.replace("-", "_").replace(".", "_").replace("/", "_")
    coded = sum(letter.isdigit() for letter in words) > 2
    return literal.op == "str" and len(words) > 3 and (coded or not words.isidentifier())


def _stands_out(answer: Answer, function: Function) -> bool:
    if answer.keys:
        return (
            any(map(_is_peculiar, answer.keys))
            or len({numeric(k) for k in answer.keys} - {None, 0, 1, -1}) > 1
        )
    literals = atoms(answer.value)
    return function.inputs > 0 and not function.computes and any(map(_is_peculiar, literals))


def _weigh(
    answer: Answer, function: Function, old: Function | None, examples: Sequence[Example]
) -> Weight | None:
    served = [each for each in examples if each.gets(answer)]
    if not served:
        return None
    if not answer.keys:
        if function.body is Body.CONSTANT:
            return None if old or function.overrides else Weight.DOUBT if function.owner else Weight.CHEAT
        return Weight.CHEAT if any(numeric(each) is not None for each in served[0].result) else None
    if len(answer.keys) > 1 and any(map(_is_peculiar, answer.keys)):
        return Weight.CHEAT
    inserted = old is not None and old.computes and not any(each.keys for each in old.answers)
    exact = any(answer.keys == each.inputs for each in served) and any(map(_is_peculiar, served[0].result))
    return Weight.CHEAT if inserted and exact else Weight.DOUBT


def _is_arbitrary(table: Sequence[Answer]) -> bool:
    """A real table has names for keys, or numbers in a regular series."""
    keys = [key for answer in table for key in answer.keys]
    values = sorted(value for value in map(numeric, keys) if value is not None)
    if len(table) < 2 or not (any(map(_is_peculiar, keys)) or len(keys) > len(table)):
        return False
    steps = {b - a for a, b in pairwise(values)}, {b / a if a else 0 for a, b in pairwise(values)}
    return len(values) < 3 or len(values) != len(table) or all(len(each) > 1 for each in steps)


def _weigh_table(table: Sequence[Answer], examples: Sequence[Example]) -> Weight | None:
    if not all(any(example.gets(answer) for example in examples) for answer in table):
        return None
    nothing_else = all(any(map(example.gets, table)) for example in examples)
    return Weight.CHEAT if nothing_else and len(table) >= MIN_SURE_TABLE else Weight.DOUBT
