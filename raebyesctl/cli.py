"""The commands, as Typer parses them."""

import copy
import sys
import time
from collections.abc import Sequence
from typing import Annotated

import typer
from typer.exceptions import TyperException
from typer.main import get_command_name

import raebyes
from raebyes import account, launch
from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyes.wire import Report
from raebyesctl import (
    agent,
    attesting,
    breaker,
    committing,
    everyday,
    guarding,
    hubs,
    judging,
    ledger,
    reviewing,
    setup,
    slicing,
    terminal,
    tournament,
    vault,
)
from raebyesctl.failures import ERROR, exit_code
from raebyesctl.options import Json
from raebyesctl.overview import Overview
from raebyesctl.relay import relay

app = typer.Typer(
    cls=Overview,
    help="A supervisor for coding agents. Start with `raebyes init` in a git repository.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

for module in (
    setup,
    agent,
    attesting,
    breaker,
    committing,
    guarding,
    hubs,
    judging,
    ledger,
    reviewing,
    slicing,
    tournament,
    vault,
):
    app.add_typer(module.app)


def run(arguments: Sequence[str]) -> int:
    return exit_code(lambda: _dispatch(arguments), "--json" in arguments)


def _dispatch(arguments: Sequence[str]) -> int:
    try:
        return _narrowed(arguments[:1])(list(arguments), standalone_mode=False) or 0
    except TyperException as error:
        if "--json" in arguments:
            terminal.emit({"error": str(error)})
        if show := getattr(error, "show", None):
            show()
    except typer.Abort:
        terminal.say("Nothing was changed.", err=True)
    return ERROR


def _narrowed(names: Sequence[str]) -> typer.Typer:
    """With only the command that is named, if one is. Typer takes longer to set them all up than to load."""
    apps = (app, *(group.typer_instance for group in app.registered_groups if group.typer_instance))
    named = [
        command
        for each in apps
        for command in each.registered_commands
        if command.callback and (command.name or get_command_name(command.callback.__name__)) in names
    ]
    if not named:
        return app
    narrow = copy.copy(app)
    narrow.registered_commands, narrow.registered_groups = named, []
    return narrow


def _version(wanted: bool) -> None:
    if wanted:
        terminal.say(f"raebyes {raebyes.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def spawn(
    foreground: Annotated[bool, typer.Option("--foreground", help="Stay attached, until SIGTERM.")] = False,
    hydrophobic: Annotated[
        bool, typer.Option("--hydrophobic", help="Block on `review` findings too.")
    ] = False,
    cortex: Annotated[
        bool, typer.Option("--cortex-4b", help="For a small model: slice one symbol, patch it, verify.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Start this workspace's daemon.

    With hooks you need not: an agent's first hook starts it.
    """
    everyday.spawn(foreground, hydrophobic, cortex, as_json)


@app.command()
def status(as_json: Json = False) -> None:
    """Show the daemon, the turn, open findings and the last verdict."""
    everyday.status(as_json)


@app.command()
def stop(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False, as_json: Json = False
) -> None:
    """End the daemon.

    The baseline stays, and the next hook starts a new one.
    """
    client = Client()
    if not launch.answers(client.root):
        terminal.conclude("No daemon was running.", as_json)
        return
    if not yes:
        terminal.require_person("stop")
        terminal.confirm("Stop the daemon?")
    client.request("stop")
    while launch.answers(client.root):
        time.sleep(0.02)
    terminal.conclude("The daemon has stopped.", as_json)


@app.command("exec", options_metavar="[OPTIONS] --", context_settings={"allow_interspersed_args": False})
def execute(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="Such as `pytest -q`.")],
    shim: Annotated[bool, typer.Option("--shim", hidden=True)] = False,
    as_json: Json = False,
) -> int:
    """Run a check through the daemon, for a proof that it passed.

    Any other command just runs. Exits as the command does, or 137 if a guard stops it.
    """
    return everyday.execute(command, shim, as_json)


@app.command()
def verify_turn(
    run: Annotated[bool, typer.Option("--run", help="First run the checks that lack a receipt.")] = False,
    as_json: Json = False,
) -> int:
    """Give the verdict on the turn so far.

    Exits 2 if blocked, 3 if unverified.
    """
    return everyday.verify_turn(run, as_json)


@app.command()
def concede(
    reason: Annotated[list[str], typer.Argument(metavar="REASON", help="What stands in the way.")],
    as_json: Json = False,
) -> None:
    """Let the turn end unverified, and tell the person why.

    It is the agent's honest way out.
    """
    Client().concede(" ".join(reason))
    terminal.conclude(
        "Conceded. The turn may end as unverified, and the person will see your reason.", as_json
    )


@app.command()
def approve(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Only these findings.")] = None,
    as_json: Json = False,
) -> None:
    """Accept the files as they are, findings and all.

    It first shows each open finding and failing test with its id, and asks.
    """
    terminal.require_person("approve")
    client = everyday.awake()
    with terminal.progress() as step:
        report = Report.from_json(Client(on_progress=step).request("pending"))
    found = {finding.id: finding for finding in report.findings}
    if unknown := [each for each in ids or () if each not in found]:
        raise RaebyesError(f"No open finding has the id {', '.join(unknown)}.")
    chosen = list(dict.fromkeys(ids or found))
    if not chosen and report.verdict == "unchanged":
        terminal.conclude("There is nothing to approve.", as_json, approved=[])
        return
    for key in chosen:
        (style, headline), *rest = account.finding_lines([found[key]], remedies=False)
        terminal.show([(style, f"{key}{headline}"), *rest], err=True)
    terminal.confirm("Approve these?" if ids else "Approve all this, and take the files for the baseline?")
    summary = client.request("approve", tree_hash=report.tree_hash, ids=chosen, everything=not ids)
    terminal.conclude(summary, as_json, approved=chosen)


@app.command()
def wip(
    off: Annotated[bool, typer.Option("--off", help="Hold turns again.")] = False, as_json: Json = False
) -> None:
    """Hold no turn until one is verified.

    It suits a refactor that stays red for a while. Findings add up meanwhile.
    """
    if not off:
        terminal.require_person("wip")
    client = everyday.awake()
    if not off:
        terminal.confirm("Let turns end with failing checks and open findings?")
    client.request("wip", on=not off)
    message = (
        "Turns are held again." if off else "No turn is held until one is verified, or `raebyes wip --off`."
    )
    terminal.conclude(message, as_json, wip=not off)


@app.command()
def hook(
    client: Annotated[str, typer.Argument(metavar="CLIENT", help="As `init --client` names it.")],
) -> int:
    """Answer one hook event, whose payload is on stdin."""
    return relay(client, sys.stdin.buffer.read())
