"""Throw-away copies of a tree, in which tests can run without touching the workspace."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from raebyesd.trees import EXECUTABLE, SYMLINK, Tree
from raebyesd.workspace.ignore import CACHES, folders_above, parent
from raebyesd.workspace.store import Store


@contextmanager
def scratch_copy(tree: Tree, store: Store, root: Path, outside: Iterable[str]) -> Iterator[Path]:
    """`outside` names the workspace's ignored paths, its dependencies among them; the copy links to those."""
    with tempfile.TemporaryDirectory(prefix="raebyes-", ignore_cleanup_errors=True) as temporary:
        copy = Path(temporary).resolve() / root.name
        folders = folders_above(tree.entries) | {""}
        for folder in sorted(folders):
            (copy / folder).mkdir(exist_ok=True)
        for path, entry in tree.entries.items():
            # A tree put together from two may hold a file and a folder of one name.
            if f"{path}/" in folders:
                continue
            if entry.mode == SYMLINK:
                (copy / path).symlink_to(os.fsdecode(store.load(entry.digest)))
                continue
            store.export(entry.digest, copy / path)
            if entry.mode == EXECUTABLE:
                (copy / path).chmod(0o755)
        for path in outside:
            if not CACHES.match_file(path) and not any(each in tree for each in _as_files(path)):
                (copy / parent(path)).mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    (copy / path).symlink_to(root / path)
        yield copy


def _as_files(path: str) -> Iterator[str]:
    while path:
        yield path.rstrip("/")
        path = parent(path)
