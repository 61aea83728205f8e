"""The vault's place in the daemon."""

from __future__ import annotations

import logging
import os.path
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from raebyes import account
from raebyes.wire import Finding
from raebyes_adapters.model import CALLS, Event, Reply
from raebyesd.guards.vault import proposals
from raebyesd.guards.vault.books import ERR_NEW_INSTRUCTIONS, Books, describe
from raebyesd.guards.vault.clerk import SETTLE, Clerk
from raebyesd.guards.vault.desk import Desk, Request
from raebyesd.guards.vault.patrol import Patrol
from raebyesd.guards.vault.record import Proposal
from raebyesd.guards.vault.tripwire import Tripwire
from raebyesd.guards.vault.witness import Witness
from raebyesd.ledger.journal import Entry
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change
from raebyesd.turns.guard import Context, Guard, Operation
from raebyesd.turns.presence import Author

SWEEP = 0.5  # seconds between looks at every file, for what gives no event, such as a write by a hard link
RESTING_SWEEP = 30

log = logging.getLogger(__name__)


class Vault(Guard):
    def __init__(self, context: Context) -> None:
        self._keeper = keeper = context.keeper
        self._books = books = Books(keeper)
        self._record = books.record
        self._witness = Witness(context, books.record)
        self._patrol = patrol = Patrol(keeper.root, books.record, self._witness)
        self._clerk = Clerk(books, patrol, self._witness)
        self._desk = Desk(books, patrol, self._clerk, self._witness)
        self._approved: dict[str, Proposal] = {}
        self._closed = threading.Event()
        # For each verdict's thread, how many runs there had been when it settled.
        self._settled = threading.local()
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
            patrol.work.wait(SETTLE / 2 if busy else RESTING_SWEEP if self._keeper.state.at_rest else SWEEP)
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

    def refusal(self, event: Event) -> Reply | None:
        if event.kind != "edit":
            return None
        self._clerk.catch_up()
        reason = proposals.hold(self._books, self._patrol, event)
        return Reply(refuse=reason) if reason else None

    def observe(self, event: Event) -> Reply | None:
        if event.kind == "read" or event.after == "read":
            return None
        self._witness.hear(event)
        self._clerk.catch_up()
        if event.kind in CALLS and self._witness.unlocked:
            self._desk.unlock(Request(on=False))
        if event.kind != "done":
            return None
        with self._keeper.lock:
            untold, self._books.untold = self._books.untold, []
        return Reply(tell_agent=account.findings_text(untold)) if untold else None

    def noted(self, entry: Entry) -> None:
        if entry.kind not in ("reset", "approval", "turn", "end"):
            return
        self._patrol.work.set()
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

    def settle(self) -> None:
        self._clerk.catch_up(whatever=True)
        self._settled.runs = self._keeper.state.runs

    def findings(self, change: Change, tallies: Sequence[Tally], agent: str) -> list[Finding]:
        with self._keeper.lock:
            # A check runs the agent's code, so only after one is another look at every file due.
            if vars(self._settled).pop("runs", None) != self._keeper.state.runs:
                self._patrol.sweep()
            self._clerk.attend(now=True, whatever=True)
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
        return self._desk.operations()

    def close(self) -> None:
        self._closed.set()
        self._patrol.work.set()
        self._duty.set()
        for thread in self._threads:
            thread.join()
        self._tripwire.close()
        if os.path.isdir(self._patrol.git.folder):
            with self._keeper.lock:
                self._clerk.catch_up()
                self._clerk.save()
                self._books.follow_writers(closing=True)
        self._patrol.disk.close()
