"""What lies at a protected path, and the putting of something else there without destroying it."""

from __future__ import annotations

import itertools
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec

from raebyesd.workspace.ignore import folders_above, is_cache
from raebyesd.workspace.stamps import stamp_in

LARGEST = 16 << 20
MOST_FILES = 500  # in one protected folder
_SETTLED = 2_000_000_000  # nanoseconds; within one tick of the clock, two writes can leave one stamp


class Copy(msgspec.Struct, frozen=True):
    mode: int
    # A file's bytes, or a link's target, as in a tree.
    content: bytes = b""
    # The size of a file that is too large to be held.
    oversize: int = 0
    # What a client would read through a link, for the files that are compared by meaning.
    behind: bytes | None = None

    @property
    def target(self) -> str:
        return os.fsdecode(self.content) if stat.S_ISLNK(self.mode) else ""

    @property
    def restorable(self) -> bool:
        return bool(self.target) or (stat.S_ISREG(self.mode) and not self.oversize)


def content(copy: Copy | None) -> bytes | None:
    return copy.content if copy else None


def seen(copy: Copy | None) -> bytes | None:
    """What a client reads there."""
    return copy.behind if copy and copy.target else content(copy)


def read(location: str | Path, *, through: bool = False) -> Copy | None:
    try:
        found = os.lstat(location)
        if stat.S_ISLNK(found.st_mode):
            behind = read(os.path.realpath(location)) if through else None
            return Copy(found.st_mode, os.fsencode(os.readlink(location)), behind=content(behind))
    except OSError:
        return None
    if not stat.S_ISREG(found.st_mode) or found.st_size > LARGEST:
        return Copy(found.st_mode, oversize=found.st_size if stat.S_ISREG(found.st_mode) else 0)
    try:
        # It may have become a pipe meanwhile, which would never open.
        descriptor = os.open(location, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            return Copy(found.st_mode, os.read(descriptor, found.st_size + 1))
        finally:
            os.close(descriptor)
    except PermissionError:
        return Copy(found.st_mode)
    except OSError:
        return None


def origin(parked: Path) -> str:
    return unquote(parked.name.partition("-")[2], errors="surrogateescape")


class Disk:
    """Displaced files are moved to `yard` whole, so a writer that still has one open loses nothing."""

    def __init__(self, root: Path, yard: Path) -> None:
        self.root = root
        self.yard = yard
        # The folders that rightly are links. Nothing is read or written through any other.
        self._links: dict[str, str] = {}
        self._known: dict[str, tuple[object, Copy | None]] = {}
        self._spare_name = f"{yard}.part"
        self._spare: int | None = None
        self._numbers = itertools.count(time.time_ns())

    def look(self, path: str, *, through: bool = False) -> Copy | None:
        location = f"{self.root}/{path}"
        try:
            found = os.lstat(location)
        except OSError:
            self._known.pop(path, None)
            return None
        if not all(map(self._is_sound, folders_above([path]))):
            return None
        stamp = stamp_in(found)
        if (known := self._known.get(path)) and known[0] == stamp:
            return known[1]
        settled = time.time_ns() - found.st_ctime_ns > _SETTLED
        copy = read(location, through=through)
        if settled and copy and not copy.target:
            self._known[path] = stamp, copy
        return copy

    def members(self, folder: str) -> Iterator[str]:
        """Files, and folders with their final slash."""
        with suppress(OSError), os.scandir(f"{self.root}/{folder}") as children:
            for child in children:
                path = folder + child.name + ("/" if child.is_dir(follow_symlinks=False) else "")
                if not is_cache(path):
                    yield path
                    yield from self.members(path) if path.endswith("/") else ()

    def trust_folders(self, path: str) -> None:
        for folder in folders_above([path]):
            self._links.pop(folder, None)
            with suppress(OSError):
                self._links[folder] = os.readlink(self.root / folder)

    def _is_sound(self, folder: str) -> bool:
        location = f"{self.root}/{folder[:-1]}"
        with suppress(OSError):
            if folder in self._links:
                return os.readlink(location) == self._links[folder]
            return stat.S_ISDIR(os.lstat(location).st_mode)
        return False

    def restore(self, path: str, copy: Copy | None, parked: list[Path]) -> None:
        """Adds what it displaced to `parked`, also if it then fails because a writer was quicker."""
        self.make_folders(path, parked)
        self.park(path, parked)
        location = f"{self.root}/{path}"
        if copy and copy.target:
            os.symlink(copy.target, location)
        elif copy:
            self._create(location, copy)

    def _create(self, location: str, copy: Copy) -> None:
        """Unlike a rename, a link replaces nothing that has appeared meanwhile."""
        try:
            spare, self._spare = self._spare, None
            _fill(spare or self._new_spare(), copy)
            os.link(self._spare_name, location)
        except FileExistsError:
            raise
        except OSError:  # git's folder is on another device, or this one has no hard links
            _fill(_open_new(location), copy)
        finally:
            with suppress(OSError):
                self._spare = self._new_spare()

    def _new_spare(self) -> int:
        """An empty file made ahead of need, because making one is the slowest step of a restore."""
        with suppress(FileNotFoundError):
            os.unlink(self._spare_name)
        return _open_new(self._spare_name)

    def close(self) -> None:
        with suppress(OSError):
            os.unlink(self._spare_name)

    def replace(self, path: str, copy: Copy) -> None:
        """Atomic, for a file whose present bytes need no keeping."""
        part = self.root / ".raebyes" / f"{next(self._numbers)}.part"
        try:
            _fill(_open_new(str(part)), copy)
            part.replace(self.root / path)
        finally:
            part.unlink(missing_ok=True)

    def make_folders(self, path: str, parked: list[Path]) -> None:
        for folder in sorted(folders_above([path])):
            location = self.root / folder
            if not self._is_sound(folder):
                self.park(folder[:-1], parked)
                if folder in self._links:
                    location.symlink_to(self._links[folder])
                else:
                    location.mkdir()
            elif not os.access(location, os.W_OK | os.X_OK):
                location.chmod(location.stat().st_mode | stat.S_IRWXU)

    def park(self, path: str, parked: list[Path]) -> None:
        location = f"{self.root}/{path}"
        if os.path.lexists(location):
            name = quote(path, safe="", errors="surrogateescape")[-200:]
            place = self.yard / f"{next(self._numbers)}-{name}"
            try:
                os.rename(location, place)
            except OSError:  # there is no yard yet, or it is on another device
                self.yard.mkdir(mode=0o700, exist_ok=True)
                shutil.move(location, place)
            parked.append(place)


def _open_new(location: str) -> int:
    return os.open(location, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def _fill(descriptor: int, copy: Copy) -> None:
    """Closes it too. A file object would add system calls, and another thread takes the GIL at each."""
    try:
        os.fchmod(descriptor, stat.S_IMODE(copy.mode))
        rest = memoryview(copy.content)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    finally:
        os.close(descriptor)
