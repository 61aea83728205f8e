"""Who is at the other end of the daemon's socket, as the kernel tells it.

A confined process is marked by a lower hard limit on file locks. Linux has not enforced that limit since 2.4,
every descendant inherits it, and only a capability that confinement takes away could raise it again.
"""

from __future__ import annotations

import os
import re
import resource
import socket
import struct
import sys
from contextlib import suppress
from typing import Literal, NamedTuple

from raebyes.link import RaebyesError
from raebyesd.confinement.policy import Role

Standing = Literal["free", "agent", "check"]

PERSONS = frozenset({"approve", "wip", "stop", "reset", "unlock", "restore", "decline", "install"})
_FOR_CHECKS = frozenset({"ping", "status", "enforced"})

_LOCKS, _HIGHEST = 10, 1 << 30
_BELOW: dict[Role, int] = {"agent": 1, "check": 2}
_LINE = re.compile(rb"(?m)^Max file locks +\S+ +(\d+|unlimited)")
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2


class Peer(NamedTuple):
    pid: int
    uid: int
    standing: Standing


def _limit_of(process: int | str) -> int:
    """0 where it cannot be told, as when the process has gone and left its socket to another."""
    with suppress(OSError), open(f"/proc/{process}/limits", "rb") as file:
        if found := _LINE.search(file.read()):
            return min(int(found[1]), _HIGHEST) if found[1].isdigit() else _HIGHEST
    return 0


# Read once: another process of this user's can lower it.
_OWN = _limit_of("self")


def mark(role: Role) -> None:
    limit = max(_OWN - _BELOW[role], 0)
    resource.setrlimit(_LOCKS, (limit, limit))


def peer_of(connection: socket.socket) -> Peer:
    if sys.platform != "linux":
        (pid,) = struct.unpack("i", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID, 4))
        _, uid = struct.unpack_from("II", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))
        return Peer(pid, uid, "free")
    pid, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    # 0 is from outside the daemon's namespace of process ids, where nothing that it confines can get.
    below = _OWN - _limit_of(pid) if pid else 0
    return Peer(pid, uid, "free" if below <= 0 else "agent" if below == _BELOW["agent"] else "check")


def admit(peer: Peer, operation: str) -> None:
    if peer.uid != os.geteuid():
        raise RaebyesError(f"This daemon serves the user {os.geteuid()} alone, and you are {peer.uid}.")
    if peer.standing == "agent" and operation in PERSONS:
        raise RaebyesError(
            "That command is the person's, and this is under `raebyes guard`. Run it in another terminal."
        )
    if peer.standing == "check" and operation not in _FOR_CHECKS:
        raise RaebyesError(f"A check may not ask the daemon for `{operation}`.")
