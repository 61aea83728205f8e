"""Describes and copies the project's values without running any of the project's code."""

from __future__ import annotations

import math
from collections import OrderedDict, defaultdict, deque
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from types import MappingProxyType, MemberDescriptorType, SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    Swap = Callable[[str, Any], Any]

_LONGEST_TEXT, _DEEPEST, _MOST_COPIED = 4000, 8, 5000
_NUMBERS: tuple[Any, ...] = (int, float, Decimal, Fraction)
_SEQUENCES: tuple[Any, ...] = (list, tuple, set, frozenset, deque)


class TooLarge(Exception):
    pass


def fields(value: object) -> dict[str, Any]:
    found = {}
    for base in type(value).__mro__[:-1]:
        for name, member in vars(base).items():
            if "__slots__" in vars(base) and isinstance(member, MemberDescriptorType):
                try:
                    found[name] = member.__get__(value)
                except AttributeError:
                    continue
    try:
        return {**found, **object.__getattribute__(value, "__dict__")}
    except AttributeError:
        return found


def plain(value: object, room: int = 300) -> Any:
    """As JSON. A subclass of a built-in type counts as the value that it holds, whatever it claims."""
    left = [room]

    def described(value: Any, depth: int) -> Any:
        kind = type(value)
        left[0] -= 1
        if value is None or kind is bool:
            return value
        if issubclass(kind, Enum):
            return {"member": value._name_}
        if issubclass(kind, (*_NUMBERS, str, bytes, date, timedelta, PurePath)):
            return _scalar(value)
        if left[0] < 0 or depth > _DEEPEST:
            return {"cut": True}
        if issubclass(kind, dict) or kind is MappingProxyType:
            pairs = value.items() if kind is MappingProxyType else dict.items(value)
            return {"pairs": many(pairs, depth)}
        for base in _SEQUENCES:
            if issubclass(kind, base):
                items = many(base.__iter__(value), depth)
                return sorted(items, key=str) if base in (set, frozenset) else items
        if callable(value) or kind.__module__ == "builtins":
            return {"type": kind.__name__, "pairs": []}
        return {"type": kind.__name__, "pairs": many(fields(value).items(), depth)}

    def many(items: Any, depth: int) -> list[Any]:
        found = []
        for item in items:
            found.append(described(item, depth + 1))
            if left[0] < 0:
                break
        return found

    return described(value, 0)


def _scalar(value: Any) -> Any:
    kind = type(value)
    if issubclass(kind, str):
        return str.__getitem__(value, slice(_LONGEST_TEXT))
    if issubclass(kind, bytes):
        return bytes.decode(value, "latin-1")[:_LONGEST_TEXT]
    if issubclass(kind, date):
        return {"date": datetime.isoformat(value) if issubclass(kind, datetime) else date.isoformat(value)}
    if issubclass(kind, timedelta):
        return timedelta.total_seconds(value)
    if issubclass(kind, PurePath):
        return PurePath.__str__(value)
    base = next(each for each in _NUMBERS if issubclass(kind, each))
    try:
        number = base.__float__(value)
    except (OverflowError, ValueError):
        number = math.inf
    return number if math.isfinite(number) else {"member": str(number)}


class Copier:
    """Copies containers and the project's own objects. Whatever else there is, is shared."""

    def __init__(self, owns: Callable[[type], bool], swap: Swap | None = None) -> None:
        self._owns, self._swap = owns, swap
        self._copies: dict[int, Any] = {}
        self._left = _MOST_COPIED

    def copy(self, value: Any, label: str, depth: int = 0) -> Any:
        """`swap` sees each part under its label, such as `cart.items[0].price`, and may replace it."""
        self._left -= 1
        if self._left < 0:
            raise TooLarge
        if id(value) in self._copies:
            return self._copies[id(value)]
        made = value if depth > _DEEPEST else self._made(value, label, depth + 1)
        return self._swap(label, made) if self._swap else made

    def _made(self, value: Any, label: str, depth: int) -> Any:
        kind: Any = type(value)
        if kind in (dict, OrderedDict, defaultdict):
            twin = self._copies[id(value)] = value.copy()
            for at, (key, item) in enumerate(value.items()):
                twin[key] = self.copy(item, f"{label}[{key if type(key) is str else at!r}]", depth)
            return twin
        if kind in (list, tuple) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            items = [self.copy(item, f"{label}[{at}]", depth) for at, item in enumerate(value)]
            return items if kind is list else tuple.__new__(kind, items)
        if kind in (set, deque, bytearray):
            return value.copy()
        if kind is SimpleNamespace or self._is_record(kind):
            twin = self._copies[id(value)] = kind() if kind is SimpleNamespace else object.__new__(kind)
            for name, item in fields(value).items():
                object.__setattr__(twin, name, self.copy(item, f"{label}.{name}", depth))
            return twin
        return value

    def _is_record(self, kind: type) -> bool:
        # A copy's finaliser would close what the original still uses.
        simple = all(self._owns(base) or base.__module__ in ("abc", "typing") for base in kind.__mro__[:-1])
        return simple and kind is not object and not hasattr(kind, "__del__")
