"""The commands. `run` picks every exit code that a command does not; a crash never resembles a pass."""

import os
import select
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer.exceptions import TyperException

import raebyes
from raebyes import account, launch
from raebyes.client import Client
from raebyes.link import INSIDE, RaebyesError
from raebyes.wire import Report
from raebyesctl import (
    agent,
    attesting,
    breaker,
    committing,
    guarding,
    hubs,
    judging,
    ledger,
    reviewing,
    running,
    setup,
    slicing,
    terminal,
    tournament,
    vault,
)
from raebyesctl.relay import relay
from raebyesctl.terminal import EXIT_CODES, Json

ERROR = 1  # never 2, which clients read as "block"

app = typer.Typer(
    help="A supervisor for coding agents. Start with `raebyes init` in a git repository.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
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
    try:
        return app(list(arguments), standalone_mode=False) or 0
    except TyperException as error:
        if "--json" in arguments:
            terminal.emit({"error": str(error)})
        if show := getattr(error, "show", None):
            show()
    except typer.Abort:
        terminal.say("Nothing was changed.", err=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (RaebyesError, OSError) as error:
        if "--json" in arguments:
            terminal.emit({"error": str(error)})
        terminal.complain(error)
    except Exception:
        traceback.print_exc()
        terminal.say("raebyes: this is a bug in RAEBYES. Nothing was verified.", err=True)
    return ERROR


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
    """Start this workspace's daemon."""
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


@app.command()
def status(as_json: Json = False) -> None:
    """Show the daemon, the turn, open findings and the last verdict."""
    found = Client().status()
    if as_json:
        terminal.emit(asdict(found))
    else:
        terminal.show(terminal.status_lines(found))


@app.command()
def stop(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False, as_json: Json = False
) -> None:
    """End the daemon. The baseline stays, and the next hook starts a new one."""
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


@app.command("exec", context_settings={"allow_interspersed_args": False})
def execute(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    shim: Annotated[bool, typer.Option("--shim", hidden=True)] = False,
    as_json: Json = False,
) -> int:
    """Run a command. The daemon runs a check itself, and prints a proof if it passes."""
    return running.stand_in(command) if shim else running.execute(command, as_json)


@app.command()
def verify_turn(
    run: Annotated[bool, typer.Option("--run", help="First run the checks that lack a receipt.")] = False,
    as_json: Json = False,
) -> int:
    """Give the verdict on the turn so far. Exits 2 if blocked, 3 if unverified."""
    if wired := _stop_hook_on_stdin():
        return relay(*wired)
    root = Client().root
    try:
        if os.environ.get(INSIDE) == root:
            raise RaebyesError("A check cannot ask for the verdict that waits for it.")
        with terminal.progress() as step:
            report = Client(on_progress=step).verify_turn(run=run)
    except RaebyesError as error:
        report = Report(verdict="unverified", summary=str(error))
    terminal.show_report(report, as_json)
    terminal.show((("remedy", line) for hint in report.hints for line in hint.lines()), err=True)
    return EXIT_CODES.get(report.verdict, 0)


def _stop_hook_on_stdin() -> tuple[str, bytes] | None:
    if sys.stdin is None or sys.stdin.isatty():
        return None
    # An agent's shell may hand us a pipe that nobody writes to or closes.
    payload = b""
    while select.select([sys.stdin], [], [], 0.2 if payload else 0)[0] and (chunk := os.read(0, 1 << 16)):
        payload += chunk
        if not payload.lstrip().startswith(b"{"):
            return None
    from raebyes_adapters import ADAPTERS

    for name, adapter in ADAPTERS.items():
        with suppress(ValueError):
            if adapter.parse(payload).kind == "stop":
                return name, payload
    return None


@app.command()
def concede(reason: Annotated[list[str], typer.Argument(metavar="REASON")], as_json: Json = False) -> None:
    """The agent's honest way out: the turn ends unverified, and the person sees why."""
    Client().concede(" ".join(reason))
    terminal.conclude(
        "Conceded. The turn may end as unverified, and the person will see your reason.", as_json
    )


@app.command()
def approve(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Only these findings.")] = None,
    as_json: Json = False,
) -> None:
    """Accept the files as they are, with every open finding and failing test."""
    terminal.require_person("approve")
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
    summary = Client().request("approve", tree_hash=report.tree_hash, ids=chosen, everything=not ids)
    terminal.conclude(summary, as_json, approved=chosen)


@app.command()
def wip(
    off: Annotated[bool, typer.Option("--off", help="Hold turns again.")] = False, as_json: Json = False
) -> None:
    """Hold no turn until one is verified: for a refactor that stays red for a while."""
    client = Client()
    if not off:
        terminal.require_person("wip")
        terminal.confirm("Let turns end with failing checks and open findings?")
    client.request("wip", on=not off)
    message = (
        "Turns are held again." if off else "No turn is held until one is verified, or `raebyes wip --off`."
    )
    terminal.conclude(message, as_json, wip=not off)


@app.command()
def hook(client: Annotated[str, typer.Argument(metavar="CLIENT")]) -> int:
    """Answer one hook event of a coding client, whose payload is on stdin."""
    return relay(client, sys.stdin.buffer.read())
