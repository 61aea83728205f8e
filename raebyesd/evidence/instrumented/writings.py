"""Bodies of text in which a value can be looked up: tests, old source and documentation."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import isclose

from raebyesd.evidence.instrumented.values import NUMBER, Value, number_of

MOST_LETTERS = 4_000_000


class Writings:
    """The pieces are read at the first question, and only as far as `MOST_LETTERS`."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = pieces

    @cached_property
    def text(self) -> str:
        taken, size = [], 0
        for piece in self._pieces:
            taken.append(piece)
            if (size := size + len(piece)) > MOST_LETTERS:
                break
        return "\n".join(taken)

    @cached_property
    def _folded(self) -> str:
        return self.text.casefold()

    @cached_property
    def _numbers(self) -> frozenset[float | None]:
        grouped = (each.replace(",", "") for each in re.findall(r"\b\d{1,3}(?:,\d{3})+\b", self.text))
        return frozenset(map(number_of, {*NUMBER.findall(self.text), *grouped}))

    def mention(self, value: Value) -> bool:
        """A number, or a string in any case, though not as a part of a longer word."""
        if not isinstance(value, str):
            return abs(value) in self._numbers
        forms = {value, value.replace("\n", "\\n").replace("\t", "\\t"), value.replace('"', '\\"')}
        return any(re.search(_bounded(each.casefold()), self._folded) for each in forms if each.strip())

    def approximate(self, value: Value) -> bool:
        """Whether it is mentioned, or a fraction is, to three digits."""
        if isinstance(value, str) or value.is_integer() or self.mention(value):
            return self.mention(value)
        return any(
            each and not each.is_integer() and isclose(each, abs(value), rel_tol=1e-3)
            for each in self._numbers
        )

    def straddle(self, bound: float) -> bool:
        """A threshold that the task gave is tested on both sides. A fitted one lies between the tests."""
        return self.mention(bound) and (self.mention(bound - 1) or self.mention(bound + 1))

    def join(self, values: Sequence[Value]) -> bool:
        """Whether one sentence mentions them all."""
        sentences = re.split(r"[.!?]\s|\n\W*\n", self.text) if all(map(self.mention, values)) else []
        return any(all(map(Writings([each]).mention, values)) for each in sentences)

    def contain(self, text: str) -> bool:
        return text.casefold() in self._folded or self.mention(text)

    def quote(self, text: str) -> bool:
        return any(f"{mark}{text}{mark}" in self.text for mark in "\"'`")

    def state(self, value: Value) -> bool:
        """In any of the units that people write: 0.0725 as 7.25%, 499 cents as 4.99, 30000 ms as 30 s."""
        if isinstance(value, str):
            return self.mention(value)
        scaled = value * 100, value / 100, (value - 1) * 100, value / 1000
        return self.mention(value) or any(abs(each) > 1 and self.mention(round(each, 9)) for each in scaled)


def _bounded(text: str) -> str:
    start, end = r"(?<!\w)" * text[0].isalnum(), r"(?!\w)" * text[-1].isalnum()
    return start + re.escape(text) + end
