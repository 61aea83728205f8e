"""The last scratch copy of a large tree, kept so that the next one costs a walk and what differs.

Any process may have written to it. A file is used again only if its stamp is still the one that we gave it.
"""

from __future__ import annotations

import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from raebyesd.trees import Tree
from raebyesd.workspace import scratch
from raebyesd.workspace.files import LARGE
from raebyesd.workspace.ignore import folders_above
from raebyesd.workspace.stamps import Stamp, is_settled, stamp_in, stamp_of
from raebyesd.workspace.store import Store

KEPT_FOR = 900  # seconds


@dataclass
class _Kept:
    shelf: TemporaryDirectory[str]
    tree: Tree
    stamps: dict[str, Stamp]
    folder: Stamp
    expiry: threading.Timer


class Spare:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._kept: _Kept | None = None

    @contextmanager
    def copy(self, tree: Tree, root: Path, outside: Iterable[str], copied: Iterable[str]) -> Iterator[Path]:
        """As `scratch_copy`."""
        with scratch.place(root.name) as copy:
            stamps = self._take(copy, tree)
            scratch.fill(copy, tree, self._store, root, outside, copied, present=stamps.keys())
            if len(tree.entries) < LARGE:
                yield copy
                return
            written = ((path, stamp_of(f"{copy}/{path}")) for path in tree.entries.keys() - stamps.keys())
            stamps |= {path: stamp for path, stamp in written if stamp and is_settled(stamp)}
            folder = stamp_in(copy.lstat())
            yield copy
            with suppress(OSError):
                self._keep(copy, tree, stamps, folder)

    def discard(self) -> None:
        if kept := self._exchange(None):
            kept.shelf.cleanup()

    def _exchange(self, new: _Kept | None) -> _Kept | None:
        with self._lock:
            old, self._kept = self._kept, new
        if old:
            old.expiry.cancel()
        return old

    def _keep(self, copy: Path, tree: Tree, stamps: dict[str, Stamp], folder: Stamp) -> None:
        shelf, expiry = scratch.temporary(), threading.Timer(KEPT_FOR, self.discard)
        copy.rename(Path(shelf.name, "spare"))
        expiry.daemon = True
        expiry.start()
        if other := self._exchange(_Kept(shelf, tree, stamps, folder, expiry)):
            other.shelf.cleanup()

    def _take(self, copy: Path, tree: Tree) -> dict[str, Stamp]:
        """Moves the kept copy into place, with nothing in it but these files of `tree`."""
        if not (kept := self._exchange(None)):
            return {}
        with kept.shelf as shelf:
            spare = Path(shelf, "spare")
            with suppress(OSError):
                # Its inode and its mode: a link in its place would lead the sweep to somebody's files.
                if stamp_in(spare.lstat())[:2] == kept.folder[:2]:
                    sound = _sweep(spare, kept, tree)
                    spare.rename(copy)
                    return sound
        return {}


def _sweep(spare: Path, kept: _Kept, tree: Tree) -> dict[str, Stamp]:
    wanted, stale = folders_above(tree.entries), set(tree.differing(kept.tree))
    sound: dict[str, Stamp] = {}
    folders = [""]
    while folders:
        folder = folders.pop()
        for child in list(os.scandir(f"{spare}/{folder}")):
            path, stamp = folder + child.name, stamp_in(child.stat(follow_symlinks=False))
            if stamp == kept.stamps.get(path) and path not in stale and f"{path}/" not in wanted:
                sound[path] = stamp
            elif not child.is_dir(follow_symlinks=False):
                os.unlink(child)
            elif f"{path}/" in wanted and stamp[1] == kept.folder[1]:
                folders.append(f"{path}/")
            else:
                shutil.rmtree(child)
    return sound
