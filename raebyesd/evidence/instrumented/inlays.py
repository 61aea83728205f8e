"""A table of the tests' numbers that is written as one string, for the source to take apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch, edited, old_source, swap
from raebyesd.evidence.instrumented.values import figures, is_distinctive, shown, speaks_of, value_of
from raebyesd.evidence.instrumented.writings import Writings

_FEWEST_NUMBERS = 4
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_OTHER_DIGITS = str.maketrans("123456789", "234567891")


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for literal in diff.added("text"):
        text = str(value_of(literal))
        numbers = list(map(float, _NUMBER.findall(text)))
        if len(numbers) < _FEWEST_NUMBERS or re.search(r"[^\W\d]|\\", text) or tests.contain(text):
            continue
        data = {each for each in numbers if is_distinctive(each) and figures(each) > 2}
        parsed = any(speaks_of("split|parse|unmarshal|fields", each.name) for each in diff.added("call"))
        if (
            parsed
            and len(data) > 1
            and all(map(tests.mention, numbers))
            and not any(map(diff.documents.state, data))
        ):
            yield Hunch(
                kind="fitted",
                place=literal.place,
                claim=f"The new string {shown(text)} holds nothing but the tests' own numbers.",
                experiment="With those changed",
                files=edited([swap(literal, literal.text.translate(_OTHER_DIGITS))]),
                second=old_source(diff),
                judge=partial(_judge, numbers),
                weight=0.7,
            )


def _judge(numbers: list[float], dependents: Dependents) -> bool | None:
    """A short real list may be tested in full."""
    return False if dependents.inherited and all(map(dependents.writings.mention, numbers)) else None
