"""`raebyes.judge`. The engine runs in worker processes, which stay for the next call.

A worker reads one JSON case a line, and answers with `progress` lines and then a `grade`. An empty line, or
the end of its input, makes it end its checks and remove its folder, so a killed caller leaves nothing behind.
"""

from __future__ import annotations

import atexit
import base64
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from raebyes.grades import Grade
from raebyes.link import RaebyesError, require_private

# The engine's caches grow with every new file that it reads, so a worker is replaced after so many.
MOST_CASES = 100
MOST_BYTES = 40 << 20  # of a patch
WORKERS = "raebyes-judges-"  # and the user's id: the folder that holds each worker's


class WorkerLost(RaebyesError):
    pass


def judge(
    base: str,
    patch: str | bytes | os.PathLike[str] | None = None,
    *,
    repository: str | os.PathLike[str] = ".",
    head: str | None = None,
    test_patch: str | bytes | os.PathLike[str] = b"",
    fail_to_pass: Iterable[str] = (),
    pass_to_pass: Iterable[str] | None = None,
    conf: str | bytes | os.PathLike[str] | None = None,
    approve: Iterable[str] = (),
    network: bool = False,
    hide: Iterable[str | os.PathLike[str]] = (),
    timeout: float | None = None,
    on_progress: Callable[[str], None] = lambda _: None,
) -> Grade:
    """Judges `patch` on the commit `base`, or with no patch what `head` has changed since it left `base`.

    A string or bytes is the patch itself, and a `Path` names a file. A patch that does not apply and a fault
    of the machine are outcomes. Raises `RaebyesError` if the call is wrong, as with an unknown `base`.
    """
    case = {
        "repository": os.path.abspath(repository),
        "base": base,
        "patch": _encoded(patch),
        "head": head,
        "test_patch": _encoded(test_patch),
        "fail_to_pass": _names(fail_to_pass),
        "pass_to_pass": None if pass_to_pass is None else _names(pass_to_pass),
        "conf": _encoded(conf),
        "approve": _names(approve),
        "network": network,
        "hide": list(map(os.path.abspath, hide)),
        "timeout": timeout,
    }
    try:
        grade = _workers.grade(case, on_progress)
    except (WorkerLost, OSError) as error:
        return Grade.unjudged("fault", str(error))
    if grade.outcome == "error":
        raise RaebyesError(grade.summary)
    return grade


def read_patch(name: str | os.PathLike[str]) -> bytes:
    try:
        with open(name, "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise RaebyesError(f"Cannot read {name}: {error.strerror}.") from error
    if len(content) > MOST_BYTES:
        raise RaebyesError(f"{name} is larger than {MOST_BYTES >> 20} MB.")
    return content


def _encoded(given: str | bytes | os.PathLike[str] | None) -> str | None:
    if isinstance(given, os.PathLike):
        given = read_patch(given)
    content = given.encode(errors="surrogateescape") if isinstance(given, str) else given
    return None if content is None else base64.b64encode(content).decode()


def _names(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class Worker:
    """Starts its process when it needs one. One thread asks at a time, and any may `interrupt`."""

    def __init__(self) -> None:
        if importlib.util.find_spec("raebyesd") is None:
            raise RaebyesError("`judge` needs the package raebyes. This is raebyes-sdk, which has no engine.")
        self._process: subprocess.Popen[bytes] | None = None
        self._folder, self._cases = "", 0

    def ready(self) -> str:
        """The folder of the process that will grade the next case."""
        if self._process and (self._cases >= MOST_CASES or self._process.poll() is not None):
            self.close()
        if self._process is None:
            # One folder holds those of all workers, so that it can be hidden from each one's checks.
            home = os.path.join(tempfile.gettempdir(), f"{WORKERS}{os.getuid()}")
            os.makedirs(home, mode=0o700, exist_ok=True)
            require_private(home)
            self._folder, self._cases = tempfile.mkdtemp(prefix="", dir=home), 0
            self._process = self._start()
        return self._folder

    def grade(self, case: dict[str, Any], on_progress: Callable[[str], None] = lambda _: None) -> Grade:
        """Raises `WorkerLost` if the process ends first."""
        self.ready()
        try:
            grade = self._ask(case, on_progress)
        except BaseException:
            self.close()
            raise
        if grade is None:
            raise WorkerLost(f"The judge's process ended with the status {self.close()}.")
        return grade

    def _ask(self, case: dict[str, Any], on_progress: Callable[[str], None]) -> Grade | None:
        assert self._process
        self._cases += 1
        self._send(json.dumps(case))
        for line in self._process.stdout or ():
            reply = json.loads(line) if line.endswith(b"\n") else {}
            if "grade" in reply:
                return Grade.from_json(reply["grade"])
            if "progress" in reply:
                on_progress(reply["progress"])
        return None

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps the project's modules from shadowing the engine's.
        argv = [sys.executable, "-P", "-m", "raebyesd.judge", self._folder]
        pipe = subprocess.PIPE
        return subprocess.Popen(argv, cwd="/", stdin=pipe, stdout=pipe, start_new_session=True)

    def _send(self, line: str) -> None:
        if (process := self._process) and process.stdin:
            with suppress(OSError, ValueError):  # it has ended, which the reader finds out
                process.stdin.write(f"{line}\n".encode())
                process.stdin.flush()

    def interrupt(self) -> None:
        self._send("")

    def close(self) -> int:
        """Returns the process's exit code."""
        process, self._process = self._process, None
        if process is None:
            return 0
        process.communicate(b"\n")
        if os.path.exists(self._folder):
            # It was killed, and its checks may live on. A worker with nothing to do ends them.
            self._start().communicate(b"\n")
            shutil.rmtree(self._folder, ignore_errors=True)
        return process.returncode


class _Workers:
    """As many as there have been calls at once."""

    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)
        atexit.register(self.close)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[tuple[Worker, dict[str, str]]] = []

    def grade(self, case: dict[str, Any], on_progress: Callable[[str], None]) -> Grade:
        environment = dict(os.environ)
        with self._lock:
            worker, inherited = self._idle.pop() if self._idle else (Worker(), environment)
        if inherited != environment:
            worker.close()
        grade = worker.grade(case, on_progress)
        with self._lock:
            self._idle.append((worker, environment))
        return grade

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[0].close()


_workers = _Workers()
