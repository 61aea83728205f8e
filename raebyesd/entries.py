"""The entries of trees that differ in a few paths.

A hook makes several such trees, and must not take longer in a larger repository. So they share one table,
and making, comparing and listing them costs what their differences do.
"""

from __future__ import annotations

import os
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import accumulate, chain, filterfalse
from typing import Any, NamedTuple

MOST_PATCHED = 2000  # paths; past that, a tree gets a table of its own


class Entry(NamedTuple):
    mode: int
    digest: str


def _row(path: str, entry: Entry) -> bytes:
    return os.fsencode(f"{entry.mode:o} {entry.digest} {path}\0")


class _Table:
    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.entries = entries

    @cached_property
    def layout(self) -> tuple[list[str], memoryview, array[int]]:
        """The paths in order, their listing, and where in it each row starts."""
        paths = sorted(self.entries)
        rows = [_row(path, self.entries[path]) for path in paths]
        return paths, memoryview(b"".join(rows)), array("Q", accumulate(map(len, rows), initial=0))


class Entries(Mapping[str, Entry]):
    def __init__(self, table: _Table, patch: dict[str, Entry | None]) -> None:
        self._table, self._base, self._patch = table, table.entries, patch

    @classmethod
    def of(cls, entries: Mapping[str, Entry]) -> Entries:
        """Nobody may alter `entries` after this."""
        return entries if isinstance(entries, Entries) else cls(_Table(entries), {})

    def get(self, path: str, default: Any = None) -> Any:
        return (self._patch[path] if path in self._patch else self._base.get(path)) or default

    def __getitem__(self, path: str) -> Entry:
        if entry := self._patch[path] if path in self._patch else self._base[path]:
            return entry
        raise KeyError(path)

    def __contains__(self, path: object) -> bool:
        return self._patch[path] is not None if path in self._patch else path in self._base

    def __iter__(self) -> Iterator[str]:
        gone, added = self._gone_and_added
        return chain(filterfalse(gone.__contains__, self._base) if gone else self._base, added)

    def __len__(self) -> int:
        gone, added = self._gone_and_added
        return len(self._base) - len(gone) + len(added)

    @cached_property
    def _gone_and_added(self) -> tuple[set[str], list[str]]:
        gone = {path for path, entry in self._patch.items() if entry is None}
        return gone, [path for path in self._patch if path not in self._base]

    def patched(self, changes: Mapping[str, Entry | None]) -> Entries:
        patch = dict(self._patch)
        for path, entry in changes.items():
            if entry == self._base.get(path):
                patch.pop(path, None)
            else:
                patch[path] = entry
        entries = Entries(self._table, patch)
        return entries if len(patch) <= min(MOST_PATCHED, len(self._base)) else Entries.of(entries._whole())

    def _whole(self) -> dict[str, Entry]:
        whole = {**self._base, **{path: entry for path, entry in self._patch.items() if entry}}
        for path in self._gone_and_added[0]:
            del whole[path]
        return whole

    def differing(self, other: Entries) -> frozenset[str]:
        if self._table is other._table:
            return frozenset(path for path, _ in self._patch.items() ^ other._patch.items())
        return frozenset(path for path, _ in self._whole().items() ^ other._whole().items())

    def listing(self) -> Iterator[bytes | memoryview]:
        """In pieces. Each row is the mode, the digest and the path, in the order of the paths."""
        paths, rows, starts = self._table.layout
        done = 0
        for path, entry in sorted(self._patch.items()):
            at = bisect_left(paths, path)
            yield rows[starts[done] : starts[at]]
            if entry:
                yield _row(path, entry)
            done = at + (path in self._base)
        yield rows[starts[done] :]
