"""`raebyes exec`: a check goes to the daemon, and any other command just runs."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict

from raebyes import account
from raebyes.client import Client
from raebyes.link import INSIDE, DaemonUnavailable, find_workspace
from raebyes.wire import Execution
from raebyesctl import terminal


def execute(argv: Sequence[str], as_json: bool) -> int:
    execution = _by_daemon(argv, as_json) or _by_itself(argv, as_json)
    if as_json:
        terminal.emit(asdict(execution))
    terminal.say(f"raebyes: {execution.summary}", err=True)
    terminal.show(account.finding_lines(execution.findings), err=True)
    if execution.proof and not as_json:
        terminal.say(execution.proof)
    return execution.exit_code


def _by_daemon(argv: Sequence[str], as_json: bool) -> Execution | None:
    root = find_workspace(".")
    if root is None or os.environ.get(INSIDE) == root:
        return None
    stream = (sys.stderr if as_json else sys.stdout).buffer

    def pass_on(chunk: bytes) -> None:
        stream.write(chunk)
        stream.flush()

    try:
        client = Client(on_progress=lambda step: terminal.say(f"raebyes: {step}", err=True))
        return client.run_check(argv, pass_on)
    except DaemonUnavailable as error:
        terminal.say(f"raebyes: {error} This run gets no receipt.", err=True)
        return None


def _by_itself(argv: Sequence[str], as_json: bool) -> Execution:
    try:
        if not as_json:
            signal.signal(
                signal.SIGPIPE, signal.SIG_DFL
            )  # Python ignores it, and the command would inherit that
            os.execvp(argv[0], list(argv))
        code = subprocess.run(argv, stdout=sys.stderr, check=False).returncode
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return Execution(
            exit_code=126 if isinstance(error, PermissionError) else 127, summary=f"{argv[0]}: {cause}"
        )
    return Execution(
        exit_code=code if code >= 0 else 128 - code, summary="No proof: the daemon did not run this."
    )
