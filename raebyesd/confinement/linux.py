"""System calls that Python lacks, and what every confined process on Linux gives up."""

from __future__ import annotations

import ctypes
import os
import struct

from raebyesd.confinement import peers, seccomp
from raebyesd.confinement.policy import Role

# Root keeps these, much as in a container, so that a suite can still change to a database's user.
KEPT_CAPABILITIES = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "FSETID": 4,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "SETPCAP": 8,
    "NET_BIND_SERVICE": 10,
    "NET_RAW": 13,
    "IPC_LOCK": 14,
    "SYS_CHROOT": 18,
    "SYS_NICE": 23,
    "AUDIT_WRITE": 29,
    "SETFCAP": 31,
}

_KEPT = sum(1 << number for number in KEPT_CAPABILITIES.values())
# Calls this new have one number on every architecture.
_NUMBERS = {
    "open_tree": 428,
    "move_mount": 429,
    "mount_setattr": 442,
    "landlock_create_ruleset": 444,
    "landlock_add_rule": 445,
    "landlock_restrict_self": 446,
}
_LIBC = ctypes.CDLL(None, use_errno=True)
# Looked up now, since that takes a lock which a forked child may find held. macOS lacks some.
_FUNCTIONS = {
    name: getattr(_LIBC, name, None) for name in ("syscall", "prctl", "unshare", "mount", "capget", "capset")
}
_SET_DUMPABLE, _SET_SECCOMP, _SET_NO_NEW_PRIVS = 4, 22, 38
_SECCOMP_FILTER = 2
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)


def call(name: str, *arguments: object) -> int:
    """Raises OSError, with the call's name for its file."""
    function = _FUNCTIONS.get(name) or _FUNCTIONS["syscall"]
    assert function
    given = (_NUMBERS[name], *arguments) if name in _NUMBERS else arguments
    result: int = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in given))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code), name)
    return result


def set_dumpable(dumpable: bool) -> None:
    """A process that is not leaves no core, and its own user can neither trace it nor read its memory."""
    call("prctl", _SET_DUMPABLE, int(dumpable), 0, 0, 0)


def bind(role: Role) -> None:
    """For good, and for all that this process starts."""
    peers.mark(role)
    call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    if role == "agent":
        program = ctypes.create_string_buffer(seccomp.PROGRAM)
        described = struct.pack("HP", len(seccomp.PROGRAM) // seccomp.STEP, ctypes.addressof(program))
        call("prctl", _SET_SECCOMP, _SECCOMP_FILTER, described, 0, 0)


def drop_capabilities() -> None:
    """After `bind`, no exec brings them back."""
    header, sets = ctypes.create_string_buffer(_CAPABILITY_HEADER), ctypes.create_string_buffer(24)
    call("capget", header, sets)
    # Effective, permitted and inheritable, for the first 32 and then for the rest.
    low = struct.unpack_from("3I", sets)
    call("capset", header, struct.pack("6I", *(each & _KEPT for each in low), 0, 0, 0))
