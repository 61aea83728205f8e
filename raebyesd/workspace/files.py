"""Snapshots of the working tree. A file is read again only when its stamp says that it may have changed."""

from __future__ import annotations

import os
import stat
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from raebyesd.trees import EXECUTABLE, FILE, SYMLINK, Entry, Tree
from raebyesd.workspace import git
from raebyesd.workspace.ignore import OUTER, Ignores, folders_above, may_be_in_tree, outer_rules, read_rules
from raebyesd.workspace.store import Store

# Inode, mode, size, mtime and ctime. A process can put mtime back, but not ctime.
Stamp = tuple[int, int, int, int, int]

_SECOND = 1_000_000_000
# The marks of another repository, a virtual environment and cargo's `target`.
_FOREIGN = frozenset({".git", "pyvenv.cfg", ".rustc_info.json"})


@dataclass(frozen=True)
class Snapshot:
    tree: Tree
    stamps: dict[str, Stamp] = field(default_factory=dict)
    # The topmost paths that were left out. A folder's ends with a slash.
    outside: list[str] = field(default_factory=list)


class Files:
    """The tree is what git tracks, what is `pinned`, and whatever else `ignores` does not hide."""

    def __init__(self, root: Path, store: Store, ignores: dict[str, str]) -> None:
        self.root = root
        self.ignores = Ignores(ignores)
        self.last = Snapshot(Tree({}, store.load))
        self._store = store
        self._lock = threading.RLock()
        self._index = git.git_path(root, "index")
        self._tracked: tuple[Stamp | None, frozenset[str]] = (None, frozenset())
        self._pinned: frozenset[str] = frozenset()
        self._kept: tuple[frozenset[str], set[str]] | None = None
        self._known: dict[str, tuple[Stamp, Entry]] = {}

    def pin(self, paths: Iterable[str]) -> None:
        with self._lock:
            self._pinned = frozenset(paths)
            self._kept = None

    def snapshot(self) -> Snapshot:
        """Stat every file. This is what verdicts and receipts rest on."""
        with self._lock:
            return self._walk(learn=False)

    def learn_rules(self) -> Snapshot:
        """A snapshot under the ignore rules as they are on disk now, which hold from here on."""
        with self._lock:
            self.ignores = Ignores({OUTER: outer_rules(self.root)})
            return self._walk(learn=True)

    def survey(self) -> list[str]:
        """What is outside the tree. No file is read, so `last` has no tree after it."""
        with self._lock:
            return self._walk(learn=False, read=False).outside

    def refresh(self, paths: Iterable[str]) -> Tree:
        """The last tree with just these paths looked at again: quick, and only as good as the hints."""
        with self._lock:
            old = self.last
            found: dict[str, Entry | None] = {}
            for path in paths:
                if path in old.tree or not (self.ignores.hides(path) or path.startswith(tuple(old.outside))):
                    stamp = _stamp(f"{self.root}/{path}")
                    entry = stamp and self._entry(path, stamp)
                    if entry != old.tree.entries.get(path):
                        found[path] = entry
            self.last = Snapshot(old.tree.with_entries(found), old.stamps, old.outside)
            return self.last.tree

    def _walk(self, *, learn: bool, read: bool = True) -> Snapshot:
        kept, kept_folders = self._always_kept()
        entries, stamps, outside = {}, {}, []
        folders = [""]
        while folders:
            folder = folders.pop()
            children = _children(f"{self.root}/{folder}")
            if folder and folder not in kept_folders and not _FOREIGN.isdisjoint(children):
                outside.append(folder)
                continue
            if learn and ".gitignore" in children:
                self.ignores.add(folder, read_rules(self.root / folder / ".gitignore"))
            children.pop(".git", None)
            for name, child in children.items():
                path = folder + name
                if child.is_dir(follow_symlinks=False):
                    path += "/"
                    (folders if path in kept_folders or not self.ignores.hides(path) else outside).append(
                        path
                    )
                elif path not in kept and self.ignores.hides(path):
                    outside.append(path)
                elif read and (stamp := _stamp(child.path)) and (entry := self._entry(path, stamp)):
                    entries[path], stamps[path] = entry, stamp
        for path in self._known.keys() - entries.keys():
            del self._known[path]
        same = entries == self.last.tree.entries
        self.last = Snapshot(self.last.tree if same else Tree(entries, self._store.load), stamps, outside)
        return self.last

    def _always_kept(self) -> tuple[frozenset[str], set[str]]:
        stamp = _stamp(str(self._index))
        if stamp != self._tracked[0]:
            tracked = git.records(self.root, "ls-files", "-z")
            self._tracked = stamp, frozenset(filter(may_be_in_tree, tracked))
            self._kept = None
        if self._kept is None:
            paths = self._tracked[1] | self._pinned
            self._kept = paths, folders_above(paths)
        return self._kept

    def _entry(self, path: str, stamp: Stamp) -> Entry | None:
        known = self._known.get(path)
        if known and known[0] == stamp:
            return known[1]
        settled = _is_settled(stamp)
        _, mode, size, _, _ = stamp
        location = f"{self.root}/{path}"
        try:
            if stat.S_ISLNK(mode):
                entry = Entry(SYMLINK, self._store.add(os.fsencode(os.readlink(location))))
            elif stat.S_ISREG(mode):
                entry = Entry(EXECUTABLE if mode & 0o100 else FILE, self._store.add_file(location, size))
            else:
                return None
        except (FileNotFoundError, PermissionError):
            return None  # to a check, too, it is not there
        if settled:
            self._known[path] = stamp, entry
        return entry


def _is_settled(stamp: Stamp) -> bool:
    """Within one tick of the file system's clock, a second write would leave the same stamp."""
    ctime = stamp[4]
    tick = _SECOND // 50 if ctime % _SECOND else 2 * _SECOND
    return time.time_ns() - ctime > tick


def _stamp(location: str) -> Stamp | None:
    try:
        found = os.lstat(location)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    return found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _children(location: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(location) as children:
            return {child.name: child for child in children}
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}
