"""What tells that a file or a folder is as it was, without reading it."""

from __future__ import annotations

import marshal
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

# Inode, mode, size, mtime and ctime. A process can put mtime back, but not ctime.
Stamp = tuple[int, int, int, int, int]
UNREACHABLE = (FileNotFoundError, NotADirectoryError, PermissionError)

stamp_in: Callable[[os.stat_result], Stamp] = attrgetter(
    "st_ino", "st_mode", "st_size", "st_mtime_ns", "st_ctime_ns"
)
_SECOND = 1_000_000_000


def stamp_of(location: str, folder: int | None = None) -> Stamp | None:
    try:
        return stamp_in(os.lstat(location, dir_fd=folder))
    except UNREACHABLE:
        return None


def is_settled(stamp: Stamp) -> bool:
    """Within one tick of the file system's clock, a second write would leave the same stamp."""
    tick = _SECOND // 50 if _is_fine(stamp) else 2 * _SECOND
    return time.time_ns() - stamp[4] > tick


def vouches_for_names(folder: Stamp) -> bool:
    """Whether a name that comes or goes will move it. One with whole seconds is not relied on for that."""
    return _is_fine(folder) and is_settled(folder)


def _is_fine(stamp: Stamp) -> bool:
    return stamp[4] % _SECOND != 0


def packed_stamps(names: Sequence[str], folder: int) -> bytes:
    """Of the files in an open folder. Most of a verdict's time goes here."""
    lstat, stamp = os.lstat, stamp_in
    found: Sequence[Stamp | None]
    try:
        found = [stamp(lstat(name, dir_fd=folder)) for name in names]
    except UNREACHABLE:
        found = [stamp_of(name, folder) for name in names]
    # A fifth of the tuples' memory. This version has no back-references, so equal stamps give equal bytes.
    return marshal.dumps(found, 2)


@dataclass(frozen=True, slots=True)
class Listing:
    """One folder under the ignore rules. A folder's path ends with a slash."""

    # The folder's own, which moves when a name in it comes or goes. None where that cannot be relied on.
    stamp: Stamp | None
    names: Sequence[str] = ()  # of its files
    folders: Sequence[str] = ()
    outside: Sequence[str] = ()
    packed: bytes = marshal.dumps([], 2)
    # The files that must be read again whatever their stamps say.
    unsure: frozenset[str] = frozenset()

    def stamps(self) -> dict[str, Stamp | None]:
        return dict(zip(self.names, marshal.loads(self.packed), strict=True))

    def sure_stamps(self) -> dict[str, Stamp | None]:
        return self.stamps() | dict.fromkeys(self.unsure)


NOTHING = Listing(None)
