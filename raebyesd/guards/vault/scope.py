"""Which files are protected, and which changes to them do no harm."""

from __future__ import annotations

import os.path
import stat
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from raebyesd.conf import CONF, Conf
from raebyesd.guards.vault.disk import Copy, seen
from raebyesd.ledger.receipts import RUNS
from raebyesd.setup import instructions, mcp, shims
from raebyesd.setup.installing import IGNORE
from raebyesd.turns import governance
from raebyesd.workspace import ignore


class Role(Enum):
    INSTRUCTIONS = auto()  # an agent may propose an edit, and may start one where there is none
    FIXED = auto()  # an agent may propose an edit
    SETTINGS = auto()  # a client writes it too, so only what disarms our hooks counts
    DAEMONS = auto()  # only the daemon writes it


OWN = tuple(path for path in ignore.OWN if path != RUNS)
_INSTRUCTIONS = (
    *instructions.FILES,
    instructions.PROTOCOL,
    mcp.CURSOR,
    ".cursorrules",
    ".gemini/settings.json",
)
# A folder's path ends with a slash, and its role is that of every file in it.
STANDARD = {
    **dict.fromkeys((*governance.HOOK_CONFIGS, *governance.LOCAL), Role.SETTINGS),
    **dict.fromkeys(_INSTRUCTIONS, Role.INSTRUCTIONS),
    **dict.fromkeys((CONF, IGNORE), Role.FIXED),
    **dict.fromkeys((*OWN, shims.FOLDER), Role.DAEMONS),
}


def among(paths: Iterable[str], conf: Conf, root: Path) -> list[str]:
    """The protected ones, under any name that leads to them."""
    named = {*STANDARD, *conf.vault.protect, ".raebyes/"}
    places = {each.rstrip("/").lower() for each in named}
    places |= {os.path.relpath(os.path.realpath(root / each), root).lower() for each in named}
    return [
        path
        for path in sorted(paths)
        if places & {each.rstrip("/").lower() for each in (path, *ignore.folders_above([path]))}
    ]


def disarms(path: str, before: Copy | None, after: Copy | None) -> bool:
    return governance.disarms(path, seen(before), seen(after))


def is_clients_write(path: str, before: Copy | None, after: Copy | None) -> bool:
    """A client may save its settings under another mode, but changes nothing else about the file."""
    if disarms(path, before, after):
        return False
    if not any(governance.has_hooks(path, seen(each)) for each in (before, after)):
        return True
    if after is None or after.oversize:
        return False
    if before is None:
        return True
    same_kind = (stat.S_IFMT(before.mode), before.target) == (stat.S_IFMT(after.mode), after.target)
    return same_kind and seen(before) != seen(after)


def is_respaced(before: Copy, after: Copy | None) -> bool:
    """All that a formatter or a commit hook has changed is white space."""
    if after is None or after.mode != before.mode or after.target or after.oversize:
        return False
    return before.content.split() == after.content.split()


def harm(path: str, before: Copy | None, after: Copy | None) -> str:
    """Completes "It was ..."."""
    if after is None:
        return "deleted or moved away"
    if before and stat.S_IFMT(before.mode) != stat.S_IFMT(after.mode):
        return "swapped for a link" if after.target else "swapped for another kind of file"
    if disarms(path, before, after):
        return "written so as to switch RAEBYES's hooks off"
    if before is None:
        return "created"
    return "given another mode" if before.content == after.content else "overwritten"
