"""`--commit` and `--push` for a run of the agent. The model has no say in git's arguments."""

from __future__ import annotations

import textwrap
from pathlib import Path

from raebyes.account import printable
from raebyes.link import RaebyesError
from raebyes_agent.events import Asked
from raebyes_agent.runs import Run
from raebyesd.tournament import committing
from raebyesd.trees import Change, Entry, Tree
from raebyesd.workspace import git, lineage


def require_no_operation(root: Path) -> None:
    if lineage.before_operation(root):
        raise RaebyesError("A merge or a rebase is under way, so nothing was applied or committed.")


def destination(root: Path) -> str:
    if not (branch := git.maybe(root, "symbolic-ref", "-q", "--short", "HEAD")):
        raise RaebyesError("HEAD is on no branch, so there is nothing to push. Nothing was applied.")
    remote = git.maybe(root, "config", f"branch.{branch}.remote") or "origin"
    if remote not in git.ask(root, "remote").split("\n"):
        raise RaebyesError(f"There is no remote {remote} to push to. Nothing was applied.")
    return remote


def commit(run: Run) -> str:
    def side(index: int) -> Tree:
        files = {path: sides[index] for path, sides in run.changed.files.items()}
        return Tree({path: Entry(file.mode, file.digest) for path, file in files.items() if file}, run.fetch)

    subject = printable(textwrap.wrap(run.all(Asked)[0].text, 72, max_lines=1, placeholder="...")[0])
    message = f"{subject}\n\nRAEBYES {run.report.verdict} {run.id}: {run.report.summary}\n"
    try:
        return committing.commit(run.root, committing.steps_of(Change(side(0), side(1)), run.root), message)
    except RaebyesError as error:
        raise RaebyesError(f"{run.id} is applied, and not committed: {error}") from error


def push(root: Path, remote: str) -> None:
    """The branch alone, to its own name, and never by force."""
    branch = git.ask(root, "symbolic-ref", "HEAD")
    try:
        git.ask(root, "push", "--no-follow-tags", "--", remote, f"{branch}:{branch}")
    except RaebyesError as error:
        raise RaebyesError(f"It is committed, and not pushed: {error}") from error
