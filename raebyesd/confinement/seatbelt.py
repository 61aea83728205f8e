"""Seatbelt, on macOS. Of the rules that match an operation, the last decides."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from raebyesd.confinement.cell import Cell
from raebyesd.confinement.policy import TOP, Policy

PROGRAM = "/usr/bin/sandbox-exec"

_OPENING = (
    "(version 1)",
    "(allow default)",
    "(deny signal)",
    "(allow signal (target same-sandbox))",
    # Each would start a program outside.
    "(deny appleevent-send)",
    "(deny lsopen)",
    # It is setuid, which no sandboxed program may be.
    '(allow process-exec (literal "/bin/ps") (with no-sandbox))',
)
_CLOSED = ("(deny network-outbound (remote ip))", '(allow network-outbound (remote ip "localhost:*"))')
# Reading, writing, and connecting to a socket there.
_VERBS = {"write": ("allow", "allow", "allow"), "read": ("allow", "deny", "allow"), "hidden": ("deny",) * 3}


@cache
def lacks() -> str:
    trial = Policy(places={TOP: "read", Path("/dev"): "write", Path("/cores"): "hidden"}, network="closed")
    return "" if cell(trial).works() else f"{PROGRAM} cannot start a sandbox here"


def cell(policy: Policy) -> Cell:
    """Paths go in as parameters, so that no name can be read as a rule."""
    names = {
        path: f"P{number}" for number, path in enumerate(dict.fromkeys([TOP, *policy.steps, *policy.pins]))
    }
    closed = policy.network == "closed"
    profile = "\n".join([*_OPENING, *(_CLOSED if closed else ()), *_rules(policy, names)])
    return Cell(
        mechanism="seatbelt",
        network="closed but for the machine's own loopback" if closed else "open",
        prefix=(PROGRAM, "-p", profile, *(f"-D{name}={path}" for path, name in names.items()), "--"),
    )


def _rules(policy: Policy, names: dict[Path, str]) -> Iterator[str]:
    for path in (TOP, *policy.steps):
        reading, writing, connecting = _VERBS[policy.access(path)]
        below = f'(subpath (param "{names[path]}"))'
        yield f"({reading} file-read-data {below})"
        yield f"({writing} file-write* {below})"
        yield f"({connecting} network-outbound (remote unix-socket {below}))"
    yield from (f'(deny file-write-unlink (literal (param "{names[path]}")))' for path in policy.pins)
