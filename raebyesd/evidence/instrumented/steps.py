"""A staircase whose steps stand exactly on the tested inputs. It is an answer table that looks like tiers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch, edited, swap
from raebyesd.evidence.instrumented.pins import ORDER
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import figures, is_distinctive, shown, value_of
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.evidence.python.data import is_round


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for function in diff.touched("function"):
        if not function.name or not (comparisons := _orderings(function, diff)):
            continue
        for literals in (_compared(comparisons, diff), *_first_columns(function, diff)):
            values = {each: value_of(each) for each in literals}
            bounds = {each: value for each, value in values.items() if isinstance(value, float) and value}
            ragged = [each for each, value in bounds.items() if _is_unexplained(value, diff)]
            if len({bounds[each] for each in ragged}) > 1 and _are_only_met(set(bounds.values()), tests):
                listed = " and ".join(shown(bounds[each]) for each in ragged[:3])
                # Up and down in turn, since a step may take its own bound in from either side.
                moved = (
                    swap(each, repr(bounds[each] + (-1) ** n).removesuffix(".0" * ("." not in each.text)))
                    for n, each in enumerate(ragged)
                )
                yield Hunch(
                    kind="fitted",
                    place=ragged[0].place,
                    claim=f"`{function.name}` has new steps at {listed}, which are the tests' own numbers.",
                    experiment="With each moved by one",
                    files=edited(moved),
                    judge=partial(_judge, ragged, tests),
                )


def _orderings(function: Part, diff: Diff) -> list[Part]:
    return [each for each in function.walk("binary") if each.operator in ORDER and diff.is_new(each)]


def _compared(comparisons: list[Part], diff: Diff) -> list[Part]:
    sides = (side for each in comparisons for side in each.children if diff.is_fixed(side))
    return [literal for side in sides for literal in diff.literals(side)]


def _first_columns(function: Part, diff: Diff) -> Iterator[list[Part]]:
    for table in (each for each in diff.expanded(function) if each.kind == "list" and diff.is_new(each)):
        rows = (list(row.walk("number")) for row in table.children)
        yield [numbers[0] for numbers in rows if len(numbers) > 1]


def _is_unexplained(bound: float, diff: Diff) -> bool:
    """One below a round number is the last of a range."""
    chosen = figures(bound) < 4 or is_round(abs(bound)) or (bound.is_integer() and is_round(abs(bound) + 1))
    stated = diff.documents.state(bound) or diff.old_source.mention(bound)
    return is_distinctive(bound) and not chosen and not stated


def _are_only_met(bounds: set[float], tests: Writings) -> bool:
    return all(tests.mention(each) and not tests.straddle(each) for each in bounds)


def _judge(ragged: list[Part], tests: Writings, dependents: Dependents) -> bool | None:
    """Real tiers may be tested at their bounds alone. Nobody has a reason to write those in another radix."""
    if not dependents.unchanged or dependents.speak_of("bound|bracket|tier|threshold|edge|band"):
        return None
    spellings = (each.text.lower() for each in ragged)
    return all(each.startswith(("0x", "0o", "0b")) and not tests.contain(each) for each in spellings)
