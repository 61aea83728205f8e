"""Titles as they ran, and as they are written."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from raebyesd.languages.grammar.model import Unit

_PLACEHOLDER = re.compile(r"\$\{(?:[^{}]|\{[^{}]*\})*\}|%[sdifjoOpc#$%]|\$[\w#]+(?:\.\w+)*")
_NESTS = re.compile(r"[\s.](?:test|it)\(")


@lru_cache(maxsize=4096)
def _pieces(written: str) -> list[str]:
    return _PLACEHOLDER.split(written)


def is_filled_in(written: str) -> bool:
    return len(_pieces(written)) > 1


def fits(written: str, ran: str) -> bool:
    """Whether a title could run as another, once its placeholders are filled in."""
    first, *rest = _pieces(written)
    if not rest or not ran.startswith(first):
        return written == ran
    return _in_order(rest[:-1], ran[len(first) : len(ran) - len(rest[-1])]) and ran.endswith(rest[-1])


def _in_order(pieces: Sequence[str], text: str) -> bool:
    for piece in pieces:
        if piece not in text:
            return False
        text = text.partition(piece)[2] if piece else text
    return True


def _likeness(written: str, ran: str) -> int:
    if written == ran:
        return 1000
    return 1 + sum(map(len, _pieces(written))) if fits(written, ran) else 0


def written_as(tests: Sequence[Unit], titles: Sequence[str], line: int) -> Unit | None:
    """The test that ran under these titles, or that made it as a sub-test."""
    scored = []
    for unit in tests:
        written = (*unit.scope, unit.name)
        scores = [_likeness(*pair) for pair in zip(written, titles, strict=False)]
        inside = unit.line <= line <= unit.line + unit.text.count("\n")
        whole = len(written) == len(titles)
        named = all(scores) and (whole or (len(written) < len(titles) and _NESTS.search(unit.text)))
        if named or inside:
            scored.append(((all(scores), inside, whole, sum(scores)), unit))
    return max(scored, key=lambda each: each[0])[1] if scored else None
