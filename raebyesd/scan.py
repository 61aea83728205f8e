"""The rules alone, over commits, the index or the working tree. Needs no daemon, and runs nothing."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from raebyes.link import RaebyesError
from raebyes.wire import Report, Verdict
from raebyesd import words
from raebyesd.trees import Change, Tree
from raebyesd.verdict import exceptions, generated, static
from raebyesd.workspace import git

# So many commits in a row go to one core, since neighbours share most of their files.
STRETCH = 3


def scan(root: Path, base: str | None, head: str | None, *, staged: bool) -> Report:
    """`base` is by default HEAD, or the parent of `head`. `head` is by default the working tree."""
    with git.objects(root) as load:
        newer = head and git.require_commit(root, head)
        if base:
            older = git.require_commit(root, base)
        else:
            older = git.parent_of(root, newer) if newer else git.commit_of(root, "HEAD")
        if newer:
            after = git.commit_tree(root, newer, load)
        else:
            after = git.index_tree(root, load) if staged else _working_tree(root, load)
        return report_on(Change(git.commit_tree(root, older, load), after))


def ends(root: Path, commits: str) -> tuple[str, str]:
    """The base and the head of a range, as `git diff` reads it. One commit stands for its own change."""
    older, dots, newer = commits.partition("..." if "..." in commits else "..")
    if not dots:
        return "", commits
    older, newer = (git.require_commit(root, each or "HEAD") for each in (older, newer))
    if dots == "..." and not (older := git.maybe(root, "merge-base", older, newer)):
        raise RaebyesError(f"The ends of {commits} have no commit in common. Is this a shallow clone?")
    return older, newer


def scan_each(root: Path, commits: str) -> Iterator[tuple[str, Report]]:
    """Each commit of the range that is no merge, against its parent, oldest first."""
    listing = git.ask(
        root,
        "rev-list",
        "--no-merges",
        "--topo-order",
        "--reverse",
        "--parents",
        "--end-of-options",
        commits,
        "--",
    )
    rows = (row.partition(" ") for row in listing.splitlines())
    pairs = [(parent or git.parent_of(root, commit), commit) for commit, _, parent in rows]
    if len(pairs) <= 2 * STRETCH:
        yield from _reports(root, pairs)
        return
    from raebyesd.forks import spread

    stretches = [pairs[start : start + STRETCH] for start in range(0, len(pairs), STRETCH)]
    for reports in spread(partial(_stretch, root), stretches):
        yield from reports


def _stretch(root: Path, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, Report]]:
    return list(_reports(root, pairs))


def _reports(root: Path, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[str, Report]]:
    with git.objects(root) as load:
        last = "", git.commit_tree(root, "", load)
        for parent, commit in pairs:
            before = last[1] if parent == last[0] else git.commit_tree(root, parent, load)
            last = commit, git.commit_tree(root, commit, load)
            yield commit, report_on(Change(before, last[1]))


def _working_tree(root: Path, load: Callable[[str], bytes]) -> Tree:
    index = git.index_tree(root, load)
    differing = git.records(
        root, "ls-files", "-z", "--modified", "--deleted", "--others", "--exclude-standard"
    )
    # Git does not look at a file that is marked assume-unchanged or skip-worktree.
    marks = git.records(root, "ls-files", "-zv")
    hidden = [row[2:] for row in marks if row[0].islower() or (row[0] == "S" and (root / row[2:]).exists())]
    files = {path: _content(root / path) for path in {*differing, *hidden}}
    return index.with_files({path: content for path, content in files.items() if content != index.read(path)})


def _content(file: Path) -> bytes | None:
    try:
        mode = file.lstat().st_mode
        if stat.S_ISLNK(mode):
            return os.fsencode(file.readlink())
        return file.read_bytes() if stat.S_ISREG(mode) else None
    except (FileNotFoundError, NotADirectoryError):
        return None


def report_on(change: Change) -> Report:
    of_the_conf = [*exceptions.added(change), *exceptions.unread(change)]
    found = static.ranked([*static.findings(generated.inspect(change)), *of_the_conf])
    verdict: Verdict
    if blocks := static.at("block", found):
        verdict, summary = "blocked", f"{words.count(len(blocks), 'finding')} to mend."
    elif reviews := static.at("review", found):
        verdict, summary = (
            "review",
            f"{words.count(len(reviews), 'finding')} that a test run or a person must settle.",
        )
    else:
        verdict, summary = (
            "clean",
            f"The rules found no shortcut in {words.count(len(change.paths), 'changed file')}.",
        )
    return Report(verdict=verdict, summary=summary, tree_hash=change.after.hash, findings=found)
