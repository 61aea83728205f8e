"""`raebyes tournament`."""

import base64
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from raebyes import launch
from raebyes.account import Line, printable
from raebyes.client import Client
from raebyes.link import INSIDE, RaebyesError
from raebyes.wire import Report
from raebyesctl import terminal
from raebyesctl.options import Json
from raebyesctl.terminal import EXIT_CODES

MOST_BYTES = 40 << 20  # in Base64 they still fit one request

app = typer.Typer()


@app.command()
def tournament(
    patches: Annotated[list[str], typer.Argument(metavar="PATCH", help="Files with one candidate each.")],
    cmd: Annotated[
        str,
        typer.Option("--cmd", metavar="CMD", help="A shell command that must pass too. Its JSON is judged."),
    ] = "",
    commit: Annotated[
        bool, typer.Option("--commit", help="Commit the winner's change, and no other.")
    ] = False,
    timeout: Annotated[
        float,
        typer.Option(
            "--timeout", metavar="SECONDS", min=0, show_default=False, help="The limit for each run."
        ),
    ] = 0,
    as_json: Json = False,
) -> int:
    """Try patches side by side, and apply the smallest honest one.

    Exits 2 if none passes.
    """
    entries, root = _read(patches), Client().root
    if os.environ.get(INSIDE) == root:
        raise RaebyesError("A check cannot hold a tournament, which would wait for it.")
    outcome, signals = _held(root, patches=entries, cmd=cmd, commit=commit, timeout=timeout)
    if outcome is None:
        terminal.conclude("Interrupted. Nothing was applied.", as_json, winner=None)
        return 128 + signals[0]
    report, steps = Report.from_json(outcome["report"]), outcome.pop("steps")
    outcome |= outcome.pop("report") | {"commit": None}
    if commit and outcome["winner"]:
        outcome |= _committed(Path(root), steps, outcome["winner"], report)
    if as_json:
        terminal.emit(outcome)
    else:
        terminal.show(_table(outcome))
        terminal.show_report(report, False)
    if "error" in outcome:
        terminal.say(f"raebyes: {outcome['error']}", err=True)
        return 1
    return EXIT_CODES.get(report.verdict, 0)


def _read(names: list[str]) -> list[tuple[str, str]]:
    entries, room = [], MOST_BYTES
    for name in names:
        try:
            with open(name, "rb") as file:
                content = file.read(room + 1)
        except OSError as error:
            raise RaebyesError(f"Cannot read the patch {name}: {error.strerror}.") from error
        if (room := room - len(content)) < 0:
            raise RaebyesError(f"With {name}, the patches come to more than {MOST_BYTES >> 20} MB.")
        entries.append((name, base64.b64encode(content).decode()))
    return entries


def _held(root: str, **request: object) -> tuple[Any, list[int]]:
    """The outcome, or None after a signal. A daemon that it started stays only for a receipt's sake."""
    outcome, started = None, not launch.answers(root)
    with (
        terminal.progress() as step,
        terminal.passing_on((client := Client(root, on_progress=step)).interrupt) as signals,
    ):
        if started:
            launch.start_daemon(root)
        try:
            outcome = client.request("tournament", **request)
        except RaebyesError:
            if not signals:
                raise
        finally:
            if started and not (outcome and outcome["winner"]):
                _end_daemon(root)
    return outcome, signals


def _end_daemon(root: str) -> None:
    import psutil

    with suppress(RaebyesError, psutil.Error):
        daemon = psutil.Process(Client(root).status().pid)
        daemon.terminate()
        daemon.wait(30)


def _committed(root: Path, steps: Any, winner: str, report: Report) -> dict[str, str]:
    import msgspec

    from raebyesd.tournament import committing

    message = f"Apply {Path(winner).name}\n\nIt won a RAEBYES tournament: {report.summary}\n"
    try:
        return {"commit": committing.commit(root, msgspec.convert(steps, list[committing.Step]), message)}
    except RaebyesError as error:
        return {"error": f"The winner is applied, and not committed: {error}"}


def _table(outcome: dict[str, Any]) -> Iterator[Line]:
    rows = [("", "PATCH", "RESULT", "SIZE", "WHY")]
    for each in outcome["candidates"]:
        style, result = ("verified", "won") if each["won"] else ("", "lost")
        nodes = "-" if each["size"] is None else str(each["size"])
        rows.append((style, printable(each["patch"]), result, nodes, printable(each["reason"])))
    width = max(len(row[1]) for row in rows)
    for style, name, result, nodes, why in rows:
        yield style, f"{name:<{width}}  {result:<6}  {nodes:>4}  {why}"
    if outcome["winner"]:
        committed = f", and committed it as {outcome['commit'][:12]}" if outcome["commit"] else ""
        yield "", printable(f"Applied {outcome['winner']}{committed}.")
