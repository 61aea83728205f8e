"""The folders in which candidates run. Each is on record while it lasts, so that none outlives a kill."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from raebyesd.checks.model import Check
from raebyesd.judge.copies import Copies, end_checks_in
from raebyesd.trees import Tree
from raebyesd.workspace import git
from raebyesd.workspace.files import Files
from raebyesd.workspace.records import load_record, save_record
from raebyesd.workspace.store import Store

VERSION = 1
RECORD = "worktrees"

_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


@dataclass
class _Record:
    copies: set[str] = field(default_factory=set)


class Worktrees(Copies):
    """Each checkout is a detached worktree of HEAD."""

    def __init__(self, files: Files, store: Store) -> None:
        super().__init__(files, store, self._add)
        # One `git worktree` can trip over what another has half made.
        self._lock = threading.Lock()
        self._record = load_record(store, RECORD, _Record, VERSION) or _Record()

    def sweep(self) -> None:
        """Removes what a killed tournament left: its checks' processes, its folders and their worktrees."""
        for copy in map(Path, sorted(self._record.copies)):
            end_checks_in(copy.parent)
            shutil.rmtree(copy.parent, ignore_errors=True)
            self._drop(copy)

    @contextmanager
    def copy(self, tree: Tree, checks: Iterable[Check]) -> Iterator[Path]:
        copy = None
        try:
            with super().copy(tree, checks) as copy:
                with self._lock:
                    self._record.copies.add(str(copy))
                    save_record(self._store, RECORD, self._record, VERSION)
                yield copy
        finally:
            if copy:
                self._drop(copy)

    def _add(self, copy: Path) -> None:
        if not git.commit_of(self._root, "HEAD"):
            git.ask(copy, "init", "-q", "--template=")
            return
        # Git wants an empty folder.
        aside = copy.rename(copy.with_name(f"{copy.name}~"))
        with self._lock:
            git.ask(self._root, *_NO_HOOKS, "worktree", "add", "--detach", "--no-checkout", str(copy))
            (copy / ".git").rename(aside / ".git")
            aside.replace(copy)
        git.ask(copy, *_NO_HOOKS, "read-tree", "HEAD")

    def _drop(self, copy: Path) -> None:
        """Not by `prune`, which would also forget the person's worktrees on a disk that is not mounted."""
        with self._lock:
            git.attempt(self._root, "worktree", "remove", "--force", "--force", str(copy))
            self._record.copies.discard(str(copy))
            save_record(self._store, RECORD, self._record, VERSION)
