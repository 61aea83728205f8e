"""The vault's place in the daemon."""

from __future__ import annotations

import logging
import os.path
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from raebyes import account
from raebyes.link import RaebyesError
from raebyes.wire import Finding
from raebyes_adapters.model import CALLS, Event, Reply
from raebyesd.guards.model import Context, Guard, Operation
from raebyesd.guards.vault import installing, proposals
from raebyesd.guards.vault.books import ERR_NEW_INSTRUCTIONS, Books, describe
from raebyesd.guards.vault.clerk import SETTLE, Clerk
from raebyesd.guards.vault.patrol import Patrol
from raebyesd.guards.vault.record import Proposal
from raebyesd.guards.vault.tripwire import Tripwire
from raebyesd.guards.vault.witness import Witness
from raebyesd.ledger.journal import Entry
from raebyesd.trees import Change
from raebyesd.turns.presence import Author
from raebyesd.verdict import codes, words
from raebyesd.verdict.job import Job
from raebyesd.verdict.tally import Tally

SWEEP = 0.5  # seconds between looks at every file, for what gives no event, such as a write by a hard link

log = logging.getLogger(__name__)


class Request(msgspec.Struct):
    on: bool = True
    ids: list[str] = []
    clients: list[str] = []


class Vault(Guard):
    def __init__(self, context: Context) -> None:
        self._keeper = keeper = context.keeper
        self._books = books = Books(keeper)
        self._record = books.record
        self._witness = Witness(context, books.record)
        self._patrol = patrol = Patrol(keeper.root, books.record, self._witness)
        self._clerk = Clerk(books, patrol, self._witness)
        self._approved: dict[str, Proposal] = {}
        self._closed = threading.Event()
        with keeper.lock:
            self._clerk.arm()
        self._tripwire = Tripwire(keeper.root, patrol.tripped, patrol.work)
        self._tripwire.lay(patrol.folders())
        self._threads = [threading.Thread(target=each, daemon=True) for each in (self._watch, self._serve)]
        self._duty = threading.Event()
        for thread in self._threads:
            thread.start()

    def read(self, path: str) -> bytes | None:
        """A protected file's golden bytes. The person's edit counts at once."""
        with self._patrol.lock:
            self._patrol.check([path])
            suspect = self._patrol.suspects.get(path)
            theirs = suspect and suspect.author is Author.PERSON
            copy = suspect.copy if suspect and theirs else self._patrol.golden.get(path)
        return copy.content if copy and copy.restorable else None

    def write(self, path: str, content: bytes) -> None:
        """The daemon's own write to a protected file."""
        with self._patrol.lock:
            self._patrol.check([path])
            self._patrol.write(path, content)

    def _watch(self) -> None:
        """Never waits for the keeper's lock, so files are restored whatever else the daemon is doing."""
        patrol = self._patrol
        while not self._closed.is_set():
            busy = self._tripwire.resting or self._is_pending()
            patrol.work.wait(SETTLE / 2 if busy else SWEEP)
            # The patrol may be in the middle of a restore, which nothing here should slow.
            self._closed.wait(SETTLE / 10)
            patrol.work.clear()
            try:
                self._tripwire.lay(patrol.folders())
                patrol.sweep()
            except Exception:
                log.exception("the vault's sweep failed")
            self._duty.set()

    def _serve(self) -> None:
        while self._duty.wait() and not self._closed.is_set():
            self._duty.clear()
            try:
                with self._keeper.lock:
                    self._clerk.attend()
                    self._books.follow_writers()
                self._clerk.follow_git()
            except Exception:
                log.exception("the vault's clerk failed")
                self._closed.wait(SWEEP)

    def _is_pending(self) -> bool:
        with self._patrol.lock:
            return bool(self._patrol.undone) or not all(
                each.left_at for each in self._patrol.suspects.values()
            )

    def _catch_up(self, *, whatever: bool = False) -> None:
        self._patrol.sweep()
        with self._keeper.lock:
            self._clerk.attend(now=True, whatever=whatever)

    def refusal(self, event: Event) -> Reply | None:
        if event.kind != "edit":
            return None
        self._catch_up()
        reason = proposals.hold(self._books, self._patrol, event)
        return Reply(refuse=reason) if reason else None

    def observe(self, event: Event) -> Reply | None:
        if event.kind == "read" or event.after == "read":
            return None
        self._catch_up()
        if event.kind in CALLS and self._witness.unlocked:
            self._unlock(Request(on=False))
        if event.kind != "done":
            return None
        with self._keeper.lock:
            untold, self._books.untold = self._books.untold, []
        return Reply(tell_agent=account.plain(account.finding_lines(untold))) if untold else None

    def noted(self, entry: Entry) -> None:
        if entry.kind not in ("reset", "approval", "turn", "end"):
            return
        with self._keeper.lock:
            if entry.kind == "reset":
                self._books.resolve(None)
            elif entry.kind == "approval":
                self._books.resolve(entry.data["ids"])
                self._approved |= proposals.withdraw(self._books, entry.data["ids"])
            elif entry.kind == "end":
                self._record.newcomers.clear()
                self._books.untold = []
            # An approval of everything goes on to end the turn on the tree as it was.
            if self._approved and not entry.data.get("everything"):
                self._apply_approved()
            self._clerk.survey()
            self._clerk.save()

    def _apply_approved(self) -> None:
        approved, self._approved = self._approved, {}
        for path, proposal in approved.items():
            proposals.apply(self._books, self._patrol, path, proposal)
        self._clerk.announce(list(approved), persons=True)

    def findings(self, change: Change, tallies: Sequence[Tally], agent: str) -> list[Finding]:
        with self._keeper.lock:
            self._catch_up(whatever=True)
            turn = self._keeper.state.turn.number
            held = [each.finding for each in self._record.proposals.values() if each.turn == turn]
            message = "The agent started this file, which steers agents from now on."
            started = [
                describe(ERR_NEW_INSTRUCTIONS, "review", path, message, None, copy.content)
                for path in sorted(self._record.newcomers)
                if (copy := self._patrol.golden.get(path))
            ]
            return [*self._books.breaches(), *started, *(replace(each, level="note") for each in held)]

    def awaiting(self) -> list[Finding]:
        with self._keeper.lock:
            return [*self._books.breaches(), *(each.finding for each in self._record.proposals.values())]

    def status(self) -> Mapping[str, Any]:
        return {"vault": "unlocked" if self._witness.unlocked else "armed"}

    def operations(self) -> Mapping[str, Operation]:
        named: dict[str, Callable[[Request], object]] = {
            "unlock": self._unlock,
            "restore": self._restore,
            "decline": self._decline,
            "install": self._install,
        }
        return {name: partial(self._answer, operation) for name, operation in named.items()}

    def _answer(self, operation: Callable[[Request], object], arguments: object, _: Job) -> object:
        request = msgspec.convert(arguments, Request)
        with self._keeper.lock:
            self._catch_up()
            return operation(request)

    def _unlock(self, request: Request) -> float:
        """Returns for how many seconds."""
        seconds = self._books.limits.unlock_for if request.on else 0
        with self._keeper.lock:
            self._record.unlocked_until = time.time() + seconds
            self._books.save()
            if request.on:
                self._keeper.notify(codes.NOTE_PERSON, "`raebyes unlock` was used.")
        return seconds

    def _restore(self, request: Request) -> list[str]:
        if self._witness.commands():
            raise RaebyesError("A command of the agent's is running. Try again when its turn has ended.")
        quarantine = self._books.quarantine
        copies = {item.path: quarantine.copy_of(item) for item in map(quarantine.find, request.ids)}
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

    def _install(self, request: Request) -> list[str]:
        """The caller names clients and gives no bytes, so an agent gains nothing by asking."""
        root = self._keeper.root
        self._catch_up(whatever=True)
        change = Change(self._keeper.baseline(), self._keeper.files.snapshot().tree)
        disputed = {each.path for each in self._keeper.breaches(change)}
        files = installing.plan(root, request.clients)
        for path, content in files.items():
            if (root / path).is_symlink():
                with self._patrol.lock:
                    target = os.path.relpath(os.path.realpath(root / path), root)
                    (root / path).write_bytes(content)
                    for each in {path, target} & self._patrol.golden.keys():
                        self._patrol.golden[each] = self._patrol.look(each)
            else:
                self._patrol.write(path, content)
        if files:
            self._clerk.announce([path for path in files if path not in disputed], persons=True)
            self._keeper.notify(codes.NOTE_PERSON, f"`raebyes init` wrote {words.some(files)}.")
        return list(files)

    def close(self) -> None:
        self._closed.set()
        self._patrol.work.set()
        self._duty.set()
        for thread in self._threads:
            thread.join()
        self._tripwire.close()
        if os.path.isdir(self._patrol.git.folder):
            with self._keeper.lock:
                self._catch_up()
                self._clerk.save()
                self._books.follow_writers(closing=True)
