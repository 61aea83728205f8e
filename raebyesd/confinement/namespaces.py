"""Landlock for the list of writable folders, and a mount namespace for the holes in it.

Writable folders stay on the mounts that they are on, so files still move and link from one to another.
"""

from __future__ import annotations

import fcntl
import os
import socket
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from raebyesd.confinement import landlock, linux
from raebyesd.confinement.cell import Cell
from raebyesd.confinement.policy import TOP, Access, Policy

_NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
_AT_CWD, _AT_EMPTY_PATH, _AT_RECURSIVE, _FROM_DESCRIPTOR, _CLONE = -100, 0x1000, 0x8000, 4, 1
_READ_ONLY = struct.pack("4Q", 1, 0, 0, 0)
_SET_FLAGS, _LOOPBACK_UP = 0x8914, struct.pack("16sH22x", b"lo", 1)


@cache
def lacks() -> str:
    if missing := landlock.lacks():
        return missing
    trial = Policy(places={TOP: "write", Path("/proc/sys"): "read", Path("/etc"): "hidden"})
    return "" if cell(trial).works() else "this user may not make a mount namespace"


def cell(policy: Policy) -> Cell:
    # A hidden folder is an empty one of the command's own, where a tool may start afresh.
    open_places = (path for path, access in policy.places.items() if access != "read")
    handled = 0 if policy.nesting else landlock.writing()
    rules = dict.fromkeys(map(os.fsencode, open_places), handled) if handled else {}
    fences = {os.fsencode(path): access for path, access in policy.fences.items()}
    pins = [os.fsencode(path) for path in policy.pins]
    return Cell(
        mechanism=f"namespaces with landlock {landlock.version()}",
        network=policy.network,
        enter=partial(_enter, policy, fences, pins, handled, rules),
        gaps=landlock.gaps(),
    )


def _enter(
    policy: Policy,
    fences: Mapping[bytes, Access],
    pins: Sequence[bytes],
    handled: int,
    rules: Mapping[bytes, int],
) -> None:
    cwd, closed = os.getcwdb(), policy.network == "closed"
    _unshare(_NEW_MOUNTS | (_NEW_NETWORK if closed else 0))
    if closed:
        with socket.socket(socket.AF_UNIX) as any_socket:
            fcntl.ioctl(any_socket, _SET_FLAGS, _LOOPBACK_UP)
    linux.call("mount", None, b"/", None, _SLAVE | _RECURSIVE, None)
    if pins:
        _pin(pins)
    _mount(fences)
    os.chdir(cwd)  # which may lie under a new mount
    linux.bind(policy.role)
    landlock.restrict(handled, rules)
    linux.drop_capabilities()


def _unshare(kinds: int) -> None:
    """Root needs no user namespace, in which it could become no other user."""
    with suppress(PermissionError):
        linux.call("unshare", kinds)
        return
    user, group = os.geteuid(), os.getegid()
    linux.call("unshare", kinds | _NEW_USERS)
    linux.set_dumpable(True)  # or the files below would be root's
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb", 0) as file:
            file.write(text.encode())


def _mount(fences: Mapping[bytes, Access]) -> None:
    # Every source is taken first, since one may lie in a folder that is about to be hidden.
    sources: dict[bytes, int | None] = {}
    for path, access in fences.items():
        with suppress(FileNotFoundError):
            sources[path] = _source(path, access)
    folders = [path for path in sources if os.path.isdir(path)]
    for path, source in sources.items():
        if not os.path.lexists(path):
            _make_room(path, as_folder=path in folders)
        if source is None:
            linux.call("mount", b"tmpfs", path, b"tmpfs", 0, b"mode=700")
        else:
            linux.call("move_mount", source, b"", _AT_CWD, path, _FROM_DESCRIPTOR)
            os.close(source)


def _source(path: bytes, access: Access) -> int | None:
    """What is to be mounted there. None stands for an empty folder."""
    if access == "hidden":
        os.stat(path)
        if os.path.isdir(path):
            return None
        path = os.fsencode(os.devnull)
    tree = linux.call("open_tree", _AT_CWD, path, _CLONE | _AT_RECURSIVE | os.O_CLOEXEC)
    if access == "read":
        linux.call("mount_setattr", tree, b"", _AT_EMPTY_PATH | _AT_RECURSIVE, _READ_ONLY, len(_READ_ONLY))
    return tree


def _make_room(path: bytes, *, as_folder: bool) -> None:
    """Inside a hidden folder's stand-in."""
    os.makedirs(path if as_folder else os.path.dirname(path), exist_ok=True)
    if not as_folder:
        os.close(os.open(path, os.O_CREAT))


def _pin(folders: Sequence[bytes]) -> None:
    """A folder cannot be renamed while anything in the namespace is mounted on it, seen or not.

    So they are mounted on, and the process then moves to a copy of the mounts as they were before.
    """
    before = linux.call("open_tree", _AT_CWD, b"/", _CLONE | _AT_RECURSIVE | os.O_CLOEXEC)
    for folder in folders:
        with suppress(FileNotFoundError):
            linux.call("mount", folder, folder, None, _BIND | _RECURSIVE, None)
    linux.call("move_mount", before, b"", _AT_CWD, b"/", _FROM_DESCRIPTOR)
    os.fchdir(before)
    os.chroot(".")
    os.close(before)
