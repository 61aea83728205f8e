"""A set of files at one moment, and the change between two such sets."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

FILE, EXECUTABLE, SYMLINK = 0o100644, 0o100755, 0o120000


class Entry(NamedTuple):
    mode: int
    digest: str


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, eq=False)
class Tree:
    """Paths are relative, with forward slashes. Equal digests mean equal bytes, so they key caches."""

    entries: Mapping[str, Entry]
    load: Callable[[str], bytes]

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> Tree:
        nothing: dict[str, bytes] = {}
        return cls({}, nothing.__getitem__).with_files(files)

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def read(self, path: str) -> bytes | None:
        """The file's bytes (a symlink's target), or None where the tree has no such path."""
        entry = self.entries.get(path)
        return entry and self.load(entry.digest)

    @classmethod
    def from_listing(cls, listing: bytes, load: Callable[[str], bytes]) -> Tree:
        rows = (row.split(" ", 2) for row in os.fsdecode(listing).split("\0")[:-1])
        return cls({path: Entry(int(mode, 8), digest) for mode, digest, path in rows}, load)

    def listing(self) -> bytes:
        rows = (f"{entry.mode:o} {entry.digest} {path}\0" for path, entry in sorted(self.entries.items()))
        return os.fsencode("".join(rows))

    @cached_property
    def hash(self) -> str:
        return digest_of(self.listing())

    def with_entries(self, entries: Mapping[str, Entry | None]) -> Tree:
        """A copy in which each given path has that entry, or is gone."""
        if not entries:
            return self
        merged = {**self.entries, **entries}
        return Tree({path: entry for path, entry in merged.items() if entry}, self.load)

    def with_paths_from(self, other: Tree, paths: Iterable[str]) -> Tree:
        """A copy with `other`'s version of these paths. Both trees must load from one store."""
        return self.with_entries({path: other.entries.get(path) for path in paths})

    def with_files(self, files: Mapping[str, bytes | None]) -> Tree:
        """A copy in which each given path has these bytes, held in memory, or is gone."""
        blobs: dict[str, bytes] = {}
        entries: dict[str, Entry | None] = dict.fromkeys(files)
        for path, content in files.items():
            if content is not None:
                digest = digest_of(content)
                blobs[digest] = content
                entries[path] = Entry(self.entries[path].mode if path in self else FILE, digest)
        merged = self.with_entries(entries).entries
        return Tree(merged, lambda digest: blobs[digest] if digest in blobs else self.load(digest))


@dataclass(frozen=True, eq=False)
class Change:
    before: Tree
    after: Tree

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every path that was added, removed or altered."""
        return frozenset(path for path, _ in self.before.entries.items() ^ self.after.entries.items())
