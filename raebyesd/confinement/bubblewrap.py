"""Bubblewrap, for a kernel without Landlock, or a system that lets only it make namespaces."""

from __future__ import annotations

import os
import shutil
import signal
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from raebyesd.confinement import linux
from raebyesd.confinement.cell import Cell
from raebyesd.confinement.policy import TOP, Access, Policy

_FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)
_PROC = Path("/proc")


@cache
def _program() -> str | None:
    """Not from PATH, which may lead into the workspace."""
    return shutil.which("bwrap", path="/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin")


@cache
def lacks() -> str:
    if not _program():
        return "bubblewrap is not installed"
    return "" if cell(Policy(places={TOP: "read"})).works() else "bubblewrap cannot start a sandbox here"


def cell(policy: Policy) -> Cell:
    # With its own process ids, it cannot name a process outside to signal or trace it.
    words = [_program() or "bwrap", "--unshare-pid", *_mounts(policy), "--proc", str(_PROC)]
    if policy.network == "closed":
        words.append("--unshare-net")
    if policy.role == "agent" and not policy.nesting:
        words += ["--unshare-user", "--disable-userns"]
    if policy.role == "agent":
        words.append("--die-with-parent")
    if os.geteuid() == 0:
        words += ["--cap-drop", "ALL"]
        words += (word for name in linux.KEPT_CAPABILITIES for word in ("--cap-add", f"CAP_{name}"))
    return Cell(
        mechanism="bubblewrap",
        network=policy.network,
        prefix=(*words, "--", "/usr/bin/env", "--default-signal=INT,QUIT", "--"),
        enter=partial(_enter, policy),
    )


def _mounts(policy: Policy) -> Iterator[str]:
    pins: dict[Path, Access] = {path: policy.access(path) for path in (TOP, *policy.pins)}
    for path, access in sorted((pins | policy.steps).items()):
        if path.is_relative_to(_PROC):
            continue
        if access != "hidden":
            yield from ("--dev-bind-try" if access == "write" else "--ro-bind-try", str(path), str(path))
        elif path.is_dir():
            yield from ("--perms", "0700", "--tmpfs", str(path))
        else:
            yield from ("--dev-bind", os.devnull, str(path))


def _enter(policy: Policy) -> None:
    linux.bind(policy.role)
    # Ctrl-C is for the command, which `env` lets hear it again. Bubblewrap would die of it at once.
    for number in _FROM_KEYS:
        signal.signal(number, signal.SIG_IGN)
