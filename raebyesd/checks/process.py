"""Runs one command, streams its output, and leaves none of its processes behind."""

from __future__ import annotations

import os
import secrets
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from raebyes.link import INSIDE

Ending = Literal["exited", "timed_out", "cancelled", "not_started"]

# As a shell and `timeout` have them.
_EXIT_CODES = {"timed_out": 124, "not_started": 127, "cancelled": 130}
_GRACE, _TICK = 2.0, 0.02
_TAIL = 4000
_MARK = "RAEBYES_RUN_"


@dataclass(frozen=True)
class Finished:
    exit_code: int
    ending: Ending
    tail: str


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def execute(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    *,
    timeout: float,
    on_output: Callable[[bytes], None] | None = None,
    cancel: threading.Event | None = None,
) -> Finished:
    """An exception from `on_output` ends the command, and is then raised."""
    # A variable that descendants inherit finds those that have left both the tree and the session.
    mark = _MARK + secrets.token_hex(8)
    try:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**env, mark: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return _not_started(argv[0], cwd, error, on_output)
    family, over = _Family(child, mark), threading.Event()
    with child, ThreadPoolExecutor(1) as pool:
        assert child.stdout
        tail = pool.submit(_pump, child.stdout.fileno(), on_output, over)
        try:
            ending = _wait(
                child,
                timeout,
                lambda: bool((cancel and cancel.is_set()) or (tail.done() and tail.exception())),
            )
            if ending != "exited":
                family.interrupt()
        finally:
            family.kill()
            over.set()
    code = child.returncode if child.returncode >= 0 else 128 - child.returncode
    return Finished(_EXIT_CODES.get(ending, code), ending, tail.result().decode(errors="replace"))


def end_orphans(root: Path) -> None:
    """The checks of a daemon that was killed. They would go on writing, with no time limit."""
    spared = {psutil.Process(), *psutil.Process().parents()}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            variables = process.environ()
            marks = {name for name in variables.keys() - os.environ.keys() if name.startswith(_MARK)}
            if marks and variables.get(INSIDE) == str(root) and process not in spared:
                process.kill()


def _not_started(
    program: str, cwd: Path, error: Exception, on_output: Callable[[bytes], None] | None
) -> Finished:
    cause = getattr(error, "strerror", None) or str(error)
    text = f"Cannot start {program}: {cause if cwd.is_dir() else f'there is no folder {cwd}'}\n"
    if on_output:
        on_output(text.encode(errors="replace"))
    return Finished(_EXIT_CODES["not_started"], "not_started", text)


def _wait(child: subprocess.Popen[bytes], timeout: float, cancelled: Callable[[], bool]) -> Ending:
    deadline = time.monotonic() + timeout
    while not cancelled():
        with suppress(subprocess.TimeoutExpired):
            child.wait(_TICK)
            return "exited"
        if time.monotonic() >= deadline:
            return "timed_out"
    return "cancelled"


def _pump(pipe: int, on_output: Callable[[bytes], None] | None, over: threading.Event) -> bytes:
    """On a thread of its own, so that a slow reader of the output cannot put off a time-out."""
    tail, reads_left = b"", 32
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    # A process that got away may hold the pipe open, so the end of the run bounds the reading too.
    while reads_left:
        finishing = over.is_set()
        reads_left -= finishing
        if poller.poll(0 if finishing else 1000 * _TICK):
            chunk = os.read(pipe, 65536)
            if not chunk:
                break
            tail = (tail + chunk)[-_TAIL:]
            if on_output:
                on_output(chunk)
    return tail


class _Family:
    """A command's process, and all that it started."""

    def __init__(self, child: subprocess.Popen[bytes], mark: str) -> None:
        self._child, self._mark = child, mark
        self._known: set[psutil.Process] = set()

    def interrupt(self) -> None:
        """Ctrl-C first, which lets fixtures tear down and the runner say where it was."""
        self._living()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_GRACE)

    def kill(self) -> None:
        deadline = time.monotonic() + _GRACE
        # Again until none is left: one may have forked since it was listed.
        while (living := self._living()) and time.monotonic() < deadline:
            for process in living:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(_TICK / 4)
        self._child.kill()

    def _living(self) -> list[psutil.Process]:
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if os.getsid(pid) == self._child.pid or self._mark in process.environ():
                    self._known.add(process)
        living = [process for process in self._known if _alive(process)]
        for process in living:
            with suppress(psutil.Error):
                self._known.update(process.children(recursive=True))
        return [process for process in self._known if _alive(process)]


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
