"""The slow half of the vault: it decides on suspects, and writes down what the patrol has undone.

It decides and writes under the keeper's lock, so a verdict sees all that has happened before it.
"""

from __future__ import annotations

import os.path
import time
from collections import defaultdict, deque
from contextlib import suppress

from raebyes.link import RaebyesError
from raebyes.wire import Finding
from raebyesd import words
from raebyesd.guards.vault import disk, history, scope
from raebyesd.guards.vault.books import ERR_RESOLVED_CONFLICT, Books
from raebyesd.guards.vault.disk import Copy
from raebyesd.guards.vault.history import Case, Cause
from raebyesd.guards.vault.patrol import Patrol, Suspect, Undoing
from raebyesd.guards.vault.scope import Role
from raebyesd.guards.vault.witness import Witness
from raebyesd.ledger.receipts import RUNS
from raebyesd.trees import Change
from raebyesd.turns.presence import Author
from raebyesd.verdict import codes
from raebyesd.workspace import lineage

SETTLE = 0.1  # seconds for which a file must rest: a save is a truncation or a rename, and then a write
OVERDUE = 1.0  # seconds after which one that never rests is dealt with all the same
LOCK_WAIT = 2.0  # seconds for which git's lock counts when no git can be seen, as with a library's
MOST_REMEMBERED = 1000


class Clerk:
    def __init__(self, books: Books, patrol: Patrol, witness: Witness) -> None:
        self._keeper = books.keeper
        self._books = books
        self._record = books.record
        self._patrol = patrol
        self._witness = witness
        self._familiar: deque[tuple[str, int]] = deque(maxlen=MOST_REMEMBERED)
        self._faithful: dict[str, set[str]] = defaultdict(set)

    def arm(self) -> None:
        """Nobody saw who made the changes since the last daemon, so they stay, and the person is told."""
        keeper, patrol, before = self._keeper, self._patrol, self._record.golden
        self._books.file_away(sorted(patrol.disk.yard.glob("*")), "displaced")
        self.survey()
        self._record.conflicted |= lineage.unmerged(keeper.root) & patrol.golden.keys()
        baseline, turn = keeper.baseline(), keeper.state.turn
        for finding in keeper.breaches(Change(baseline, keeper.files.snapshot().tree)):
            patrol.rightful[finding.path] = keeper.state.settings.get(
                finding.path, baseline.read(finding.path)
            )
        for path, found in list(patrol.golden.items()):
            if before.get(path, found) != found and turn.open and not turn.idle:
                patrol.golden[path] = before[path]
                patrol.suspects[path] = Suspect(
                    copy=found,
                    author=Author.UNSURE,
                    stirred=True,
                    was=keeper.state.mark.position,
                    turn=0,
                    doubt="It changed during a turn while no daemon ran, so it may not be your edit.",
                )
        self.attend(now=True, whatever=True)
        self.save()

    def survey(self) -> None:
        """Takes up the conf's table, and the files that protected links lead to."""
        with suppress(RaebyesError):  # the verdict reports a broken conf
            self._books.limits = self._keeper.conf().vault
        root = self._keeper.root
        added = (
            f"{path.rstrip('/')}/" if (root / path).is_dir() else path for path in self._books.limits.protect
        )
        roles = {path: Role.FIXED for path in added if path != RUNS} | scope.STANDARD
        for path, role in list(roles.items()):
            golden = self._patrol.golden.get(path, disk.read(root / path))
            if golden and golden.target and role is not Role.SETTINGS and path not in self._record.newcomers:
                target = os.path.relpath(os.path.realpath((root / path).parent / golden.target), root)
                if target.split("/")[0] not in ("..", ".git") and not (root / target).is_dir():
                    roles.setdefault(target, role)
        for folder in self._patrol.cover(roles):
            self._books.note(f"{folder} has over {disk.MOST_FILES} files, so it is not protected.")
        for path, copy in list(self._patrol.golden.items()):
            if copy and copy.oversize:
                self._books.note(f"{path} is over {disk.LARGEST >> 20} MB, so it is not protected.")

    def save(self) -> None:
        with self._patrol.lock:
            self._record.golden = {
                path: copy for path, copy in self._patrol.golden.items() if path not in scope.OWN
            }
        self._books.save()

    def catch_up(self, *, whatever: bool = False) -> None:
        self._patrol.sweep()
        with self._keeper.lock:
            self.attend(now=True, whatever=whatever)

    def attend(self, *, now: bool = False, whatever: bool = False) -> None:
        """With `now`, nothing is given time to settle. With `whatever`, git is not waited for either."""
        patrol = self._patrol
        with patrol.lock:
            suspects = [(path, each) for path, each in patrol.suspects.items() if each.author]
        adopted = [
            path
            for path, each in suspects
            if (now or _is_ripe(each.first, each.last)) and self._decide(path, each, whatever)
        ]
        if adopted:
            self.announce(adopted, persons=self._witness.unlocked)
        with patrol.lock:
            ripe = [path for path, run in patrol.undone.items() if now or _is_ripe(run[0].time, run[-1].time)]
            undone = {path: patrol.undone.pop(path) for path in ripe}
        for path, undoings in undone.items():
            self._write_down(path, undoings)

    def announce(self, paths: list[str], *, persons: bool) -> None:
        if persons:
            self._books.hand_over(paths)
        self.survey()
        self.save()
        # A client saves its settings too often for that to be news.
        if news := sorted(path for path in paths if persons or self._patrol.role(path) is not Role.SETTINGS):
            self._keeper.journal.record("adopted", f"A change to {words.some(news)} was kept.", paths=news)

    def follow_git(self) -> None:
        """From here on, what git has done so far explains no change."""
        patrol = self._patrol
        if (stamp := patrol.git.stamp()) == patrol.calm[0]:
            return
        position = lineage.position(self._keeper.root)
        paused, unmerged = patrol.git.paused, lineage.unmerged(self._keeper.root)
        with patrol.lock:
            patrol.sweep()
            patrol.calm = stamp, position
            lasting = {path for path in self._record.conflicted if paused or path in patrol.suspects}
            self._record.conflicted = lasting | (unmerged & patrol.golden.keys())

    def _decide(self, path: str, suspect: Suspect, whatever: bool) -> bool:
        """Returns whether the change became golden."""
        patrol, golden = self._patrol, self._patrol.golden.get(path)
        allowed = suspect.author is not Author.AGENT and not self._disarms_a_turn(path, golden, suspect.copy)
        if allowed and suspect.author is Author.PERSON:
            return self._adopt(path, suspect)
        cause = self._cause(path, suspect, whatever) if suspect.stirred else Cause.NONE
        if cause is None or cause is Cause.PASSING:
            return False
        if cause is Cause.CONFLICT:
            self._record.conflicted = self._record.conflicted | {path}
            return path in scope.OWN and self._adopt(path, suspect)  # the ledger can merge its own files
        if cause is Cause.LEFT_BEHIND:
            self._books.note(f"Your edit to {path} was committed on a branch that is no longer checked out.")
            self._books.hand_over([path])
            return self._adopt(path, suspect)
        if cause is Cause.OUTDATED:
            history.let_git_overwrite(self._keeper.root, path)
        harmless = patrol.is_harmless(path, suspect.copy)
        if cause in (Cause.OTHERS, Cause.RESOLUTION) or allowed or (harmless and cause is Cause.NONE):
            self._mention(path, suspect, cause, harmless)
            return self._adopt(path, suspect)
        if harmless and patrol.role(path) is not Role.SETTINGS:
            return self._adopt(path, suspect)
        excused = cause in (Cause.PUT_BACK, Cause.OUTDATED)
        patrol.undo(path, suspect.copy, excused=excused)
        if excused and path not in scope.OWN:
            message = "Git changed this file, and RAEBYES put it back. Only the person may change it."
            self._books.untold.append(
                Finding(code=codes.NOTE_DAEMON, level="note", path=path, message=message)
            )
        return False

    def _disarms_a_turn(self, path: str, golden: Copy | None, found: Copy | None) -> bool:
        state = self._keeper.state
        at_work = state.hooks_seen and state.turn.open and not state.turn.idle
        return at_work and not self._witness.unlocked and scope.disarms(path, golden, found)

    def _cause(self, path: str, suspect: Suspect, whatever: bool) -> Cause | None:
        """None for as long as git is at work: it writes files before it moves HEAD."""
        activity, waited = self._patrol.git, time.monotonic() - suspect.first
        situation = activity.stamp(), activity.paused, self._witness.turn
        if suspect.left_at == situation:
            return None
        if suspect.left_at:
            suspect.left_at, suspect.first, waited = None, time.monotonic(), 0
        patient = not whatever and waited < self._books.limits.git_wait
        if patient and ((activity.locked and waited < LOCK_WAIT) or activity.is_running()):
            return None
        case = Case(
            path=path,
            golden=self._patrol.golden.get(path),
            found=suspect.copy,
            was=suspect.was,
            paused=situation[1],
            conflicted=path in self._record.conflicted,
            familiar=(path, hash(suspect.copy)) in self._familiar,
            faithful=frozenset(self._faithful[path]),
            recent=suspect.turn == self._witness.turn != 0,
        )
        cause = history.explain(self._keeper, case)
        moved_on = activity.stamp() != situation[0] or self._patrol.look(path) != suspect.copy
        if patient and moved_on and (waited < OVERDUE or activity.is_running()):
            return None
        if cause in (Cause.PASSING, Cause.CONFLICT):
            suspect.left_at = situation
        return cause

    def _mention(self, path: str, suspect: Suspect, cause: Cause, harmless: bool) -> None:
        golden, role = self._patrol.golden.get(path), self._patrol.role(path)
        if cause is Cause.OTHERS:
            if golden and golden.restorable and not history.holds(self._keeper.root, golden):
                self._books.quarantine.keep(path, golden, "replaced")
        elif cause is Cause.RESOLUTION:
            self._record.conflicted = self._record.conflicted - {path}
            if path not in scope.OWN:
                message = "The agent resolved a conflict in this protected file."
                self._books.tell(ERR_RESOLVED_CONFLICT, path, message, golden, suspect.copy)
        elif harmless and role is Role.INSTRUCTIONS and golden is None:
            self._record.newcomers.add(path)
        elif not harmless:
            self._books.tell(codes.ERR_UNATTRIBUTED_EDIT, path, suspect.doubt, golden, suspect.copy)

    def _adopt(self, path: str, suspect: Suspect) -> bool:
        patrol = self._patrol
        if suspect.stirred:
            self._faithful[path] |= history.recording(self._keeper, path, patrol.golden.get(path))
        with patrol.lock:
            if patrol.suspects.get(path) is not suspect:
                return False
            self._familiar.append((path, hash(patrol.golden.get(path))))
            patrol.golden[path] = patrol.suspects.pop(path).copy
            if suspect.author is not Author.UNSURE:
                patrol.rightful.pop(path, None)
            if suspect.author is not Author.AGENT:
                patrol.disk.trust_folders(path)
        return True

    def _write_down(self, path: str, undoings: list[Undoing]) -> None:
        patrol, last = self._patrol, undoings[-1]
        for each in undoings:  # the writer may have gone on after its file was displaced
            if each.found and each.parked and not each.found.target:
                each.found = disk.read(each.parked[-1]) or each.found
        golden = patrol.golden.get(path)
        unexcused = [each for each in undoings if not each.excused]
        if unexcused and last.found and (last.found == golden or patrol.is_harmless(path, last.found)):
            unexcused = [each for each in unexcused if not _is_part_of_a_save(each, last.found)]
            if last.found != golden and last.found.restorable:
                patrol.install(path, last.found)
                self.announce([path], persons=False)
        harmful = next((each for each in reversed(unexcused) if not self._is_gits_doing(path, each)), None)
        parked = [place for each in undoings for place in each.parked]
        kept = self._books.file_away(parked, "breach" if harmful else "replaced")
        if harmful:
            self._books.breach(path, harmful.golden, harmful.found, kept, harmful.failure)
        else:
            self._books.save()

    def _is_gits_doing(self, path: str, undoing: Undoing) -> bool:
        """`git clean` and `git restore --source` leave no sign in git's folder."""
        root, found, golden = self._keeper.root, undoing.found, undoing.golden
        if found is None:
            cleaned = path in scope.OWN or history.CLEANS.search(undoing.commands)
            return bool(cleaned) and not history.is_tracked(root, path)
        older = found.content not in (b"", disk.content(golden)) and not found.target
        return path in scope.OWN and older and history.holds(root, found)


def _is_part_of_a_save(undoing: Undoing, saved: Copy) -> bool:
    """The file was gone or empty for a moment, on the way to bytes that do no harm."""
    return undoing.found is None or undoing.found == saved


def _is_ripe(first: float, last: float) -> bool:
    now = time.monotonic()
    return now - last >= SETTLE or now - first >= OVERDUE
