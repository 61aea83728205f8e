"""Sorts each change to the tree by who made it, and takes the person's into the baseline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from raebyesd import clock
from raebyesd.paths import in_workspace
from raebyesd.trees import Change, Tree
from raebyesd.turns import governance
from raebyesd.turns.keeper import Keeper
from raebyesd.turns.presence import Author, Call, Presence
from raebyesd.workspace.ignore import parent
from raebyesd.workspace.watcher import Watcher


class Authors:
    """Callers hold the keeper's lock."""

    def __init__(self, keeper: Keeper, presence: Presence, watcher: Watcher) -> None:
        self._keeper = keeper
        self._presence = presence
        self._watcher = watcher
        # When the last command ended whose writes only hints told of. What they missed is older than this.
        self._hinted_until = 0.0
        # The tree up to which every change has its author. After a restart, none in an open turn has.
        self._sorted: Tree | None = None
        # The sessions that wrote each path since the baseline last took the tree.
        self.writers: dict[str, set[str]] = defaultdict(set)

    def restart_from(self, tree: Tree) -> None:
        """`tree` is from a full walk."""
        self._sorted, self._hinted_until = tree, 0

    def catch_up_fully(self) -> None:
        self.catch_up(self._keeper.files.snapshot().tree)
        self._hinted_until = 0

    def catch_up(self, tree: Tree) -> None:
        """In an open turn. What came about with no call live is the person's."""
        if self._sorted is None:
            self._sorted = tree
            return
        change = Change(self._sorted, tree)
        authors = {path: self.author(path) for path in change.paths}
        # Hook configs are nobody's to weaken during a turn.
        theirs = {path for path, author in authors.items() if author is not Author.AGENT}
        theirs -= {each.path for each in governance.breaches(change)} & set(governance.HOOK_CONFIGS)
        if theirs:
            unsure = {path for path in theirs if authors[path] is Author.UNSURE}
            self._keeper.adopt_during_turn(change, theirs, unsure)
        self._sorted = self._sorted.with_paths_from(tree, theirs if self._presence.calls() else change.paths)

    def author(self, path: str) -> Author:
        when = _changed_at(self._keeper.root, path)
        if self._hinted_until and clock.of(when) <= self._hinted_until:
            return Author.AGENT
        return self._presence.author(path, when=when)

    def finish(self, calls: Iterable[Call]) -> list[str]:
        """These calls are over. Returns the paths that they wrote."""
        written: set[str] = set()
        for call in calls:
            written |= self._credit(call)
            self._presence.finish(call)
        return sorted(written)

    def _credit(self, call: Call) -> frozenset[str]:
        files, root = self._keeper.files, self._keeper.root
        if call.wild:
            hinted = self._watcher.spares_walks
            self._hinted_until = clock.now() if hinted else 0
            tree = self._watcher.glance() if hinted else files.snapshot().tree
            sessions = {each.event.session for each in self._presence.calls() if each.wild}
        else:
            paths = [path for each in call.event.edits if (path := in_workspace(root, each))]
            tree, sessions = files.refresh(paths), {call.event.session}
            tree = self._sorted.with_paths_from(tree, paths) if self._sorted else tree
        written = Change(self._sorted, tree).paths if self._sorted else frozenset()
        for path in written:
            self.writers[path] |= sessions
        self._sorted = tree
        return written

    def of_others(self, change: Change, session: str) -> set[str]:
        """The changed paths that only other sessions wrote."""
        return {path for path in change.paths if (names := self.writers.get(path)) and session not in names}


def _changed_at(root: Path, path: str) -> float:
    """A process cannot put ctime back. For a file that is gone, it is that of the folder that held it."""
    while True:
        try:
            return (root / path).lstat().st_ctime
        except OSError:
            if not path:
                raise
            path = parent(path)
