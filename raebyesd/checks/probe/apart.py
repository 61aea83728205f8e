"""Runs project code on inputs that no test gave it, in a child process that can change nothing."""

from __future__ import annotations

import gc
import json
import os
import resource
import select
import signal
import sys
import warnings
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_MORE_MEMORY = 512 << 20
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_OUTWARD = ("socket.", "subprocess.", "shutil.", "ctypes.", "sqlite3.", "syslog.", "webbrowser.", "os.")
_HARMLESS = frozenset({"os.listdir", "os.scandir", "os.walk", "os.putenv", "os.unsetenv"})
# Tests replace these in `os`, and a mock's process id would be a stranger's.
_fork, _exit, _kill = os.fork, os._exit, os.kill
_LONGEST_WAIT = 1


class Stopped(BaseException):
    """Out of time, or about to reach outside. No `except Exception` of the project's catches it."""


def reaches_out(event: str, arguments: tuple[Any, ...]) -> bool:
    """For an audit event."""
    if event == "open":
        return bool(arguments[2] & _WRITING)
    return event.startswith(_OUTWARD) and event not in _HARMLESS


def within(seconds: float, work: Callable[[], Any]) -> Any:
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds)
    signal.setitimer(signal.ITIMER_REAL, _LONGEST_WAIT)
    try:
        return work()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def gathered(work: Callable[[], Iterator[Any]], seconds: float, *, reads: bool) -> list[Any]:
    """What `work` yields in a forked child, as far as it gets in that time. `reads` lets it open files."""
    ours, theirs = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of other threads: a child that hangs on their locks is killed
        child = _fork()
    if not child:
        try:
            _confine(theirs, seconds, reads)
            for each in work():
                data = f"{json.dumps(each)}\n".encode()
                while data:
                    data = data[os.write(theirs, data) :]
        finally:
            _exit(0)
    os.close(theirs)
    try:
        return [json.loads(line) for line in _drained(ours, seconds).split(b"\n")[:-1]]
    finally:
        os.close(ours)
        with suppress(OSError):
            _kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _drained(pipe: int, seconds: float) -> bytes:
    chunks, deadline = [], monotonic() + seconds
    while select.select([pipe], [], [], max(deadline - monotonic(), 0))[0]:
        chunks.append(os.read(pipe, 1 << 16))
        if not chunks[-1] or monotonic() > deadline:
            break
    return b"".join(chunks)


def _confine(pipe: int, seconds: float, reads: bool) -> None:
    gc.disable()  # a finaliser may remove a temporary folder that the test still needs
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor not in (pipe, nowhere):
            os.dup2(nowhere, descriptor)
    signal.signal(signal.SIGVTALRM, _stop)
    signal.signal(signal.SIGALRM, _stop)
    limits = {resource.RLIMIT_FSIZE: 0, resource.RLIMIT_NPROC: 0, resource.RLIMIT_CORE: 0}
    limits[resource.RLIMIT_CPU] = int(seconds) + 1
    with suppress(OSError), open("/proc/self/statm") as file:
        limits[resource.RLIMIT_AS] = int(file.read().split()[0]) * resource.getpagesize() + _MORE_MEMORY
    if not reads:
        # Compiled code raises no audit events, but it needs a descriptor to reach anything.
        limits[resource.RLIMIT_NOFILE] = 0
    for name, most in limits.items():
        with suppress(OSError, ValueError):
            resource.setrlimit(name, (most, most))
    sys.addaudithook(_refuse)


def _stop(*_: object) -> None:
    raise Stopped


def _refuse(event: str, arguments: tuple[Any, ...]) -> None:
    if reaches_out(event, arguments):
        raise Stopped
