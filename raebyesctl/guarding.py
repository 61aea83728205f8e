"""`raebyes guard`."""

import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyesctl import child, terminal

app = typer.Typer()


@app.command(options_metavar="[OPTIONS] --", context_settings={"allow_interspersed_args": False})
def guard(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="Such as `claude` or `codex`.")],
    write: Annotated[
        list[str] | None, typer.Option("--write", metavar="PATH", help="Leave this protected place writable.")
    ] = None,
    nested: Annotated[
        bool | None,
        typer.Option("--nested/--no-nested", help="Let the client mount a sandbox of its own. On for Codex."),
    ] = None,
) -> int:
    """Run a whole agent confined.

    The kernel keeps it from the protected files, the store and the person's commands. Linux only.
    """
    from raebyesd import guarding

    root = Path(Client().root)
    if not shutil.which(command[0]):
        raise RaebyesError(f"{command[0]} is not found, or is not executable. Nothing was started.")
    writable = [os.path.abspath(each) for each in write or ()]
    nested = guarding.has_sandbox(command[0]) if nested is None else nested
    cell = guarding.cell_for(root, writable, nesting=nested)
    leeway = ", and may mount a sandbox of its own" if nested else ""
    terminal.say(f"raebyes: {command[0]} is guarded by {cell.mechanism}{leeway}.", err=True)
    try:
        with guarding.daemon_kept(root):
            code = child.run(command, None, cell)
    except OSError as error:
        raise RaebyesError(f"Cannot start {command[0]}: {error.strerror}") from error
    if code < 0:
        child.end_by(-code)
    return code
