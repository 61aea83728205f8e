"""Writing to the two chains, the same with a daemon and without."""

from __future__ import annotations

import os.path
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from raebyes.link import RaebyesError
from raebyesd import words
from raebyesd.ledger import audit, chain, patterns
from raebyesd.ledger.chain import BOOKS, Book, Record
from raebyesd.ledger.forms import now
from raebyesd.trees import digest_of

MOST_TEXT = 1000
MOST_RULES = 10
MOST_BY_AGENTS = 200


class Wish(msgspec.Struct, frozen=True, kw_only=True):
    """What `immunize` or `decision` was asked for."""

    book: Literal["antibodies", "decisions"]
    text: str
    path: str = ""
    patterns: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    supersedes: str = ""  # an id
    on_terminal: bool = False


@dataclass(frozen=True)
class Outcome:
    message: str
    id: str = ""
    added: bool = False


@dataclass(frozen=True)
class Shelf:
    root: Path
    store: Path
    read: Callable[[str], bytes | None]
    write: Callable[[str, bytes], None]

    def intact(self, book: Book) -> Sequence[Record]:
        reading = chain.parse(book, self.read(book.path))
        if reading.fault:
            raise RaebyesError(f"{book.path}: {reading.fault.message} Run `raebyes verify --mend` first.")
        return reading.records

    def draft(self, wish: Wish, by_person: bool) -> Record | Outcome:
        """The record to add, or else the one that says it already."""
        records = self.intact(BOOKS[wish.book])
        record = _drafted(wish, by_person)
        if wish.supersedes:
            if not by_person:
                raise RaebyesError(
                    "Only the person may supersede, on a terminal, while no agent's call runs."
                )
            return replace(record, supersedes=to_supersede(records, wish.supersedes).key)
        twins = [
            each for each in records if _gist(each) == _gist(record) and each.by in ("person", record.by)
        ]
        if not twins:
            if (
                not by_person
                and sum(each.by == "agent" for each in chain.standing(records)) >= MOST_BY_AGENTS
            ):
                raise RaebyesError(f"{MOST_BY_AGENTS} {wish.book} of agents stand already. Ask the person.")
            return record
        gone = chain.retired(records)
        if alive := [each.id for each in twins if each.id not in gone]:
            return Outcome(f"{alive[0]} says that already.", alive[0])
        name = twins[-1].id
        return Outcome(
            f"{name} said that, and {gone[name].id} retired it. Only `--supersedes` undoes that.", name
        )

    def append(self, book: Book, records: Sequence[Record]) -> list[Record]:
        """Returns those that were new."""
        whole = list(self.intact(book))
        known, count = {each.key for each in whole}, len(whole)
        for record in {each.key: each for each in records if each.key not in known}.values():
            whole.append(chain.linked(book, whole, record))
        if added := whole[count:]:
            if len(whole) > chain.MOST_RECORDS:
                raise RaebyesError(f"{book.path} is full: it holds {chain.MOST_RECORDS} records at most.")
            self.write(book.path, chain.render(whole))
            audit.witness(self.root, self.store, book, added)
        return added

    def mend(self, book: Book, by_person: bool) -> str:
        """One chain of all that the file, git and the store have. Says what it did, if anything."""
        content = self.read(book.path)
        found = audit.audit(self.root, self.store, book, content)
        displaced = audit.on_disk(self.root, book.path)
        if not found.fault and displaced == content:
            return ""
        whole = chain.united(book, found.due)
        # An agent can make a commit that holds any record it likes.
        own = {each.key for each in found.records}
        if not by_person and any(each.supersedes and each.key not in own for each in whole):
            raise RaebyesError(f"Mending {book.path} would retire a record. The person must run this.")
        before = {each.hash for each in found.due}
        moved = [f"{each.was} is now {each.id}" for each in whole if each.was and each.hash not in before]
        kept = self._keep(book, displaced) if displaced else ""
        self.write(book.path, chain.render(whole))
        renamed = f" {words.some(moved)}." if moved else ""
        return f"Mended {book.path}, with {words.count(len(whole), 'record')}.{renamed}{kept}"

    def _keep(self, book: Book, content: bytes) -> str:
        file = self.store / f"{book.name}-{digest_of(content)[:12]}.before-mend"
        self.store.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(content)
        return f" The old file is {file}."


def recorded(record: Record) -> Outcome:
    return Outcome(f"Recorded {record.id}: {record.text}", record.id, added=True)


def to_supersede(records: Sequence[Record], name: str) -> Record:
    if successor := chain.retired(records).get(name):
        raise RaebyesError(f"{successor.id} has superseded {name} already.")
    for record in records:
        if record.id == name:
            return record
    raise RaebyesError(f"There is no {name} to supersede.")


def _gist(record: Record) -> object:
    return record.text, record.path, record.patterns, record.paths, record.imports


def _drafted(wish: Wish, by_person: bool) -> Record:
    text = " ".join(wish.text.split())
    if not 0 < len(text) <= MOST_TEXT:
        raise RaebyesError(f"Say it in words, in at most {MOST_TEXT} characters.")
    if len(wish.patterns + wish.paths + wish.imports) > MOST_RULES:
        raise RaebyesError(f"A record names at most {MOST_RULES} patterns, paths and imports.")
    path = os.path.normpath(wish.path)
    if os.path.isabs(path) or path.split("/")[0] == ".." or len(path) > MOST_TEXT:
        raise RaebyesError(f"{wish.path} is not in the workspace.")
    for pattern in wish.patterns:
        patterns.compiled(pattern)
    for glob in wish.paths:
        patterns.glob(glob)
    for module in wish.imports:
        if len(module) > patterns.MOST_LENGTH or not all(part.isidentifier() for part in module.split(".")):
            raise RaebyesError(f"{module!r} is not a module's name, such as `requests` or `app.db`.")
    return Record(
        time=now(),
        by="person" if by_person else "agent",
        text=text,
        path="" if path == "." else path,
        patterns=tuple(sorted(set(wish.patterns))),
        paths=tuple(sorted(set(wish.paths))),
        imports=tuple(sorted(set(wish.imports))),
    )
