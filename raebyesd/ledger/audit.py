"""A chain against what else remembers it. Whoever can edit the file can also recompute its hashes."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from raebyesd.ledger import chain
from raebyesd.ledger.chain import Book, Fault, Record
from raebyesd.storage import NewerVersion
from raebyesd.workspace import git

VERSION = 1
MOST_COMMITS = 100  # of those that changed the file, the newest


@dataclass(frozen=True)
class Audit:
    # The file's own, less those that were altered.
    records: Sequence[Record]
    fault: Fault | None
    # Every record that the file should have, in the order of their claims to an id.
    due: Sequence[Record]


class _Witnessed(msgspec.Struct):
    version: int
    branch: str
    record: Record


def on_disk(root: Path, path: str) -> bytes | None:
    file = root / path
    return file.read_bytes() if file.exists() else None


def audit(root: Path, store: Path, book: Book, content: bytes | None) -> Audit:
    reading = chain.parse(book, content)
    committed = _in_commits(root, book, "HEAD")
    merging = _in_conflict(root, book)
    known = {each.key for each in (*reading.records, *committed, *merging)}
    uncommitted = _uncommitted(root, store, book, known)
    memories = {
        "git's history has it": committed,
        "the store has it": uncommitted,
        "the unfinished merge has it": merging,
    }
    fault = reading.fault or _first_missing(reading.records, memories)
    return Audit(reading.records, fault, [*committed, *uncommitted, *reading.records, *merging])


def _first_missing(records: Sequence[Record], memories: dict[str, list[Record]]) -> Fault | None:
    present = {each.key for each in records}
    missing = [(each.id, why) for why, due in memories.items() for each in due if each.key not in present]
    if not missing:
        return None
    link, why = min(missing)
    taken = any(each.id == link for each in records)
    what = "was replaced by another record" if taken else "is missing: the tail is cut off"
    return Fault(link, f"{link} {what}, but {why}.")


def witness(root: Path, store: Path, book: Book, records: Iterable[Record]) -> None:
    """Have the store remember new records. The file is its own, so it needs no daemon and no lock."""
    branch = git.maybe(root, "symbolic-ref", "-q", "HEAD")
    lines = (json.dumps(msgspec.to_builtins(_Witnessed(VERSION, branch, each))) for each in records)
    store.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (store / f"{book.name}.jsonl").open("a") as file:
        # The newline comes first, so that a line cut short by a crash spoils no other.
        file.write("".join(f"\n{line}" for line in lines))


def _witnessed(store: Path, book: Book) -> Iterator[_Witnessed]:
    file = store / f"{book.name}.jsonl"
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with suppress(ValueError, KeyError, TypeError):
            if (data := json.loads(line))["version"] > VERSION:
                raise NewerVersion(file)
            yield msgspec.convert(data, _Witnessed)


def _uncommitted(root: Path, store: Path, book: Book, known: set[str]) -> list[Record]:
    """Written here and not known, less what lies on another branch or went with a deleted one."""
    lost = [each for each in _witnessed(store, book) if each.record.key not in known]
    if not lost:
        return []
    branches = {"", git.maybe(root, "symbolic-ref", "-q", "HEAD")}
    branches |= set(git.maybe(root, "for-each-ref", "--format=%(refname)", "refs/heads").splitlines())
    stashes = git.maybe(root, "stash", "list", "--format=%H").split()
    elsewhere = {each.key for each in _in_commits(root, book, "--all", *stashes)}
    return [each.record for each in lost if each.branch in branches and each.record.key not in elsewhere]


def _in_commits(root: Path, book: Book, *revisions: str) -> list[Record]:
    """The first revision's own records come first."""
    options = ("--full-history", "--topo-order", "-m", "--root", "--raw", "--no-abbrev", "--format=")
    log = git.maybe(root, "log", f"-{MOST_COMMITS}", *options, *revisions, "--", book.path)
    blobs = [line.split()[3] for line in log.splitlines() if line.startswith(":")]
    return _in_blobs(root, book, blobs)


def _in_conflict(root: Path, book: Book) -> list[Record]:
    stages = git.records(root, "ls-files", "-uz", "--", book.path)
    return _in_blobs(root, book, [row.split()[1] for row in stages])


def _in_blobs(root: Path, book: Book, blobs: Iterable[str]) -> list[Record]:
    found: dict[str, Record] = {}
    with git.objects(root) as load:
        for blob in dict.fromkeys(blobs):
            if not blob.strip("0"):
                continue  # the file was deleted
            content = load(blob)
            # Most versions are the start of a later one, which their head shows with no hashing.
            if _head(content) not in found:
                found |= {each.hash: each for each in chain.parse(book, content).records}
    return list(found.values())


def _head(content: bytes) -> str:
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return str(json.loads(content)["head"])
    return ""
