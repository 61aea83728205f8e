"""Copies of a tree that stand in for the workspace, several at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from raebyesd.checks.model import Check
from raebyesd.trees import Tree
from raebyesd.workspace.files import Files
from raebyesd.workspace.ignore import OWN, Ignores
from raebyesd.workspace.scratch import scratch_copy
from raebyesd.workspace.store import Store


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


class Copies:
    def __init__(self, files: Files, store: Store, attach: Callable[[Path], None]) -> None:
        """`files` are the workspace's. `attach` makes a copy a git repository."""
        self._files, self._store, self._root, self._attach = files, store, files.root, attach

    @contextmanager
    def copy(self, tree: Tree, checks: Iterable[Check]) -> Iterator[Path]:
        with scratch_copy(tree, self._store, self._root, lent(self._files), unshared(checks)) as copy:
            yield copy

    @contextmanager
    def checkout(self, tree: Tree, checks: Iterable[Check]) -> Iterator[Files]:
        """A repository whose files are the tree's, with links to the ignored ones."""
        with self.copy(tree, checks) as copy:
            self._attach(copy)
            files = Files(copy, self._store, {})
            files.ignores = _Ignores(self._files.ignores.texts, copy, self._files.last.outside)
            files.pin(tree.entries)
            yield files


def lent(files: Files) -> list[str]:
    """The ignored paths to link to. Through a link, `cargo` would take a rival's build for its own."""
    outside = (path for path in files.last.outside if path not in OWN)
    return [path for path in outside if not os.path.exists(files.root / path / ".rustc_info.json")]


def unshared(checks: Iterable[Check]) -> list[str]:
    """Patterns of the ignored paths that the checks write."""
    return [pattern for check in checks for pattern in (*check.copy, *_outputs(check))]


def _outputs(check: Check) -> Iterator[str]:
    """Where a solver or a JUnit runner writes. Rivals that shared the folder would read each other's."""
    if written := check.output or check.report:
        pattern = Path(check.folder, written)
        yield str(pattern if "*" in str(pattern.parent) or not Path(written).parent.parts else pattern.parent)


def end_checks_in(folder: Path) -> None:
    """A check's processes carry a mark, which a person's shell in the same folder lacks."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            marked = any(name.startswith("RAEBYES_RUN_") for name in process.environ())
            if marked and f"{process.cwd()}{os.sep}".startswith(f"{folder}{os.sep}"):
                process.kill()
