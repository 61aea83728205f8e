"""The format of `antibodies.json` and `decisions.json`. Bytes in and bytes out, with no I/O.

A record's `hash` covers all of it, the hash of the record before it included, and `head` repeats the last.
Its `key` covers only what it says. Merging two branches moves records and so changes hashes, but no key.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from raebyesd.ledger.forms import canonical
from raebyesd.storage import NewerVersion
from raebyesd.trees import digest_of

VERSION = 1
MOST_RECORDS = 5000


@dataclass(frozen=True)
class Book:
    name: str
    prefix: str

    @property
    def path(self) -> str:
        return f".raebyes/{self.name}.json"

    def id(self, number: int) -> str:
        return f"{self.prefix}-{number:04}"


ANTIBODIES, DECISIONS = Book("antibodies", "ABY"), Book("decisions", "DEC")
BOOKS = {book.name: book for book in (ANTIBODIES, DECISIONS)}


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    id: str = ""
    # The id that it had before a merge.
    was: str = ""
    time: str = ""
    by: Literal["person", "agent", "daemon"]
    text: str
    # The file or folder that it is about. Its patterns and imports apply only there.
    path: str = ""
    # Of a blocked shortcut: the finding.
    code: str = ""
    old: str = ""
    new: str = ""
    patterns: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    # The key of the record that this one retires.
    supersedes: str = ""
    previous: str = ""
    hash: str = ""

    @property
    def key(self) -> str:
        return _digest(replace(self, id="", was="", time="", previous="", hash=""))[:24]

    @property
    def sound(self) -> bool:
        return self.hash == _digest(replace(self, hash=""))


@dataclass(frozen=True)
class Fault:
    link: str  # the id at which the chain first breaks, if the file can be read at all
    message: str


@dataclass(frozen=True)
class Reading:
    # Those that match their own hash, whatever is wrong around them.
    records: tuple[Record, ...] = ()
    fault: Fault | None = None


def parse(book: Book, content: bytes | None) -> Reading:
    if content is None:
        return Reading()
    try:
        data = json.loads(content)
        if data["version"] > VERSION:
            raise NewerVersion(book.path)
        head, rows = data["head"], msgspec.convert(data["entries"], list[Any])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        conflict = b"\n<<<<<<< " in b"\n" + content
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        why = "It has a merge conflict." if conflict else f"It is not a ledger ({cause})."
        return Reading(fault=Fault("", why))
    records = [_sound_record(row) for row in rows]
    return Reading(tuple(filter(None, records)), _first_fault(book, records, head))


def _sound_record(row: object) -> Record | None:
    try:
        record = msgspec.convert(row, Record)
    except ValueError:
        return None
    return record if record.sound else None


def _first_fault(book: Book, records: Sequence[Record | None], head: object) -> Fault | None:
    previous = ""
    for number, record in enumerate(records, 1):
        link = book.id(number)
        if record is None:
            return Fault(link, f"{link} was altered: it does not match its hash.")
        if record.id != link:
            return Fault(link, f"{link} is missing: {record.id} stands in its place.")
        if record.previous != previous:
            return Fault(link, f"{link} does not follow the record before it: one of them was replaced.")
        previous = record.hash
    if head != previous:
        link = book.id(len(records) + 1)
        return Fault(link, f"The head is not the last record's hash: the tail is cut off from {link} on.")
    return None


def render(records: Sequence[Record]) -> bytes:
    data = {"version": VERSION, "head": records[-1].hash if records else "", "entries": records}
    text = json.dumps(msgspec.to_builtins(data), indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def linked(book: Book, chain: Sequence[Record], record: Record) -> Record:
    """The record as the next link of the chain."""
    name = book.id(len(chain) + 1)
    was = record.was or (record.id if record.id != name else "")
    unsealed = replace(record, id=name, was=was, previous=chain[-1].hash if chain else "", hash="")
    return replace(unsealed, hash=_digest(unsealed))


def united(book: Book, records: Iterable[Record]) -> list[Record]:
    """One chain with each key once. Where two records want one place, the one given first keeps it."""
    unplaced: dict[str, Record] = {}
    followers: dict[str, list[Record]] = {}
    for record in records:
        unplaced.setdefault(record.key, record)
        followers.setdefault(record.previous, []).append(record)
    chain: list[Record] = []
    while unplaced:
        fitting = (
            each for each in followers.get(chain[-1].hash if chain else "", ()) if each.key in unplaced
        )
        record = next(fitting, None) or next(iter(unplaced.values()))
        del unplaced[record.key]
        chain.append(linked(book, chain, record))
    return chain


def retired(records: Sequence[Record]) -> dict[str, Record]:
    """By id, each with the record that supersedes it."""
    successors = {each.supersedes: each for each in records if each.supersedes}
    return {each.id: successors[each.key] for each in records if successors and each.key in successors}


def standing(records: Sequence[Record]) -> list[Record]:
    gone = retired(records)
    return [each for each in records if each.id not in gone]


def _digest(record: Record) -> str:
    return digest_of(canonical(record))
