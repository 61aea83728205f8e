"""What the tests give to a function, and what they expect of it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from raebyesd.languages.facts import Answer, Test
from raebyesd.languages.terms import FALSE, TRUE, Term, atoms, walk
from raebyesd.rules import shapes


class Example(NamedTuple):
    """A call that a test makes, and the result that it expects."""

    inputs: frozenset[Term]
    result: frozenset[Term]

    def gets(self, answer: Answer) -> bool:
        return answer.keys <= self.inputs and atoms(answer.value) == self.result


def examples_of(
    name: str, tests_naming: Callable[[Collection[str]], Sequence[Test]], *, staged: bool
) -> list[Example]:
    """`staged` counts a test's earlier steps among the inputs, as they are for a method."""
    return [each for test in tests_naming([name]) for each in _in_test(name, test, staged)]


def _in_test(name: str, test: Test, staged: bool) -> Iterator[Example]:
    for claim in (demand.claim for demand in test.demands):
        examined = shapes.subject(claim)
        if any(part.op in ("ref", "attr") and part.name == name for part in walk(examined)):
            inputs = atoms(examined).union(*map(atoms, test.steps)) if staged else atoms(examined)
            if claim.op == "near" or claim.text in ("==", "is"):
                yield Example(inputs, atoms(claim.args[1]))
            elif claim.op in ("call", "not"):
                yield Example(inputs, frozenset([FALSE if claim.op == "not" else TRUE]))
