"""Questions to git. Nothing here changes the repository."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.trees import Entry, Tree

GITLINK = 0o160000

# The repository's own config and refs are within an agent's reach.
_SAFE = ("--no-replace-objects", "--no-optional-locks", "-c", "core.fsmonitor=false")
_DEEPEN = "This clone is shallow: `git fetch --unshallow` brings the rest."


class GitError(RaebyesError):
    pass


def forget_inherited_repository() -> None:
    """A process started from a git hook inherits variables that name that hook's repository and index."""
    for name in ask(Path("/"), "rev-parse", "--local-env-vars").split():
        if not name.startswith("GIT_CONFIG"):
            os.environ.pop(name, None)


def attempt(root: Path, *args: str, lines: Iterable[str] = ()) -> tuple[int, bytes, str]:
    """Exit code, output and complaint. `lines` are the standard input."""
    given, env = "".join(f"{line}\n" for line in lines), os.environ | {"LANGUAGE": "C", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", "-C", root, *_SAFE, *args], input=os.fsencode(given), env=env, capture_output=True
        )
    except FileNotFoundError as error:
        raise GitError("RAEBYES needs git, and there is none on PATH.") from error
    return done.returncode, done.stdout, os.fsdecode(done.stderr).removesuffix("\n")


def ask(root: Path, *args: str, lines: Iterable[str] = ()) -> str:
    code, output, complaint = attempt(root, *args, lines=lines)
    if code:
        raise GitError(f"`git {args[0]}` failed: {' '.join(complaint.split())[:500]}")
    return os.fsdecode(output).removesuffix("\n")


def maybe(root: Path, *args: str) -> str:
    """The answer, or nothing where git has none."""
    code, output, _ = attempt(root, *args)
    return "" if code else os.fsdecode(output).removesuffix("\n")


def records(root: Path, *args: str) -> list[str]:
    """The answer of a command that was given `-z`."""
    return ask(root, *args).split("\0")[:-1]


def git_path(root: Path, name: str) -> Path:
    return root / ask(root, "rev-parse", "--git-path", name)


def commit_of(root: Path, revision: str) -> str:
    return maybe(root, "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def require_commit(root: Path, revision: str) -> str:
    if not (commit := commit_of(root, revision)):
        hint = f" {_DEEPEN}" if git_path(root, "shallow").is_file() else ""
        raise RaebyesError(f"{revision!r} names no commit.{hint}")
    return commit


def parent_of(root: Path, commit: str) -> str:
    """Nothing for a first commit. Git takes the oldest commit of a shallow clone for one too."""
    if parent := commit_of(root, f"{commit}^"):
        return parent
    if "\nparent " in ask(root, "cat-file", "commit", commit).partition("\n\n")[0]:
        raise RaebyesError(f"The parent of {commit[:12]} is not here. {_DEEPEN}")
    return ""


@contextmanager
def objects(root: Path) -> Iterator[Callable[[str], bytes]]:
    """Reads blobs by id through one child process, which ends with the block."""
    from git import Git  # a tenth of the daemon's start, which seldom needs it

    git = Git(root)
    git.update_environment(GIT_NO_REPLACE_OBJECTS="1")
    try:
        yield lambda oid: git.get_object_data(oid)[3]
    finally:
        git.clear_cache()


def commit_tree(root: Path, commit: str, load: Callable[[str], bytes]) -> Tree:
    """The files of a commit, or none for the empty name. Digests are git's object ids."""
    listing = records(root, "ls-tree", "-rz", commit) if commit else []
    return _tree(listing, 2, load)


def index_tree(root: Path, load: Callable[[str], bytes]) -> Tree:
    return _tree(records(root, "ls-files", "-sz"), 1, load)


def _tree(listing: list[str], id_column: int, load: Callable[[str], bytes]) -> Tree:
    entries = {}
    for row in listing:
        head, _, path = row.partition("\t")
        columns = head.split()
        if (mode := int(columns[0], 8)) != GITLINK:
            entries[path] = Entry(mode, columns[id_column])
    return Tree(entries, load)
