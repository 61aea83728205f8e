"""The vault's operations on the socket."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import partial

import msgspec

from raebyes.link import RaebyesError
from raebyesd import words
from raebyesd.guards.vault import disk, proposals
from raebyesd.guards.vault.books import Books
from raebyesd.guards.vault.clerk import Clerk
from raebyesd.guards.vault.patrol import Patrol
from raebyesd.guards.vault.scope import Role
from raebyesd.guards.vault.witness import Witness
from raebyesd.runs.job import Job
from raebyesd.setup import installing
from raebyesd.setup.draft import Draft
from raebyesd.trees import Change
from raebyesd.turns.guard import Operation
from raebyesd.verdict import codes


class Request(msgspec.Struct):
    on: bool = True
    ids: list[str] = []
    clients: list[str] = []
    paths: list[str] = []


class Desk:
    def __init__(self, books: Books, patrol: Patrol, clerk: Clerk, witness: Witness) -> None:
        self._keeper = books.keeper
        self._books = books
        self._record = books.record
        self._patrol = patrol
        self._clerk = clerk
        self._witness = witness

    def operations(self) -> Mapping[str, Operation]:
        named: dict[str, Callable[[Request], object]] = {
            "unlock": self.unlock,
            "restore": self._restore,
            "decline": self._decline,
            "install": self._install,
            "digests": self._digests,
        }
        return {name: partial(self._answer, operation) for name, operation in named.items()}

    def _answer(self, operation: Callable[[Request], object], arguments: object, _: Job) -> object:
        request = msgspec.convert(arguments, Request)
        with self._keeper.lock:
            self._clerk.catch_up()
            return operation(request)

    def unlock(self, request: Request) -> float:
        """Returns for how many seconds."""
        seconds = self._books.limits.unlock_for if request.on else 0
        with self._keeper.lock:
            now = time.time()
            self._record.unlocked_since, self._record.unlocked_until = now, now + seconds
            self._books.save()
            if request.on:
                self._keeper.notify(codes.NOTE_PERSON, "`raebyes unlock` was used.")
        return seconds

    def _restore(self, request: Request) -> list[str]:
        if self._witness.commands():
            raise RaebyesError("A command of the agent's is running. Try again when its turn has ended.")
        quarantine = self._books.quarantine
        items = [quarantine.find(name) for name in request.ids]
        for item in items:
            if not self._patrol.role(item.path):
                raise RaebyesError(
                    f"{item.path} is no protected file. Its bytes are in {quarantine.file(item)}."
                )
        copies = {item.path: quarantine.copy_of(item) for item in items}
        for path, copy in copies.items():
            self._patrol.install(path, copy)
        self._clerk.announce(list(copies), persons=True)
        self._clerk.attend(now=True)
        self._keeper.notify(
            codes.NOTE_PERSON, f"`raebyes quarantine restore` was used on {words.some(copies)}."
        )
        return list(copies)

    def _decline(self, request: Request) -> list[str]:
        waiting = {each.finding.id for each in self._record.proposals.values()}
        if unknown := set(request.ids) - waiting:
            raise RaebyesError(f"No proposal has the id {words.some(unknown)}.")
        dropped = proposals.withdraw(self._books, request.ids or waiting)
        self._books.save()
        return sorted(dropped)

    def _digests(self, request: Request) -> list[str | None]:
        """Of these files in the baseline."""
        entries = self._keeper.baseline().entries
        return [entries[path].digest if path in entries else None for path in request.paths]

    def _install(self, request: Request) -> installing.Outcome:
        """The caller names clients and gives no bytes, so an agent gains nothing by asking."""
        self._clerk.catch_up(whatever=True)
        draft = installing.plan(self._keeper.root, request.clients)
        for path in draft.linked:
            role = self._patrol.role(path)
            if role and (role is not Role.INSTRUCTIONS or path.endswith(".json")):
                raise RaebyesError(
                    f"A link would have `init` write to {path}, which is protected. Nothing was written. "
                    "If the link is yours, run `raebyes stop` first."
                )
        outcome, persons = installing.outcome(draft), self._persons_files(draft)
        with self._patrol.rewriting(draft.changes):
            for path in draft.changes.keys() & self._patrol.golden.keys():
                found, golden = draft.before[path], self._patrol.golden[path]
                if (found and found.content) != disk.content(golden):
                    raise RaebyesError(f"{path} is being changed. Try again; nothing was written.")
            installing.carry_out(draft)
        if draft.changes:
            self._clerk.announce(persons, persons=True)
            self._keeper.notify(codes.NOTE_PERSON, f"`raebyes init` wrote {words.some(draft.changes)}.")
        return outcome

    def _persons_files(self, draft: Draft) -> list[str]:
        """Those that hold nothing of the agent's, which would else enter the baseline with our lines."""
        baseline = self._keeper.baseline()
        change = Change(baseline, self._keeper.files.snapshot().tree)
        disputed = {each.path for each in self._keeper.breaches(change)} | self._record.newcomers
        return [
            path
            for path in draft.changes
            if path not in disputed
            and (self._patrol.role(path) or (path not in change.paths and path not in draft.linked))
        ]
