"""The files among which detection looks for tests."""

from __future__ import annotations

import os
import posixpath
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from raebyesd.checks.interpreters import text_of

_INSTALLED = frozenset({"node_modules", "site-packages", "build", "dist", "__pycache__"})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
# A manifest below one of these is someone else's project, or a test's input.
_FOREIGN = frozenset(
    {"vendor", "vendored", "third_party", "third-party", "thirdparty", "bower_components"}
    | {"testdata", "test_data", "test-data", "fixtures", "fixture", "__fixtures__", "test-fixtures"}
    | {"templates", "template"}
)


@dataclass(frozen=True)
class Project:
    root: Path

    @cached_property
    def files(self) -> list[str]:
        """From the root, outer folders first. Hidden folders, installed packages and build output are out."""
        found: list[str] = []
        for folder, folders, names in os.walk(self.root):
            folders[:] = sorted(name for name in folders if _is_searched(Path(folder, name)))
            above = os.path.relpath(folder, self.root)
            found += (name if above == "." else f"{above}/{name}" for name in sorted(names))
        return found

    def folders_with(self, manifest: str) -> list[str]:
        """The project's own folders that hold a file of that name, with "." for the root."""
        folders = (posixpath.dirname(path) for path in self.files if posixpath.basename(path) == manifest)
        return [folder or "." for folder in folders if not _FOREIGN.intersection(folder.split("/"))]

    def under(self, folder: str) -> list[str]:
        return [path for path in self.files if folder == "." or path.startswith(f"{folder}/")]

    def text(self, *parts: str) -> str:
        """Empty for a file that is missing or unreadable."""
        return text_of(self.root.joinpath(*parts))


def nearest(manifest: str, folder: str, root: Path) -> str | None:
    """The folder, at or above this one and within the root, that holds a file of that name."""
    inner = Path(os.path.normpath(folder))
    return next((str(each) for each in (inner, *inner.parents) if (root / each / manifest).is_file()), None)


def _is_searched(folder: Path) -> bool:
    environment = any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)
    return not (folder.name.startswith(".") or folder.name in _INSTALLED or environment)
