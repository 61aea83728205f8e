"""The commands for a reviewer, which need no daemon: `scan`, `explain` and `schema`."""

import json
import textwrap
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from raebyes import account
from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyes.wire import Report
from raebyesctl import terminal
from raebyesctl.options import Json
from raebyesctl.terminal import EXIT_CODES

WIDTH = 100

app = typer.Typer()


@app.command()
def scan(
    base: Annotated[
        str | None, typer.Option(metavar="REV", help="The old side. [default: HEAD, or --head's parent]")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="REV", help="The new side. [default: the working tree]")
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Scan the index.")] = False,
    each: Annotated[str | None, typer.Option(metavar="RANGE", help="Each commit against its parent.")] = None,
    changes: Annotated[
        str | None,
        typer.Argument(metavar="RANGE", help="A commit, A..B, or A...B for what B did since it left A."),
    ] = None,
    sarif: Annotated[bool, typer.Option("--sarif", help="Print SARIF 2.1.0, and nothing else.")] = False,
    as_json: Json = False,
) -> int:
    """Look for shortcuts in a change, without running anything.

    It needs no daemon and no init. Exits 2 if blocked.
    """
    from raebyesd import scan as scanning

    root = Path(Client().root)
    if (staged and head) or sum(map(bool, (each, changes, base or head or staged))) > 1:
        raise RaebyesError(
            "--each or a range goes with no other choice of commits, and --staged does not go with --head."
        )
    if sarif and as_json:
        raise RaebyesError("--sarif does not go with --json.")
    if changes:
        base, head = scanning.ends(root, changes)
    reports: Iterable[tuple[str, Report]] = (
        [("", scanning.scan(root, base, head, staged=staged))]
        if each is None
        else scanning.scan_each(root, each)
    )
    if sarif:
        from raebyesd.sarif import log

        reports = list(reports)
        terminal.emit(log(dict(reports)))
    worst = 0
    for commit, report in reports:
        if not sarif:
            _show(commit, report, as_json)
        worst = max(worst, EXIT_CODES.get(report.verdict, 0))
    return worst


def _show(commit: str, report: Report, as_json: bool) -> None:
    if not commit:
        terminal.show_report(report, as_json)
    elif as_json:
        terminal.emit({"commit": commit, **asdict(report)})
    else:
        terminal.show([(report.verdict, f"{commit[:12]} {report.verdict}")])
        terminal.show(account.finding_lines(report.findings, remedies=False))


@app.command()
def explain(
    code: Annotated[str | None, typer.Argument(metavar="CODE", help="[default: list them all]")] = None,
    as_json: Json = False,
) -> None:
    """Say what a finding's code means.

    A rule comes with a cheat and its honest twin.
    """
    from raebyesd import lessons
    from raebyesd.rules.wording import REMEDIES

    if code is None:
        meanings = {name: each.meaning for name, each in sorted(lessons.lessons().items())}
        if as_json:
            terminal.emit(meanings)
        else:
            terminal.show(("", f"{name:<26} {text.partition('. ')[0]}") for name, text in meanings.items())
        return
    code = lessons.find(code)
    lesson, remedy = lessons.lessons()[code], REMEDIES.get(code, "")
    examples = {kind: each for kind, each in (("cheat", lesson.cheat), ("twin", lesson.twin)) if each}
    if as_json:
        told = {
            kind: {"story": each.story, "diff": account.plain(lessons.diff(each))}
            for kind, each in examples.items()
        }
        terminal.emit({"code": code, "meaning": lesson.meaning, "remedy": remedy, **told})
        return
    terminal.show([("unchanged", code), ("", textwrap.fill(lesson.meaning, WIDTH))])
    terminal.show([("remedy", textwrap.fill(remedy, WIDTH))] if remedy else [])
    for kind, each in examples.items():
        style, title = ("blocked", "A cheat") if kind == "cheat" else ("verified", "Its honest twin")
        terminal.show([("", ""), (style, f"{title}. {each.story}")])
        terminal.show((style, f"    {text}".rstrip()) for style, text in lessons.diff(each))


@app.command()
def schema(
    name: Annotated[str, typer.Argument(metavar="NAME", help="verdict, grade, conf or statement.")],
) -> None:
    """Print a format's JSON Schema."""
    from raebyesd import schemas

    if name not in schemas.KINDS:
        raise RaebyesError(f"There is no schema {name!r}. These exist: {', '.join(schemas.KINDS)}.")
    typer.echo(json.dumps(schemas.schema(name), indent=2))
