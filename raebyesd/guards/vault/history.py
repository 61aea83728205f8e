"""Whether git made a change to a protected file, and on whose behalf."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import psutil

from raebyesd.guards.vault import scope
from raebyesd.guards.vault.disk import Copy, seen
from raebyesd.imports import lockfile
from raebyesd.ledger.receipts import RUNS
from raebyesd.setup.removing import EXCLUDED
from raebyesd.trees import EXECUTABLE, FILE, SYMLINK, Entry
from raebyesd.turns import governance
from raebyesd.turns.keeper import Keeper
from raebyesd.workspace import git, lineage
from raebyesd.workspace.ignore import read_rules
from raebyesd.workspace.lineage import Position

# A commit's hooks may set unstaged changes aside, as pre-commit does.
_WRITERS = {
    *("am", "bisect", "checkout", "cherry-pick", "commit", "merge", "pull", "read-tree", "rebase", "reset"),
    *("restore", "revert", "stash", "switch"),
}
_PAUSES = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
CLEANS = re.compile(r"\bgit\b[^;&|\n]*\b(clean|stash)\b")


class Cause(Enum):
    OTHERS = auto()  # other people's commits brought it
    PUT_BACK = auto()  # git put a committed copy over the golden one
    OUTDATED = auto()  # git went to a commit from before RAEBYES was set up
    LEFT_BEHIND = auto()  # the golden bytes were committed on a branch, and git has left it
    PASSING = auto()  # git is in the middle of something, and needs the file as it is
    CONFLICT = auto()
    RESOLUTION = auto()
    NONE = auto()


class Activity:
    """Signs of git at work. `stamp` is cheap enough to come before a restore."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.folder = git.git_path(root, "HEAD").parent
        names = ("index.lock", "index", "HEAD", "logs/HEAD", "logs/refs/stash")
        self._signs = [str(git.git_path(root, name)) for name in names]

    def stamp(self) -> tuple[object, ...]:
        """Git writes files under the lock, which then becomes the index: so the lock is looked at first."""
        return tuple(map(_stamp, self._signs))

    @property
    def locked(self) -> bool:
        return os.path.exists(self._signs[0])

    @property
    def paused(self) -> bool:
        return any((self.folder / name).exists() for name in _PAUSES)

    def is_running(self) -> bool:
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                writes = process.name() == "git" and not _WRITERS.isdisjoint(process.cmdline())
                if writes and Path(process.cwd()).is_relative_to(self._root):
                    return True
        return False


def _stamp(location: str) -> tuple[int, int, int] | None:
    try:
        found = os.stat(location)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


@dataclass(frozen=True, kw_only=True)
class Case:
    path: str
    golden: Copy | None
    found: Copy | None
    # Where HEAD was when the file was last seen whole.
    was: Position
    paused: bool
    conflicted: bool
    # These bytes have been golden before.
    familiar: bool
    # An agent's commits that only recorded the file's golden bytes.
    faithful: frozenset[str]
    # It arose in the turn that is still open.
    recent: bool


def explain(keeper: Keeper, case: Case) -> Cause:
    root, path = keeper.root, case.path
    if path in lineage.unmerged(root):
        return Cause.CONFLICT
    now = lineage.position(root)
    disarming = scope.disarms(path, case.golden, case.found)
    if case.paused and _matches(root, case, _staged(root, path)):
        return Cause.PASSING
    head = _entry(root, now.commit, path)
    committed = _matches(root, case, head)
    if committed and _is_stashed(root, case, now):
        # Over a restored file, `git stash pop` would refuse to bring any of the work back.
        return Cause.PASSING if case.recent and not disarming else Cause.PUT_BACK
    if case.conflicted and not disarming:
        return Cause.RESOLUTION
    if committed and case.found is None and path in governance.PINNED and _was_left(root, case, now):
        return Cause.OUTDATED if _is_foreign(keeper, case, now) else Cause.NONE
    if committed and head == _entry(root, case.was.commit, path):
        carriers = recording(keeper, path, case.golden)
        if path not in scope.OWN and not disarming and lineage.outside_history(root, carriers, now.commit):
            return Cause.LEFT_BEHIND
        return Cause.PUT_BACK if head else Cause.NONE
    if _is_in_baseline(keeper, case):
        return Cause.OTHERS
    if path in scope.OWN and not case.familiar and _was_pulled(keeper, path, now):
        return Cause.OTHERS if committed or _was_stashed(root, case, now) else Cause.NONE
    if not committed or not ((case.familiar and path in scope.OWN) or _is_foreign(keeper, case, now)):
        return Cause.NONE
    return _after_a_move(keeper, case, now, disarming)


def _after_a_move(keeper: Keeper, case: Case, now: Position, disarming: bool) -> Cause:
    """Going back in history takes away neither the hooks nor the daemon's records."""
    if disarming:
        lost = governance.disarms(case.path, keeper.baseline().read(case.path), seen(case.found))
        return Cause.PUT_BACK if lost else Cause.OTHERS
    back = now.branch in ("", case.was.branch) and lineage.is_ancestor(
        keeper.root, now.commit, case.was.commit
    )
    if back and case.path in scope.OWN:
        return Cause.PASSING if case.recent and not now.branch else Cause.PUT_BACK
    return Cause.OTHERS


def is_tracked(root: Path, path: str) -> bool:
    return _entry(root, "HEAD", path) is not None


def holds(root: Path, copy: Copy) -> bool:
    """Whether these bytes are among git's objects."""
    name = _object_id(copy, lineage.position(root).commit)
    return git.attempt(root, "cat-file", "-e", name)[0] == 0


def _entry(root: Path, commit: str, path: str) -> Entry | None:
    row = git.maybe(root, "--literal-pathspecs", "ls-tree", commit, "--", path).split() if commit else []
    return Entry(int(row[0], 8), row[2]) if row else None


def _staged(root: Path, path: str) -> Entry | None:
    row = git.ask(root, "--literal-pathspecs", "ls-files", "-sz", "--", path).split()
    return Entry(int(row[0], 8), row[1]) if row else None


def _object_id(copy: Copy, like: str) -> str:
    blob = b"blob %d\0%b" % (len(copy.content), copy.content)
    return hashlib.new("sha256" if len(like) == 64 else "sha1", blob).hexdigest()


def _matches(root: Path, case: Case, entry: Entry | None) -> bool:
    """Whether the file is as git would have written this entry."""
    found = case.found
    if found is None or entry is None:
        return found is None and entry is None
    if not found.restorable or bool(found.target) != (entry.mode == SYMLINK):
        return False
    if case.golden and case.golden.content == found.content and not found.target:
        usual = {FILE: (0o644, 0o664), EXECUTABLE: (0o755, 0o775)}
        if found.mode & 0o7777 not in usual.get(entry.mode, ()):
            return False
    if _object_id(found, entry.digest) == entry.digest:
        return True
    # Line endings may have been converted on the way out.
    return not found.target and git.maybe(root, "hash-object", "--", case.path) == entry.digest


def _is_stashed(root: Path, case: Case, now: Position) -> bool:
    """The golden bytes are what the newest stash took away."""
    if case.golden is None or not git.commit_of(root, "refs/stash"):
        return False
    taken = _entry(root, "refs/stash", case.path) or _entry(root, "refs/stash^3", case.path)
    if taken is None or taken == _entry(root, "refs/stash^", case.path):
        return False
    unix = Copy(FILE, case.golden.content.replace(b"\r\n", b"\n"))
    return taken.digest in (_object_id(case.golden, now.commit), _object_id(unix, now.commit))


def _was_stashed(root: Path, case: Case, now: Position) -> bool:
    """A stash that has been popped is gone, but its objects stay for a while."""
    return bool(case.golden and now != case.was and holds(root, case.golden))


def _is_in_baseline(keeper: Keeper, case: Case) -> bool:
    """The baseline has merged other people's commits with what was there, as a rebase or a merge does."""
    found, golden = case.found, case.golden
    if found is None or (golden and golden.content == found.content):
        return False
    baseline = keeper.baseline()
    same_kind = case.path in baseline and (baseline.entries[case.path].mode == SYMLINK) == bool(found.target)
    return same_kind and case.path not in scope.OWN and baseline.read(case.path) == found.content


def _was_pulled(keeper: Keeper, path: str, now: Position) -> bool:
    steps = lineage.foreign_steps(keeper.root, keeper.state.mark, now, keeper.state.unjudged)
    return any(_entry(keeper.root, older, path) != _entry(keeper.root, newer, path) for older, newer in steps)


def _was_left(root: Path, case: Case, now: Position) -> bool:
    return now.commit != case.was.commit and _entry(root, case.was.commit, case.path) is not None


def _own_commits(keeper: Keeper, head: str) -> set[str]:
    return keeper.state.unjudged | lineage.made_since(keeper.root, keeper.state.mark, head)


def _is_foreign(keeper: Keeper, case: Case, now: Position) -> bool:
    last = git.maybe(keeper.root, "--literal-pathspecs", "rev-list", "-1", now.commit, "--", case.path)
    return last in case.faithful or last not in _own_commits(keeper, now.commit)


def recording(keeper: Keeper, path: str, copy: Copy | None) -> set[str]:
    """The agents' commits that hold these bytes. A stash is none."""
    root = keeper.root
    own = _own_commits(keeper, lineage.position(root).commit)
    if copy is None or not own:
        return set()
    on_branches = git.maybe(root, "--literal-pathspecs", "rev-list", "-n50", "--branches", "HEAD", "--", path)
    wanted = _object_id(copy, next(iter(own)))
    return {
        commit
        for commit in own.intersection(on_branches.split())
        if (entry := _entry(root, commit, path)) and entry.digest == wanted
    }


def let_git_overwrite(root: Path, path: str) -> None:
    """Git refuses to check a file out over an untracked one, unless it is told to ignore that."""
    file = git.git_path(root, "info/exclude")
    present = read_rules(file).splitlines()
    if lines := [f"/{each}\n" for each in (path, RUNS, lockfile.PATH) if f"/{each}" not in present]:
        file.parent.mkdir(exist_ok=True)
        with file.open("a") as rules:
            rules.writelines([f"\n{EXCLUDED}\n", *lines])
