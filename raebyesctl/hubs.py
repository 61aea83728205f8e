"""The commands of the hubs."""

import os.path
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from raebyes.account import Line, printable
from raebyes.client import Client
from raebyes.link import DaemonUnavailable, RaebyesError
from raebyesctl import terminal
from raebyesctl.options import Json

MOST_HUBS = 20
MOST_DEPENDENTS = 8

app = typer.Typer()


@app.command()
def hubs(
    which: Annotated[str, typer.Argument(metavar="HUB", help="An id or a path, to draw in full.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="Draw every hub in full.")] = False,
    as_json: Json = False,
) -> None:
    """Draw the files that many others import, and their dependents."""
    client = Client()
    listing = _listing(client)
    ids = {row["path"]: row["id"] for row in listing["hubs"]}
    if which:
        names = {which, which.upper(), os.path.relpath(os.path.realpath(which), client.root)}
        listing["hubs"] = [row for row in listing["hubs"] if names & {row["id"], row["path"]}]
        if not listing["hubs"]:
            raise RaebyesError(f"{which} is not a hub. `raebyes hubs --all` lists them.")
    if as_json:
        terminal.emit(listing)
    else:
        lines = _drawing(listing, ids, whole=everything or bool(which))
        terminal.show((style, printable(text)) for style, text in lines)


def _listing(client: Client) -> Any:
    try:
        return client.request("hubs")
    except DaemonUnavailable:
        from raebyesd.guards.hubs.chart import listing_without_daemon

        return listing_without_daemon(Path(client.root))


def _drawing(listing: Mapping[str, Any], ids: Mapping[str, str], *, whole: bool) -> Iterator[Line]:
    rows = listing["hubs"]
    if not rows:
        yield "", f"No hubs: no source file is imported by {listing['threshold']} or more others."
    shown = rows if whole else rows[:MOST_HUBS]
    for row in shown:
        yield "review" if row["locked"] else "remedy", _heading(row)
        yield from _branches(row, ids, None if whole else MOST_DEPENDENTS)
    if len(rows) > len(shown):
        yield "", f"... and {len(rows) - len(shown)} more hubs; --all draws them."


def _heading(row: Mapping[str, Any]) -> str:
    number = len(row["dependents"])
    facts = [
        f"{number} dependent{'' if number == 1 else 's'}",
        row["cycle"] and f"in a cycle of {row['cycle']} files",
        row["locked"] and "locked",
        row["holder"] and f"held by session {row['holder'][:8]}",
    ]
    return f"{row['id']} {row['path']}  ({', '.join(filter(None, facts))})"


def _branches(row: Mapping[str, Any], ids: Mapping[str, str], most: int | None) -> Iterator[Line]:
    untested = set(row["untested"])
    # Where only some fit, those that need a look come first.
    paths = sorted(row["dependents"], key=lambda path: path not in untested)[:most]
    twigs = [
        "  ".join(filter(None, [path, ids.get(path), "no test reaches it" if path in untested else ""]))
        for path in paths
    ]
    if rest := len(row["dependents"]) - len(paths):
        twigs.append(f"... and {rest} more")
    for at, twig in enumerate(twigs, 1):
        yield "", f"{'└──' if at == len(twigs) else '├──'} {twig}"
