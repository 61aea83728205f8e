"""A workspace's store, outside the workspace: file contents by digest, trees, and the daemon's state."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

import platformdirs

from raebyes.link import RaebyesError, workspace_key
from raebyesd.storage import NewerVersion, took_lock
from raebyesd.trees import Entry, Tree, digest_of
from raebyesd.workspace.git import git_path

VERSION = 1
PIN = "raebyes-store"  # in the git folder
LARGE = 8 << 20  # a file past this size is copied, never held in memory
_SMALL = 4096  # to compress less than a disk block takes longer than to read, hash and store it
_SPARE_PAGES = 256


class StoreFailed(RaebyesError):
    pass


def locate(root: Path) -> tuple[Path, bool]:
    """The store's folder, and whether this repository has had one before.

    A note in the git folder pins it. Otherwise a daemon started under another HOME would take the
    tree as it stands for a new baseline.
    """
    key = workspace_key(str(root))
    if (folder := pinned(root)) and folder.name == key:
        return folder, True
    return home() / key, False


def pinned(root: Path) -> Path | None:
    note = git_path(root, PIN)
    return Path(os.fsdecode(note.read_bytes())) if note.is_file() else None


def home() -> Path:
    return platformdirs.user_state_path("raebyes")


def kept_for(runner: str, root: Path) -> Path:
    """A folder for the builds that a runner keeps between its runs in this workspace."""
    folder = home() / runner / workspace_key(str(root))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def pin(root: Path, folder: Path) -> None:
    note = git_path(root, PIN)
    if not note.is_file() or note.read_bytes() != os.fsencode(folder):  # a kill must not leave it empty
        note.write_bytes(os.fsencode(folder))


@contextmanager
def held(folder: Path) -> Iterator[bool]:
    """Whether no other daemon has the store. The lock beside the socket goes when `/tmp` is cleaned."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield _lock(descriptor)
    finally:
        os.close(descriptor)


def _lock(descriptor: int) -> bool:
    try:
        return took_lock(descriptor)
    except OSError:  # NFS cannot lock a folder
        return True


def unpin(root: Path) -> None:
    git_path(root, PIN).unlink(missing_ok=True)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failure = ""
        self._large = folder / "large"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._large.mkdir(exist_ok=True)
        self._lock = threading.Lock()
        self._trees: WeakValueDictionary[str, Tree] = WeakValueDictionary()
        self._model: Tree | None = None
        self._db = sqlite3.connect(folder / "store.sqlite", check_same_thread=False)
        try:
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise RaebyesError(f"The store in {folder} is damaged ({error}). Move it away.") from error
        if version > VERSION:
            raise NewerVersion(f"The store in {folder}")
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("PRAGMA cache_size = -8000")  # in KB: room for the index of 50,000 digests
        if version == VERSION:
            return  # with no write, so that it can be read while a daemon has it
        self._db.executescript(f"""
            PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
            CREATE TABLE IF NOT EXISTS records (name TEXT PRIMARY KEY, value TEXT NOT NULL);
            PRAGMA user_version = {VERSION};
        """)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """A failure takes back every `add` since the last `write`, so nothing may be written after one."""
        with self._lock:
            if not self.failure:
                try:
                    yield
                    return
                except sqlite3.DatabaseError as error:
                    self.failure = str(error)
            raise StoreFailed(f"The store in {self.folder} cannot be written: {self.failure}.")

    def add(self, content: bytes) -> str:
        """Keep these bytes. They are durable from the next `write`, which is what may refer to them."""
        digest = digest_of(content)
        with self._writing():
            small = len(content) <= _SMALL
            if small or not self._db.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone():
                packed = zlib.compress(content, 0 if small else 1)
                self._db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, packed))
        return digest

    def add_file(self, path: str, size: int) -> str:
        if size <= LARGE:
            with open(path, "rb", 0) as file:
                return self.add(file.read())
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if (self._large / digest).exists():
            return digest
        # The copy is hashed again: the file may have changed meanwhile.
        copy = self._large / f"{threading.get_ident()}.part"
        try:
            shutil.copyfile(path, copy)
        except OSError as error:
            copy.unlink(missing_ok=True)
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise StoreFailed(f"The store in {self.folder} has no room for {path}.") from error
            raise
        with copy.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        copy.replace(self._large / digest)
        return digest

    def load(self, digest: str) -> bytes:
        with self._lock:
            row = self._db.execute("SELECT content FROM blobs WHERE digest = ?", (digest,)).fetchone()
        return zlib.decompress(row[0]) if row else (self._large / digest).read_bytes()

    def has(self, digest: str) -> bool:
        with self._lock:
            row = self._db.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone()
        return bool(row) or (self._large / digest).exists()

    def _head(self, digest: str, size: int) -> bytes:
        with suppress(FileNotFoundError), (self._large / digest).open("rb") as file:
            return file.read(size)
        return self.load(digest)[:size]

    def export(self, digest: str, target: str, load: Callable[[str], bytes]) -> None:
        """`load` is that of the file's tree, which may hold contents that were never stored."""
        if os.access(large := f"{self._large}/{digest}", os.F_OK):
            shutil.copyfile(large, target)
        else:
            with open(target, "wb") as file:
                file.write(load(digest))

    def add_tree(self, tree: Tree) -> str:
        """Keep the listing of a tree whose files are already here."""
        if tree.hash not in self._trees:
            self.add(tree.listing())
            if tree.load == self.load:
                self._trees[tree.hash] = tree
        return tree.hash

    def tree(self, tree_hash: str) -> Tree:
        if known := self._trees.get(tree_hash):
            return known
        return self.akin(self.tree_of(Tree.from_listing(self.load(tree_hash), self.load).entries))

    def tree_of(self, entries: Mapping[str, Entry]) -> Tree:
        return Tree(entries, self.load, self._head)

    def akin(self, tree: Tree) -> Tree:
        """The same files, sharing their table with the last such tree's, so that the two compare quickly."""
        if self._model:
            tree = self._model.with_paths_from(tree, tree.differing(self._model))
        self._model = tree
        return tree

    def read(self, name: str) -> str | None:
        with self._lock:
            row = self._db.execute("SELECT value FROM records WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def write(self, name: str, value: str) -> None:
        with self._writing(), self._db:
            # Most hooks leave the state as it was, and then no page is written.
            self._db.execute(
                "INSERT INTO records VALUES (?, ?) ON CONFLICT (name) "
                "DO UPDATE SET value = excluded.value WHERE value != excluded.value",
                (name, value),
            )

    def keep_only(self, tree_hashes: Iterable[str]) -> None:
        """Drop every content that these trees do not hold. Only safe before any other tree is made."""
        wanted = set(tree_hashes)
        wanted |= {entry.digest for each in wanted for entry in self.tree(each).entries.values()}
        with self._writing(), self._db:
            unwanted = [row for row in self._db.execute("SELECT digest FROM blobs") if row[0] not in wanted]
            self._db.executemany("DELETE FROM blobs WHERE digest = ?", unwanted)
        for file in self._large.iterdir():
            if file.name not in wanted:
                file.unlink()
        pages, free = (
            self._db.execute(f"PRAGMA {each}_count").fetchone()[0] for each in ("page", "freelist")
        )
        if free > max(pages // 2, _SPARE_PAGES):
            with suppress(sqlite3.OperationalError):  # it needs room of its own
                self._db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
