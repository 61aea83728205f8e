"""The commands of the vault."""

import difflib
import os
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from raebyes.account import Line, printable
from raebyes.client import Client
from raebyesctl import everyday, terminal
from raebyesctl.options import Json

if TYPE_CHECKING:
    from raebyesd.guards.vault.quarantine import Item, Quarantine

app = typer.Typer()
quarantine = typer.Typer(rich_markup_mode=None)
app.add_typer(quarantine, name="quarantine")

Id = Annotated[str, typer.Argument(metavar="ID", help="Such as QRN-0001.")]
_STYLES = {"-": "old", "+": "new"}
MOST_COMPARED = 1 << 20  # bytes


@app.command()
def unlock(
    off: Annotated[bool, typer.Option("--off", help="Lock the files again.")] = False, as_json: Json = False
) -> None:
    """Let protected files be changed, for a while.

    Every change to one is taken for yours meanwhile. With hooks you seldom need it.
    """
    if not off:
        terminal.require_person("unlock")
    client = everyday.awake()
    if not off:
        terminal.confirm("Let the protected files be changed?")
    seconds = client.request("unlock", on=not off)
    until = time.strftime("%H:%M:%S", time.localtime(time.time() + seconds))
    message = (
        "The vault is armed." if off else f"The vault is unlocked until {until}, or `raebyes unlock --off`."
    )
    terminal.conclude(message, as_json, seconds=seconds)


@app.command()
def decline(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Only these.")] = None,
    as_json: Json = False,
) -> None:
    """Drop the agent's proposed edits to protected files.

    Their text stays in the quarantine.
    """
    terminal.require_person("decline")
    paths = everyday.awake().request("decline", ids=ids or [])
    message = f"Dropped what was proposed for {', '.join(paths)}." if paths else "Nothing is proposed."
    terminal.conclude(message, as_json, paths=paths)


@quarantine.callback(invoke_without_command=True)
def overview(context: typer.Context, as_json: Json = False) -> None:
    """List, show and restore the bytes that the vault displaced."""
    if context.invoked_subcommand is None:
        list_items(as_json)


@quarantine.command("list")
def list_items(as_json: Json = False) -> None:
    """List what is kept, oldest first."""
    import msgspec

    index = _open().index
    if as_json:
        terminal.emit(msgspec.to_builtins(index))
        return
    for item in index.items:
        terminal.say(_headline(item))
    for path, count in index.dropped.items():
        terminal.say(f"Dropped for the limits: {count} more of {path}.")
    if not index.items:
        terminal.say("The quarantine is empty.")


@quarantine.command()
def show(
    name: Id,
    raw: Annotated[bool, typer.Option("--raw", help="Write the bytes themselves to stdout.")] = False,
    as_json: Json = False,
) -> None:
    """Show how the kept bytes differ from the file as it is now."""
    import msgspec

    kept = _open()
    item = kept.find(name)
    if as_json:
        text = kept.file(item).read_text(errors="replace") if item.size <= MOST_COMPARED else None
        terminal.emit({**msgspec.to_builtins(item), "file": str(kept.file(item)), "text": text})
    elif raw:
        sys.stdout.buffer.write(kept.copy_of(item).content)
    else:
        terminal.show(_comparison(kept, item))


@quarantine.command()
def restore(name: Id, as_json: Json = False) -> None:
    """Put kept bytes in place, as your own edit. What they replace is kept in turn."""
    terminal.require_person("quarantine restore")
    kept = _open()
    item = kept.find(name)
    terminal.show(_comparison(kept, item), err=True)
    terminal.confirm(f"Put this in {printable(item.path)}?")
    everyday.awake().request("restore", ids=[item.id])
    terminal.conclude(f"Restored {item.path} from {item.id}.", as_json, path=item.path)


def _open() -> "Quarantine":
    from raebyesd.guards.vault.quarantine import Quarantine
    from raebyesd.workspace.store import locate

    return Quarantine(locate(Path(Client().root))[0])


def _headline(item: "Item") -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(item.time))
    return f"{item.id}  {when}  {item.why:<9} {stat.filemode(item.mode)} {item.size:>8}  {item.path}"


def _comparison(kept: "Quarantine", item: "Item") -> Iterator[Line]:
    from raebyesd.guards.vault.disk import read

    yield "", printable(_headline(item))
    present = read(os.path.join(Client().root, item.path))
    versions = [
        present.content if present else b"",
        kept.file(item).read_bytes() if item.size <= MOST_COMPARED else b"\0",
    ]
    if any(b"\0" in each or len(each) > MOST_COMPARED for each in versions):
        yield (
            "",
            printable(f"One side is binary or too large to compare. The bytes are in {kept.file(item)}."),
        )
        return
    old, new = (each.decode("utf-8-sig", errors="replace").splitlines() for each in versions)
    if old == new:
        yield "", "The file has these lines now."
    for line in difflib.unified_diff(old, new, "now", item.id, lineterm=""):
        yield _STYLES.get(line[:1], ""), printable(line)
