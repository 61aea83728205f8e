"""A tree as it would be after a unified diff. The workspace is not touched."""

from __future__ import annotations

import tempfile
from pathlib import Path

from raebyesd.trees import Tree
from raebyesd.workspace import git


def applied(tree: Tree, diff: str) -> Tree:
    if not diff.strip():
        return tree
    with tempfile.TemporaryDirectory() as name:
        patch, copy = Path(name, "patch"), Path(name, "copy")
        patch.write_bytes(diff.removesuffix("\n").encode(errors="replace") + b"\n")
        copy.mkdir()
        # Inside another repository, git would skip every path in silence.
        git.ask(copy, "init", "-q", "--template=")
        # Models miscount a hunk's lines. A rename's old path is listed only in reverse.
        apply = ("apply", "--recount", "--ignore-whitespace", str(patch))
        listed = [
            *git.records(copy, *apply, "--numstat", "-z"),
            *git.records(copy, *apply, "--numstat", "-zR"),
        ]
        paths = {row.split("\t", 2)[-1] for row in listed}
        for path in filter(tree.__contains__, paths):
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_bytes(tree.content(path))
        git.ask(copy, *apply)
        return tree.with_files({path: _content(copy / path) for path in paths})


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() and not file.is_symlink() else None
