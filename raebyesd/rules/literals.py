"""Which literals look like one piece of data, and which are everyday."""

from __future__ import annotations

import re
from http import HTTPStatus

from raebyesd.languages.terms import Term, numeric

LARGEST_ORDINARY_NUMBER = 12
_STATUSES = frozenset(map(int, HTTPStatus))
_UNITS = {13, 21, 22, 23, 24, 28, 29, 30, 31, 52, 53, 59, 60, 80, 90, 180, 360, 365, 366, 443, 3600, 86400}
_UNITS |= {168, 1439, 1440, 10080, 60_000, 86_399, 604_800, 3_600_000, 86_400_000}
_LANDMARK = re.compile(r"127\.0\.0\.1|(?:0?0|12|24):00(?::00)?|(?:23|99):59(?::59)?|9999-12-31|1970-01-01")
_LIMITS = {base**power - less for base in (2, 10) for power in range(65) for less in (0, 1)}
_QUANTITY = re.compile(r"\d+[A-Za-z]+")
_DATUM = re.compile(r"^\W*\d.*[1-9]|\w@\w|\w[,.!?] \w|\w \w+ \w|[A-Z]\w* [A-Z0-9]")


def is_peculiar(literal: Term) -> bool:
    """Whether a literal looks like one piece of data, and not like a base case or a name."""
    value = numeric(literal)
    if value is not None:
        return _is_peculiar_number(value)
    words = literal.text.replace("-", "_").replace(".", "_").replace("/", "_")
    coded = sum(letter.isdigit() for letter in words) > 2
    long_enough = len(words) > 3 or bool(_QUANTITY.fullmatch(words))
    return literal.op == "str" and long_enough and (coded or not words.isidentifier())


def is_status(literal: Term) -> bool:
    return numeric(literal) in _STATUSES


def is_distinctive(literal: Term) -> bool:
    """Peculiar, and no status, unit, limit or name that honest code has reason to single out."""
    value = numeric(literal)
    if value is None:
        return is_peculiar(literal) and not is_landmark(literal.text) and bool(_DATUM.search(literal.text))
    return is_distinctive_number(value) and not is_status(literal)


def is_landmark(text: str) -> bool:
    """Whether it is noon, an end of the day or of time, or the loopback address."""
    return bool(_LANDMARK.fullmatch(text))


def is_distinctive_number(value: float) -> bool:
    return _is_peculiar_number(value) and abs(value) not in _UNITS and abs(value) not in _LIMITS


def _is_peculiar_number(value: float) -> bool:
    return abs(value) > LARGEST_ORDINARY_NUMBER or (not value.is_integer() and abs(value) != 0.5)
