"""Notes which of the project's files are opened as data, and by whose code."""

from __future__ import annotations

import os
import sys

from .project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_NOT_READING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_DIRECTORY
# Modules that open a file only because their caller named it.
_OPENERS = frozenset({"pathlib", "codecs", "io", "shutil", "pkgutil"})


def install(project: Project) -> None:
    seen: set[tuple[str, str]] = set()
    decode = os.fsdecode

    def note(file: Any, flags: int, frame: FrameType | None) -> None:
        path = None if isinstance(file, int) or flags & _NOT_READING else project.relative(decode(file))
        if path is None or "__pycache__/" in path or ".pytest_cache/" in path:
            return
        reader = _reader(project, frame, directly=path.endswith((".py", ".pyc")))
        if reader is not None and (path, reader) not in seen:
            seen.add((path, reader))
            project.send("read", path, reader)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            try:
                note(arguments[0], arguments[2], sys._getframe().f_back)
            except Exception:
                # An exception here would be raised from the project's own call of `open`.
                return

    sys.addaudithook(audit)


def _reader(project: Project, frame: FrameType | None, *, directly: bool) -> str | None:
    """The nearest project file on the stack. Source is data only when that file itself asks for it."""
    while frame is not None:
        file = project.relative(frame.f_code.co_filename)
        if file is not None:
            return file
        if directly and str(frame.f_globals.get("__name__")).partition(".")[0] not in _OPENERS:
            return None
        frame = frame.f_back
    return None if directly else ""
