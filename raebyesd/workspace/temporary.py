"""The temporary folder that belongs to a workspace, or to a copy of one."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path

from raebyes.grading import WORKERS
from raebyes.link import workspace_key


def temporary_of(root: Path) -> Path:
    """It lasts as long as `root`, for Jest and others keep caches there. It is short, for sockets' sake."""
    if (own := Path(tempfile.gettempdir())).parent.name.startswith(WORKERS):
        return own / "t"  # a judge's worker has a folder, which goes even if the worker is killed
    chosen = os.environ.get("TMPDIR", "") if sys.platform != "darwin" else ""
    return Path(chosen if os.path.isabs(chosen) else "/tmp", f"rb{os.getuid()}", workspace_key(str(root))[:6])


def forget_temporary(copy: Path) -> None:
    if not (folder := temporary_of(copy)).parent.is_symlink():
        shutil.rmtree(folder, ignore_errors=True)
