"""Which files are the project's, and the line back to the daemon."""

from __future__ import annotations

import os
import sys

from . import NEWLINE, REPORT, ROOTS, SEPARATOR


def below(path: str, folder: str) -> str | None:
    """`path` relative to `folder`, or None when it lies elsewhere. Both are absolute and normal."""
    if path == folder:
        return "."
    return path[len(folder) + 1 :] if path.startswith(folder + "/") else None


def _environments(root: str, workspace: str) -> tuple[str, ...]:
    """Python installations inside the project, by every name: a scratch copy reaches one through a link."""
    script = os.path.abspath(getattr(sys, "argv", [""])[0])
    prefixes = {sys.prefix, sys.base_prefix}
    if os.path.isfile(f"{os.path.dirname(script)}/../pyvenv.cfg"):
        prefixes.add(os.path.dirname(os.path.dirname(script)))
    prefixes |= {os.path.realpath(prefix) for prefix in prefixes}
    inner = {below(prefix, top) for prefix in prefixes for top in (root, workspace)} - {None, "."}
    return tuple(f"{top}/{name}/" for name in inner for top in (root, workspace))


class Project:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        with open(f"{folder}/{ROOTS}", "rb") as file:
            self.root, self.workspace = os.fsdecode(file.read()).split(SEPARATOR)
        self._environments = _environments(self.root, self.workspace)
        # Tests replace these in `os`, and a fake file system replaces them in every module.
        self._open, self._write, self._close = os.open, os.write, os.close
        self._getcwd, self._normpath = os.getcwd, os.path.normpath
        self._flags = os.O_WRONLY | os.O_APPEND

    def installed(self, path: str) -> bool:
        return path.startswith(self._environments) or "/site-packages/" in path + "/"

    def relative(self, path: str) -> str | None:
        """The project's name for a path, or None for one that is outside it or merely installed."""
        if path.startswith("<"):
            return None
        path = self._normpath(path if path.startswith("/") else f"{self._getcwd()}/{path}")
        return None if self.installed(path) else below(path, self.root)

    def name(self, path: str) -> str:
        return self.relative(path) or below(path, self.root) or below(path, self.workspace) or path

    def send(self, *fields: str) -> None:
        line = SEPARATOR.join(field.replace(SEPARATOR, "\\0") for field in fields).replace("\n", NEWLINE)
        self.append(f"{self.folder}/{REPORT}", line)

    def append(self, file: str, line: str) -> None:
        """One write a record: processes share the file, and a test may close any descriptor."""
        try:
            descriptor = self._open(file, self._flags)
            try:
                self._write(descriptor, f"{line}\n".encode("utf-8", "surrogatepass"))
            finally:
                self._close(descriptor)
        except OSError:
            # A lost record can only leave a test not passed, or a session without its end.
            return
