"""What follows a breach: the record for the daemon, and then a warning, an exception or the process's end."""

from __future__ import annotations

import dataclasses
import gc
import json
import os
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import _exit
from typing import Literal

from raebyes.account import printable
from raebyes.judging import Breach
from raebyes.link import Link, RaebyesError, find_workspace

Mode = Literal["FATAL_SPASM", "RAISE", "WARN"]
MODES = ("WARN", "RAISE", "FATAL_SPASM")  # softest first
EXIT_CODE = 137
VERSION = 1
# In a run of the daemon's, the file that takes that run's breaches. So no check waits for the daemon, which
# is waiting for it, and no scratch copy speaks for the workspace.
RECORD = "RAEBYES_BREACHES"
# Set in a scratch copy, whose run has to go on to tell how each test fares.
SCRATCH = "RAEBYES_SCRATCH"
PATIENCE = 2  # seconds, for a daemon or a stream that is stuck

# A test may clear the environment.
_AT_START = {name: os.environ.get(name, "") for name in (RECORD, SCRATCH)}


class EnforcedError(Exception):
    """An enforced function broke its contract, in the mode `RAISE`."""

    def __init__(self, message: str, breaches: Sequence[Breach] = ()) -> None:
        super().__init__(message)
        self.breaches = list(breaches)


class EnforcedWarning(RuntimeWarning):
    """An enforced function broke its contract, in the mode `WARN`."""


def line(id: str, breach: Breach) -> str:
    return printable(f"RAEBYES {breach.code} [{id}] {breach.message}")


def record_of(id: str, breaches: Sequence[Breach]) -> bytes:
    rows = [dataclasses.asdict(each) for each in breaches]
    return json.dumps({"version": VERSION, "id": id, "breaches": rows}).encode() + b"\n"


def react(id: str, mode: Mode, breaches: Sequence[Breach]) -> None:
    text = "\n".join(line(id, each) for each in breaches)
    fatal = mode == "FATAL_SPASM"
    try:
        if _record(record_of(id, breaches)) and _AT_START[SCRATCH]:
            fatal = False
    finally:
        if fatal:
            _die(text)
    if mode != "WARN":
        raise EnforcedError(text, breaches)
    warnings.warn(text, EnforcedWarning, stacklevel=_depth())


def _depth() -> int:
    """How far up the first caller from outside this package is."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, depth = frame.f_back, depth + 1
    return depth


def _record(record: bytes) -> bool:
    """Whether it went to a run's file."""
    if not _AT_START[RECORD]:
        _briefly(lambda: _send(record))
        return False
    try:
        with open(os.open(_AT_START[RECORD], os.O_WRONLY | os.O_APPEND), "wb", 0) as file:
            file.write(record)
    except OSError:
        return False
    return True


def _send(record: bytes) -> None:
    with suppress(RaebyesError, OSError):
        if os.name == "posix" and (root := find_workspace(".")):
            with Link(root, "enforced", record) as link:
                link.receive()


def _briefly(work: Callable[[], None]) -> None:
    thread = threading.Thread(target=work, daemon=True)
    with suppress(RuntimeError):  # the interpreter is shutting down
        thread.start()
        thread.join(PATIENCE)


def _die(text: str) -> None:
    try:
        _briefly(_flush)
        _briefly(lambda: _write(f"{text}\n"))
    finally:
        _exit(EXIT_CODE)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    # pytest holds the output back until a test ends, and this one never will.
    manager = getattr(sys.modules.get("_pytest.capture"), "CaptureManager", None)
    for each in gc.get_objects() if manager else ():
        if type(each) is manager:
            each.suspend(in_=False)


def _write(text: str) -> None:
    with suppress(OSError), open(2, "wb", closefd=False) as stderr:
        stderr.write(text.encode(errors="backslashreplace"))
