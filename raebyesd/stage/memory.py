"""The ledger of a stage: the workspace's own, and the antibodies that earlier runs have left."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from raebyes_agent import runs
from raebyesd.ledger import audit, chain
from raebyesd.ledger.chain import ANTIBODIES, BOOKS, Record
from raebyesd.storage import write_whole

MOST_REMEMBERED = 200


def books(origin: Path) -> dict[str, bytes | None]:
    found = {book.path: audit.on_disk(origin, book.path) for book in BOOKS.values()}
    own = chain.parse(ANTIBODIES, found[ANTIBODIES.path])
    if (learnt := _remembered(origin)) and not own.fault:
        found[ANTIBODIES.path] = chain.render(chain.united(ANTIBODIES, [*own.records, *learnt]))
    return found


def remember(origin: Path, stage: Path, name: str) -> None:
    """Keep the stage's new antibody of that id outside the tree, which a run must leave as it is."""
    written = chain.parse(ANTIBODIES, audit.on_disk(stage, ANTIBODIES.path)).records
    learnt = [*_remembered(origin), *(each for each in written if each.id == name)][-MOST_REMEMBERED:]
    file = runs.home(origin) / "antibodies.json"
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(file, chain.render(chain.united(ANTIBODIES, learnt)))


def _remembered(origin: Path) -> Sequence[Record]:
    return chain.parse(ANTIBODIES, audit.on_disk(runs.home(origin), "antibodies.json")).records
