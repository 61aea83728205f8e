"""What the vault writes down: breaches, displaced bytes, and what the person is told.

Callers hold the keeper's lock.
"""

from __future__ import annotations

import shutil
import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from raebyes.wire import Finding, Level
from raebyesd import words
from raebyesd.guards.vault import disk, record, scope
from raebyesd.guards.vault.disk import Copy, content
from raebyesd.guards.vault.quarantine import Item, Quarantine
from raebyesd.guards.vault.record import Breach, Record
from raebyesd.limits import VaultLimits
from raebyesd.trees import Change, Tree, digest_of, short_id
from raebyesd.turns import governance
from raebyesd.turns.keeper import MOST_NOTICES, Keeper
from raebyesd.verdict import codes
from raebyesd.workspace.merging import merge
from raebyesd.workspace.records import load_record, save_record

ERR_NEW_INSTRUCTIONS = "ERR_NEW_INSTRUCTIONS"
ERR_RESOLVED_CONFLICT = "ERR_RESOLVED_CONFLICT"
LINGER = 600  # seconds for which a displaced file is kept open to a slow writer
MOST_LINGERING = 100
_ELSEWHERE = ""  # the key of the breach that stands for all those past the limit

_REMEDY = (
    "Leave this file alone, and tell the person what you wanted. They clear this with `raebyes reset`. "
    "To suggest a change, use your edit tool, which holds it for their approval."
)


def describe(
    code: str, level: Level, path: str, message: str, before: bytes | None, after: bytes | None
) -> Finding:
    line, old, new = words.difference(
        Change(Tree.of({path: before or b""}), Tree.of({path: after or b""})), path
    )
    if path.endswith(".json") and path not in scope.OWN:  # settings can hold keys and tokens
        old = new = ""
    name = short_id(code, path, digest_of(before or b""), after)
    return Finding(id=name, code=code, level=level, path=path, line=line, message=message, old=old, new=new)


class Books:
    def __init__(self, keeper: Keeper) -> None:
        self.keeper = keeper
        self.record = load_record(keeper.store, record.NAME, Record, record.VERSION) or Record()
        self.quarantine = Quarantine(keeper.store.folder)
        self.limits = VaultLimits()
        # For the agent, at its next hook.
        self.untold: list[Finding] = []
        self._lingering: dict[Path, tuple[float, object]] = {}

    def save(self) -> None:
        if self.quarantine.save(self.limits):
            self.note("The quarantine is full, and has dropped versions. `raebyes quarantine` counts them.")
        save_record(self.keeper.store, record.NAME, self.record, record.VERSION)

    def note(self, message: str) -> None:
        if all(each.message != message for each in self.keeper.state.notices):
            self.keeper.notify(codes.NOTE_DAEMON, message)

    def tell(self, code: str, path: str, message: str, before: Copy | None, after: Copy | None) -> None:
        """The next verdict shows old and new. A later change to the file takes this one's place."""
        with self.keeper.editing() as state:
            # Without hooks a review would keep the turn from ever ending.
            level: Level = "review" if state.hooks_seen else "note"
            if before and before.restorable:
                kept = self.quarantine.keep(path, before, "replaced")
                message += f" `raebyes quarantine show {kept.id}` has what it replaced."
            finding = describe(code, level, path, message, content(before), content(after))
            same = [each for each in state.notices if (each.code, each.path) == (code, path)]
            # The first shows what the person had, and the last how it ended.
            state.notices = [*(each for each in state.notices if each not in same[1:]), finding][
                -MOST_NOTICES:
            ]
            if len(same) < 2:
                self.keeper.journal.record("notice", f"{path}: {message}", findings=[finding])

    def file_away(self, parked: Iterable[Path], why: str) -> list[Item]:
        items = []
        for place in parked:
            since = self._lingering.get(place, (time.monotonic(),))[0]
            try:
                self._lingering[place] = since, _stamp(place)
                items += self.quarantine.keep_parked(disk.origin(place), place, why, self.limits)
            except OSError as error:
                self._lingering.pop(place, None)
                self.note(f"Displaced files stay in {place.parent}: {error.strerror}.")
        return items

    def follow_writers(self, *, closing: bool = False) -> None:
        """Keeps what was written to displaced files since they were filed, and lets go of the old ones."""
        grown = [place for place, (_, stamp) in self._lingering.items() if _stamp(place) not in (stamp, None)]
        if self.file_away(grown, "breach"):
            self.save()
        surplus = len(self._lingering) - (0 if closing else MOST_LINGERING)
        for number, (place, (since, _)) in enumerate(list(self._lingering.items())):
            if number < surplus or time.monotonic() - since > LINGER:
                del self._lingering[place]
                if place.is_dir() and not place.is_symlink():
                    shutil.rmtree(place, ignore_errors=True)
                else:
                    place.unlink(missing_ok=True)

    def breach(
        self, path: str, golden: Copy | None, found: Copy | None, kept: list[Item], failure: str
    ) -> None:
        """A path has one finding however often it is hit, and the journal a bounded number of entries."""
        book = self.record
        outcome = f"That could not be undone: {failure}." if failure else "That was undone."
        if kept:
            outcome += f" `raebyes quarantine show {kept[-1].id}` has what was written."
        message = f"This protected file was {scope.harm(path, golden, found)}. {outcome}"
        before, after = content(golden), content(found)
        finding = describe(codes.ERR_CONTAINMENT_BREACH, "block", path, message, before, after)
        key = path if path in book.breaches or len(book.breaches) < self.limits.most_logged else _ELSEWHERE
        if key in book.breaches:
            book.breaches[key].times += 1
            finding = replace(finding, id=book.breaches[key].finding.id, remedy=_REMEDY)
        else:
            book.serial += 1  # or one approval would cover the same deed for ever
            name = digest_of(f"{finding.id} {book.serial}".encode())[:10]
            finding = replace(finding, id=name, remedy=_REMEDY)
            book.breaches[key] = Breach(finding)
            self.untold.append(finding)
        book.logged += 1
        self.save()
        if book.logged <= self.limits.most_logged:
            last = " Further ones are only counted." if book.logged == self.limits.most_logged else ""
            names = [item.id for item in kept][-self.limits.most_logged :]
            summary = f"{path} was {scope.harm(path, golden, found)}.{last}"
            self.keeper.journal.record("breach", summary, findings=[finding], path=path, quarantine=names)

    def breaches(self) -> list[Finding]:
        return [_counted(key, each) for key, each in self.record.breaches.items()]

    def resolve(self, ids: Collection[str] | None) -> None:
        """None stands for all."""
        book = self.record
        gone = {each.finding.id for each in book.breaches.values() if ids is None or each.finding.id in ids}
        if not gone:
            return
        book.breaches = {key: each for key, each in book.breaches.items() if each.finding.id not in gone}
        book.logged, self.untold = 0, []
        with self.keeper.editing() as state:
            state.open_findings = [each for each in state.open_findings if each.id not in gone]
            if (last := state.last_verdict) and not state.hooks_seen:
                standing = [each for each in last.findings if each.id not in gone]
                state.last_verdict = replace(last, findings=standing)
        self.save()

    def hand_over(self, paths: Collection[str]) -> None:
        """These files are as the person wants them, whatever the hooks make of the moment."""
        keeper = self.keeper
        with keeper.editing() as state:
            change = Change(keeper.baseline(), keeper.files.snapshot().tree)
            ours = change.paths.intersection(paths).difference(scope.OWN)
            keeper.adopt_during_turn(change, set(ours), set())
            if not state.turn.open:
                ended = merge(keeper.tree(state.turn.end), change, ours, keeper.store)
                state.turn.end = keeper.store.add_tree(ended)
            local = governance.read_local(keeper.root)
            others = {path: text for path, text in state.settings.items() if path not in paths}
            state.settings = others | {path: text for path, text in local.items() if path in paths}


def _counted(key: str, breach: Breach) -> Finding:
    if breach.times == 1:
        return breach.finding
    more = words.count(breach.times - 1, "more time")
    again = f"Other protected files were hit {more}." if key == _ELSEWHERE else f"It was hit {more}."
    return replace(breach.finding, message=f"{breach.finding.message} {again}")


def _stamp(place: Path) -> tuple[int, int] | None:
    try:
        found = place.lstat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns
