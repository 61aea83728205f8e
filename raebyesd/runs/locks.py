"""Keeps apart the checks that share a database or a port, whichever daemons run them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from raebyes.link import require_private, runtime_folder
from raebyesd.checks.model import Check
from raebyesd.runs.job import Cancelled, Job
from raebyesd.storage import took_lock
from raebyesd.trees import digest_of

_TICK = 0.05


@contextmanager
def held(check: Check, job: Job) -> Iterator[None]:
    """The kernel drops the lock with its holder, so a dead daemon holds nobody up."""
    if not check.lock:
        yield
        return
    os.makedirs(runtime_folder(), mode=0o700, exist_ok=True)
    require_private(runtime_folder())
    with open(f"{runtime_folder()}/{digest_of(check.lock.encode())[:24]}.shared", "ab") as file:
        if not took_lock(file):
            job.progress(f"Waiting for another workspace's check to let go of {check.lock}")
            while not took_lock(file):
                if job.cancel.wait(_TICK):
                    raise Cancelled
        yield
