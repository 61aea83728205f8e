"""Carrying someone else's change into the baseline."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path

from raebyesd.trees import Change, Entry, Tree
from raebyesd.workspace import git
from raebyesd.workspace.store import Store


def merge(baseline: Tree, change: Change, paths: Iterable[str], store: Store) -> Tree:
    """Three ways. Where the change collides with work that is not yet judged, the baseline's lines stay."""
    merged: dict[str, Entry | None] = {}
    for path in paths:
        theirs = change.after.entries.get(path)
        if change.after.load == store.load and baseline.entries.get(path) == change.before.entries.get(path):
            merged[path] = theirs
            continue
        ours, base, new = baseline.read(path), change.before.read(path), change.after.read(path)
        if ours != base:
            if ours is None or base is None or new is None:
                continue
            new = _merge_lines(ours, base, new)
        merged[path] = Entry(theirs.mode, store.add(new)) if theirs and new is not None else None
    return baseline.with_entries(merged)


def _merge_lines(ours: bytes, base: bytes, theirs: bytes) -> bytes:
    with tempfile.TemporaryDirectory(prefix="raebyes-") as temporary:
        versions = {"ours": ours, "base": base, "theirs": theirs}
        for name, content in versions.items():
            Path(temporary, name).write_bytes(content)
        code, merged, _ = git.attempt(Path(temporary), "merge-file", "--stdout", "--ours", *versions)
    return ours if code else merged  # git refuses binary files
