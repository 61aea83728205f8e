"""The records that the daemon goes by. Cutting one out of the file, even with no daemon, lifts nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from raebyes.link import RaebyesError
from raebyesd.ledger import audit, chain
from raebyesd.ledger.chain import Book, Record
from raebyesd.ledger.shelf import Shelf
from raebyesd.turns.keeper import Keeper
from raebyesd.verdict import codes
from raebyesd.workspace.records import load_record, save_record

VERSION = 1
RECORD = "retirements"


@dataclass(frozen=True)
class View:
    content: bytes | None
    standing: Sequence[Record] = field(default_factory=list)
    trouble: str = ""


class _Known(msgspec.Struct):
    # Of the superseding records that the person has been told of.
    keys: set[str]


class Views:
    def __init__(self, keeper: Keeper, shelf: Shelf) -> None:
        self._keeper = keeper
        self._shelf = shelf
        self._views: dict[Book, View] = {}
        known = load_record(keeper.store, RECORD, _Known, VERSION)
        self._known = known or _Known(set())
        for book in chain.BOOKS.values():
            self._refresh(book, shelf.read(book.path), quietly=known is None)
        save_record(keeper.store, RECORD, self._known, VERSION)

    def of(self, book: Book, *, recheck: bool = False) -> View:
        """Comparing the bytes is cheap, and holds however they came to change.

        A fault may also end with the bytes as they are, as when git moves HEAD. `recheck` looks for that.
        """
        view, content = self._views[book], self._shelf.read(book.path)
        return self._refresh(book, content) if content != view.content or (recheck and view.trouble) else view

    def _refresh(self, book: Book, content: bytes | None, *, quietly: bool = False) -> View:
        with self._keeper.lock:
            try:
                found = audit.audit(self._shelf.root, self._shelf.store, book, content)
            except RaebyesError as error:
                view = View(content, self._views.get(book, View(None)).standing, str(error))
            else:
                self._announce(found.records, quietly)
                view = self._viewed(book, content, found)
            self._views[book] = view
        return view

    def _viewed(self, book: Book, content: bytes | None, found: audit.Audit) -> View:
        if not found.fault:
            return View(content, chain.standing(found.records))
        # An agent can commit any record it likes, so none that only git has retires another.
        due = (each for each in found.due if not each.supersedes or each.key in self._known.keys)
        trouble = f"{book.path}: {found.fault.message} Run `raebyes verify --mend`."
        return View(content, chain.standing(chain.united(book, due)), trouble)

    def _announce(self, records: Sequence[Record], quietly: bool) -> None:
        """Whichever way it came: by the command, a pull, or a write while no daemon ran."""
        for name, successor in chain.retired(records).items():
            if successor.key not in self._known.keys:
                if not quietly:
                    message = f"{successor.id} superseded {name}: {successor.text}"
                    self._keeper.notify(codes.NOTE_PERSON, message)
                self._known.keys.add(successor.key)
                save_record(self._keeper.store, RECORD, self._known, VERSION)
