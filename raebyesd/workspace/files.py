"""Snapshots of the working tree. A file is read again only when its stamp says that it may have changed."""

from __future__ import annotations

import os
import stat
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from raebyesd.trees import EXECUTABLE, FILE, SYMLINK, Entry, Tree
from raebyesd.workspace import git
from raebyesd.workspace.ignore import (
    OUTER,
    Ignores,
    folders_above,
    may_be_in_tree,
    outer_rules,
    parent,
    read_rules,
)
from raebyesd.workspace.stamps import (
    NOTHING,
    UNREACHABLE,
    Listing,
    Stamp,
    is_settled,
    packed_stamps,
    stamp_in,
    stamp_of,
    vouches_for_names,
)
from raebyesd.workspace.store import Store

# From this many files on, a walk or a copy of them all is a wait that a person can feel.
LARGE = 2000

# The marks of another repository, a virtual environment and cargo's `target`.
_FOREIGN = frozenset({".git", "pyvenv.cfg", ".rustc_info.json"})


@dataclass(frozen=True)
class Snapshot:
    tree: Tree
    listings: Mapping[str, Listing] = field(default_factory=dict)
    # The topmost paths that were left out. A folder's ends with a slash.
    outside: list[str] = field(default_factory=list)

    def touched_by(self, later: Snapshot) -> Iterator[str]:
        """The files that were written since, even if with the same bytes."""
        for folder, listing in self.listings.items():
            if (now := later.listings.get(folder, NOTHING)) is not listing:
                paths = (folder + name for name, _ in listing.stamps().items() - now.stamps().items())
                yield from (path for path in paths if path in self.tree)


class _Kept(NamedTuple):
    paths: frozenset[str]
    folders: set[str]


class Files:
    """The tree is what git tracks, what is `pinned`, and whatever else `ignores` does not hide."""

    def __init__(self, root: Path, store: Store, ignores: dict[str, str]) -> None:
        self.root = root
        self.ignores = Ignores(ignores)
        self.last = Snapshot(store.tree_of({}))
        self._store = store
        self._lock = threading.RLock()
        self._index = git.git_path(root, "index")
        self._tracked: tuple[Stamp | None, frozenset[str]] = (None, frozenset())
        self._pinned: frozenset[str] = frozenset()
        self._kept, self._stale = _Kept(frozenset(), set()), True
        # Of the last walk: the listings that still hold, their rules, and the tree that its stamps stand for.
        self._listed: dict[str, Listing] = {}
        self._listed_under = self.ignores
        self._walked = self.last.tree
        self._refreshed: set[str] = set()

    def pin(self, paths: Iterable[str]) -> None:
        with self._lock:
            self._pinned, self._stale = frozenset(paths), True

    def snapshot(self) -> Snapshot:
        """Stat every file. This is what verdicts and receipts rest on."""
        with self._lock:
            return self._walk(learn=False)

    def learn_rules(self) -> Snapshot:
        """A snapshot under the ignore rules as they are on disk now, which hold from here on."""
        with self._lock:
            outer = {OUTER: outer_rules(self.root)}
            same = self._listed_under is self.ignores and self.ignores.texts == outer | self._rules_on_disk()
            self.ignores = Ignores(self.ignores.texts if same else outer)
            if same:
                self._listed_under = self.ignores
            return self._walk(learn=True)

    def _rules_on_disk(self) -> dict[str, str]:
        """In the folders that the last walk went through."""
        folders = self.last.listings.keys() - self.last.outside
        found = (each for each in folders if os.path.lexists(f"{self.root}/{each}.gitignore"))
        return {folder: read_rules(self.root / folder / ".gitignore") for folder in found}

    def survey(self) -> list[str]:
        """What is outside the tree. No file is read, so `last` has no tree after it."""
        with self._lock:
            return self._walk(learn=False, read=False).outside

    def refresh(self, paths: Iterable[str]) -> Tree:
        """The last tree with just these paths looked at again: quick, and only as good as the hints."""
        with self._lock:
            old = self.last
            known = cache(lambda folder: old.listings.get(folder, NOTHING).sure_stamps())
            found: dict[str, Entry | None] = {}
            for path in paths:
                if path in old.tree or not (self.ignores.hides(path) or path.startswith(tuple(old.outside))):
                    self._refreshed.add(path)
                    stamp, folder = stamp_of(f"{self.root}/{path}"), parent(path)
                    same = stamp and stamp == known(folder).get(path[len(folder) :])
                    entry = self._walked.entries.get(path) if same else stamp and self._read(path, stamp)
                    if entry != old.tree.entries.get(path):
                        found[path] = entry
            self.last = replace(old, tree=old.tree.with_entries(found))
            return self.last.tree

    def revisit(self) -> Snapshot:
        """A walk of just the folders above what was refreshed. It, too, is only as good as the hints."""
        with self._lock:
            return self._walk(learn=False, only={"", *folders_above(self._refreshed)})

    def _walk(self, *, learn: bool, read: bool = True, only: set[str] | None = None) -> Snapshot:
        before, kept = self.last.listings, self._always_kept()
        listed = self._listed if read and self._listed_under is self.ignores else {}
        listings: dict[str, Listing] = {}
        changes: dict[str, Entry | None] = {}
        folders = [""]
        while folders:
            folder = folders.pop()
            if only and folder not in only and (known := listed.get(folder)) and not known.unsure:
                listings[folder] = known
                folders += known.folders
                continue
            try:
                descriptor = os.open(f"{self.root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
            except UNREACHABLE:
                continue
            try:
                listing, stamp = listed.get(folder, NOTHING), stamp_in(os.fstat(descriptor))
                if listing.stamp != stamp:
                    listing = self._list(folder, descriptor, stamp, kept, learn)
                if not read:
                    listing = replace(listing, names=())
                listing = self._stamped(folder, descriptor, listing, before.get(folder, NOTHING), changes)
            finally:
                os.close(descriptor)
            listings[folder] = listing
            folders += listing.folders
        for folder in before.keys() - listings.keys():
            changes |= dict.fromkeys(folder + name for name in before[folder].names)
        self._listed, self._listed_under = dict(listings) if read else {}, self.ignores
        self._refreshed = set()
        outside = [path for listing in listings.values() for path in listing.outside]
        self.last = Snapshot(self._tree_with(changes), listings, outside)
        return self.last

    def _tree_with(self, changes: dict[str, Entry | None]) -> Tree:
        """The last tree itself where nothing differs, since much is cached by the tree."""
        tree = self._walked.with_entries(changes)
        if not self._walked.entries:
            tree = self._store.akin(tree)
        self._walked = tree if tree.differing(self.last.tree) else self.last.tree
        return self._walked

    def _list(self, folder: str, descriptor: int, stamp: Stamp, kept: _Kept, learn: bool) -> Listing:
        own = stamp if vouches_for_names(stamp) else None
        children = _children(descriptor)
        if folder and folder not in kept.folders and not _FOREIGN.isdisjoint(children):
            return Listing(own, outside=[folder])
        if learn and ".gitignore" in children:
            self.ignores.add(folder, read_rules(self.root / folder / ".gitignore"))
        children.pop(".git", None)
        names: list[str] = []
        folders: list[str] = []
        outside: list[str] = []
        for name, is_folder in children.items():
            path = f"{folder}{name}/" if is_folder else folder + name
            if path not in (kept.folders if is_folder else kept.paths) and self.ignores.hides(path):
                outside.append(path)
            elif is_folder:
                folders.append(path)
            else:
                names.append(name)
        return Listing(own, names, folders, outside)

    def _stamped(
        self, folder: str, descriptor: int, listing: Listing, old: Listing, changes: dict[str, Entry | None]
    ) -> Listing:
        """With its files' stamps. What differs from `old` is read, and goes into `changes`."""
        packed = packed_stamps(listing.names, descriptor)
        if listing is old and packed == old.packed and not old.unsure:
            return old
        listing, known, unsure = replace(listing, packed=packed), old.sure_stamps(), set()
        for name, stamp in listing.stamps().items():
            if known.pop(name, None) != stamp or stamp is None:
                settled = stamp and is_settled(stamp)
                changes[folder + name] = entry = stamp and self._read(folder + name, stamp)
                if not (settled and entry):
                    unsure.add(name)
        changes.update(dict.fromkeys(folder + name for name in known))
        return replace(listing, unsure=frozenset(unsure))

    def _always_kept(self) -> _Kept:
        stamp = stamp_of(str(self._index))
        if stamp != self._tracked[0]:
            tracked = git.records(self.root, "ls-files", "-z")
            self._tracked, self._stale = (stamp, frozenset(filter(may_be_in_tree, tracked))), True
        if self._stale and (paths := self._tracked[1] | self._pinned) != self._kept.paths:
            for folder in {"", *folders_above(paths ^ self._kept.paths)} if self._listed else ():
                self._listed.pop(folder, None)
            self._kept = _Kept(paths, folders_above(paths))
        self._stale = False
        return self._kept

    def _read(self, path: str, stamp: Stamp) -> Entry | None:
        _, mode, size, _, _ = stamp
        location = f"{self.root}/{path}"
        try:
            if stat.S_ISLNK(mode):
                return Entry(SYMLINK, self._store.add(os.fsencode(os.readlink(location))))
            if stat.S_ISREG(mode):
                return Entry(EXECUTABLE if mode & 0o100 else FILE, self._store.add_file(location, size))
        except (FileNotFoundError, PermissionError):
            pass  # to a check, too, it is not there
        return None


def _children(descriptor: int) -> dict[str, bool]:
    """Each with whether it is a folder."""
    try:
        with os.scandir(descriptor) as children:
            return {child.name: child.is_dir(follow_symlinks=False) for child in children}
    except UNREACHABLE:
        return {}
