"""Writes a change to the workspace, all or nothing, and takes it back."""

from __future__ import annotations

import os
import stat
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.judge.patches import read_entry
from raebyesd.trees import EXECUTABLE, SYMLINK, Change, Entry, Tree
from raebyesd.workspace.merging import merge
from raebyesd.workspace.records import load_record, save_record
from raebyesd.workspace.store import Store

VERSION = 1
RECORD = "applying"


@dataclass(frozen=True)
class _File:
    mode: int
    content: bytes


@dataclass
class _Record:
    """Of the writes that are under way: each path's old file, which the store may drop, and its new entry."""

    steps: list[tuple[str, _File | None, Entry | None]] = field(default_factory=list)


def apply(change: Change, root: Path, store: Store) -> None:
    steps = [(path, _file(change.before, path), change.after.entries.get(path)) for path in change.paths]
    save_record(store, RECORD, _Record(steps), VERSION)
    try:
        _write(root, {path: _file(change.after, path) for path in change.paths})
    except OSError as error:
        recover(root, store)
        raise RaebyesError(f"The winner could not be written, so nothing was changed: {error}") from error
    save_record(store, RECORD, _Record(), VERSION)


def recover(root: Path, store: Store) -> None:
    """Undoes writes that were cut short. A file that has changed again since stays."""
    if steps := (load_record(store, RECORD, _Record, VERSION) or _Record()).steps:
        _write(root, {path: old for path, old, new in steps if read_entry(root / path, store) == new})
        save_record(store, RECORD, _Record(), VERSION)


def take_back(change: Change, settled: Tree, root: Path, store: Store) -> None:
    """`settled` is the new tree with what the checks write. Lines that someone has edited since stay."""
    rewritten = Change(change.after, settled).paths
    paths = change.paths | rewritten
    now = change.before.with_entries({path: read_entry(root / path, store) for path in paths})
    made = {path for path in rewritten if path not in change.before and path not in change.after}
    edited = (Change(now, settled).paths & paths) - made
    kept = merge(now, Change(change.after, change.before), edited, store)
    apply(Change(now, change.before.with_paths_from(kept, edited)), root, store)


def _file(tree: Tree, path: str) -> _File | None:
    return _File(tree.entries[path].mode, tree.content(path)) if path in tree else None


def _write(root: Path, files: dict[str, _File | None]) -> None:
    """Removals first: a file may take the place of a folder."""
    for path, file in sorted(files.items(), key=lambda each: (each[1] is not None, each[0])):
        if file:
            _replace(root / path, file)
            continue
        with suppress(FileNotFoundError, NotADirectoryError):
            (root / path).unlink()
        with suppress(OSError):
            os.removedirs((root / path).parent)


def _replace(target: Path, file: _File) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".raebyes-", dir=target.parent) as folder:
        part = Path(folder, "part")
        if file.mode == SYMLINK:
            part.symlink_to(os.fsdecode(file.content))
        else:
            part.write_bytes(file.content)
            mode = stat.S_IMODE((target if target.is_file() else part).stat().st_mode)
            if bool(mode & 0o100) != (file.mode == EXECUTABLE):
                mode = mode | (mode & 0o444) >> 2 if file.mode == EXECUTABLE else mode & ~0o111
            part.chmod(mode)
        part.replace(target)
