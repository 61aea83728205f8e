"""The commands that agents and scripts wait for. Their usual forms run without Typer.

Importing is most of such a command's time, so each imports what it needs, and as late as it can.
"""

from __future__ import annotations

import os
import select
import sys

from raebyes.link import INSIDE, Link, RaebyesError, is_set_up, require_workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from raebyes.client import Client
    from raebyes.wire import Report

_STDIN_WAIT = 0.25  # seconds for a client to write, or go on writing, a hook's payload


def usual_form(arguments: list[str]) -> Callable[[], int | None] | None:
    """None leaves the line to Typer: help, mistakes and the rarer options."""
    match arguments:
        case ["exec", "--", *command] if command:
            return lambda: execute(command, False, False)
        case ["exec", "--shim", "--", *command] if command:
            return lambda: execute(command, True, False)
        case ["verify-turn", *flags] if {"--run", "--json"}.issuperset(flags):
            return lambda: verify_turn("--run" in flags, "--json" in flags)
        case ["status", *flags] if {"--json"}.issuperset(flags):
            return lambda: status(bool(flags))
        case ["spawn", *flags] if {"--json"}.issuperset(flags):
            return lambda: spawn(False, False, False, bool(flags))
    return None


def spawn(foreground: bool, hydrophobic: bool, cortex: bool, as_json: bool) -> None:
    from pathlib import Path

    from raebyes import launch
    from raebyes.client import Client
    from raebyesctl import terminal

    client = Client()
    if not launch.answers(client.root):
        if foreground:
            from raebyesd.server import serve

            if serve(Path(client.root), hydrophobic, cortex, stay=True) != launch.ALREADY_RUNNING:
                return
        flags = ["--hydrophobic" if hydrophobic else "--lenient", *(["--cortex-4b"] if cortex else [])]
        launch.start_daemon(client.root, flags)
    if hydrophobic:
        client.request("harden")
    if cortex:
        client.request("lock-steps")
    pid = client.status().pid
    terminal.conclude(f"The daemon for {client.root} is running as {pid}.", as_json, pid=pid)


def awake() -> Client:
    """For the person's commands, which may come hours after the daemon has ended for want of work."""
    from raebyes import launch
    from raebyes.client import Client

    client = Client()
    if is_set_up(client.root) and not launch.answers(client.root):
        launch.start_daemon(client.root)
    client.request("ping")
    return client


def status(as_json: bool) -> None:
    from dataclasses import asdict

    from raebyes.client import Client
    from raebyesctl import terminal

    found = Client().status()
    if as_json:
        terminal.emit(asdict(found))
    else:
        terminal.show(terminal.status_lines(found))


def execute(command: list[str], shim: bool, as_json: bool) -> int:
    from raebyesctl import running

    return running.stand_in(command) if shim else running.execute(command, as_json)


def verify_turn(run: bool, as_json: bool) -> int:
    if wired := _stop_hook_on_stdin():
        from raebyesctl.relay import relay

        return relay(*wired)
    report = _verdict(require_workspace("."), run)
    from raebyesctl import terminal

    terminal.show_report(report, as_json)
    terminal.show((("remedy", line) for hint in report.hints for line in hint.lines()), err=True)
    return terminal.EXIT_CODES.get(report.verdict, 0)


def _verdict(root: str, run: bool) -> Report:
    try:
        if os.environ.get(INSIDE) == root:
            raise RaebyesError("A check cannot ask for the verdict that waits for it.")
        with Link(root, "verify-turn", b'{"run": true}' if run else b"{}") as link:
            # These load while the daemon looks at the files.
            from raebyes.client import Client
            from raebyes.wire import Report
            from raebyesctl import terminal

            with terminal.progress() as step:
                return Report.from_json(Client(on_progress=step).result(link))
    except RaebyesError as error:
        from raebyes.wire import Report

        return Report(verdict="unverified", summary=str(error))


def _stop_hook_on_stdin() -> tuple[str, bytes] | None:
    if sys.stdin is None or sys.stdin.isatty():
        return None
    # An agent's shell may hand us a pipe that nobody writes to or closes.
    payload = b""
    while select.select([sys.stdin], [], [], _STDIN_WAIT)[0] and (chunk := os.read(0, 1 << 16)):
        payload += chunk
        if not payload.lstrip().startswith(b"{"):
            return None
    return _as_stop_hook(payload) if payload else None


def _as_stop_hook(payload: bytes) -> tuple[str, bytes] | None:
    from contextlib import suppress

    from raebyes_adapters import ADAPTERS

    for name, adapter in ADAPTERS.items():
        with suppress(ValueError):
            if adapter.parse(payload).kind == "stop":
                return name, payload
    return None
