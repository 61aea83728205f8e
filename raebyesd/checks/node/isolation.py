"""Makes a scratch copy import its own source, and keeps its builds and caches out of the workspace."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from raebyesd.checks.node.builds import source_of

# An ignored folder that is larger stays a link.
MOST_FILES, MOST_BYTES = 5000, 100 << 20

_CACHES = frozenset({".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".turbo", ".nx", "coverage"})
_OTHER_TOOLS = ("pyvenv.cfg", "CACHEDIR.TAG", ".git")


def isolate(copy: Path, workspace: Path) -> None:
    for link in list(_links(copy, workspace)):
        original = link.readlink()
        if link.name == "node_modules":
            link.unlink()
            _mirror(original, link, copy, workspace)
        elif link.name in _CACHES:
            link.unlink()
        elif (files := _files_in(original)) is not None:
            link.unlink()
            _copy(files, copy, workspace)


def _links(copy: Path, workspace: Path) -> Iterator[Path]:
    """Those that stand for the workspace's ignored paths."""
    for folder, folders, names in os.walk(copy):
        for path in (Path(folder, name) for name in (*folders, *names)):
            if path.is_symlink() and path.readlink() == workspace / path.relative_to(copy):
                yield path


def _mirror(original: Path, mirror: Path, copy: Path, workspace: Path) -> None:
    """A link for each package. One to a package of the workspace's own leads to the copy's."""
    mirror.mkdir()
    for entry in original.iterdir() if original.is_dir() else ():
        own = mirror / entry.name
        if entry.is_symlink():
            target = Path(os.path.normpath(os.path.realpath(original) / entry.readlink()))
            own.symlink_to(
                copy / target.relative_to(workspace) if target.is_relative_to(workspace) else target
            )
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _mirror(entry, own, copy, workspace)
        elif entry.name not in _CACHES:
            own.symlink_to(entry)


def _files_in(original: Path) -> list[Path] | None:
    if original.is_symlink() or any(os.path.exists(original / mark) for mark in _OTHER_TOOLS):
        return None
    found, size = [], 0
    for path in _walk(original):
        found.append(path)
        size += path.lstat().st_size
        if len(found) > MOST_FILES or size > MOST_BYTES:
            return None
    return found


def _walk(path: Path) -> Iterator[Path]:
    yield path
    if path.is_dir() and not path.is_symlink() and path.name != "node_modules":
        for child in path.iterdir():
            yield from _walk(child)


def _copy(paths: list[Path], copy: Path, workspace: Path) -> None:
    for path in paths:
        name = path.relative_to(workspace).as_posix()
        if path.is_symlink() or path.name == "node_modules" or not (path.is_file() or path.is_dir()):
            (copy / name).symlink_to(path)
        elif path.is_dir():
            (copy / name).mkdir()
        elif not _is_stale(name, copy, workspace):
            shutil.copy2(path, copy / name)


def _is_stale(name: str, copy: Path, workspace: Path) -> bool:
    """It tells a compiler that nothing needs building, or was built from a file that this tree lacks."""
    return name.endswith(".tsbuildinfo") or bool(source_of(name, workspace) and not source_of(name, copy))
