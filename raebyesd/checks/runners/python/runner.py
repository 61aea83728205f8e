"""pytest and unittest."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from raebyesd.checks.model import Check, Invocation
from raebyesd.checks.runners.python.detection import detect
from raebyesd.checks.runners.python.dialects import DIALECTS
from raebyesd.checks.runners.python.launchers import is_ordinary, launcher_for, split_command
from raebyesd.checks.runners.python.probing import conduct

__all__ = ["conduct", "detect", "match"]


def match(check: Check, argv: Sequence[str], cwd: str, root: Path) -> Invocation | None:
    root, cwd = root / check.folder, os.path.relpath(root / cwd, root / check.folder)
    asked, own = split_command(argv), split_command(shlex.split(check.command))
    if asked is None or not is_ordinary(asked, own, cwd, root):
        return None
    same = own if own and own.runner == asked.runner else None
    launcher = same.launcher if same else launcher_for(asked.runner, own, root)
    combined = DIALECTS[asked.runner].combine(same.arguments if same else (), asked.arguments, cwd, root)
    if launcher is None or combined is None:
        return None
    arguments, extent = combined
    extent = "unknown" if extent == "whole" and not same else extent
    return Invocation(check=check, argv=(*launcher, *arguments), cwd=check.folder, extent=extent)
