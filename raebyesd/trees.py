"""A set of files at one moment, and the change between two such sets."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from raebyesd.entries import Entries
from raebyesd.entries import Entry as Entry

FILE, EXECUTABLE, SYMLINK = 0o100644, 0o100755, 0o120000


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def short_id(*parts: object) -> str:
    """For a finding whose id is not to come from its words. An approval holds while these stay the same."""
    return digest_of(ascii(parts).encode())[:10]


@dataclass(frozen=True, eq=False)
class Tree:
    """Paths are relative, with forward slashes. Equal digests mean equal bytes, so they key caches."""

    entries: Mapping[str, Entry]
    load: Callable[[str], bytes]
    # Loads only so many bytes.
    peek: Callable[[str, int], bytes] | None = None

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

    def content(self, path: str) -> bytes:
        """Empty where the tree has no such path."""
        return self.read(path) or b""

    def text(self, path: str) -> str:
        """With no byte order mark, and no CRLF."""
        return self.content(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def head(self, path: str, size: int) -> bytes:
        """How the file begins, if there is one. For any file that may be huge."""
        entry = self.entries.get(path)
        return self.peek(entry.digest, size) if entry and self.peek else self.content(path)[:size]

    @classmethod
    def from_listing(cls, listing: bytes, load: Callable[[str], bytes]) -> Tree:
        rows = (row.split(" ", 2) for row in os.fsdecode(listing).split("\0")[:-1])
        return cls({path: Entry(int(mode, 8), digest) for mode, digest, path in rows}, load)

    @cached_property
    def _shared(self) -> Entries:
        return Entries.of(self.entries)

    def listing(self) -> bytes:
        return b"".join(self._shared.listing())

    @cached_property
    def hash(self) -> str:
        digest = hashlib.sha256()
        for piece in self._shared.listing():
            digest.update(piece)
        return digest.hexdigest()

    def differing(self, other: Tree) -> frozenset[str]:
        """Every path that only one of the two has, or that they have in different forms."""
        return self._shared.differing(other._shared)

    def with_entries(self, entries: Mapping[str, Entry | None]) -> Tree:
        """A copy in which each given path has that entry, or is gone."""
        if not entries:
            return self
        return Tree(self._shared.patched(entries), self.load, self.peek)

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
        return self.before.differing(self.after)
