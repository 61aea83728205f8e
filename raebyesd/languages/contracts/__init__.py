"""The functions that a change's files put under `enforced`, before it and after it."""

from __future__ import annotations

import posixpath

from raebyesd.languages.contracts.model import Reading
from raebyesd.languages.javascript.layout import SUFFIXES
from raebyesd.languages.memo import Memo
from raebyesd.paths import folders_up
from raebyesd.trees import SYMLINK, Change, Tree

CODE = (".py", *SUFFIXES)
_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "environment.yml",
    "package.json",
)

_holds: Memo[bool] = Memo(200_000, lambda _: 1)


def mentions(tree: Tree, path: str, word: bytes) -> bool:
    entry = tree.entries.get(path)
    if entry is None or entry.mode == SYMLINK:
        return False
    return _holds.get((entry.digest, word), lambda: word in tree.load(entry.digest))


def concerned(change: Change) -> list[str]:
    """The files to read, or none where the baseline has no contract at stake.

    A setting may lie in another file than its contract. Finding that one takes a look at every file, which
    only a project that depends on the SDK pays for.
    """
    changed = {path for path in change.paths if path.endswith(CODE)}
    folders = {folder for path in changed for folder in folders_up(path)}
    manifests = (posixpath.join(folder, name) for folder in folders for name in _MANIFESTS)
    uses = any(mentions(change.before, path, b"raebyes") for path in (*changed, *manifests))
    paths = (path for path in change.before.entries if path.endswith(CODE)) if uses else changed
    guarded = {path for path in paths if mentions(change.before, path, b"enforced")}
    return sorted(guarded | changed) if guarded else []


def read(path: str, tree: Tree) -> Reading | None:
    """None for a file that does not parse. The readers are imported here since few projects need them."""
    from raebyesd.languages.contracts import javascript, python

    return python.read(path, tree) if path.endswith(".py") else javascript.read(path, tree)
