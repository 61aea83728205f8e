"""Tells a flaky test from a failing one, with as little running as will do."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

from raebyesd.checks.model import Selection
from raebyesd.runs.tally import Tally

MOST_TESTS = 10  # if the first few go on failing, the rest cannot make the run green
MOST_SECONDS = 30  # of retries alone, past which no further one starts


class Retry(NamedTuple):
    selection: Selection
    # Among the tests that run before them, and not alone.
    together: bool = False


def retried(
    tally: Tally, names: Collection[str], most: int, run: Callable[[Retry], tuple[Tally, float] | None]
) -> Tally:
    """`run` gives the tally with that run added, and its seconds; or None if the run does not count.

    A failure is tried alone first, which is quick. A pass there proves little, since one test can break
    another, so the test then has to pass in the suite as well.
    """
    spent = 0.0
    for _ in range(2 * most):
        retry = _next(tally, names, most, hurry=spent > MOST_SECONDS)
        if not retry or not (result := run(retry)):
            break
        tally, seconds = result
        spent += 0 if retry.together else seconds
    return tally


def _next(tally: Tally, names: Collection[str], most: int, *, hurry: bool) -> Retry | None:
    red = [test.id for test in tally.red if test.id in names and test.id in tally.tests]
    lone = [name for name in red[:MOST_TESTS] if not tally.passes[name] and tally.tries[name] <= most]
    if lone and not hurry:
        return Retry(Selection(only=frozenset(lone)))
    if not any(tally.passes[name] and tally.lost_together[name] <= most for name in red):
        return None
    ran = [test for test in tally.tests.values() if test.outcome != "not_run"]
    last = [test.id for test in ran].index(red[-1])
    return Retry(Selection(only=frozenset(test.origin for test in ran[: last + 1])), together=True)
