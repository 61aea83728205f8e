"""Every exit code that a command does not pick itself. A crash never resembles a pass."""

from __future__ import annotations

import os
import sys

from raebyes.link import RaebyesError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

ERROR = 1  # never 2, which clients read as "block"
INTERRUPTED = 130


def exit_code(command: Callable[[], int | None], as_json: bool) -> int:
    try:
        return command() or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        _explain(error, as_json)
    return ERROR


def _explain(error: Exception, as_json: bool) -> None:
    import traceback

    from raebyesctl import terminal

    if isinstance(error, RaebyesError | OSError):
        of_a_file = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
        if as_json:
            terminal.emit({"error": of_a_file or str(error)})
        terminal.complain(of_a_file or error)
    else:
        traceback.print_exception(error)
        terminal.say("raebyes: this is a bug in RAEBYES. Nothing was verified.", err=True)
