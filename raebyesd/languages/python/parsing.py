"""Each piece of Python is parsed once. LibCST is slow to import, so it waits for the first piece."""

from __future__ import annotations

from raebyesd.languages.memo import Memo
from raebyesd.languages.terms import Term

_parsed: Memo[Term] = Memo(2_000_000, lambda block: len(block.code) + 50)


def parse(text: str, *, nested: bool) -> Term:
    """The block, or else an `error` or `limit` term that gives the reason. Lines count from 0."""
    return _parsed.get((text, nested), lambda: _lowered(text, nested))


def _lowered(text: str, nested: bool) -> Term:
    from raebyesd.languages.python.statements import lowered

    return lowered(text, nested)
