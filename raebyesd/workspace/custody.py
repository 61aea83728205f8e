"""Which folder a store belongs to. It follows a move, serves no later clone, and goes after its workspace.

A store is named by its workspace's path, which says none of that. So it holds a deed as well.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import struct
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from raebyes.link import workspace_key
from raebyesd.workspace import store
from raebyesd.workspace.git import git_path

DEED = "workspace.json"
KEPT_DAYS = 30  # since a daemon last had the store of a workspace that is gone
PATIENCE = 10  # seconds for the daemon of a moved workspace to end
_REPLACED = ".replaced-"
_SPARED = "quarantine"
_STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = 0x800, 256, 80


class Deed(msgspec.Struct, kw_only=True):
    version: int = 1
    root: bytes
    identity: str
    # While this is not mounted, the workspace may be away and not gone.
    mount: bytes


def identity(folder: Path | bytes) -> str:
    """It outlives a move. An inode's number alone will not do, since the next new folder often gets it."""
    try:
        found = os.stat(folder)
    except OSError:
        return ""
    born, answer = getattr(found, "st_birthtime", 0), ctypes.create_string_buffer(_STATX_SIZE)
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if statx and not statx(0, os.fsencode(folder), 0, _STATX_BTIME, answer):
        born = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return f"{found.st_ino} {born}"


def settle(root: Path) -> None:
    """Before a daemon takes its store. Removing the pin alone drops no baseline."""
    folder, pinned = store.locate(root)
    if pinned:
        return
    own, earlier = identity(root), store.pinned(root)
    if (deed := _deed_in(folder)) and deed.identity != own:
        store.pin(root, folder)  # so the first verdict says that the baseline began anew
        _move(folder, folder.with_name(f"{folder.name}{_REPLACED}{time.time_ns()}"))
    if earlier and (deed := _deed_in(earlier)) and deed.identity == own != identity(deed.root):
        target = earlier.with_name(folder.name)
        if _move(earlier, target):
            store.pin(root, target)


def _move(folder: Path, target: Path) -> bool:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline and not target.exists():
        with store.held(folder) as free:
            if free:
                folder.rename(target)
                return True
        time.sleep(0.05)
    return False


class Custody:
    """A daemon's, from when it has the store."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._pin, self._identity = root, git_path(root, store.PIN), identity(root)
        mount = next(each for each in (root, *root.parents) if os.path.ismount(each))
        deed = Deed(root=os.fsencode(root), identity=self._identity, mount=os.fsencode(mount))
        part = folder / f"{DEED}.part"
        part.write_bytes(msgspec.json.encode(deed))
        part.replace(folder / DEED)

    def is_gone(self) -> bool:
        return not self._pin.parent.exists()

    def is_replaced(self) -> bool:
        """By another repository at the same path."""
        return not self._pin.exists() and not self.is_gone() and identity(self._root) != self._identity


def prune(home: Path) -> None:
    """The stores of workspaces that are long gone, and their builds. A quarantine stays."""
    for folder in (each.parent for each in home.glob(f"*/{DEED}")):
        with suppress(OSError):
            if (deed := _deed_in(folder)) and _is_abandoned(folder, deed):
                _empty(folder)


def _is_abandoned(folder: Path, deed: Deed) -> bool:
    current = folder.name == workspace_key(os.fsdecode(deed.root))
    if not (_REPLACED in folder.name or (current and _is_deleted(deed))):
        return False
    return time.time() - max(each.lstat().st_mtime for each in folder.iterdir()) > KEPT_DAYS * 86_400


def _is_deleted(deed: Deed) -> bool:
    try:
        os.lstat(deed.root)
    except FileNotFoundError:
        return os.path.ismount(deed.mount)
    return False


def _empty(folder: Path) -> None:
    with store.held(folder) as free:
        if not free:
            return
        for each in (*folder.parent.glob(f"*/{folder.name}"), *folder.iterdir()):
            if each.name not in (_SPARED, DEED):
                shutil.rmtree(each) if each.is_dir() else each.unlink()
        (folder / DEED).unlink()  # last, so that the next daemon finishes what a kill interrupts
        folder.rmdir()


def _deed_in(folder: Path) -> Deed | None:
    with suppress(OSError, msgspec.DecodeError):
        if (deed := msgspec.json.decode((folder / DEED).read_bytes(), type=Deed)).version == 1:
            return deed
    return None
