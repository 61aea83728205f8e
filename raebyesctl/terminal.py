"""What the commands print and ask. The everyday ones start faster for its not importing Typer."""

from __future__ import annotations

import json
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from raebyes import account
from raebyes.account import Line, printable
from raebyes.link import RaebyesError
from raebyes.wire import Report, Status

EXIT_CODES = {"blocked": 2, "unverified": 3}

_RED, _GREEN, _YELLOW, _CYAN = "\x1b[31m", "\x1b[32m", "\x1b[33m", "\x1b[36m"
_COLOURS = {
    **dict.fromkeys(["verified", "clean", "new"], _GREEN),
    **dict.fromkeys(["blocked", "block", "old"], _RED),
    **dict.fromkeys(["review", "unverified"], _YELLOW),
    "remedy": _CYAN,
}
_BOLD = {"verified", "clean", "blocked", "review", "unverified", "unchanged", "block"}


def show(lines: Iterable[Line], *, err: bool = False) -> None:
    for style, text in lines:
        _write(text, err, _COLOURS.get(style, "") + "\x1b[1m" * (style in _BOLD))


def say(text: str, *, err: bool = False) -> None:
    _write(printable(text), err)


def complain(error: object) -> None:
    """Its later lines stand off the margin, so that none can pass for a verdict."""
    for number, line in enumerate(str(error).split("\n")):
        say(f"  {line}" if number else f"raebyes: {line}", err=True)


def emit(data: object) -> None:
    _write(json.dumps(data), False)


def _write(line: str, err: bool, style: str = "") -> None:
    if stream := sys.stderr if err else sys.stdout:
        line = line.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
        stream.write(f"{style}{line}\x1b[0m\n" if style and stream.isatty() else f"{line}\n")
        stream.flush()


def conclude(message: str, as_json: bool, **fields: object) -> None:
    if as_json:
        emit({"message": message, **fields})
    else:
        say(message)


def show_report(report: Report, as_json: bool) -> None:
    """The verdict on stdout, and the reasons on stderr."""
    headline, *reasons = account.report_lines(report)
    if as_json:
        emit(asdict(report))
    show([headline], err=as_json)
    show(reasons, err=True)


def status_lines(status: Status) -> Iterator[Line]:
    switches = {"hydrophobic": status.hydrophobic, "cortex-4b": status.cortex, "wip": status.wip}
    modes = [name for name, on in switches.items() if on]
    turn = f"{status.turn}, {'open' if status.turn_open else 'ended'}"
    last = status.last_verdict
    rows = {
        "daemon": ", ".join([f"running as {status.pid}", f"version {status.version}", *modes]),
        "workspace": status.workspace,
        "baseline": status.baseline[:12],
        "turn": turn if status.hooks_seen else f"{turn}; no hook has fired, so every change is the agent's",
        "breaker": ": ".join(filter(None, [status.breaker, status.breaker_cause])),
        "vault": status.vault,
        "hub locks": ", ".join(status.locks),
        "checks": "; ".join(status.checks) or "none",
        "running": ", ".join([*status.running, *status.calls]),
        "may fail": ", ".join(status.accepted_failures),
        "last verdict": f"{last.verdict}: {last.summary}" if last else "none yet",
    }
    yield from (("", printable(f"{name:<13} {value}")) for name, value in rows.items() if value)
    if status.open_findings:
        yield "review", "Open findings. `raebyes approve` shows each with its id, and asks."
        yield from account.finding_lines(status.open_findings, remedies=False)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda step: say(f"raebyes: {step}", err=True)
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Judging") as spinner:
        yield lambda step: spinner.update(Text(printable(step)))


@contextmanager
def passing_on(stop: Callable[[], None]) -> Iterator[list[int]]:
    """Gives the signals that came. Each calls `stop`, so that the work still ends in order."""
    signals: list[int] = []

    def interrupt(number: int, _: object) -> None:
        signals.append(number)
        stop()

    old = {each: signal.signal(each, interrupt) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        yield signals
    finally:
        for each, handler in old.items():
            signal.signal(each, handler)


def require_person(command: str) -> None:
    if not sys.stdin.isatty():
        raise RaebyesError(
            f"`raebyes {command}` is the person's command, and asks on a terminal. Run it in one."
        )


def confirm(question: str) -> None:
    import typer

    if not typer.confirm(question, err=True):
        raise RaebyesError("Nothing was changed.")
