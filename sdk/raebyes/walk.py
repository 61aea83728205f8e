"""Finds the arrays and the numbers in a value, however deep, and says which of them the user named."""

from __future__ import annotations

import dataclasses
import functools
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from itertools import chain
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple

from raebyes.spread import is_a, is_number

Pattern = tuple[str, ...]
MOST_DIMENSIONS = 32

_TEXT = (str, bytes, bytearray, range)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_STEP = re.compile(r'\["((?:[^"\\]|\\.)*)"\]|([^.\[\]]+)')
_INSTALLED = re.compile(r"[\\/](?:site|dist)-packages[\\/]")


class Grid(NamedTuple):
    """A list of numbers, or a list of equally long rows of them."""

    cells: Sequence[Any]
    shape: tuple[int, ...]


class Place(NamedTuple):
    parent: Place | None
    key: object
    # Each pattern that fits the path so far, with how many of its steps are behind.
    matches: frozenset[tuple[Pattern, int]]

    def inner(self, key: object) -> Place:
        matches = frozenset(
            (pattern, min(done + 1, len(pattern)))
            for pattern, done in self.matches
            if done == len(pattern) or pattern[done] in ("*", str(key))
        )
        return Place(self, key, matches)

    def covered_by(self) -> set[Pattern]:
        return {pattern for pattern, done in self.matches if done == len(pattern)}

    def path(self) -> str:
        steps, place = [], self
        while place.parent:
            steps.append(_step(place.key))
            place = place.parent
        return str(place.key) + "".join(reversed(steps))


def _step(key: object) -> str:
    if not isinstance(key, str):
        return f"[{key}]"
    return f".{key}" if _NAME.fullmatch(key) else f"[{json.dumps(key, ensure_ascii=False)}]"


def pattern_of(name: str) -> Pattern:
    """A key that holds a dot or a bracket is quoted, as it is in a message."""
    return tuple(plain or re.sub(r"\\(.)", r"\1", quoted) for quoted, plain in _STEP.findall(name))


def leaves(value: object, name: str = "", patterns: Iterable[Pattern] = ()) -> Iterator[tuple[Place, Any]]:
    """In the order in which they are written. A stack stands in for recursion, so depth is no limit."""
    # The values are kept, or a later one could take the id of a temporary.
    seen: dict[tuple[int, object], object] = {}
    stack = [iter([(Place(None, name, frozenset((each, 0) for each in patterns)), value)])]
    while stack:
        for place, item in stack[-1]:
            if item is None or isinstance(item, (bool, *_TEXT)):
                continue
            if is_number(type(item)):
                yield place, item
            elif (id(item), place.matches) not in seen:
                seen[id(item), place.matches] = item
                item = _unboxed(item)
                if grid := _grid(item):
                    yield place, grid
                    continue
                if (members := _members(item)) is None:
                    yield place, item
                    members = _attributes(item)
                stack.append(_placed(place, members))
                break
        else:
            stack.pop()


def _placed(place: Place, members: Iterable[tuple[object, Any]]) -> Iterator[tuple[Place, Any]]:
    return ((place.inner(key), member) for key, member in members)


def _unboxed(item: Any) -> Any:
    """An array of Python objects is a list in all but name."""
    boxed = is_a(item, "numpy", "ndarray") or is_a(item, "pandas", "Series", "Index")
    if (boxed and item.dtype == object) or isinstance(item, memoryview):
        listed = item.tolist()
        return listed if isinstance(listed, list) else [listed]
    return item


def _is_row(kind: type) -> bool:
    return issubclass(kind, Sequence) and not issubclass(kind, _TEXT) and not hasattr(kind, "_fields")


def _grid(item: Any) -> Grid | None:
    if not _is_row(type(item)):
        return item if isinstance(item, Grid) else None
    if isinstance(item, tuple) and len(item) == 2:
        return None  # `return train_loss, test_loss` gives two scalars, which may well be close
    cells, shape = item if isinstance(item, (list, tuple)) else list(item), [len(item)]
    rows: set[int] = set()
    while len(shape) <= MOST_DIMENSIONS:
        kinds = set(map(type, cells))
        if all(map(is_number, kinds - {type(None)})):
            return Grid(cells, tuple(shape))
        # `return u, v, w` gives three fields, and not three rows of one.
        if isinstance(item, tuple) or not all(map(_is_row, kinds)) or len(set(map(len, cells))) > 1:
            break
        if not rows.isdisjoint(map(id, cells)):
            break  # a cycle
        rows.update(map(id, cells))
        shape.append(len(cells[0]))
        cells = list(chain.from_iterable(cells))
    return None


def _members(item: Any) -> Iterable[tuple[object, Any]] | None:
    if isinstance(item, Mapping) or is_a(item, "pandas", "DataFrame"):
        return list(item.items())
    if isinstance(item, SimpleNamespace) or is_a(item, "pydantic.main", "BaseModel"):
        return list(vars(item).items())
    if is_a(item, "numpy", "ndarray", "void") and item.dtype.names:
        return [(name, item[name]) for name in item.dtype.names]
    if is_a(item, "torch", "Tensor") and item.is_nested:
        return enumerate(item.unbind())
    if names := _field_names(item):
        return [(name, getattr(item, name, None)) for name in names]
    return enumerate(item) if isinstance(item, (Sequence, Set, ValuesView)) else None


def _attributes(item: Any) -> list[tuple[object, Any]]:
    """The public ones that it stores. A library's objects are left alone, as many hold infinite bounds."""
    kind: type = type(item)
    if not _is_own(kind.__module__):
        return []
    stored = dict(getattr(item, "__dict__", {}))
    for base in kind.__mro__:
        slots = (name for name, each in vars(base).items() if isinstance(each, MemberDescriptorType))
        stored.update({name: getattr(item, name, None) for name in slots})
    return [(name, each) for name, each in stored.items() if not str(name).startswith("_")]


@functools.lru_cache(maxsize=1024)
def _is_own(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file:
        return module == "__main__"  # a notebook's
    return not (_INSTALLED.search(file) or file.startswith(os.path.dirname(json.__path__[0]) + os.sep))


def _field_names(item: Any) -> Sequence[str]:
    kind = type(item)
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    if isinstance(item, tuple):
        return getattr(kind, "_fields", ())
    return [attribute.name for attribute in getattr(kind, "__attrs_attrs__", ())]
