"""`raebyes init`, `uninstall` and `doctor`."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from raebyes import account, launch
from raebyes.client import Client
from raebyes.link import DaemonUnavailable, RaebyesError
from raebyesctl import terminal
from raebyesctl.options import Json

if TYPE_CHECKING:
    from raebyesd.setup.exam import Exam

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the diff, and change nothing.")]

_HOW_TO_ADD = """\
No tests were found, so turns will end `unverified`. Run `raebyes init` again once there are some, or add a
check to .raebyes/raebyes.conf:

    [[check]]
    name = "tests"
    command = "python -m pytest"
    runner = "pytest"    # or another runner, or "command" to go by the exit code alone
"""
_NOT_ON_PATH = "`raebyes` is not on PATH, so hooks will not find it. Install it with pipx or `uv tool`."

app = typer.Typer()


@app.command()
def init(
    client: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Set up this client. [default: those in use, or claude-code]"),
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Find the tests, and install the hooks.

    It writes .raebyes/, each client's hooks, the shims and the commit gate. It asks nothing, and starts no
    daemon.
    """
    from raebyes_adapters import ADAPTERS
    from raebyesd.setup import installing

    root = Path(Client().root)
    clients = list(dict.fromkeys(client or installing.clients_in_use(root)))
    diff: list[account.Line] = []
    # An armed vault would undo any write but the daemon's own.
    if not dry_run and launch.answers(str(root)):
        done = installing.Outcome(**Client(root).request("install", clients=clients))
    else:
        draft = installing.plan(root, clients)
        done = installing.outcome(draft)
        if dry_run:
            diff = list(draft.diff())
        else:
            installing.carry_out(draft)
    advice = [*(each for name in clients for each in ADAPTERS[name].advice), *done.notes]
    advice += [] if shutil.which("raebyes") else [_NOT_ON_PATH]
    advice += [] if done.checks else [_HOW_TO_ADD]
    if as_json:
        facts = {"workspace": str(root), "clients": clients, **asdict(done), "advice": advice}
        del facts["notes"]
        terminal.emit(facts | ({"diff": account.plain(diff)} if dry_run else {}))
        return
    terminal.show(diff)
    for command in done.checks:
        terminal.say(f"Check: {command}")
    verb = "Would write" if dry_run else "Wrote"
    _list(f"{verb}, for you to commit:", done.written)
    _list(f"{verb}, for this clone alone:", done.local)
    if not done.written and not done.local:
        terminal.say("Everything was set up already.")
    _advise(advice)
    if not dry_run:
        terminal.say(f"Start your agent ({', '.join(clients)}). Its first hook starts the daemon.")


@app.command()
def uninstall(dry_run: DryRun = False, as_json: Json = False) -> None:
    """End the daemon, and take out all that `init` put in.

    Your own edits and the ledger stay.
    """
    from raebyesd.setup import daemons, removing

    client = Client()
    root, store = Path(client.root), None
    draft = removing.plan(root)
    if not dry_run:
        terminal.require_person("uninstall")
        _refuse_an_agent(client)
        _list("This restores or removes:", draft.changes, err=True)
        terminal.confirm("Take RAEBYES out of this repository?")
        with daemons.kept_away(root):
            draft = removing.plan(root)
            store = removing.carry_out(draft)
    diff, kept = list(draft.diff()) if dry_run else [], removing.leftovers(draft)
    restored = [path for path, file in draft.changes.items() if file]
    removed = [path for path in draft.changes if path not in restored]
    if as_json:
        facts = {"restored": restored, "removed": removed, "kept": kept, "store": str(store or "")}
        terminal.emit({**facts, "advice": draft.notes} | ({"diff": account.plain(diff)} if dry_run else {}))
        return
    terminal.show(diff)
    _list("Would restore:" if dry_run else "Restored:", restored)
    _list("Would remove:" if dry_run else "Removed:", removed)
    _list("These stay, because they hold your edits or the ledger:", kept)
    if store:
        terminal.say(f"The baseline, journal, receipts and quarantine are now in {store}. You may delete it.")
    _advise(draft.notes)
    if not draft.changes:
        terminal.say("Nothing that `raebyes init` writes was there.")
    elif not dry_run:
        terminal.say("Restart any agent that is running here: it may still hold the hooks.")


@app.command()
def doctor(
    agent: Annotated[
        bool, typer.Option("--agent", help="Check the local agent's server, model and context instead.")
    ] = False,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Implies --agent.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Implies --agent.")] = None,
    context: Annotated[int | None, typer.Option(metavar="TOKENS", help="Implies --agent.")] = None,
    as_json: Json = False,
) -> int:
    """Prove that the guard is live.

    Each problem comes with its fix. Exits 1 if there is one.
    """
    alone = agent or base_url or model or context
    exams = []
    for exam in _model_exams(base_url, model, context) if alone else _guard_exams():
        exams.append(exam)
        if not as_json:
            style, word = ("blocked", "FAIL") if exam.failed else ("", "note" if exam.fix else "ok")
            terminal.show([(style, account.printable(f"{word:<4}  {exam.subject}: {exam.found}"))])
            terminal.show(("remedy", account.printable(f"      {line}")) for line in exam.fix.splitlines())
    well = not any(exam.failed for exam in exams)
    if as_json:
        terminal.emit({"ok": well, "exams": [{"ok": not exam.failed, **exam._asdict()} for exam in exams]})
    return 0 if well else 1


def _guard_exams() -> Iterator["Exam"]:
    from raebyesd.setup.doctor import examine

    yield from examine(Path(Client().root))
    # Most people run no model, so no port is tried unasked.
    if os.environ.get("RAEBYES_BASE_URL"):
        yield from _model_exams(None, None, None)


def _model_exams(base_url: str | None, model: str | None, context: int | None) -> Iterator["Exam"]:
    from raebyes_agent.models import connect, health
    from raebyesd.setup.exam import Exam

    url, name = base_url or os.environ.get("RAEBYES_BASE_URL"), model or os.environ.get("RAEBYES_MODEL")
    return starmap(Exam, health.examine(lambda: connect(url, name, context=context)))


def _list(heading: str, paths: Iterable[str], *, err: bool = False) -> None:
    if names := ", ".join(paths):
        terminal.say(f"{heading} {names}", err=err)


def _advise(advice: Iterable[str]) -> None:
    for line in "\n".join(advice).splitlines():
        terminal.say(line, err=True)


def _refuse_an_agent(client: Client) -> None:
    """A command can make a terminal of its own."""
    with suppress(DaemonUnavailable):
        if client.status().calls:
            raise RaebyesError("A tool call of an agent's is running. Try again when its turn has ended.")
