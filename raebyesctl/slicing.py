"""`raebyes slice`."""

import os
import sys
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

import typer

from raebyes import account
from raebyes.client import Client
from raebyes.link import DaemonUnavailable, find_workspace
from raebyes.wire import Execution
from raebyesctl import terminal
from raebyesctl.options import Json

app = typer.Typer()


@app.command("slice")
def cut(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="In Python, JavaScript, TypeScript, Go or Rust.")
    ],
    symbol: Annotated[str, typer.Argument(metavar="SYMBOL", help="Such as `total` or `Cart.total`.")] = "",
    line: Annotated[
        int | None, typer.Option("--line", metavar="N", min=1, help="Take what holds this line.")
    ] = None,
    page: Annotated[
        int, typer.Option("--page", metavar="N", min=1, help="Of a slice that is too long for one.")
    ] = 1,
    as_json: Json = False,
) -> int:
    """Show one definition, with what bears on it.

    That is its imports, the signatures that it uses, antibodies and decisions.
    """
    wish = {"path": file, "symbol": symbol, "line": line or 0, "page": page}
    answer = _from_daemon(wish) or _alone(wish)
    if as_json:
        terminal.emit(answer)
    if "findings" in answer:
        refusal = Execution.from_json(answer)
        terminal.say(f"raebyes: {refusal.summary}", err=True)
        terminal.show(account.finding_lines(refusal.findings), err=True)
        return refusal.exit_code
    if not as_json:
        typer.echo(answer["text"].encode(), nl=False)
    return 0


def _from_daemon(wish: dict[str, Any]) -> Any:
    """None with no daemon, and for a file that is not in its tree."""
    if os.path.isfile(wish["path"]) and (
        root := find_workspace(os.path.dirname(os.path.realpath(wish["path"])))
    ):
        with suppress(DaemonUnavailable):
            return Client(root).request("slice", wish=wish, cwd=os.getcwd(), on_terminal=sys.stdout.isatty())
    return None


def _alone(wish: dict[str, Any]) -> dict[str, Any]:
    from raebyesd.cortex import disk, slicer, symbols

    return asdict(slicer.cut(*disk.tree_around(wish["path"]), symbols.Wish(**wish)))
