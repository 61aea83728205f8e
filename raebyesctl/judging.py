"""`raebyes judge`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from raebyes import account
from raebyes.grades import Grade
from raebyes.link import RaebyesError
from raebyesctl import batching, terminal
from raebyesctl.options import Json
from raebyesctl.outputs import require_room
from raebyesctl.terminal import EXIT_CODES

app = typer.Typer()


def option(name: str, metavar: str, description: str, *short: str, **more: Any) -> Any:
    return typer.Option(name, *short, metavar=metavar, help=description, show_default=False, **more)


Base = Annotated[str | None, option("--base", "REV", "The commit whose tests and conf count.")]
Patch = Annotated[Path | None, option("--patch", "FILE", "A patch to that commit, or - for stdin.")]
Head = Annotated[str | None, option("--head", "REV", "With no patch, the commit to judge. [default: HEAD]")]
Conf = Annotated[Path | None, option("--conf", "FILE", "A conf in the place of the base's.")]
Approve = Annotated[list[str] | None, option("--approve", "ID", "Let this finding pass.")]
Network = Annotated[bool, typer.Option("--network", help="Let the checks reach the network.")]
Timeout = Annotated[float | None, option("--timeout", "SECONDS", "The limit for each run.", min=0.001)]


@app.command()
def judge(
    base: Base = None,
    patch: Patch = None,
    head: Head = None,
    conf: Conf = None,
    approve: Approve = None,
    network: Network = False,
    timeout: Timeout = None,
    sarif: Annotated[Path | None, option("--sarif", "FILE", "Also write the findings as SARIF.")] = None,
    github: Annotated[bool, typer.Option("--github", help="Annotate, for GitHub Actions.")] = False,
    batch: Annotated[Path | None, option("--batch", "FILE", "JSON Lines, with one patch a row.")] = None,
    instances: Annotated[Path | None, option("--instances", "FILE", "SWE-bench's instances.")] = None,
    repos: Annotated[Path | None, option("--repos", "FOLDER", "Where a batch's repositories are.")] = None,
    output: Annotated[Path | None, option("--output", "FILE", "Keep a batch's results here.", "-o")] = None,
    report: Annotated[Path | None, option("--report", "FILE", "Write a batch's summary as HTML.")] = None,
    jobs: Annotated[int | None, option("--jobs", "N", "Rows at once. [default: the cores]", min=1)] = None,
    ray: Annotated[str | None, option("--ray", "ADDRESS", "Run the batch on this Ray cluster.")] = None,
    as_json: Json = False,
) -> int:
    """Give the whole verdict on a branch, a patch or a batch.

    It works in scratch copies, and needs no daemon and no init. Exits 2 if blocked, 3 if unverified.
    """
    if batch:
        if base or patch or head or sarif or github:
            raise RaebyesError("--batch does not go with --base, --patch, --head, --sarif or --github.")
        from raebyesd.conf import parse_conf
        from raebyesd.judge.batch.rows import Reader
        from raebyesd.judge.case import Case

        require_room(output, batch, instances, conf)
        require_room(report, batch, instances, conf, output)
        if (settings := conf.read_bytes() if conf else None) is not None:
            parse_conf(settings, str(conf))
        options = Case(
            repository="",
            base="",
            conf=settings,
            approve=tuple(approve or ()),
            hide=tuple(os.path.abspath(each) for each in (batch, instances, output) if each),
            network=network,
            timeout=timeout,
        )
        return batching.run(
            Reader(batch, instances, repos, options), batch.name, output, report, jobs, ray, as_json
        )
    if instances or repos or output or report or jobs or ray:
        raise RaebyesError("--instances, --repos, --output, --report, --jobs and --ray go with --batch.")
    if not base:
        raise RaebyesError("Name the commit to compare with, as in `raebyes judge --base origin/main`.")
    if github and as_json:
        raise RaebyesError("--github does not go with --json.")
    require_room(sarif, patch, conf)
    grade = graded(base, patch, head, conf, approve, network, timeout)
    _show(grade, sarif, github, as_json)
    return EXIT_CODES.get(grade.verdict, 0)


def graded(
    base: str,
    patch: Path | None,
    head: str | None,
    conf: Path | None,
    approve: list[str] | None,
    network: bool,
    timeout: float | None,
    hide: Sequence[Path] = (),
) -> Grade:
    from raebyes import grading

    content = None if patch is None else grading.read_patch("/dev/stdin" if str(patch) == "-" else patch)
    if not (patch or head) and _has_uncommitted_work():
        terminal.say("raebyes: HEAD is judged, without your uncommitted changes.", err=True)
    with terminal.progress() as step:
        given: dict[str, Any] = {"head": head, "conf": conf, "approve": approve or (), "timeout": timeout}
        return grading.judge(base, content, network=network, hide=hide, on_progress=step, **given)


def _has_uncommitted_work() -> bool:
    from raebyesd.workspace import git

    return bool(git.maybe(Path(), "status", "--porcelain", "--untracked-files=no"))


def _show(grade: Grade, sarif: Path | None, github: bool, as_json: bool) -> None:
    if github:
        from raebyesd import github as actions

        actions.publish(grade, terminal.say, sarif)
    else:
        terminal.show_report(grade, as_json)
        shown = grade.findings[: account.MOST_FINDINGS]
        if ids := " ".join(each.id for each in shown if each.level != "note"):
            terminal.say(f"For --approve, in that order: {ids}", err=True)
    if sarif:
        import json

        from raebyesd.sarif import log

        sarif.write_text(json.dumps(log({"": grade})))
