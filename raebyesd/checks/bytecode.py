"""Keeps Python from running bytecode that was not compiled from the source as it now is.

Python trusts a `.pyc` by the source's size and whole-second timestamp, or blindly if the file says so.
Here one survives only if a check's own run wrote it, and neither it nor its source has changed since.
"""

from __future__ import annotations

import os
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.trees import SYMLINK, Tree, digest_of
from raebyesd.workspace.stamps import Stamp, is_settled, stamp_in, stamp_of, vouches_for_names

_CACHE = "__pycache__"


class Bytecode:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._trusted: dict[str, tuple[str, str]] = {}
        self._purged = ""
        self._folders: set[str] = set()
        # The stamps of folders that hold no bytecode, and of cached files with their digests.
        self._bare: dict[str, Stamp] = {}
        self._digests: dict[str, tuple[Stamp, str]] = {}

    def purge(self, tree: Tree) -> None:
        """Before a run: remove every cached file that nothing vouches for."""
        with self._lock:
            self._purged, self._folders = "", _folders(tree)
            try:
                for folder in filterfalse(self._is_bare, self._folders):
                    self._purge_folder(folder, tree)
            except OSError as error:
                raise RaebyesError(
                    f"Cannot remove the cached bytecode {error.filename} ({error.strerror}). "
                    "It may be stale, so delete it yourself."
                ) from error
            self._purged = tree.hash

    def vouch(self, tree: Tree) -> None:
        """After a run that followed `purge(tree)` and left the tree as it was."""
        with self._lock:
            if self._purged == tree.hash:
                folders = filterfalse(self._is_bare, self._folders)
                cached = (path for folder in folders for path in self._compiled(f"{folder}{_CACHE}/"))
                self._trusted = {path: seal for path in cached if (seal := self._seal(path, tree))}

    def _is_bare(self, folder: str) -> bool:
        """Whether nothing in it can be bytecode, or a package that hides a module."""
        location = f"{self._root}/{folder}"
        if (stamp := stamp_of(location)) is None or self._bare.get(folder) == stamp:
            return stamp is not None
        lasting = vouches_for_names(stamp)
        names = {entry.name for entry in self._entries(folder)}
        bare = not any(name == _CACHE or name.endswith(".pyc") or f"{name}.py" in names for name in names)
        if bare and lasting:
            self._bare[folder] = stamp
        return bare

    def _purge_folder(self, folder: str, tree: Tree) -> None:
        cache = self._root / folder / _CACHE
        if cache.is_symlink():
            cache.unlink()
        for path in self._compiled(f"{folder}{_CACHE}/"):
            if path not in self._trusted or self._trusted[path] != self._seal(path, tree):
                (self._root / path).unlink(missing_ok=True)
        for path in self._sourceless(folder, tree):
            # Nothing can rebuild it, so it is kept, where no import finds it.
            cache.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                (self._root / path).rename(cache / f"{path[len(folder) :].replace('/', '.')}.displaced")

    def _sourceless(self, folder: str, tree: Tree) -> Iterator[str]:
        """Bytecode that is imported in place of a missing module, or as a package that hides one."""
        for entry in self._entries(folder):
            path = folder + entry.name
            if path.endswith(".pyc") and path not in tree and not entry.is_dir():
                yield path
            elif f"{path}.py" in tree and os.path.lexists(f"{entry.path}/__init__.pyc"):
                yield from {f"{path}/__init__.pyc"} - tree.entries.keys()

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(f"{self._root}/{folder}") as entries:
                return list(entries)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _compiled(self, folder: str) -> list[str]:
        entries = self._entries(folder)
        return [folder + each.name for each in entries if each.name.endswith(".pyc") and not each.is_dir()]

    def _seal(self, path: str, tree: Tree) -> tuple[str, str] | None:
        """The digests of a cached file's source and of itself."""
        folder, _, name = path.rpartition(f"{_CACHE}/")
        stem = name.rpartition(".cpython-")[0] or name.partition(".")[0]
        source = tree.entries.get(f"{folder}{stem}.py")
        # A link's digest covers where it points, not the code there.
        if source is None or source.mode == SYMLINK:
            return None
        try:
            digest = self._digest(path)
        except OSError:
            return None
        return (source.digest, digest) if digest else None

    def _digest(self, path: str) -> str:
        """Nothing unless it is a file."""
        stamp = stamp_in(os.stat(f"{self._root}/{path}"))
        if (known := self._digests.get(path)) and known[0] == stamp:
            return known[1]
        settled = is_settled(stamp)
        digest = digest_of((self._root / path).read_bytes()) if stat.S_ISREG(stamp[1]) else ""
        if settled:
            self._digests[path] = stamp, digest
        return digest


def forget_bytecode(copy: Path) -> None:
    """A scratch copy has no cache worth keeping, but a tree can hold a committed `.pyc`."""
    for folder, folders, _ in os.walk(copy):
        if _CACHE in folders:
            folders.remove(_CACHE)
            cache = Path(folder, _CACHE)
            if cache.is_symlink():
                cache.unlink()
            else:
                shutil.rmtree(cache, ignore_errors=True)


def _folders(tree: Tree) -> set[str]:
    return {"", *(path[: path.rfind("/") + 1] for path in tree.entries if path.endswith(".py"))}
