"""Landlock, which any process may put itself under. Alone it is a list of what is allowed, with no holes."""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from raebyesd.confinement import linux
from raebyesd.confinement.cell import Cell
from raebyesd.confinement.policy import TOP, Policy

# The first version with each. Under version 1 no file could move from one folder to another.
OLDEST, TRUNCATING, TCP, SIGNALS = 2, 3, 4, 6

_WRITE_FILE, _READ_FILE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 14
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))  # remove, make and move entries
_FOR_FILES = _WRITE_FILE | _READ_FILE | _TRUNCATE
_BIND_AND_CONNECT, _SCOPE_SIGNAL = 0b11, 1 << 1
_ASK_VERSION, _PATH_BENEATH = 1, 1


@cache
def version() -> int:
    with suppress(OSError):
        return linux.call("landlock_create_ruleset", None, 0, _ASK_VERSION)
    return 0


def lacks() -> str:
    if version() >= OLDEST:
        return ""
    return "Landlock is switched off, or older than that of Linux 5.19"


def writing() -> int:
    return _WRITE_FILE | _CHANGE_FOLDER | (_TRUNCATE if version() >= TRUNCATING else 0)


def gaps() -> tuple[str, ...]:
    missing = {TRUNCATING: "any file can be truncated", SIGNALS: "other processes can be signalled"}
    return tuple(gap for needed, gap in missing.items() if version() < needed)


def restrict(handled: int, rules: Mapping[bytes, int], *, tcp: bool = True) -> None:
    """It can then trace or signal no process outside, nor mount if any right is `handled`."""
    scopes = _SCOPE_SIGNAL if version() >= SIGNALS else 0
    described = struct.pack("3Q", handled, 0 if tcp else _BIND_AND_CONNECT, scopes)
    ruleset = linux.call("landlock_create_ruleset", described, len(described), 0)
    for path, rights in rules.items():
        with suppress(FileNotFoundError, PermissionError):
            place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            allowed = rights if stat.S_ISDIR(os.fstat(place).st_mode) else rights & _FOR_FILES
            # The kernel takes no rule for a pipe or the like, and guards none.
            with suppress(OSError):
                linux.call("landlock_add_rule", ruleset, _PATH_BENEATH, struct.pack("=Qi", allowed, place), 0)
            os.close(place)
    linux.call("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)


def cell(policy: Policy) -> Cell:
    """A fence inside a writable folder is left out: keeping it would forbid new files beside it."""
    writable = {path for path, access in policy.steps.items() if access == "write"}
    breached = [
        path for path, access in policy.steps.items() if access != "write" and writable & {*path.parents}
    ]
    hidden = {path for path, access in policy.steps.items() if access == "hidden"}.difference(breached)
    opened = (path for path, access in policy.steps.items() if access == "read")
    rules = dict.fromkeys(map(os.fsencode, (*_around(hidden), *opened)), _READ_FILE)
    rules |= dict.fromkeys(map(os.fsencode, writable), _READ_FILE | writing())
    closed = policy.network == "closed" and version() >= TCP
    holes = ("protected files inside a writable folder are open",) if breached else ()
    return Cell(
        mechanism=f"landlock {version()}",
        network="closed to TCP alone, loopback included" if closed else "open",
        enter=partial(_enter, policy, _READ_FILE | writing(), rules, closed),
        gaps=holes + gaps(),
    )


def _around(hidden: set[Path]) -> Iterator[Path]:
    """Everything else, as the entries of the folders that lead to these."""
    above = {folder for path in hidden for folder in path.parents}
    if not above:
        yield TOP
    for folder in above:
        with suppress(OSError):
            yield from set(folder.iterdir()) - above - hidden


def _enter(policy: Policy, handled: int, rules: Mapping[bytes, int], closed: bool) -> None:
    linux.bind(policy.role)
    restrict(handled, rules, tcp=not closed)
    linux.drop_capabilities()
