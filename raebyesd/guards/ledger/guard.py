"""The ledger's place in the daemon. The keeper's lock guards its writes."""

from __future__ import annotations

import logging
import os.path
import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from raebyes.link import RaebyesError
from raebyes.wire import Finding, Report
from raebyes_adapters.model import CALLS, Event, Reply
from raebyesd.guards.ledger import waiting
from raebyesd.guards.ledger.views import Views
from raebyesd.guards.vault.guard import Vault
from raebyesd.ledger import enforcement, telling
from raebyesd.ledger.chain import ANTIBODIES, BOOKS, DECISIONS, Book, Record
from raebyesd.ledger.journal import Entry
from raebyesd.ledger.shelf import Outcome, Shelf, Wish, recorded
from raebyesd.paths import is_within
from raebyesd.recent import Recent
from raebyesd.runs.job import Job
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change
from raebyesd.turns.edits import denial, foreseen, simulate
from raebyesd.turns.guard import Context, Guard, Operation
from raebyesd.turns.stops import WAY_OUT
from raebyesd.verdict import codes, static
from raebyesd.workspace import lineage

MOST_AGENTS = 100
MOST_WORDS = 20

# What may be a file in a shell line: it is quoted, or has a dot or a slash.
_WORD = re.compile(r"""(?<=")[\w./][\w./ -]*(?=")|(?<=')[\w./][\w./ -]*(?=')|(?<![\w-])[\w-]*[./][\w./-]+""")

log = logging.getLogger(__name__)


class _Mending(msgspec.Struct):
    on_terminal: bool = False


class Ledger(Guard):
    def __init__(self, context: Context, vault: Vault) -> None:
        self._context = context
        self._keeper = keeper = context.keeper
        self._shelf = Shelf(keeper.root, keeper.store.folder, vault.read, vault.write)
        self._waiting = waiting.Waiting(keeper.store)
        self._views = Views(keeper, self._shelf)
        # What each agent has been shown.
        self._told = Recent[str, set[str]](MOST_AGENTS)

    def _standing(self, book: Book) -> Sequence[Record]:
        return self._views.of(book).standing

    def refusal(self, event: Event) -> Reply | None:
        if event.kind != "edit" or self._keeper.state.wip:
            return None
        rules = [each for each in self._standing(DECISIONS) if each.patterns or each.paths or each.imports]
        if not rules or not (found := self._brought_by(event, rules)):
            return None
        return denial(found, f"To move code that is there already, remove it first. {WAY_OUT}")

    def _brought_by(self, event: Event, rules: Sequence[Record]) -> list[Finding]:
        """Measured from the baseline, so that a step back towards it is never refused."""
        keeper, current = self._keeper, self._context.watcher.glance()
        paths, before, after = foreseen(keeper, current, *simulate(keeper.root, event.edits))
        if not static.at("block", enforcement.findings(Change(before, after), rules)):
            return []
        baseline = keeper.baseline()
        had, has = (enforcement.findings(Change(baseline, tree), rules) for tree in (before, after))
        excused = {each.id for each in had} | keeper.state.approved
        # A forbidden file that has changed already may take several edits to put back.
        touched = {each.path for each in had if each.message.startswith(enforcement.UNTOUCHABLE)}
        paths = [path for path in paths if path not in touched]
        return [each for each in static.at("block", has) if each.path in paths and each.id not in excused]

    def observe(self, event: Event) -> Reply | None:
        if event.kind not in ("start", "prompt", "wake", *CALLS):
            return None
        decisions, antibodies = self._standing(DECISIONS), self._touched(event)
        with self._keeper.lock:
            told = self._told.pop(event.agent, set())
            if event.kind in ("start", "wake"):  # either may have emptied the agent's memory
                told = set()
            self._told[event.agent] = told
            decisions, antibodies = (
                [each for each in some if each.hash not in told] for some in (decisions, antibodies)
            )
            told.update(each.hash for each in (*decisions, *antibodies))
        text = "\n".join(filter(None, [telling.decisions(decisions), telling.antibodies(antibodies)]))
        return Reply(tell_agent=text) if text else None

    def _touched(self, event: Event) -> list[Record]:
        """An antibody about no place concerns all of the code."""
        if not (records := self._standing(ANTIBODIES)):
            return []
        files = [*event.reads, *event.edits]
        if event.kind == "shell":
            files += [os.path.join(event.cwd, word) for word in _WORD.findall(event.text[:2000])[:MOST_WORDS]]
        paths = {os.path.relpath(os.path.realpath(file), self._keeper.root) for file in files}
        places = {
            place for place in {each.path for each in records} for path in paths if is_within(path, place)
        }
        return [each for each in records if not each.path or each.path in places]

    def findings(self, change: Change, tallies: Sequence[Tally], agent: str) -> list[Finding]:
        views = [self._views.of(book, recheck=True) for book in BOOKS.values()]
        troubles = [
            Finding(code=codes.NOTE_DAEMON, level="note", message=each.trouble)
            for each in views
            if each.trouble
        ]
        return troubles + enforcement.findings(change, [one for each in views for one in each.standing])

    def noted(self, entry: Entry) -> None:
        if entry.kind not in ("verdict", "end", "approval"):
            return
        with self._keeper.lock:
            if entry.report is None:
                self._waiting.drop(entry.data["ids"])
                return
            # An end that blocked nothing, as after an interrupt, may have caught honest work halfway.
            if entry.kind == "verdict" or self._keeper.state.turn.concession:
                self._waiting.add(waiting.shortcuts(entry.report))
            if entry.kind == "end":
                self._write_waiting(entry.report)

    def _write_waiting(self, report: Report) -> None:
        """One whose finding is still open waits on: the person may yet approve it."""
        still_open = {each.id for each in report.findings}
        ripe = {key: record for key, record in self._waiting.records.items() if key not in still_open}
        # Git does not go on with a rebase while a tracked file has changes that are not staged.
        if not ripe or lineage.before_operation(self._keeper.root):
            return
        try:
            self._append(ANTIBODIES, list(ripe.values()))
        except (RaebyesError, OSError) as error:
            log.warning("antibodies wait on: %s", error)
        else:
            self._waiting.drop(ripe)

    def _append(self, book: Book, records: Sequence[Record]) -> list[Record]:
        added = self._shelf.append(book, records)
        for record in added:
            self._keeper.journal.record("ledger", telling.line(record), id=record.id, by=record.by)
        return added

    def operations(self) -> Mapping[str, Operation]:
        return {"record": self._record, "mend": self._mend}

    def _agent_is_running(self) -> bool:
        presence = self._context.presence
        return any(call.wild and not presence.was_dropped(call) for call in presence.calls())

    def _record(self, arguments: Any, _: Job) -> Outcome:
        wish, midturn = msgspec.convert(arguments, Wish), self._agent_is_running()
        book = BOOKS[wish.book]
        with self._keeper.lock:
            record = self._shelf.draft(wish, by_person=wish.on_terminal and not midturn)
            if isinstance(record, Outcome):
                return record
            if book is ANTIBODIES and midturn:
                self._waiting.add({record.key: record})
                if record.key not in self._waiting.records:
                    raise RaebyesError(f"An agent may add {waiting.MOST_WAITING} antibodies in a turn.")
                return Outcome("Noted. The antibody is written when this turn ends.", added=True)
            [added] = self._append(book, [record])
            self._views.of(book)
            if book is DECISIONS and added.by == "agent":
                self._keeper.notify(codes.NOTE_DAEMON, f"A new decision: {telling.line(added)}")
            return recorded(added)

    def _mend(self, arguments: Any, _: Job) -> list[str]:
        by_person = msgspec.convert(arguments, _Mending).on_terminal and not self._agent_is_running()
        done = []
        with self._keeper.lock:
            for book in BOOKS.values():
                if message := self._shelf.mend(book, by_person):
                    self._keeper.notify(codes.NOTE_DAEMON, f"`raebyes verify --mend` rewrote {book.path}.")
                    done.append(message)
        return done
