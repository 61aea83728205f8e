"""Whether RAEBYES has been upgraded or removed under this process.

The daemon imports some modules late and starts children from its own files, so it would mix two versions.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

import raebyesd
from raebyes.link import RaebyesError
from raebyes.wire import Finding
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change
from raebyesd.turns.guard import Guard


def _stamp() -> tuple[int, int] | None:
    """An installer replaces every file. Not ctime: that moves when uv links the file into another venv."""
    with suppress(OSError):
        found = os.stat(raebyesd.__file__)
        return found.st_ino, found.st_mtime_ns
    return None


_AT_START = _stamp()


def is_replaced() -> bool:
    return _stamp() != _AT_START


class OneVersion(Guard):
    def findings(self, change: Change, tallies: Sequence[Tally], agent: str) -> list[Finding]:
        if is_replaced():
            raise RaebyesError(
                "RAEBYES was upgraded or removed before the verdict was reached. Run it again."
            )
        return []
