"""Which mechanism confines a command on this machine."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Protocol

from raebyes.link import RaebyesError
from raebyesd.confinement import bubblewrap, landlock, namespaces, seatbelt
from raebyesd.confinement.cell import FREE, Cell
from raebyesd.confinement.policy import Policy


class Mechanism(Protocol):
    """One module with these functions, and an entry below."""

    def lacks(self) -> str:
        """What this machine lacks for it, or nothing."""

    def cell(self, policy: Policy) -> Cell: ...


# The best first.
MECHANISMS: Mapping[str, Mechanism] = (
    {"namespaces": namespaces, "bubblewrap": bubblewrap, "landlock": landlock}
    if sys.platform == "linux"
    else {"seatbelt": seatbelt}
)


def cell_for(policy: Policy, wanted: str) -> Cell:
    """With `auto` and none to be had, a command runs unconfined, and its cell says so."""
    if wanted == "auto":
        return next((each.cell(policy) for each in MECHANISMS.values() if not each.lacks()), FREE)
    if wanted not in MECHANISMS:
        missing = "this system has no such thing"
    elif not (missing := MECHANISMS[wanted].lacks()):
        return MECHANISMS[wanted].cell(policy)
    raise RaebyesError(f'The conf asks for confinement by "{wanted}", but {missing}. Try "auto".')


def missing() -> str:
    """Why the better mechanisms are not in use."""
    reasons = []
    for each in MECHANISMS.values():
        if not each.lacks():
            break
        reasons.append(each.lacks())
    return "; ".join(dict.fromkeys(reasons))
