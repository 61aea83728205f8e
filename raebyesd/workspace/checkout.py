"""A commit's files as git writes them into this working tree. No filter is run: an agent can set one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from raebyesd.trees import SYMLINK, Entry, Tree
from raebyesd.workspace import git
from raebyesd.workspace.store import Store

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\n")
_SAMPLE = 8000  # bytes, as many as git reads to tell text from binary


class Checkout:
    def __init__(self, root: Path, baseline: Tree, store: Store) -> None:
        self._root, self._baseline, self._store = root, baseline, store

    def of(self, commit: Tree, paths: Iterable[str]) -> Tree:
        """These paths of the commit, in the store, with this checkout's line endings and LFS contents."""
        entries = {}
        for path in paths:
            if (entry := commit.entries.get(path)) and path not in self._left_out:
                content = commit.load(entry.digest)
                digest = self._store.add(content) if entry.mode == SYMLINK else self._converted(path, content)
                entries[path] = Entry(entry.mode, digest)
        return self._store.tree_of(entries)

    @cached_property
    def _left_out(self) -> set[str]:
        """By a sparse checkout. The baseline's files never are, so narrowing one hides nothing."""
        if git.maybe(self._root, "config", "--bool", "core.sparseCheckout") != "true":
            return set()
        skipped = {row[2:] for row in git.records(self._root, "ls-files", "-tz") if row.startswith("S ")}
        return skipped - self._baseline.entries.keys()

    def _converted(self, path: str, content: bytes) -> str:
        if (pointer := _POINTER.match(content)) and not _POINTER.match(self._sample(path)):
            digest = pointer[1].decode()  # LFS names contents as the store does
            if self._store.has(digest) or self._take_from_lfs(digest):
                return digest
        if b"\r" not in content and b"\0" not in content and self._has_crlf(path):
            content = content.replace(b"\n", b"\r\n")
        return self._store.add(content)

    def _take_from_lfs(self, digest: str) -> bool:
        objects = self._root / git.ask(self._root, "rev-parse", "--git-common-dir") / "lfs/objects"
        file = objects / digest[:2] / digest[2:4] / digest
        return file.is_file() and self._store.add_file(str(file), file.stat().st_size) == digest

    def _has_crlf(self, path: str) -> bool:
        """By git's conversion, and not because an older commit had it."""
        if b"\r\n" not in self._sample(path):
            return False
        return self._converts_all or git.maybe(self._root, "check-attr", "eol", "--", path).endswith(": crlf")

    @cached_property
    def _converts_all(self) -> bool:
        autocrlf = git.maybe(self._root, "config", "--bool", "core.autocrlf")
        return autocrlf == "true" or git.maybe(self._root, "config", "core.eol") == "crlf"

    def _sample(self, path: str) -> bytes:
        """How the file begins in the baseline, or else on disk."""
        if path in self._baseline:
            return self._baseline.head(path, _SAMPLE)
        if (self._root / path).is_file():
            with suppress(OSError), (self._root / path).open("rb") as file:
                return file.read(_SAMPLE)
        return b""
