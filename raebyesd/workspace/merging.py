"""Carrying someone else's change into the baseline."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path

from raebyesd.trees import Change, Entry, Tree
from raebyesd.workspace import git
from raebyesd.workspace.ignore import may_be_in_tree
from raebyesd.workspace.store import Store


def merge(baseline: Tree, change: Change, paths: Iterable[str], store: Store, favour: str = "ours") -> Tree:
    """Three ways. Where the two collide, `favour` keeps the baseline's lines (ours) or the change's."""
    merged: dict[str, Entry | None] = {}
    for path in filter(may_be_in_tree, paths):
        theirs = change.after.entries.get(path)
        if change.after.load == store.load and baseline.entries.get(path) == change.before.entries.get(path):
            merged[path] = theirs
            continue
        ours, base, new = baseline.read(path), change.before.read(path), change.after.read(path)
        if ours != base:
            if ours is not None and base is not None and new is not None:
                new = _merge_lines(ours, base, new, favour)
            elif favour == "ours":
                continue
        merged[path] = Entry(theirs.mode, store.add(new)) if theirs and new is not None else None
    return baseline.with_entries(merged)


def _merge_lines(ours: bytes, base: bytes, theirs: bytes, favour: str) -> bytes:
    if b"\r\n" in ours and b"\r" not in base + theirs:  # git converts line endings as it checks out
        base, theirs = (each.replace(b"\n", b"\r\n") for each in (base, theirs))
    with tempfile.TemporaryDirectory(prefix="raebyes-") as temporary:
        versions = {"ours": ours, "base": base, "theirs": theirs}
        for name, content in versions.items():
            Path(temporary, name).write_bytes(content)
        code, merged, _ = git.attempt(Path(temporary), "merge-file", "--stdout", f"--{favour}", *versions)
    return versions[favour] if code else merged  # git refuses binary files
