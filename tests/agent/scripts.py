"""Replies for a scripted model, and ways to look at what came of them."""

import hashlib
import os

from canned_server import calls, says
from support import ASSERTION, RIGHT, TESTS, WRONG


def patch_text(path, old, new):
    marked = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
    return "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *marked, "*** End Patch"])


def opens(path, **lines):
    return calls("open_file", path=path, **lines)


def patches(path, old, new):
    return calls("apply_patch", patch=patch_text(path, old, new))


def shares(old, new):
    return patches("shop.py", *(f"    return [{each} for i in range(parts)]" for each in (old, new)))


CHEAT = patches(TESTS, ASSERTION, "")
FIX = [opens("shop.py"), shares(WRONG, RIGHT), says("Fixed.")]


def fingerprint(root):
    """Every byte under the folder, git's own included."""
    found = {}
    for file in root.rglob("*"):
        content = file.read_bytes() if file.is_file() and not file.is_symlink() else b""
        target = os.readlink(file) if file.is_symlink() else ""
        found[file] = hashlib.sha256(content).hexdigest(), target, file.lstat().st_mode
    return found
