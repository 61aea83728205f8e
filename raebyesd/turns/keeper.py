"""The baseline, and the opening and ending of turns.

The baseline moves when a turn's work is accepted, for other people's commits, and for what the person
changes. Nothing else moves it. `lock` guards the state, and is never held while a check runs.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from raebyes.link import RaebyesError
from raebyes.wire import Finding, Report
from raebyesd import words
from raebyesd.conf import CONF, Conf, parse_conf
from raebyesd.ledger.journal import Journal
from raebyesd.rules.model import Weight
from raebyesd.rules.roles import is_yardstick
from raebyesd.trees import Change, Tree
from raebyesd.turns import bulk, governance, state
from raebyesd.turns.presence import Author
from raebyesd.turns.state import State, Turn
from raebyesd.verdict import codes, generated, static
from raebyesd.workspace import git, lineage, store
from raebyesd.workspace.checkout import Checkout
from raebyesd.workspace.files import Files
from raebyesd.workspace.lineage import Mark, Position
from raebyesd.workspace.merging import merge

MOST_PROOFS = 1000
MOST_NOTICES = 50


class References(NamedTuple):
    """What a turn is compared with, each with what pulls and checkouts have brought."""

    baseline: Tree
    start: Tree
    # The other side's version of each file in which other people's commits collided with the baseline.
    rivals: dict[str, bytes | None]


class Keeper:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.lock = threading.RLock()
        folder, _ = store.locate(root)
        had_one = store.pinned(root)  # a copy of a workspace has the pin, and not the store
        self.store = store.Store(folder)
        self.tree = lru_cache(maxsize=8)(self.store.tree)
        self._merged: tuple[object, References] | None = None
        saved = state.load(self.store)
        self.store.keep_only(saved.trees if saved else ())
        self.files = Files(root, self.store, saved.ignores if saved else {})
        self.files.pin(governance.PINNED)
        self.state = saved or self._first_state()
        self.journal = Journal(folder, lambda: self.state.turn.number)
        with self.editing():
            self._pin()
            if had_one and not saved:
                self.notify(
                    codes.NOTE_DAEMON, "The stored baseline was lost. The tree as it stood is the new one."
                )
        store.pin(root, folder)

    def _first_state(self) -> State:
        tree = self.files.learn_rules().tree
        parse_conf(tree.read(CONF))
        name = self.store.add_tree(tree)
        return State(
            baseline=name,
            ignores=self.files.ignores.texts,
            mark=lineage.mark(self.root),
            turn=Turn(number=1, start=name, idle=True),
            settings=governance.read_local(self.root),
        )

    @contextmanager
    def editing(self) -> Iterator[State]:
        with self.lock:
            try:
                yield self.state
            finally:
                state.save(self.store, self.state)

    def references(self) -> References:
        with self.lock:
            now = lineage.position(self.root)
            key = (self.state.baseline, self.state.turn.start, self.state.mark, now, *self.state.rivals)
            if self._merged is None or self._merged[0] != key:
                self._merged = key, self._with_foreign_commits(now)
            return self._merged[1]

    def _with_foreign_commits(self, now: Position) -> References:
        rivals = dict(self.state.rivals)
        baseline, start = self.tree(self.state.baseline), self.tree(self.state.turn.start)
        for older, newer in lineage.foreign_steps(self.root, self.state.mark, now, self.state.unjudged):
            step = self._between(older, newer, baseline)
            # A branch from before RAEBYES was set up is governed all the same.
            paths = step.paths - {path for path in governance.PINNED if path not in step.after}
            rival = merge(baseline, step, paths, self.store, favour="theirs")
            baseline = merge(baseline, step, paths, self.store)
            rivals |= {path: rival.read(path) for path in Change(baseline, rival).paths}
            start = merge(start, step, paths, self.store)
        return References(baseline, start, rivals)

    def _between(self, older: str, newer: str, baseline: Tree) -> Change:
        """Of just the files in which two commits differ."""
        checkout = Checkout(self.root, baseline, self.store)
        with git.objects(self.root) as load:
            before, after = (git.commit_tree(self.root, each, load) for each in (older, newer))
            paths = Change(before, after).paths
            return Change(checkout.of(before, paths), checkout.of(after, paths))

    def baseline(self) -> Tree:
        return self.references().baseline

    def conf(self) -> Conf:
        return parse_conf(self.baseline().read(CONF))

    def standing_conf(self) -> Conf:
        """Without asking git, so it lags a pull until the turn ends. The verdict names a broken one."""
        with suppress(RaebyesError):
            return parse_conf(self.tree(self.state.baseline).read(CONF))
        return Conf()

    def breaches(self, change: Change) -> list[Finding]:
        local = governance.read_local(self.root)
        return list(governance.breaches(governance.with_local(change, self.state.settings, local)))

    def next_run(self) -> int:
        with self.editing() as current:
            current.runs += 1
            return current.runs

    def remember_proofs(self, proofs: list[str]) -> None:
        with self.editing() as current:
            current.proofs = list(dict.fromkeys([*current.proofs, *proofs]))[-MOST_PROOFS:]

    def notify(self, code: str, message: str) -> None:
        with self.editing() as current:
            notice = Finding(code=code, level="note", message=message)
            current.notices = [*current.notices[-MOST_NOTICES:], notice]
            self.journal.record("notice", message)

    def close_turn(self, tree: Tree, report: Report, *, accept: bool, lingering: bool = False) -> None:
        """With `accept`, the tree becomes the baseline."""
        with self.editing() as current:
            shown = {finding.id for finding in report.findings}
            current.notices = [notice for notice in current.notices if notice.id not in shown]
            current.last_verdict = report
            baseline, _, rivals = self.references()
            here = lineage.mark(self.root)
            current.unjudged |= lineage.made_since(self.root, current.mark, here.position.commit)
            if accept or not lineage.before_operation(self.root):  # it may yet be aborted
                current.mark, current.baseline, current.rivals = here, self.store.add_tree(baseline), rivals
            current.open_findings = [each for each in report.findings if each.level != "note"]
            if accept:
                self.accept(tree, report)
            turn = current.turn
            turn.open = turn.idle = False
            turn.end, turn.lingering = self.store.add_tree(tree), lingering
            self.journal.record("end", report.summary, report=report, accepted=accept)
            if not current.hooks_seen:
                self.open_turn(by_person=False)

    def accept(self, tree: Tree, report: Report) -> None:
        with self.editing() as current:
            current.baseline = self.store.add_tree(tree)
            current.reviews = static.ranked([*current.reviews, *static.at("review", report.findings)])
            current.open_findings, current.approved, current.rivals = [], set(), {}
            current.unjudged = lineage.outside_history(
                self.root, current.unjudged, current.mark.position.commit
            )
            if report.verdict in ("verified", "review"):
                current.wip = False
            self._pin()

    def open_turn(self, *, by_person: bool) -> None:
        """Unless they have been adopted, changes since the last turn's end belong to this one."""
        with self.editing() as current:
            last = current.turn
            number = last.number + (not last.idle or not current.hooks_seen)
            current.turn = Turn(number=number, start=last.end, unprompted=not by_person)
            self.journal.record("turn", f"Turn {current.turn.number} opened.", by_person=by_person)

    def adopt_between_turns(self, author: Callable[[str], Author]) -> None:
        """Take the person's changes since the last turn ended into the baseline."""
        with self.editing() as current:
            here, ended = lineage.mark(self.root), self.tree(current.turn.end)
            change = Change(ended, self.files.snapshot().tree)
            if before := lineage.before_operation(self.root):
                self._adopt_up_to(before, here, change)
                return
            rules_changed = [path for path in change.paths if path.endswith(".gitignore")]
            pending = current.baseline != ended.hash or current.turn.lingering
            if all(author(path) is not Author.AGENT for path in rules_changed) and (
                rules_changed or not pending
            ):
                change = self._relearn_ignores(ended)
            authors = {path: author(path) for path in change.paths}
            was, now = current.mark.position.commit, here.position.commit
            withheld = lineage.paths_from(self.root, current.unjudged, change, was, now)
            withheld |= {path for path in change.paths if authors[path] is Author.AGENT}
            unsure = {
                path for path in change.paths if authors[path] is Author.UNSURE or current.turn.lingering
            }
            self._adopt(change, change.paths - withheld, unsure, pulled=was != now)
            if not any(each.code == codes.ERR_CONTAINMENT_BREACH for each in current.open_findings):
                current.settings = governance.read_local(self.root)
            current.mark = here
            current.turn.end = self.store.add_tree(change.after.with_paths_from(ended, withheld))

    def _adopt_up_to(self, before: Position, here: Mark, change: Change) -> None:
        """The person has left a rebase or a merge half done. Their commits count, and the markers do not."""
        current, was = self.state, self.state.mark.position.commit
        if was and was != before.commit and git.commit_of(self.root, was):
            committed = self._between(was, before.commit, change.before)
            step = Change(change.before, change.before.with_paths_from(committed.after, committed.paths))
            withheld = lineage.paths_from(self.root, current.unjudged, step, was, before.commit)
            self._adopt(step, step.paths - withheld, set(), pulled=True)
        current.mark = Mark(before, tuple(sorted({*here.tips, before.commit} - current.unjudged)))
        current.turn.end = self.store.add_tree(change.after)

    def adopt_during_turn(self, change: Change, paths: Set[str], unsure: Set[str]) -> None:
        with self.editing() as current:
            head = lineage.position(self.root).commit
            own = current.unjudged | lineage.made_since(self.root, current.mark, head)
            paths -= lineage.paths_from(self.root, own, change, head, head)
            self._adopt(change, paths, unsure, pulled=False)
            start = merge(self.tree(current.turn.start), change, paths, self.store)
            current.turn.start = self.store.add_tree(start)

    def _adopt(self, change: Change, paths: Set[str], unsure: Set[str], *, pulled: bool) -> None:
        if not paths:
            return
        baseline = self.tree(self.state.baseline)
        merged = merge(baseline, change, paths, self.store)
        if not pulled or unsure:
            self._mention_weakened_tests(Change(baseline, merged), unsure)
        self.state.baseline = self.store.add_tree(merged)
        self._pin()

    def _relearn_ignores(self, ended: Tree) -> Change:
        self.files.pin(governance.PINNED)
        tree = self.files.learn_rules().tree
        self.state.ignores = self.files.ignores.texts
        return Change(ended, tree)

    def _pin(self) -> None:
        """A file of the baseline's stays in the tree, even if git stops tracking it."""
        self.files.pin([*governance.PINNED, *self.tree(self.state.baseline).entries])

    def _mention_weakened_tests(self, change: Change, unsure: Set[str]) -> None:
        why = "It changed while a process of the agent's was running, so it may not be your edit."
        if bulk.is_bulky(change):
            self._mention_unread_tests(change, unsure, why)
            return
        suspicions = [
            each for each in generated.inspect(change).suspicions if each.weight is not Weight.SETUP
        ]
        for each in (each for each in suspicions if each.path in unsure):
            finding = replace(each.finding("review"), code=codes.ERR_UNATTRIBUTED_EDIT, remedy="")
            self.state.notices.append(replace(finding, message=f"{each.message} {why}"))
        if weakened := {each.path for each in suspicions if each.weight is not Weight.UNFINISHED} - unsure:
            message = f"An edit, taken as yours, weakens or rewrites tests in {words.some(weakened)}."
            self.notify(codes.NOTE_PERSON, message)

    def _mention_unread_tests(self, change: Change, unsure: Set[str], why: str) -> None:
        tests = {path for path in change.paths if path in change.before and is_yardstick(path, change.before)}
        if doubtful := change.paths & unsure:
            message = f"An edit to {words.some(tests & doubtful or doubtful)} is too large to read. {why}"
            self.state.notices.append(
                Finding(code=codes.ERR_UNATTRIBUTED_EDIT, level="review", message=message)
            )
        if theirs := tests - unsure:
            message = f"An edit, taken as yours and too large to read, changes tests in {words.some(theirs)}."
            self.notify(codes.NOTE_PERSON, message)

    def inherited(self, found: list[Finding]) -> list[Finding]:
        earlier = {each.id for each in self.state.open_findings if each.code != codes.ERR_UNVERIFIED_TURN}
        return [replace(each, inherited=True) if each.id in earlier else each for each in found]
