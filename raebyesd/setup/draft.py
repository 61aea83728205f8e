"""Changes to files, all worked out before any is made, so that one bad file changes nothing."""

from __future__ import annotations

import difflib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from raebyes.account import Line, printable
from raebyes.link import RaebyesError
from raebyesd.trees import FILE

LARGEST = 64 << 20


class File(NamedTuple):
    mode: int
    # Its bytes, or a link's target.
    content: bytes


class Draft:
    """A path is from the root, or absolute for a file outside it, as a linked worktree's hooks are."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.before: dict[str, File | None] = {}
        self._after: dict[str, File | None] = {}
        # The files that were reached through a link.
        self.linked: set[str] = set()
        self.notes: list[str] = []

    @property
    def changes(self) -> dict[str, File | None]:
        return {path: file for path, file in self._after.items() if file != self.before[path]}

    def name(self, location: Path) -> str:
        return str(location.relative_to(self.root) if location.is_relative_to(self.root) else location)

    def look(self, path: str) -> File | None:
        if path not in self.before:
            self.before[path] = _read(self.root / path)
        return self._after.get(path, self.before[path])

    def put(self, path: str, file: File | None) -> None:
        self.look(path)
        for folder in (self.root / path).parents if file else ():
            if folder.is_file():
                raise RaebyesError(
                    f"{self.name(folder)} is a file, and {path} needs a folder there. "
                    "Move it away and try again; nothing was written."
                )
        self._after[path] = file

    def follow(self, path: str) -> str:
        return self.name(Path(os.path.realpath(self.root / path)))

    def read(self, path: str) -> bytes | None:
        file = self.look(self.follow(path))
        return file and file.content

    def edit(self, path: str, change: Callable[[bytes | None], bytes | None], mode: int = FILE) -> None:
        """A link stays a link, and the file that it leads to gets the bytes."""
        real = self.follow(path)
        file = self.look(real)
        try:
            content = change(file and file.content)
        except ValueError as error:
            raise RaebyesError(f"{error}. Mend it and try again; nothing was written.") from error
        if content == (file and file.content):
            return
        if real != path:
            if os.path.isabs(real):
                self.notes.append(f"{path} leads out of the project, to {real}, so it was left as it is.")
                return
            self.linked.add(real)
        self.put(real, None if content is None else File(file.mode if file else mode, content))

    def write(self) -> None:
        """Every new file is complete on the disk before the first takes its place."""
        changes, parts = self.changes, {}
        try:
            for path, file in changes.items():
                if file:
                    parts[path] = self.root / f"{path}.{os.getpid()}.part"
                    _create(parts[path], file)
            for path, part in parts.items():
                part.replace(self.root / path)
        finally:
            for part in filter(os.path.lexists, parts.values()):
                part.unlink()
        for path in changes.keys() - parts.keys():
            (self.root / path).unlink(missing_ok=True)

    def diff(self) -> Iterator[Line]:
        styles = {"+": "new", "-": "old"}
        for path, file in self.changes.items():
            old = self.before[path]
            names = path if old else os.devnull, path if file else os.devnull
            for line in difflib.unified_diff(_lines(old), _lines(file), *names, lineterm=""):
                yield styles.get(line[0], ""), printable(line)


def _lines(file: File | None) -> list[str]:
    if file is None:
        return []
    if b"\0" in file.content:
        return [f"({len(file.content)} bytes of a program)"]
    text = file.content.decode(errors="surrogateescape")
    return [f"(a link to {text})"] if stat.S_ISLNK(file.mode) else text.splitlines()


def _read(location: Path) -> File | None:
    try:
        found = location.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(found.st_mode):
        return File(found.st_mode, os.fsencode(os.readlink(location)))
    if not stat.S_ISREG(found.st_mode) or found.st_size > LARGEST:
        raise RaebyesError(f"{location} is not a plain file of at most {LARGEST >> 20} MB. Move it away.")
    return File(found.st_mode, location.read_bytes())


def _create(location: Path, file: File) -> None:
    location.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(file.mode):
        location.symlink_to(os.fsdecode(file.content))
        return
    with location.open("xb") as stream:
        os.fchmod(stream.fileno(), stat.S_IMODE(file.mode))
        stream.write(file.content)
