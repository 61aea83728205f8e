"""Runs one command, streams its output, and leaves none of its processes behind."""

from __future__ import annotations

import os
import secrets
import select
import signal
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from raebyes.link import INSIDE
from raebyesd.checks.model import Ending
from raebyesd.confinement import denials
from raebyesd.confinement.cell import Cell
from raebyesd.confinement.settings import Settings

# As a shell and `timeout` have them.
_EXIT_CODES = {"timed_out": 124, "overran": 137, "not_started": 127, "cancelled": 130}
_GRACE, _TICK = 2.0, 0.02
_TAIL = 4000
_MARK = "RAEBYES_RUN_"
_ROLL_CALL = 0.25  # seconds between counts of the processes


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
    cell: Cell,
    limits: Settings,
    on_output: Callable[[bytes], None] | None = None,
    cancel: threading.Event | None = None,
) -> Finished:
    """An exception from `on_output` ends the command, and is then raised."""
    # A variable that descendants inherit finds those that have left both the tree and the session.
    mark = _MARK + secrets.token_hex(8)
    try:
        child = cell.start(
            argv,
            cwd,
            {**env, mark: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return _not_started(argv[0], cwd, error, on_output)
    family, over = _Family(child, mark), threading.Event()
    meter = _Meter(family, limits, on_output)

    def reason_to_end() -> Ending | None:
        if (cancel and cancel.is_set()) or (tail.done() and tail.exception()):
            return "cancelled"
        return "overran" if meter.overran() else None

    with child, ThreadPoolExecutor(1) as pool:
        assert child.stdout
        tail = pool.submit(_pump, child.stdout.fileno(), meter.take, over)
        try:
            ending = _wait(child, timeout, reason_to_end)
            if ending in ("timed_out", "cancelled"):
                family.interrupt()
        finally:
            family.kill()
            over.set()
    # A quick command may have ended between two looks.
    ending = "overran" if ending == "exited" and meter.excess else ending
    told = f"\n{meter.excess}\n" if ending == "overran" else ""
    if told and on_output:
        on_output(told.encode())
    code = child.returncode if child.returncode >= 0 else 128 - child.returncode
    return Finished(_EXIT_CODES.get(ending, code), ending, tail.result().decode(errors="replace") + told)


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


def _wait(child: subprocess.Popen[bytes], timeout: float, reason: Callable[[], Ending | None]) -> Ending:
    deadline = time.monotonic() + timeout
    while not (ending := reason()):
        if child.poll() is not None:
            return "exited"
        if time.monotonic() >= deadline:
            return "timed_out"
        time.sleep(_TICK / 2)  # `wait` with a time-out would wake five times in every tick
    return ending


def _pump(pipe: int, on_output: Callable[[bytes], None], over: threading.Event) -> bytes:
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
            on_output(chunk)
    return tail


class _Family:
    """A command's process, and all that it started."""

    def __init__(self, child: subprocess.Popen[bytes], mark: str) -> None:
        self._child, self._mark = child, mark
        self._known: set[psutil.Process] = set()
        self._strangers = len(psutil.pids()) - 1

    def interrupt(self) -> None:
        """Ctrl-C first, which lets fixtures tear down and the runner say where it was."""
        self._living()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_GRACE)

    def outnumbers(self, most: int) -> bool:
        """Telling ours from the rest is slow, so only once the machine has that many more than it had."""
        return len(psutil.pids()) - self._strangers > most and len(self._living()) > most

    def kill(self) -> None:
        deadline = time.monotonic() + _GRACE
        # Again until none is left: one may have forked since it was listed.
        while (living := self._living()) and time.monotonic() < deadline:
            # The whole group at once, which no fork can outrun.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            for process in living:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(_TICK / 4)
        self._child.kill()

    def _living(self) -> list[psutil.Process]:
        children = defaultdict(list)
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                children[process.ppid()].append(process)
                if os.getsid(pid) == self._child.pid or self._mark in process.environ():
                    self._known.add(process)
        living = [process for process in self._known if _alive(process)]
        for process in living:
            found = set(children.pop(process.pid, ())) - self._known
            self._known |= found
            living += filter(_alive, found)
        return living


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class _Meter:
    """Holds a command to the limits on its output and its processes."""

    def __init__(self, family: _Family, limits: Settings, on_output: Callable[[bytes], None] | None) -> None:
        self.excess = ""
        self._family, self._limits, self._on_output = family, limits, on_output
        self._bytes, self._due = 0, time.monotonic() + _ROLL_CALL

    def take(self, chunk: bytes) -> None:
        self._bytes += len(chunk)
        if self._bytes > (most := self._limits.most_output_megabytes) * (1 << 20):
            self.excess = denials.too_much(f"printing more than {most:g} MB", "most_output_megabytes")
        elif self._on_output:
            self._on_output(chunk)

    def overran(self) -> bool:
        if time.monotonic() >= self._due:
            if self._family.outnumbers(most := self._limits.most_processes):
                self.excess = denials.too_much(f"running more than {most} processes", "most_processes")
            self._due = time.monotonic() + _ROLL_CALL
        return bool(self.excess)
