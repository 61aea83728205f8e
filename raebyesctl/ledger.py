"""The commands of the ledger."""

import os.path
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from raebyes.account import printable
from raebyes.client import Client
from raebyes.link import DaemonUnavailable, RaebyesError
from raebyesctl import attesting, terminal
from raebyesctl.options import Json
from raebyesctl.outputs import require_room

BROKEN = 2

app = typer.Typer()

Text = Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="In a sentence or two.")]
Place = Annotated[str, typer.Option("--in", metavar="PATH", help="The file or folder that it is about.")]
Supersedes = Annotated[str, typer.Option(metavar="ID", help="Retire that one. Only the person may.")]


def _many(name: str, metavar: str, description: str) -> Any:
    return typer.Option(name, metavar=metavar, help=description)


@app.command()
def immunize(
    text: Text = None,
    place: Place = "",
    patterns: Annotated[list[str] | None, _many("--pattern", "REGEX", "Review a new line like this.")] = None,
    supersedes: Supersedes = "",
    as_json: Json = False,
) -> None:
    """Record what failed, for agents that touch that code.

    Alone, it lists these records, the antibodies.
    """
    _record("antibodies", text, as_json, path=place, patterns=patterns, supersedes=supersedes)


@app.command()
def decision(
    text: Text = None,
    patterns: Annotated[
        list[str] | None, _many("--forbid-pattern", "REGEX", "No new line may match.")
    ] = None,
    paths: Annotated[list[str] | None, _many("--forbid-path", "GLOB", "These files may not change.")] = None,
    imports: Annotated[
        list[str] | None, _many("--forbid-import", "MODULE", "No file may take it up.")
    ] = None,
    place: Place = "",
    supersedes: Supersedes = "",
    as_json: Json = False,
) -> None:
    """Record a constraint that agents are given and held to.

    Alone, it lists the decisions.
    """
    rules = {"patterns": patterns, "paths": paths, "imports": imports}
    _record("decisions", text, as_json, path=place, supersedes=supersedes, **rules)


def _record(book: str, text: list[str] | None, as_json: bool, **options: Any) -> None:
    root = Client().root
    given = {name: value for name, value in options.items() if value}
    if not text and not given:
        _list(Path(root), book, as_json)
        return
    if "path" in given:
        folder, name = os.path.split(os.path.abspath(given["path"]))
        given["path"] = os.path.relpath(os.path.join(os.path.realpath(folder), name), root)
    if "supersedes" in given:
        _confirm_retiring(Path(root), book, given["supersedes"])
    outcome = _request("record", book=book, text=" ".join(text or ()), **given)
    terminal.conclude(outcome.pop("message"), as_json, **outcome)


def _request(operation: str, **arguments: object) -> Any:
    client = Client()
    arguments["on_terminal"] = bool(sys.stdin and sys.stdin.isatty())
    try:
        return client.request(operation, **arguments)
    except DaemonUnavailable:
        from raebyesd.ledger import offline

        return offline.answer(Path(client.root), operation, arguments)


def _confirm_retiring(root: Path, book: str, name: str) -> None:
    from raebyesd.ledger import chain, offline, shelf, telling

    terminal.require_person(f"{'decision' if book == 'decisions' else 'immunize'} --supersedes")
    record = shelf.to_supersede(offline.shelf(root).intact(chain.BOOKS[book]), name)
    terminal.say(telling.line(record), err=True)
    terminal.confirm("Retire this?")


def _list(root: Path, book: str, as_json: bool) -> None:
    import msgspec

    from raebyesd.ledger import chain, offline, telling

    records = offline.shelf(root).intact(chain.BOOKS[book])
    gone = {name: successor.id for name, successor in chain.retired(records).items()}
    if as_json:
        rows = [msgspec.to_builtins(each) | {"superseded_by": gone.get(each.id)} for each in records]
        terminal.emit({book: rows})
        return
    for each in records:
        terminal.say(telling.line(each) + (f" [superseded by {gone[each.id]}]" if each.id in gone else ""))
    if not records:
        terminal.say(f"There are no {book} yet.")


@app.command()
def verify(
    attestation: Annotated[
        Path | None, typer.Argument(metavar="ATTESTATION", help="A file from `raebyes attest`.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its signer's public key.")] = None,
    head: Annotated[str | None, typer.Option(metavar="REV", help="Hold it against a commit.")] = None,
    mend: Annotated[
        bool, typer.Option("--mend", help="First unite the files, git's versions and the store's.")
    ] = False,
    as_json: Json = False,
) -> int:
    """Check an attestation, or else the ledger.

    The ledger is the chains of antibodies and decisions. Exits 2 for a broken link, and for an attestation
    that does not hold. For one that holds, it exits as `attest` did.
    """
    if mend if attestation else key or head:
        raise RaebyesError("--key and --head go with an attestation, and --mend does not.")
    if attestation:
        return attesting.verify(attestation, key, head, as_json)
    from raebyesd import words
    from raebyesd.ledger import offline

    mended: list[str] = _request("mend") if mend else []
    audits = offline.audits(Path(Client().root))
    intact = not any(each.fault for each in audits.values())
    if as_json:
        chains = {
            book.name: {"records": len(each.records), "fault": each.fault and asdict(each.fault)}
            for book, each in audits.items()
        }
        terminal.emit({"intact": intact, **chains, "mended": mended})
        return 0 if intact else BROKEN
    for message in mended:
        terminal.say(message)
    for book, each in audits.items():
        state = (
            each.fault.message if each.fault else f"intact, with {words.count(len(each.records), 'record')}."
        )
        terminal.show([("block" if each.fault else "", printable(f"{book.path}: {state}"))])
    if not intact:
        terminal.say("`raebyes verify --mend` puts back what git and the store remember.")
    return 0 if intact else BROKEN


@app.command()
def log(
    last: Annotated[int, typer.Option("--last", "-n", metavar="N", min=1, help="How many turns.")] = 20,
    kinds: Annotated[list[str] | None, _many("--kind", "KIND", "Only such events, as `breach`.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Tool calls and runs too.")] = False,
    as_json: Json = False,
) -> None:
    """List the latest turns, and the events in each."""
    import msgspec

    from raebyesd.ledger import offline, story

    def wanted(kind: str) -> bool:
        return kind in kinds if kinds else everything or kind not in story.ROUTINE

    turns = story.turns(offline.entries(Path(Client().root)))
    listed = [(turn, [each for each in turn.entries if wanted(each.kind)]) for turn in turns]
    listed = [(turn, events) for turn, events in listed if events or not kinds][-last:]
    if as_json:
        terminal.emit({"turns": msgspec.to_builtins([story.as_data(*each) for each in listed])})
        return
    for turn, events in listed:
        terminal.show(story.log_lines(turn, events))
    if not listed:
        terminal.say("The journal has no such event." if turns else "No turn has been recorded here yet.")


@app.command()
def replay(
    target: Annotated[
        str,
        typer.Argument(
            metavar="WHICH", help="A turn as 7, an event as E52, or `breach`. [default: the last turn]"
        ),
    ] = "",
    as_json: Json = False,
) -> None:
    """Retell a turn, or what surrounded an event, step by step."""
    import msgspec

    from raebyesd.ledger import offline, story

    turn, steps, focus = story.chosen(offline.entries(Path(Client().root)), target)
    if as_json:
        terminal.emit(msgspec.to_builtins(story.as_data(turn, steps)) | {"event": focus and focus.number})
    else:
        terminal.show(story.replay_lines(turn, steps, focus))


@app.command()
def report(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write it here, and not in the store."),
    ] = None,
    commands: Annotated[
        bool, typer.Option("--commands", help="Include whole shell commands, which may hold secrets.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write an HTML page on what agents did, and what needs you."""
    from raebyesd.report import page

    require_room(output)
    file = page.write(Path(Client().root), output, commands=commands)
    terminal.conclude(f"Wrote {file.as_uri()}", as_json, path=str(file))
