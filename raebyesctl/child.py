"""Runs a command as a child that signals reach as if it were this process."""

from __future__ import annotations

import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raebyesd.confinement.cell import Cell

_FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYS, signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
_PR_SET_PDEATHSIG = 1


def run(argv: Sequence[str], stdout: int | None, cell: Cell | None = None) -> int:
    """Its exit code, or minus the signal that ended it."""
    held = signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)
    try:
        if cell:
            # With no descriptor but the standard ones, which could lead round a mount.
            child = cell.followed_by(_preparation(held)).start(argv, Path.cwd(), os.environ, stdout=stdout)
        else:
            child = subprocess.Popen(argv, stdout=stdout, close_fds=False, preexec_fn=_preparation(held))
        before = {each: signal.signal(each, partial(_pass_on, child)) for each in _PASSED_ON}
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, held)
    try:
        return child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def end_by(number: int) -> None:
    """A shell stops a script at Ctrl-C only if the command died of the signal."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would overwrite the child's
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _preparation(mask: set[int | signal.Signals]) -> Callable[[], None]:
    import ctypes

    def prepare() -> None:
        if sys.platform == "linux":  # SIGKILL cannot be passed on
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    return prepare


def _pass_on(child: subprocess.Popen[bytes], number: int, _: object) -> None:
    """A terminal sends a key's signal to the child too, and many programs take a second one as "abort"."""
    if number not in _FROM_KEYS or not _in_foreground():
        child.send_signal(number)


def _in_foreground() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", 0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
