"""`raebyes agent`. The agent itself loads only when one of these runs."""

import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from raebyes.account import printable
from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyesctl import terminal
from raebyesctl.options import Json
from raebyesctl.terminal import EXIT_CODES

if TYPE_CHECKING:
    from raebyes_agent.events import Event
    from raebyes_agent.runs import Run
    from raebyes_agent.session import Session

app = typer.Typer()
agent = typer.Typer()
runs = typer.Typer()
app.add_typer(agent, name="agent")
agent.add_typer(runs, name="runs")

Name = Annotated[str, typer.Argument(metavar="RUN", help="Such as AGT-0007, 7 or last.")]
Commit = Annotated[bool, typer.Option("--commit", help="Apply the change and commit it, and no other.")]
Push = Annotated[bool, typer.Option("--push", help="Apply it, commit it, and push the branch.")]


class Effort(StrEnum):
    low = "low"
    medium = "medium"
    high = "high"


@agent.callback(invoke_without_command=True)
def work(
    given: typer.Context,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What to do. [default: ask, or read stdin]")
    ] = None,
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", envvar="RAEBYES_BASE_URL", help="The server. [default: the usual ports]"),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", envvar="RAEBYES_MODEL", help="[default: GPT-OSS, or the only one]"),
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Apply a `verified` or `review` result.")] = False,
    commit: Commit = False,
    push: Push = False,
    resume: Annotated[str, typer.Option(metavar="RUN", help="Go on from this run, or from `last`.")] = "",
    best_of: Annotated[
        int, typer.Option(metavar="N", min=1, max=16, help="Make N attempts, and take the best.")
    ] = 1,
    effort: Annotated[Effort | None, typer.Option(help="Of the model's reasoning.")] = None,
    context: Annotated[
        int | None, typer.Option(metavar="TOKENS", help="The context's size. [default: as loaded]")
    ] = None,
    harmony: Annotated[bool, typer.Option("--harmony", help="Send GPT-OSS raw Harmony tokens.")] = False,
    summary_model: Annotated[str | None, typer.Option(metavar="NAME", help="Writes the summaries.")] = None,
    summary_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Its server. [default: the same]")
    ] = None,
    max_actions: Annotated[int, typer.Option(metavar="N", min=1, help="Tool calls in a turn.")] = 60,
    max_tokens: Annotated[int, typer.Option(metavar="N", min=1, help="Tokens written in a turn.")] = 200_000,
    max_seconds: Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="Of a turn.")] = 3600,
    shell: Annotated[bool, typer.Option("--shell", help="Offer a shell. You approve each command.")] = False,
    read_outside: Annotated[
        bool, typer.Option("--read-outside", help="Let it read ignored files, and outside the project.")
    ] = False,
    as_json: Json = False,
) -> int:
    """Have a local model work in a copy of the tree.

    It shows the diff and the verdict, and your files change only if you ask. It needs no daemon and no init.
    """
    if given.invoked_subcommand:
        return 0
    from raebyes_agent.models import connect
    from raebyes_agent.session import Session
    from raebyes_agent.settings import Settings

    Client()  # outside a repository, say so before any server is asked
    keep = keep or commit or push
    talk = task is None and sys.stdin.isatty() and sys.stdout.isatty()
    if talk and (keep or best_of > 1 or as_json):
        raise RaebyesError("--keep, --commit, --push, --best-of and --json need --task.")
    if shell and not sys.stdin.isatty():
        raise RaebyesError("--shell needs a terminal, on which you approve each command.")
    text = "" if talk else _task(task, resume)
    served = connect(base_url, model, effort, context=context, harmony=harmony)
    settings = Settings(
        actions=max_actions,
        tokens=max_tokens,
        seconds=max_seconds,
        shell=shell,
        read_outside=read_outside,
        summarizer=connect(summary_url or served.url, summary_model)
        if summary_model or summary_url
        else None,
    )

    def opened(on_event: Callable[["Event"], None], approve: Callable[[str], bool]) -> Session:
        return Session(".", served, settings, on_event=on_event, approve=approve, resume=resume)

    if talk:
        from raebyes_agent.terminal import run as converse

        return converse(opened)
    run, signals = _unattended(lambda: opened(_show, _approve), text, best_of)
    wanted = keep and run.keepable and not signals and bool(run.pending())
    code = _conclude(run, as_json, apply=wanted, commit=commit, push=push)
    return 128 + signals[0] if signals else code


def _task(task: str | None, resume: str) -> str:
    if task is None:
        piped = not (resume or sys.stdin.isatty())
        task = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") if piped else ""
    if not (task.strip() or resume):
        raise RaebyesError("Give the task with --task or on stdin, or run `raebyes agent` on a terminal.")
    return task.strip() or "Go on with the task."


def _unattended(opened: Callable[[], "Session"], task: str, best_of: int) -> tuple["Run", list[int]]:
    from raebyes_agent.errand import Errand

    errand = Errand(opened)
    with terminal.passing_on(errand.interrupt) as signals:
        return errand.run(task, best_of), signals


def _show(event: "Event") -> None:
    from raebyes_agent import plain

    terminal.show(plain.lines(event), err=True)


def _approve(command: str) -> bool:
    terminal.show((("review", printable(f"    $ {line}")) for line in command.split("\n")), err=True)
    try:
        return typer.confirm("Run this in the staged copy?", err=True)
    except typer.Abort:
        return False


def _conclude(
    run: "Run", as_json: bool, *, apply: bool = False, commit: bool = False, push: bool = False
) -> int:
    from raebyes_agent import plain

    done: dict[str, object] = {"commit": None, "pushed": False}
    try:
        if apply:
            _deliver(run, done, commit=commit, push=push)
    except RaebyesError as error:
        done["error"] = str(error)
    facts = run.facts() | {"diff": run.diff()} | done
    if as_json:
        terminal.emit(facts)
    else:
        terminal.show(plain.conclusion(facts))
        terminal.show_report(run.report, False)
        terminal.show(plain.whereabouts(facts))
    if "error" in done:
        terminal.say(f"raebyes: {done['error']}", err=True)
        return 1
    return EXIT_CODES.get(run.report.verdict, 0)


def _deliver(run: "Run", done: dict[str, object], *, commit: bool, push: bool) -> None:
    if not (commit or push):
        run.apply()
        return
    from raebyesctl import publishing

    remote = publishing.destination(run.root) if push else ""
    publishing.require_no_operation(run.root)
    if run.pending() or not run.applied:
        run.apply()
    done["commit"] = publishing.commit(run)
    if remote:
        publishing.push(run.root, remote)
        done["pushed"] = True


def _load(name: str) -> "Run":
    from raebyes_agent.runs import Run

    return Run.load(Path(Client().root), name)


@runs.callback(invoke_without_command=True)
def overview(given: typer.Context, as_json: Json = False) -> None:
    """List, show, apply and revert the agent's runs in this repository."""
    if given.invoked_subcommand is None:
        list_runs(as_json)


@runs.command("list")
def list_runs(as_json: Json = False) -> None:
    """List the runs, the newest last."""
    from raebyes_agent import plain
    from raebyes_agent.runs import listing

    rows = listing(Client().root)
    if as_json:
        terminal.emit({"runs": rows})
    else:
        terminal.show(plain.table(rows))


@runs.command()
def show(
    name: Name = "last",
    patch: Annotated[bool, typer.Option("--patch", help="Only the exact patch, for `git apply`.")] = False,
    as_json: Json = False,
) -> None:
    """Show a run's answer, diff and verdict."""
    from raebyes_agent import plain

    run = _load(name)
    if as_json or not patch:
        _conclude(run, as_json)
    elif sys.stdout.isatty():
        terminal.show(plain.diff_lines(run.diff()))
    else:
        typer.echo(run.patch(), nl=False)


@runs.command()
def apply(name: Name = "last", commit: Commit = False, push: Push = False, as_json: Json = False) -> int:
    """Apply a `verified` or `review` run, all or nothing."""
    return _conclude(_load(name), as_json, apply=True, commit=commit, push=push)


@runs.command()
def revert(name: Name = "last", as_json: Json = False) -> None:
    """Take an applied run out of the tree, all or nothing. A commit of it stays."""
    run = _load(name)
    paths = run.revert().paths
    terminal.conclude(f"Reverted {run.id}: {', '.join(paths)}.", as_json, run=run.id, paths=paths)


@agent.command()
def replay(name: Name = "last", as_json: Json = False) -> None:
    """Retell a run from its trace, with the reasoning and every result. It runs nothing."""
    import msgspec

    from raebyes_agent import plain

    run = _load(name)
    if as_json:
        terminal.emit({"run": run.id, "events": msgspec.to_builtins(run.events)})
    else:
        terminal.show(line for event in run.events for line in plain.lines(event, whole=True))
