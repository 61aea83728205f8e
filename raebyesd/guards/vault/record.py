"""What the vault keeps across restarts."""

from __future__ import annotations

import msgspec

from raebyes.wire import Finding
from raebyesd.guards.vault.disk import Copy

VERSION = 1
NAME = "vault"


class Breach(msgspec.Struct):
    finding: Finding
    times: int = 1


class Proposal(msgspec.Struct):
    finding: Finding
    turn: int
    before: bytes | None
    after: bytes | None
    # Digests of the tool calls that it is made of, so that one sent again is not applied twice.
    calls: list[str]


class Record(msgspec.Struct):
    # For telling the person what changed while no daemon ran. The daemon's own files are left out.
    golden: dict[str, Copy | None] = {}
    # Unresolved, by path.
    breaches: dict[str, Breach] = {}
    serial: int = 0
    logged: int = 0
    proposals: dict[str, Proposal] = {}
    # Instruction files that the agent started in this turn, and may go on writing.
    newcomers: set[str] = set()
    # Files on which a merge, a rebase or a stash has left a conflict.
    conflicted: set[str] = set()
    unlocked_since: float = 0
    unlocked_until: float = 0
