"""Values near a tested one. The same value always gets the same neighbours."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

_FACTORS = ("1.03", "0.97", "1.5", "0.6", "10")
_DAYS = (1, -1, 7, -31, 365, 1461, 10227)  # the last two keep the day of the month, and then the weekday


def near(value: Any) -> list[Any]:
    """Close ones first. Nothing for a value that has no neighbours."""
    kind = type(value)
    try:
        if kind in (int, float, Decimal, Fraction):
            found = _numbers(value, kind)
        elif kind is str:
            found = _texts(value)
        elif kind is bytes:
            found = [each.encode("latin-1", "replace") for each in _texts(value.decode("latin-1"))]
        elif kind in (date, datetime, timedelta):
            found = [value + timedelta(days=days) for days in _DAYS]
        else:
            return [value[:-1], value + value[-1:], value + value] if kind is list and value else []
        return [each for each in dict.fromkeys(found) if each != value]
    except (ArithmeticError, ValueError, TypeError):
        return []


def absurd(value: Any) -> list[Any]:
    """What no check that means anything would accept along with `value`."""
    if type(value) is str:
        return ["", "?! ?!", "\x01" * 300]
    return [type(value)(each) for each in (-(10**6), 10**6)] if type(value) in (int, float, Decimal) else []


def _numbers(value: Any, kind: Any) -> list[Any]:
    if kind is int:
        return [value + 1, value - 1, value + 2, *(int(value * Fraction(each)) for each in _FACTORS)]
    return [value + 1, value - 1, *(value * kind(each) for each in _FACTORS)]


def _texts(text: str) -> list[str]:
    spots = [at for at, letter in enumerate(text) if letter.isalnum()]
    chosen = sorted({spots[(len(spots) - 1) * step // 3] for step in range(4)}) if spots else []
    changed = [text[:at] + _next(text[at]) + text[at + 1 :] for at in chosen]
    return [*changed, text + (text[-1:] or "a"), text[:1] + text, text[:-1]]


def _next(letter: str) -> str:
    wrapped = {"9": "8", "z": "y", "Z": "Y"}
    return wrapped.get(letter) or chr(ord(letter) + 1)
