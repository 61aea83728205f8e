"""One call of a test runner within a run: what the daemon asked of it, and what it leaves behind."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

# In the run's own folder.
ORDERS, SHIMS, RECORD = "orders.json", "shims", ".record"

COMPILE_ERROR, EARLY_EXIT = "CompileError", "EarlyExit"
_CANNOT_START, _INTERRUPTED = 127, 130
_MOST_CHARACTERS = 4000


class Row(NamedTuple):
    """With no `name`, the place itself failed."""

    place: str
    name: str
    outcome: str
    line: int = 0
    error: str = ""
    message: str = ""
    trace: str = ""


class Session:
    def __init__(self, folder: str, program: str) -> None:
        with open(f"{folder}/{ORDERS}", encoding="ascii") as file:
            orders = json.load(file)
        self.root: str = orders["root"]
        self.scratch: bool = orders["scratch"]
        self.keep: str = orders["keep"]  # a folder that outlasts the run
        self.own: bool = orders["own"]  # the daemon's run, which is to carry on after a failure
        self.only: set[str] | None = None if orders["only"] is None else set(orders["only"])
        self.program, self.stem = program, f"{folder}/{time.time_ns()}-{os.getpid()}"
        # A project's tests may call the program too, and that is no run of the check.
        self.env = {**os.environ, "PATH": _unshimmed(folder)}
        self.rows: list[Row] = []
        self.reads: set[str] = set()
        self.ended = True
        self.interrupted = False

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), self.root)

    def call(self, arguments: Sequence[str], on_line: Callable[[str], None]) -> int:
        """Run the real program, with its stdout and stderr in the order in which they were written."""
        argv, pipe = [self.program, *arguments], subprocess.PIPE
        with subprocess.Popen(argv, env=self.env, stdout=pipe, stderr=subprocess.STDOUT) as child:
            for line in child.stdout or ():
                on_line(line.decode(errors="replace"))
        if self.interrupted:
            sys.exit(_INTERRUPTED)
        return child.returncode if child.returncode >= 0 else 128 - child.returncode


def show(text: str) -> None:
    # A recipe may pipe the output into `head`.
    with suppress(BrokenPipeError):
        data = text.encode(errors="replace")
        while data:
            data = data[os.write(1, data) :]


def brief(text: str) -> str:
    return text.strip()[:_MOST_CHARACTERS]


def stand_in(
    folder: str,
    argv: list[str],
    is_test: Callable[[list[str]], bool],
    drive: Callable[[Session, list[str]], int],
) -> int:
    program = shutil.which(argv[0], path=_unshimmed(folder))
    if program is None:
        sys.stderr.write(f"Cannot start {argv[0]}: No such file or directory\n")
        return _CANNOT_START
    if not is_test(argv[1:]):
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(program, argv)
    session = Session(folder, os.path.abspath(program))
    # Ctrl-C reaches the real program too, whose last words are worth waiting for.
    signal.signal(signal.SIGINT, lambda *_: setattr(session, "interrupted", True))
    with open(session.stem + RECORD, "w", encoding="ascii") as record:
        code = drive(session, argv[1:])
        json.dump([session.ended, session.rows, sorted(session.reads)], record)
    return code


def _unshimmed(folder: str) -> str:
    return os.pathsep.join(each for each in os.get_exec_path() if each != f"{folder}/{SHIMS}")
