"""Throw-away copies of a tree, in which tests can run without touching the workspace."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.trees import EXECUTABLE, SYMLINK, Tree
from raebyesd.workspace.ignore import CACHES, folders_above, parent
from raebyesd.workspace.store import Store
from raebyesd.workspace.temporary import forget_temporary

# By the root of a lasting copy, the workspace that lends it its ignored paths. It is in memory alone, so
# that no file can make a daemon take a workspace for a copy.
ORIGINS: dict[Path, Path] = {}


@contextmanager
def scratch_copy(
    tree: Tree, store: Store, root: Path, outside: Iterable[str], copied: Iterable[str] = ()
) -> Iterator[Path]:
    """`outside` names the workspace's ignored paths, its dependencies among them. The copy links to those,
    but has files of its own for whatever matches a pattern in `copied`."""
    with place(root.name) as copy:
        fill(copy, tree, store, root, outside, copied)
        yield copy


def temporary() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="raebyes-", ignore_cleanup_errors=True)


@contextmanager
def place(name: str) -> Iterator[Path]:
    """Where a copy can be made. What is there at the end is removed."""
    with temporary() as folder:
        copy = Path(folder).resolve() / name
        try:
            yield copy
        finally:
            forget_temporary(copy)


def fill(
    copy: Path,
    tree: Tree,
    store: Store,
    root: Path,
    outside: Iterable[str],
    copied: Iterable[str],
    present: Container[str] = (),
) -> None:
    """`present` are the tree's files that the copy already has."""
    origin = ORIGINS.get(root, root)
    _export(tree, store, copy, present)
    for path in outside:
        if not CACHES.match_file(path) and not any(each in tree for each in _as_files(path)):
            (copy / parent(path)).mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                (copy / path).symlink_to((origin if os.path.lexists(origin / path) else root) / path)
    for pattern in copied:
        try:
            for source in sorted(origin.glob(pattern)):
                _make_own(source.relative_to(origin), origin, copy)
        except OSError as error:
            raise RaebyesError(f"Cannot copy {pattern} into a scratch copy: {error}") from error


def _export(tree: Tree, store: Store, copy: Path, present: Container[str]) -> None:
    folders = folders_above(tree.entries) | {""}
    for folder in sorted(folders):
        (copy / folder).mkdir(exist_ok=True)
    for path, entry in tree.entries.items():
        # A tree put together from two may hold a file and a folder of one name.
        if path in present or f"{path}/" in folders:
            continue
        if entry.mode == SYMLINK:
            (copy / path).symlink_to(os.fsdecode(store.load(entry.digest)))
            continue
        store.export(entry.digest, f"{copy}/{path}", tree.load)
        if entry.mode == EXECUTABLE:
            (copy / path).chmod(0o755)


def _make_own(path: Path, root: Path, copy: Path) -> None:
    """Swap the links at and below a path for copies. The tree's own files stay as they are."""
    for step in (*reversed(path.parents[:-1]), path):
        source, target = root / step, copy / step
        if target.is_symlink() and target.readlink() != source:
            return
        if target.is_symlink() and source.is_dir():
            target.unlink()
            target.mkdir()
            for child in source.iterdir():
                (target / child.name).symlink_to(child)
        elif target.is_symlink() and source.is_file():
            target.unlink()
            shutil.copy2(source, target)
    if (copy / path).is_dir():
        for child in list((copy / path).iterdir()):
            inner = path / child.name
            # A link to a folder may lead back here.
            if not ((root / inner).is_symlink() and (root / inner).is_dir()):
                _make_own(inner, root, copy)


def _as_files(path: str) -> Iterator[str]:
    while path:
        yield path.rstrip("/")
        path = parent(path)
