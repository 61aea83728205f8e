"""The files that a slice may draw on, with no daemon."""

from __future__ import annotations

import os
from pathlib import Path

from raebyes.link import RaebyesError, find_workspace
from raebyesd.languages.python.modules import MAX_BYTES
from raebyesd.trees import FILE, Entry, Tree
from raebyesd.workspace import git


def tree_around(file: str) -> tuple[Tree, str]:
    """Its repository, or else its folder, and its path there. A file is read only when it is asked for."""
    if not os.path.isfile(file):
        raise RaebyesError(f"{file} is not a file.")
    real = Path(file).resolve()
    workspace = find_workspace(str(real.parent))
    root = Path(workspace or real.parent)
    listed = git.maybe(root, "ls-files", "-z", "-co", "--exclude-standard") if workspace else ""
    paths = listed.split("\0")[:-1] or os.listdir(root)
    path = real.relative_to(root).as_posix()

    def load(name: str) -> bytes:
        if not (root / name).is_file():
            return b""
        with open(root / name, "rb") as stream:
            return stream.read(-1 if name.endswith(".json") else MAX_BYTES + 1)

    return Tree({each: Entry(FILE, each) for each in (*paths, path)}, load), path
