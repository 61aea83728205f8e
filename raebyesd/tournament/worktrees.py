"""The folders in which candidates run. Each is on record while it lasts, so that none outlives a kill."""

from __future__ import annotations

import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from raebyesd.checks.model import Check
from raebyesd.trees import Tree
from raebyesd.workspace import git
from raebyesd.workspace.files import Files
from raebyesd.workspace.ignore import OWN, Ignores
from raebyesd.workspace.records import load_record, save_record
from raebyesd.workspace.scratch import scratch_copy
from raebyesd.workspace.store import Store

VERSION = 1
RECORD = "worktrees"

_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


@dataclass
class _Record:
    copies: set[str] = field(default_factory=set)


class _Ignores(Ignores):
    """A rule for a folder does not match the link that stands for it."""

    def __init__(self, texts: dict[str, str], copy: Path, linked: Iterable[str]) -> None:
        super().__init__(texts)
        self._copy = copy
        self._linked = {path.rstrip("/") for path in linked}

    def hides(self, path: str) -> bool:
        name = path.rstrip("/")
        if name in self._linked or super().hides(path):
            return True
        return path == name and os.path.islink(f"{self._copy}/{name}") and super().hides(f"{name}/")


class Worktrees:
    def __init__(self, files: Files, store: Store) -> None:
        self._files, self._store, self._root = files, store, files.root
        # One `git worktree` can trip over what another has half made.
        self._lock = threading.Lock()
        self._record = load_record(store, RECORD, _Record, VERSION) or _Record()

    def sweep(self) -> None:
        """Removes what a killed tournament left: its checks' processes, its folders and their worktrees."""
        for copy in map(Path, sorted(self._record.copies)):
            _end_checks_in(copy.parent)
            shutil.rmtree(copy.parent, ignore_errors=True)
            self._drop(copy)

    @contextmanager
    def copy(self, tree: Tree, checks: Iterable[Check]) -> Iterator[Path]:
        outside, copy = filter(self._is_lent, self._files.last.outside), None
        copied = [pattern for check in checks for pattern in (*check.copy, *_outputs(check))]
        try:
            with scratch_copy(tree, self._store, self._root, outside, copied) as copy:
                with self._lock:
                    self._record.copies.add(str(copy))
                    save_record(self._store, RECORD, self._record, VERSION)
                yield copy
        finally:
            if copy:
                self._drop(copy)

    @contextmanager
    def worktree(self, tree: Tree, checks: Iterable[Check]) -> Iterator[Files]:
        """A detached worktree of HEAD whose files are the tree's, with links to the ignored ones."""
        with self.copy(tree, checks) as copy:
            self._attach(copy)
            files = Files(copy, self._store, {})
            files.ignores = _Ignores(self._files.ignores.texts, copy, self._files.last.outside)
            files.pin(tree.entries)
            yield files

    def _is_lent(self, path: str) -> bool:
        """Through a link, `cargo` in `--cmd` would take a rival's build for its own."""
        return path not in OWN and not os.path.exists(self._root / path / ".rustc_info.json")

    def _attach(self, copy: Path) -> None:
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


def _outputs(check: Check) -> Iterator[str]:
    """Where a solver or a JUnit runner writes. Rivals that shared the folder would read each other's."""
    if written := check.output or check.report:
        pattern = Path(check.folder, written)
        yield str(pattern if "*" in str(pattern.parent) or not Path(written).parent.parts else pattern.parent)


def _end_checks_in(folder: Path) -> None:
    """A check's processes carry a mark, which a person's shell in the same folder lacks."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            marked = any(name.startswith("RAEBYES_RUN_") for name in process.environ())
            if marked and f"{process.cwd()}{os.sep}".startswith(f"{folder}{os.sep}"):
                process.kill()
