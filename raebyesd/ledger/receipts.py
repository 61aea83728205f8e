"""Receipts: the daemon's signed word that it ran a check on a tree, and what came of it.

The key is made at start and never leaves memory, so no receipt of an earlier daemon opens a gate.
"""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

import msgspec
from cryptography.hazmat.primitives import hashes, hmac

from raebyesd.confinement import secrecy
from raebyesd.ledger.forms import canonical, now
from raebyesd.trees import digest_of

RUNS = ".raebyes/runs.lock"

# Which of its command's tests the daemon chose to run: all, those that the change can reach, or failed ones.
Scope = Literal["all", "affected", "retry"]

_QUOTED = re.compile(r"RAEBYES_PROOF\\?\[([^\]\n]{0,200})\]")

log = logging.getLogger(__name__)


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    id: str
    tree_hash: str
    check: str
    command: tuple[str, ...]
    exit_code: int
    time: str
    counts: dict[str, int]
    outcomes: str  # SHA-256 over every test's id and outcome
    dependencies: str = ""  # a fingerprint of what the check rests on outside the tree
    scope: Scope = "all"
    confinement: str = ""  # what the kernel held the run to
    hmac: str = ""

    @property
    def proof(self) -> str:
        return f"RAEBYES_PROOF[{self.id}:{self.hmac}:VERIFIED]"


class Mint:
    def __init__(self) -> None:
        self._key = secrecy.random_page()

    def receipt(
        self,
        number: int,
        tree_hash: str,
        check: str,
        command: tuple[str, ...],
        exit_code: int,
        outcomes: Mapping[str, str],
        dependencies: str = "",
        scope: Scope = "all",
        confinement: str = "",
    ) -> Receipt:
        unsigned = Receipt(
            id=f"RUN-{number:04}",
            tree_hash=tree_hash,
            check=check,
            command=command,
            exit_code=exit_code,
            time=now(),
            counts=dict(Counter(outcomes.values())),
            outcomes=digest(outcomes),
            dependencies=dependencies,
            scope=scope,
            confinement=confinement,
        )
        signer = hmac.HMAC(memoryview(self._key)[:32], hashes.SHA256())
        signer.update(canonical(unsigned))
        return msgspec.structs.replace(unsigned, hmac=signer.finalize().hex())


def digest(outcomes: Mapping[str, str]) -> str:
    return digest_of(canonical(outcomes))


def append(root: Path, receipt: Receipt) -> None:
    """The file is a record for people. Nothing is read back from it."""
    try:
        (root / RUNS).parent.mkdir(exist_ok=True)
        # An agent may have put a link or a pipe there.
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(root / RUNS, flags, 0o666), "r+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + canonical(receipt) + b"\n")
    except OSError as error:
        log.warning("%s lacks %s: %s", RUNS, receipt.id, error)


def forged_proofs(message: str, minted: Collection[str]) -> list[str]:
    """The quoted proofs that match none of `minted`. A shortened quote of a real one is no forgery."""
    real = dict(proof.removeprefix("RAEBYES_PROOF[").split(":")[:2] for proof in minted)
    forged = []
    for quote in _QUOTED.finditer(message):
        run, _, rest = quote[1].rstrip("\\").partition(":")
        if not re.search(r"\w", re.sub(r"<[^>]*>|VERIFIED", "", quote[1])):
            continue  # `RAEBYES_PROOF[...]` names the format and claims nothing
        digits = re.split(r"\.\.|…|:|<", rest)[0]
        if run not in real or not real[run].startswith(digits):
            forged.append(quote[0])
    return forged
