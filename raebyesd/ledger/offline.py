"""The ledger with no daemon."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec

from raebyes.launch import prepare_runtime_folder
from raebyes.link import RaebyesError, runtime_path
from raebyesd.ledger import audit, journal
from raebyesd.ledger.chain import BOOKS, Book
from raebyesd.ledger.journal import Entry
from raebyesd.ledger.shelf import Outcome, Shelf, Wish, recorded
from raebyesd.storage import took_lock, write_whole
from raebyesd.workspace import store


def entries(root: Path) -> list[Entry]:
    return journal.read(store.locate(root)[0])


def audits(root: Path) -> dict[Book, audit.Audit]:
    folder, _ = store.locate(root)
    return {book: audit.audit(root, folder, book, audit.on_disk(root, book.path)) for book in BOOKS.values()}


def shelf(root: Path) -> Shelf:
    def write(path: str, content: bytes) -> None:
        file = root / path
        if not file.parent.is_dir():
            raise RaebyesError(f"There is no {file.parent}. Run `raebyes init` first.")
        write_whole(file, content)

    return Shelf(root, store.locate(root)[0], lambda path: audit.on_disk(root, path), write)


def answer(root: Path, operation: str, arguments: dict[str, Any]) -> object:
    """As the daemon would, and under its lock, so that none starts meanwhile."""
    prepare_runtime_folder()
    with open(runtime_path(str(root), "lock"), "wb") as lock:
        if not took_lock(lock):
            raise RaebyesError(
                "A daemon that this process cannot reach, or another command, holds the ledger. Try again."
            )
        return msgspec.to_builtins(_answer(shelf(root), operation, arguments))


def _answer(files: Shelf, operation: str, arguments: dict[str, Any]) -> object:
    if operation == "mend":
        return list(filter(None, (files.mend(book, arguments["on_terminal"]) for book in BOOKS.values())))
    wish = msgspec.convert(arguments, Wish)
    record = files.draft(wish, by_person=wish.on_terminal)
    return record if isinstance(record, Outcome) else recorded(*files.append(BOOKS[wish.book], [record]))
