"""Keeps a patch's code from the workspace, and so from every later patch."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from raebyesd.checks.installed import UNDER_NODE
from raebyesd.checks.model import Check
from raebyesd.judge.copies import lent
from raebyesd.workspace.files import Files
from raebyesd.workspace.ignore import lasting

# Of an ignored path that is copied for each run.
MOST_FILES, MOST_BYTES = 500, 10 << 20


def kept_apart(checks: Iterable[Check], files: Files, secrets: Iterable[str | Path]) -> tuple[Check, ...]:
    """The workspace is read-only. Tests write to logs and such, so a copy has its own of what is small."""
    small = [
        glob.escape(path.rstrip("/")) for path in sorted(lasting(lent(files))) if _is_small(files.root / path)
    ]
    hidden = tuple(map(str, secrets))

    def apart(check: Check) -> Check:
        given = check.confinement
        confinement = replace(given, protect=(*given.protect, str(files.root)), hide=(*given.hide, *hidden))
        # Node's runners make their own copies, less what is stale.
        copied = check.copy if check.runner in UNDER_NODE else (*check.copy, *small)
        return replace(check, confinement=confinement, copy=copied)

    return tuple(map(apart, checks))


def _is_small(path: Path) -> bool:
    """Installed packages and other repositories never are, for they do not work from elsewhere."""
    if path.name == "node_modules" or any(os.path.exists(path / mark) for mark in ("pyvenv.cfg", ".git")):
        return False
    size = 0
    with suppress(OSError):
        for count, each in enumerate(path.rglob("*") if path.is_dir() else [path], 1):
            size += each.lstat().st_size
            if count > MOST_FILES or size > MOST_BYTES or not (each.is_symlink() or os.access(each, os.R_OK)):
                return False
        return True
    return False
