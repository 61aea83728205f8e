"""Grades one case after another, and keeps the latest bases. `raebyes.grading` has the protocol."""

from __future__ import annotations

import json
import logging
import os
import queue
import shutil
import signal
import sqlite3
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import msgspec

from raebyes.grades import Grade
from raebyes.link import RaebyesError
from raebyesd.judge.base import Base
from raebyesd.judge.case import Case, pinned
from raebyesd.judge.copies import end_checks_in
from raebyesd.judge.grading import grade
from raebyesd.runs.job import Cancelled, Job
from raebyesd.workspace import git

MOST_BASES = 4

log = logging.getLogger(__name__)


class Bases:
    def __init__(self) -> None:
        self._kept: dict[object, Base] = {}

    def grade(self, request: bytes, job: Job) -> Grade:
        try:
            case = pinned(msgspec.convert(json.loads(request), Case))
            base = self._base(case)
        except (RaebyesError, msgspec.ValidationError) as error:
            return Grade.unjudged("error", str(error))
        return grade(case, base, job)

    def _base(self, case: Case) -> Base:
        base = self._kept.pop(case.ground, None)
        if base and not base.is_current():
            base.close()
            base = None
        if len(self._kept) >= MOST_BASES:
            self._kept.pop(next(iter(self._kept))).close()
        self._kept[case.ground] = base = base or Base.prepared(case)
        return base


def serve(folder: Path) -> None:
    tempfile.tempdir = str(folder)
    git.forget_inherited_repository()
    job, bases = Job(lambda step: _reply(progress=step)), Bases()
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def leave(*_: object) -> None:
        job.cancel.set()
        requests.put(b"")

    def listen() -> None:
        # Not `sys.stdin`, whose lock the interpreter wants as it exits.
        with open(0, "rb", closefd=False) as lines:
            for line in iter(lambda: lines.readline().strip(), b""):
                requests.put(line)
        leave()

    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=listen, daemon=True).start()
    try:
        with suppress(Cancelled):
            for request in iter(requests.get, b""):
                _reply(grade=asdict(_graded(bases, request, job)))
    finally:
        end_checks_in(folder)
        shutil.rmtree(folder, ignore_errors=True)


def _graded(bases: Bases, request: bytes, job: Job) -> Grade:
    try:
        result = bases.grade(request, job)
    except (RaebyesError, OSError, MemoryError, sqlite3.Error) as error:
        result = Grade.unjudged("fault", str(error) or repr(error))
    except Exception as error:
        log.exception("Judging failed.")
        result = Grade.unjudged("fault", f"This is a bug in RAEBYES: {error!a}")
    if job.cancel.is_set():
        raise Cancelled
    return result


def _reply(**fields: object) -> None:
    line = f"{json.dumps(fields)}\n".encode()
    with suppress(BrokenPipeError):  # the caller is gone, which the end of its input says too
        while line:
            line = line[os.write(sys.stdout.fileno(), line) :]
