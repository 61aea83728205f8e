"""The files that a command is told to write."""

import os.path
from pathlib import Path

from raebyes.link import RaebyesError


def require_room(output: Path | None, *others: Path | None) -> None:
    """Before the work, which may take hours. `others` are the command's other files."""
    if output is None:
        return
    place = os.path.realpath(output)
    if os.path.isdir(place):
        raise RaebyesError(f"{output} is a folder. Name a file.")
    if not os.path.isdir(os.path.dirname(place)):
        raise RaebyesError(f"{output} is not in a folder that exists.")
    if any(each and os.path.realpath(each) == place for each in others):
        raise RaebyesError(f"{output} is named twice, and would be overwritten.")
