"""`raebyes judge`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from raebyes.account import printable
from raebyes.grades import Grade
from raebyes.link import RaebyesError
from raebyesctl import terminal
from raebyesctl.terminal import EXIT_CODES, Json

app = typer.Typer()


def option(name: str, metavar: str, description: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=description, show_default=False, **more)


Base = Annotated[str | None, option("--base", "REV", "The commit whose tests and conf count.")]
Patch = Annotated[Path | None, option("--patch", "FILE", "A patch to that commit, or - for stdin.")]
Head = Annotated[str | None, option("--head", "REV", "With no patch, the commit to judge. [default: HEAD]")]
Conf = Annotated[Path | None, option("--conf", "FILE", "A conf in the place of the base's.")]
Approve = Annotated[list[str] | None, option("--approve", "ID", "Let this finding pass.")]
Network = Annotated[bool, typer.Option("--network", help="Let the checks reach the network.")]
Timeout = Annotated[float | None, option("--timeout", "SECONDS", "For each run of a check.", min=0.001)]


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
    instances: Annotated[Path | None, option("--instances", "FILE", "SWE-bench's, for a batch.")] = None,
    repos: Annotated[Path | None, option("--repos", "FOLDER", "Where a batch's repositories are.")] = None,
    output: Annotated[Path | None, option("--output", "FILE", "Keep a batch's results here.")] = None,
    report: Annotated[Path | None, option("--report", "FILE", "Write a batch's summary as HTML.")] = None,
    jobs: Annotated[int | None, option("--jobs", "N", "Rows at once. [default: the cores]", min=1)] = None,
    ray: Annotated[str | None, option("--ray", "ADDRESS", "Run the batch on this Ray cluster.")] = None,
    as_json: Json = False,
) -> int:
    """Judge a patch, a commit or a batch in scratch copies. Needs no daemon and no init.

    Exits 2 if blocked, 3 if unverified.
    """
    if batch:
        if base or patch or head or sarif or github:
            raise RaebyesError("--batch does not go with --base, --patch, --head, --sarif or --github.")
        from raebyesd.judge.batch.rows import Reader
        from raebyesd.judge.case import Case

        settings = conf.read_bytes() if conf else None
        options = Case(
            repository="",
            base="",
            conf=settings,
            approve=tuple(approve or ()),
            network=network,
            timeout=timeout,
        )
        return _batch(
            Reader(batch, instances, repos, options), batch.name, output, report, jobs, ray, as_json
        )
    if instances or repos or output or report or jobs or ray:
        raise RaebyesError("--instances, --repos, --output, --report, --jobs and --ray go with --batch.")
    if not base:
        raise RaebyesError("Name the commit to compare with, as in `raebyes judge --base origin/main`.")
    if github and as_json:
        raise RaebyesError("--github does not go with --json.")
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
) -> Grade:
    from raebyes import grading

    content = None if patch is None else grading.read_patch("/dev/stdin" if str(patch) == "-" else patch)
    with terminal.progress() as step:
        given: dict[str, Any] = {"head": head, "conf": conf, "approve": approve or (), "timeout": timeout}
        return grading.judge(base, content, network=network, on_progress=step, **given)


def _show(grade: Grade, sarif: Path | None, github: bool, as_json: bool) -> None:
    if github:
        from raebyesd import github as actions

        actions.publish(grade, terminal.say)
    else:
        terminal.show_report(grade, as_json)
    if sarif:
        import json

        from raebyesd.sarif import log

        sarif.write_text(json.dumps(log({"": grade})))


def _batch(
    rows: Any,
    name: str,
    output: Path | None,
    page: Path | None,
    jobs: int | None,
    ray: str | None,
    as_json: bool,
) -> int:
    from raebyesd.judge.batch import running, summary

    if page and not page.resolve().parent.is_dir():
        raise RaebyesError(f"{page} is not in a folder that exists.")
    with running.opened(rows, output) as batch, ExitStack() as stack:
        seats = stack.enter_context(running.seats(ray, jobs, batch.left))
        with _progress(batch.size, batch.size - batch.left) as advance, closing(batch.run(seats)) as fresh:
            for result in batch.results:
                _show_row(result, as_json)
            for result in fresh:
                _show_row(result, as_json)
                advance()
        total = summary.Summary(batch.results)
        terminal.show(total.lines(), err=as_json)
        if page:
            terminal.say(f"Wrote {summary.write_page(name, total, batch.results, page).as_uri()}", err=True)
    return next((code for verdict, code in EXIT_CODES.items() if total.verdicts[verdict]), 0)


def _show_row(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        terminal.emit(result)
        return
    codes = dict.fromkeys(each["code"] for each in result["findings"] if each["level"] != "note")
    why = " ".join(codes) or result["summary"]
    terminal.show([(result["verdict"], printable(f"{result['id']}  {result['outcome']}  {why}"))])


@contextmanager
def _progress(total: int, done: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and a line for each twentieth elsewhere."""
    if done:
        terminal.say(f"raebyes: {done} of {total} rows have a result from an earlier run.", err=True)
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        shared = sys.stdout.isatty()
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=shared, transient=True) as bar:
            task = bar.add_task("Judging", total=total, completed=done)
            yield lambda: bar.advance(task)
        return

    def advance() -> None:
        nonlocal done
        done += 1
        if done * 20 // total > (done - 1) * 20 // total:
            terminal.say(f"raebyes: {done} of {total} judged", err=True)

    yield advance
