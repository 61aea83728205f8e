"""Which processes are an agent's."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

from raebyes_adapters import ADAPTERS

_WRAPPERS = frozenset({"bash", "dash", "sh", "zsh", "fish", "timeout", "uv"})
_REAPERS = frozenset({"init", "launchd", "systemd"})
_HOOK_LINES = frozenset(
    line
    for hooks in filter(None, (each.hooks for each in ADAPTERS.values()))
    for lines in hooks.commands(hooks.install(None)).values()
    for line in lines
)


def client_of(hook: int) -> psutil.Process | None:
    """The program that ran this hook."""
    with suppress(psutil.Error):
        return next((each for each in psutil.Process(hook).parents() if not _is_wrapper(each)), None)
    return None


def _is_wrapper(process: psutil.Process) -> bool:
    """A script goes by its own name, so its interpreter's is looked at too."""
    return not _WRAPPERS.isdisjoint([process.name(), *map(os.path.basename, process.cmdline()[:1])])


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def started_by(client: psutil.Process | None, older: Collection[int], root: Path) -> set[psutil.Process]:
    """Live processes, not among `older`, that descend from the client or were orphaned in the workspace."""
    found = set()
    for pid in set(psutil.pids()).difference(older):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            line = [process, *process.parents()]
            if is_alive(process) and not _is_ours(process) and _hangs_on(line, client, older, root):
                found.add(process)
    return found


def _hangs_on(
    line: list[psutil.Process], client: psutil.Process | None, older: Collection[int], root: Path
) -> bool:
    if any(each.pid == os.getpid() for each in line):
        return False
    if client in line:
        return True
    anchor = next((each for each in line if each.pid in older), line[-1])
    if anchor.pid != 1 and anchor.name() not in _REAPERS:
        return False
    places = [line[0].cwd(), *(line[0].environ().get(name, "") for name in ("PWD", "OLDPWD"))]
    return any(Path(place).is_relative_to(root) for place in places)


def _is_ours(process: psutil.Process) -> bool:
    """A hook's relay, or the shell that waits for it."""
    line = process.cmdline()
    if line and line[-1] in _HOOK_LINES:
        return True
    words = " ".join(line).split()
    return 3 <= len(words) <= 6 and words[-2] == "hook" and os.path.basename(words[-3]).startswith("raebyes")
