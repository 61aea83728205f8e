"""The golden bytes, and the reflex that puts them back.

Damage that is plainly the agent's is undone here, with no call to git, the keeper or the journal. Any other
change becomes a suspect, which the clerk decides on.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from raebyesd.guards.vault import scope
from raebyesd.guards.vault.disk import MOST_FILES, Copy, Disk, seen
from raebyesd.guards.vault.history import Activity
from raebyesd.guards.vault.record import Record
from raebyesd.guards.vault.scope import Role
from raebyesd.guards.vault.witness import Witness
from raebyesd.setup import shims
from raebyesd.trees import FILE
from raebyesd.turns.presence import Author
from raebyesd.workspace import lineage
from raebyesd.workspace.ignore import folders_above, is_cache

MOST_WAITING = 50  # restores of one path that the clerk has yet to write down


@dataclass(kw_only=True)
class Suspect:
    copy: Copy | None
    # None while the witness waits for a hook.
    author: Author | None
    # Git may have done it, and HEAD was here before.
    stirred: bool
    was: lineage.Position
    turn: int
    doubt: str = "It changed while a process of the agent's was running, so it may not be your edit."
    first: float = field(default_factory=time.monotonic)
    last: float = field(default_factory=time.monotonic)
    # How things stood when the clerk last left it to git.
    left_at: object = None


@dataclass(kw_only=True)
class Undoing:
    found: Copy | None
    golden: Copy | None
    parked: list[Path] = field(default_factory=list)
    excused: bool = False
    commands: str = ""
    failure: str = ""
    time: float = field(default_factory=time.monotonic)


class Patrol:
    """`lock` guards every field. It may be taken with the keeper's held, never the other way round."""

    def __init__(self, root: Path, record: Record, witness: Witness) -> None:
        self.lock = threading.RLock()
        self.work = threading.Event()
        self.git = Activity(root)
        self.disk = Disk(root, self.git.folder / "raebyes-displaced")
        self.golden: dict[str, Copy | None] = {}
        self.suspects: dict[str, Suspect] = {}
        self.undone: dict[str, list[Undoing]] = {}
        # What the baseline has, for files that were in breach of it when the daemon started.
        self.rightful: dict[str, bytes | None] = {}
        self.calm = self.git.stamp(), lineage.position(root)
        self._record = record
        self._witness = witness
        self._roles: dict[str, Role] = {}
        self._folders: tuple[str, ...] = ()
        self._above: set[str] = set()

    def role(self, path: str) -> Role | None:
        if path in self._roles:
            return self._roles[path]
        folder = next((each for each in self._folders if path.startswith(each)), None)
        return self._roles[folder] if folder and not is_cache(path) else None

    def cover(self, roles: Mapping[str, Role]) -> list[str]:
        """What is newly covered is golden as it stands. Returns the folders that have too many files."""
        with self.lock:
            new = [path for path in roles if path not in self._roles]
            found = {path: self._files(path) if path.endswith("/") else [path] for path in new}
            crowded = [path for path, files in found.items() if len(files) > MOST_FILES]
            self._roles = {path: role for path, role in roles.items() if path not in crowded}
            self._folders = tuple(path for path in self._roles if path.endswith("/"))
            self._above = folders_above(self._roles) | {*self._folders}
            self.golden = {path: copy for path, copy in self.golden.items() if self.role(path)}
            self.suspects = {path: each for path, each in self.suspects.items() if self.role(path)}
            for path in (path for files in found.values() for path in files):
                if self.role(path) and path not in self.golden:
                    self.disk.trust_folders(path)
                    self.golden[path] = self.look(path)
            return crowded

    def _files(self, folder: str) -> list[str]:
        files = (path for path in self.disk.members(folder) if not path.endswith("/"))
        return list(islice(files, MOST_FILES + 1))

    def folders(self) -> set[str]:
        with self.lock:
            return {"", *self._above, *folders_above(self.golden)}

    def look(self, path: str) -> Copy | None:
        return self.disk.look(path, through=self.role(path) is Role.SETTINGS)

    def tripped(self, path: str) -> None:
        if not path or f"{path}/" in self._above or (self.role(path) and path not in self.golden):
            self.sweep()
            self.work.set()
        elif path in self.golden:
            self.check([path])

    def sweep(self) -> None:
        with self.lock, self._witness.sweeping():
            self.check({*self.golden, *(path for folder in self._folders for path in self._files(folder))})

    def check(self, paths: Iterable[str]) -> None:
        with self.lock:
            for path in paths:
                found, golden = self.look(path), self.golden.get(path)
                known = self.suspects.get(path)
                if found == golden:
                    self.suspects.pop(path, None)
                elif self.role(path) and not (known and known.copy == found):
                    self._react(path, found, known)

    def _react(self, path: str, found: Copy | None, known: Suspect | None) -> None:
        author = self._witness.at_once(path)
        stamp = self.git.stamp()
        stirred = bool(stamp[0] or stamp != self.calm[0] or (known and known.stirred))
        stirred |= path in self._record.conflicted
        if author is Author.AGENT and not stirred and not self.is_harmless(path, found):
            self.undo(path, found)
            return
        suspect = Suspect(
            copy=found, author=author, stirred=stirred, was=self.calm[1], turn=self._witness.turn
        )
        if known:
            suspect.was, suspect.first = known.was, suspect.first if known.left_at else known.first
        self.suspects[path] = suspect
        if author is None:
            self._witness.later(path, lambda told: self._attribute(path, told))
        self.work.set()

    def _attribute(self, path: str, author: Author) -> None:
        with self.lock:
            if (suspect := self.suspects.get(path)) and suspect.author is None:
                suspect.author = author
        self.work.set()

    def is_harmless(self, path: str, found: Copy | None) -> bool:
        golden, role = self.golden.get(path), self.role(path)
        if golden and not golden.restorable:
            return True
        if path in self.rightful and self.rightful[path] == seen(found):
            return True
        # A lost shim earns nobody a receipt, and `git clean -x` fails if one comes back at once.
        if found is None and path.startswith(shims.FOLDER):
            return True
        if role is Role.SETTINGS:
            return scope.is_clients_write(path, golden, found)
        if role is not Role.INSTRUCTIONS:
            return False
        return golden is None or path in self._record.newcomers or scope.is_respaced(golden, found)

    def undo(self, path: str, found: Copy | None, *, excused: bool = False) -> None:
        with self.lock:
            waiting = self.undone.get(path, [])
            # Without git's folder the workspace itself is being removed.
            if len(waiting) >= MOST_WAITING or not os.path.isdir(self.git.folder):
                return
            undoing = Undoing(found=found, golden=self.golden.get(path), excused=excused)
            try:
                self.disk.restore(path, undoing.golden, undoing.parked)
            except (FileExistsError, FileNotFoundError):
                pass  # the writer is still at it, and its next event brings us back
            except OSError as error:
                undoing.failure = error.strerror or str(error)
            undoing.commands = self._witness.commands()
            self.suspects.pop(path, None)
            self.undone[path] = [*waiting, undoing]
        if not waiting:
            self.work.set()

    def install(self, path: str, copy: Copy | None) -> None:
        """The daemon's own write. Bytes that it finds there and does not know go to the quarantine."""
        with self.lock:
            found, golden = self.look(path), self.golden.get(path)
            undoing = Undoing(found=found, golden=golden, excused=True)
            try:
                if copy and not copy.target and found == golden and path.startswith(".raebyes/"):
                    self.disk.make_folders(path, undoing.parked)
                    self.disk.replace(path, copy)
                else:
                    self.disk.restore(path, copy, undoing.parked)
            finally:
                if undoing.parked:
                    self.undone.setdefault(path, []).append(undoing)
                    self.work.set()
            if self.role(path):
                self.golden[path] = self.look(path) if copy and copy.target else copy
                self.suspects.pop(path, None)

    def write(self, path: str, content: bytes | None) -> None:
        with self.lock:
            golden = self.golden.get(path)
            mode = golden.mode if golden and golden.restorable and not golden.target else FILE
            self.install(path, None if content is None else Copy(mode, content))

    @contextmanager
    def rewriting(self, paths: Collection[str]) -> Iterator[None]:
        """The daemon writes these files in the block. They become golden, also where a link leads to one."""
        root = self.disk.root
        with self.lock:
            yield
            for path in filter(self.role, {*self.golden, *paths}):
                if os.path.relpath(os.path.realpath(root / path), root) in paths:
                    self.golden[path] = self.look(path)
                    self.suspects.pop(path, None)
