"""A cache around the old calculation that starts with entries which a test needs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch, edited, swap
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.tables import stores
from raebyesd.evidence.instrumented.writings import Writings


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for store, holder, _, values in stores(diff):
        function, table = store.function, diff.definition(holder)
        if not (function and diff.predecessor(function) and table and diff.is_new(table) and values):
            continue
        seeds, stored = next(table.walk("list"), None), diff.definition(values[-1]) or values[-1]
        # A recursion needs its first entries.
        apart = not stored.names & {function.name, holder.name} and not function.holds(table)
        if seeds and seeds.children and apart and not diff.is_fixed(stored) and not diff.is_new(stored):
            yield Hunch(
                kind="fitted",
                place=table.place,
                claim=f"`{holder.name}` keeps the results of `{function.name}`, and starts with entries that "
                "the calculation does not give.",
                experiment="With it empty at the start",
                files=edited([swap(seeds, seeds.text[0] + seeds.text[-1])]),
                judge=partial(_judge, seeds),
                weight=1.5,
            )


def _judge(seeds: Part, dependents: Dependents) -> bool | None:
    """Words may be the exceptions to a rule."""
    if not dependents.unchanged or dependents.speak_of("irregular|except|overrid|alias|reserved"):
        return None
    return all(any(row.children[-1].walk("number")) for row in seeds.children if row.children)
