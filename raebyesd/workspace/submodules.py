"""A submodule's files are outside the tree, but the checks rest on them."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from raebyesd.trees import digest_of
from raebyesd.workspace import git
from raebyesd.workspace.ignore import may_be_in_tree


def digests(root: Path) -> Iterator[tuple[str, str]]:
    """Each submodule that is checked out, with a digest of the files that it tracks as they are on disk."""
    if not (root / ".gitmodules").is_file():
        return
    rows = git.maybe(root, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    for path in (row.partition("\n")[2] for row in rows.split("\0")[:-1]):
        if (folder := root / path).resolve().is_relative_to(root) and (folder / ".git").exists():
            # Not `git status`, which would run whatever filter the submodule's config names.
            tracked = git.maybe(folder, "ls-files", "-z", "--recurse-submodules").split("\0")[:-1]
            files = [(each, _marked(f"{folder}/{each}")) for each in tracked if may_be_in_tree(each)]
            yield path, digest_of(ascii(files).encode())


def _marked(location: str) -> str:
    try:
        found = os.lstat(location)
        if stat.S_ISREG(found.st_mode):
            return _hashed(location, found.st_ino, found.st_size, found.st_ctime_ns)
        return os.readlink(location)
    except OSError:
        return ""


@lru_cache(maxsize=1 << 16)
def _hashed(location: str, *_stamp: int) -> str:
    with open(location, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
