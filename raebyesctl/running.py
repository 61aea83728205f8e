"""`raebyes exec`: a check goes to the daemon, and any other command runs here, under the breaker."""

from __future__ import annotations

import os
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from raebyes import account
from raebyes.client import Client
from raebyes.link import INSIDE, DaemonUnavailable, RaebyesError, find_workspace
from raebyes.wire import Execution
from raebyesctl import child, terminal

# Shells, terminals and harnesses set these, and a test has no business with them.
_AMBIENT = re.compile(
    r"_|CI|COLUMNS|LANG|LINES|OLDPWD|PATH|PS1|PWD|PYTEST_CURRENT_TEST|SHLVL|\w*(COLOR|PAGER)\w*"
    r"|(GIT_|LC_|SSH_|TERM|TMUX|VIRTUAL_ENV)\w*"
)


def stand_in(argv: Sequence[str]) -> int:
    """For a shim, whose caller asked for the tool and has never heard of us."""
    try:
        own = _set_for_this_command()
    except RaebyesError:
        return _run_here(argv, False, None)
    if own:
        terminal.say(f"raebyes: the daemon's runs lack your {own[0]}, so this one gets no receipt.", err=True)
        return _run_here(argv, False, None)
    return execute(argv, False, proof_aside=True)


def _set_for_this_command() -> list[str]:
    """The daemon runs a check in its own environment, which would drop the X of `X=1 pytest` in silence."""
    import psutil

    given = set(os.environ.items())
    with suppress(psutil.Error):
        given.difference_update(psutil.Process(os.getppid()).environ().items())
    # Only root can read the daemon's environment from outside.
    own = {name: value for name, value in given if not _AMBIENT.fullmatch(name)}
    return list(Client().request("lacking", variables=own))


def execute(argv: Sequence[str], as_json: bool, *, proof_aside: bool = False) -> int:
    root = find_workspace(".")
    if root is None or os.environ.get(INSIDE) == root:
        return _run_here(argv, as_json, None)
    client = Client(on_progress=lambda step: terminal.say(f"raebyes: {step}", err=True))
    stream = (sys.stderr if as_json else sys.stdout).buffer

    def pass_on(chunk: bytes) -> None:
        stream.write(chunk)
        stream.flush()

    try:
        execution = client.run_check(argv, pass_on)
    except DaemonUnavailable as error:
        terminal.say(f"raebyes: {error} This run gets no receipt.", err=True)
        return _run_here(argv, as_json, None)
    return _show(execution, as_json, proof_aside) if execution else _run_here(argv, as_json, client)


def _run_here(argv: Sequence[str], as_json: bool, watching: Client | None) -> int:
    fault = ""
    try:
        if not (watching or as_json):
            # Python ignores it, and the command would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvp(argv[0], list(argv))
        status = child.run(argv, sys.stderr.fileno() if as_json else None)
    except (OSError, ValueError) as error:
        fault = f"{argv[0]}: {error.strerror if isinstance(error, OSError) else error}"
        status = 126 if isinstance(error, PermissionError) else 127
    code = status if status >= 0 else 128 - status
    if watching and (stop := _report(watching, code)):
        return _show(stop, as_json)
    if fault or as_json:
        summary = fault or "No proof: the daemon did not run this."
        return _show(Execution(exit_code=code, summary=summary), as_json)
    if status < 0:
        child.end_by(-status)
    return code


def _report(client: Client, code: int) -> Execution | None:
    """The command has run, so a daemon that ended meanwhile must not cost the caller its exit code."""
    with suppress(RaebyesError):
        if stop := client.request("exited", exit_code=code):
            return Execution.from_json(stop)
    return None


def _show(execution: Execution, as_json: bool, proof_aside: bool = False) -> int:
    if as_json:
        terminal.emit(asdict(execution))
    for line in (line for hint in execution.hints for line in hint.lines()):
        terminal.say(line, err=True)
    terminal.say(f"raebyes: {execution.summary}", err=True)
    terminal.show(account.finding_lines(execution.findings), err=True)
    if execution.proof and not as_json:
        terminal.say(execution.proof, err=proof_aside)
    return execution.exit_code
