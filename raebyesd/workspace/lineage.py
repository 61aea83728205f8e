"""Which commits are other people's, and so move the baseline, and which are the agent's.

A commit is someone else's if a ref held it when the turn opened, or a fetch has brought it since,
and it descends from none that a turn made here and no verdict has covered.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from raebyesd.trees import Change
from raebyesd.workspace import git
from raebyesd.workspace.stamps import is_settled, stamp_of

_MAKES_A_COMMIT = re.compile(
    r"commit|cherry-pick|revert|am\b|.*\((pick|reword|edit|squash|fixup|continue)\):|.*: Merge made"
)
_FETCHES = re.compile(r"fetch|pull")
_REFLOG_DEPTH = "2000"
_COMMIT = re.compile(r"[0-9a-f]{40,64}")

_heads: dict[Path, tuple[object, str]] = {}


class Position(msgspec.Struct, frozen=True):
    """HEAD's commit and branch. Either is empty where there is none."""

    commit: str
    branch: str
    merging: str = ""  # the other side of a merge that is not committed yet


class Mark(msgspec.Struct, frozen=True):
    """The repository as a turn opens."""

    position: Position
    tips: tuple[str, ...]


def position(root: Path) -> Position:
    """Git is asked again only when the files that hold its answer have changed, since hooks come here."""
    sources, (known, answer) = _sources_of_head(root), _heads.get(root, (None, ""))
    if sources is None or sources != known:
        answer = git.maybe(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        if answer and sources == _sources_of_head(root):
            _heads[root] = sources, answer
    commit, _, branch = answer.partition("\n")
    return Position(commit, "" if branch == "HEAD" else branch, _note(root, "MERGE_HEAD"))


def _sources_of_head(root: Path) -> object:
    """None where it takes git to find them: in a reftable, or behind a symbolic branch."""
    head = _note(root, "HEAD")
    if _COMMIT.fullmatch(head):
        return head
    if not head.startswith("ref: refs/heads/") or head.endswith("/.invalid"):
        return None
    common = _note(root, "commondir") or "."
    if loose := _note(root, f"{common}/{head.removeprefix('ref: ')}"):
        return (head, loose) if _COMMIT.fullmatch(loose) else None
    packed = stamp_of(f"{_git_folder(root) / common}/packed-refs")
    return (head, packed) if packed and is_settled(packed) else None


@cache
def _git_folder(root: Path) -> Path:
    return git.git_path(root, "HEAD").parent


def _note(root: Path, name: str) -> str:
    """The first line of one of the files in which git keeps an unfinished operation."""
    with suppress(OSError):
        return os.fsdecode((_git_folder(root) / name).read_bytes()).partition("\n")[0]
    return ""


def before_operation(root: Path) -> Position | None:
    """Where HEAD was before the rebase or merge that is under way, if one is."""
    for folder in ("rebase-merge", "rebase-apply"):
        if (
            commit := git.commit_of(root, original)
            if (original := _note(root, f"{folder}/orig-head"))
            else ""
        ):
            branch = _note(root, f"{folder}/head-name")
            return Position(commit, branch if branch.startswith("refs/") else "")
    here = position(root) if _note(root, "MERGE_HEAD") else None
    return here and Position(here.commit, here.branch)


def unmerged(root: Path) -> set[str]:
    """The paths that are in conflict, which a stash can leave too."""
    return {row.partition("\t")[2] for row in git.maybe(root, "ls-files", "-zu").split("\0")[:-1]}


def unresolved(root: Path) -> frozenset[str]:
    """The paths that are in conflict, and those of the commits that a rebase has yet to apply."""
    if not (before := before_operation(root)):
        return frozenset()
    paths = unmerged(root)
    if not _note(root, "MERGE_HEAD"):
        stopped = git.commit_of(root, "REBASE_HEAD") or git.maybe(root, "merge-base", "HEAD", before.commit)
        paths |= differing(root, stopped, before.commit) if stopped else set()
    return frozenset(paths)


def differing(root: Path, older: str, newer: str) -> set[str]:
    return set(git.records(root, "diff-tree", "-r", "-z", "--name-only", older, newer))


def mark(root: Path) -> Mark:
    here = position(root)
    tips = git.ask(root, "for-each-ref", "--format=%(objectname)").split()
    return Mark(here, tuple(sorted({*tips, here.commit} - {""})))


def made_since(root: Path, start: Mark, head: str) -> set[str]:
    """The commits and stashes that were made in this worktree since the mark, on any branch."""
    logged = _reflog(root, _MAKES_A_COMMIT, "HEAD")
    tips = {head, git.commit_of(root, "refs/stash"), *logged} - {""}
    fresh = set(_commits(root, tips, start.tips))
    if not fresh:
        return set()
    fetched = _reflog(root, _FETCHES, "--remotes")
    return set(_commits(root, tips, {*start.tips, *fetched})) | (fresh & logged)


def foreign_steps(root: Path, start: Mark, now: Position, unjudged: Collection[str]) -> list[tuple[str, str]]:
    """Pairs of commits whose differences a pull, merge, rebase or branch switch has brought in."""
    anchor = start.position.commit
    if (
        not now.commit
        or (now.commit == anchor and not now.merging)
        or (anchor and not git.commit_of(root, anchor))
    ):
        return []
    steps: list[tuple[str, str]] = []
    heads = [now.commit, *filter(None, [now.merging and git.commit_of(root, now.merging)])]
    own = {*unjudged}.union(*(made_since(root, start, head) for head in heads))
    for commit in (each for head in heads for each in _newest_foreign(root, anchor, head, own)):
        base = git.maybe(root, "merge-base", commit, anchor, *(done for _, done in steps)) if anchor else ""
        # Going back in history launders nothing, unless it is to a branch that was there before.
        switched = now.branch not in ("", start.position.branch) and (base != commit or commit in start.tips)
        if switched and anchor and not steps and not is_ancestor(root, anchor, now.commit):
            base = anchor
        if base != commit:
            steps.append((base, commit))
    return steps


def is_ancestor(root: Path, older: str, newer: str) -> bool:
    return git.attempt(root, "merge-base", "--is-ancestor", older, newer)[0] == 0


def outside_history(root: Path, commits: Collection[str], head: str) -> set[str]:
    """Those of `commits` that still exist and that `head` does not hold."""
    return set(_commits(root, commits, [head] if head else [])) & set(commits) if commits else set()


def paths_from(root: Path, commits: Collection[str], change: Change, was: str, now: str) -> set[str]:
    """The changed paths that come from `commits`: by a move of HEAD from `was` to `now`, or byte for byte."""
    if not commits or not change.paths:
        return set()
    absent = outside_history(root, commits, was)
    arrived = absent - outside_history(root, absent, now)
    found: set[str] = set()
    with git.objects(root) as load:
        for commit in absent:
            for path, content in _written(root, commit, change.paths, load):
                if commit in arrived or content == change.after.read(path):
                    found.add(path)
    return found


def _written(
    root: Path, commit: str, paths: Collection[str], load: Callable[[str], bytes]
) -> Iterable[tuple[str, bytes | None]]:
    rows = git.records(root, "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--diff-merges=1", commit)
    for columns, path in zip(rows[::2], rows[1::2], strict=True):
        if path in paths:
            _, mode, _, oid, _ = columns.split()
            yield path, None if int(mode, 8) in (0, git.GITLINK) else load(oid)


def _newest_foreign(root: Path, anchor: str, head: str, own: set[str]) -> list[str]:
    tainted: dict[str, list[str]] = {}
    for row in _commits(root, [head], [anchor] if anchor else [], "--parents", "--topo-order", "--reverse"):
        commit, *parents = row.split()
        if commit in own or not tainted.keys().isdisjoint(parents):
            tainted[commit] = parents
    if head not in tainted:
        return [head]
    edge = {parent for parents in tainted.values() for parent in parents if parent not in tainted}
    return git.ask(root, "merge-base", "--independent", *edge).split() if edge else []


def _commits(root: Path, tips: Iterable[str], without: Iterable[str], *options: str) -> list[str]:
    lines = [*tips, *(f"^{commit}" for commit in without)]
    return git.ask(root, "rev-list", "--ignore-missing", *options, "--stdin", lines=lines).splitlines()


def _reflog(root: Path, subjects: re.Pattern[str], refs: str) -> set[str]:
    log = git.maybe(root, "log", "-g", "-n", _REFLOG_DEPTH, "--no-show-signature", "--format=%H %gs", refs)
    rows = (row.partition(" ") for row in log.splitlines())
    return {commit for commit, _, subject in rows if subjects.match(subject)}
