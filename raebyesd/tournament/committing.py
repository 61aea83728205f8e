"""Commits the winner's change and no other, staged or not, even where both are in one file."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.trees import SYMLINK, Change, Entry, Tree
from raebyesd.workspace import git

# A path, with its entry before and after as git's objects.
Step = tuple[str, Entry | None, Entry | None]


def steps_of(change: Change, root: Path) -> list[Step]:
    def stored(tree: Tree, path: str) -> Entry | None:
        if not (entry := tree.entries.get(path)):
            return None
        filters = "--no-filters" if entry.mode == SYMLINK else f"--path={path}"
        return Entry(entry.mode, _hashed(root, tree.load(entry.digest), filters))

    return [(path, stored(change.before, path), stored(change.after, path)) for path in sorted(change.paths)]


def commit(root: Path, steps: Sequence[Step], message: str) -> str:
    """In the caller's process, so that the person's identity, signing key and hooks apply."""
    head = git.commit_of(root, "HEAD")
    with git.objects(root) as load:
        committed = _carried(root, steps, git.commit_tree(root, head, load))
        staged = _carried(root, steps, git.index_tree(root, load))
    with tempfile.TemporaryDirectory(prefix="raebyes-") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        _git(root, "read-tree", head or "--empty", env=index)
        _git(root, "update-index", "-z", "--index-info", given=committed, env=index)
        # It may be committed already: a push that has failed is tried again by the same command.
        if not head or _git(root, "diff-index", "--cached", "--name-only", head, env=index):
            _git(root, "commit", "-q", "-F", "-", given=message.encode(errors="replace"), env=index)
    _git(root, "update-index", "-z", "--index-info", given=staged)
    return git.commit_of(root, "HEAD")


def _carried(root: Path, steps: Sequence[Step], onto: Tree) -> bytes:
    """The steps on another tree, as rows for `update-index`."""
    rows = []
    for path, old, new in steps:
        have = onto.entries.get(path)
        if have not in (old, new):
            new = _merged(root, path, (have, old, new), onto)
        gone = Entry(0, "0" * len(old.digest) if old else "")
        rows.append(f"{(new or gone).mode:o} {(new or gone).digest}\t{path}\0")
    return os.fsencode("".join(rows))


def _merged(root: Path, path: str, sides: Sequence[Entry | None], onto: Tree) -> Entry:
    have, old, new = sides
    if have and old and new:
        with tempfile.TemporaryDirectory(prefix="raebyes-") as folder:
            for name, entry in (("have", have), ("old", old), ("new", new)):
                Path(folder, name).write_bytes(onto.load(entry.digest))
            conflicts, content, _ = git.attempt(Path(folder), "merge-file", "-p", "have", "old", "new")
        if not conflicts:
            mode = have.mode if old.mode == new.mode else new.mode
            return Entry(mode, _hashed(root, content, "--no-filters"))
    raise RaebyesError(f"its change to {path} cannot be parted from uncommitted work in that file.")


def _hashed(root: Path, content: bytes, filters: str) -> str:
    return _git(root, "hash-object", "-w", "--stdin", filters, given=content)


def _git(root: Path, *arguments: str, given: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(
        ["git", *arguments], cwd=root, env={**os.environ, **(env or {})}, input=given, capture_output=True
    )
    if done.returncode:
        complaint = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
        raise git.GitError(f"`git {arguments[0]}` failed: {complaint[:500]}")
    return done.stdout.decode(errors="replace").strip()
