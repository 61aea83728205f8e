"""Starting a workspace's daemon in the background."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from raebyes.link import (
    DaemonGone,
    DaemonUnavailable,
    Link,
    RaebyesError,
    require_private,
    runtime_folder,
    runtime_path,
)

ALREADY_RUNNING = 75  # the daemon's exit code when another holds the workspace's lock
PATIENCE = 300  # seconds; the first start reads every file


def prepare_runtime_folder() -> None:
    os.makedirs(runtime_folder(), mode=0o700, exist_ok=True)
    require_private(runtime_folder())


def answers(root: str) -> bool:
    try:
        with Link(root, "ping", b"") as link:
            link.receive()
    except (DaemonUnavailable, DaemonGone):
        return False
    return True


def start_daemon(root: str, flags: Sequence[str] = ()) -> None:
    """Return once a daemon answers, whether this one or one that raced it."""
    prepare_runtime_folder()
    log = Path(runtime_path(root, "log"))
    deadline = time.monotonic() + PATIENCE
    daemon = _launch(root, flags, log)
    while not answers(root):
        if daemon.poll() == ALREADY_RUNNING:
            # The lock's holder is either starting or leaving; only another try tells which.
            time.sleep(0.2)
            if answers(root):
                return
            daemon = _launch(root, flags, log)
        elif daemon.returncode is not None:
            cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise RaebyesError(f"The daemon did not start: {cause} (log: {log})")
        if time.monotonic() > deadline:
            raise RaebyesError(f"The daemon did not answer within {PATIENCE} s (log: {log})")
        time.sleep(0.01)


def _launch(root: str, flags: Sequence[str], log: Path) -> subprocess.Popen[bytes]:
    with log.open("ab") as output:
        # -P keeps the project's modules from shadowing the daemon's.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "raebyesd", root, *flags],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
