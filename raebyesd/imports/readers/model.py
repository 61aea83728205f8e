"""What the graph needs to know of a language."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Protocol

from raebyesd.languages.facts import Role
from raebyesd.trees import Tree


@dataclass(frozen=True, kw_only=True)
class Links:
    """One file's place among the others. Every path is a file of the same tree."""

    role: Role
    # The names that it defines, by which it is known again after a rename.
    defines: Set[str]
    # It depends on these: it imports them, or uses a name of theirs that another file passes on.
    imports: Set[str]
    # These run, or may run, when it does, though it does not depend on them.
    loads: Set[str]
    # Those of `loads` that a string in it names.
    names: Set[str]
    # It imports by computed names, which may be those of any path that starts with one of these.
    guesses: Set[str]
    # It starts programs, and any file of the project may be part of one.
    spawns: bool
    # It is source, and has tests inside.
    holds_tests: bool = False


class Reader(Protocol):
    def links(self, tree: Tree) -> Mapping[str, Links]:
        """For each of this language's files."""

    def steers(self, path: str) -> bool:
        """Whether a file that is not code has a say in `links`."""

    def is_traceable(self, path: str, tree: Tree) -> bool:
        """Whether imports tell all that a change to this file can do to a run."""

    def may_read(self, path: str, tree: Tree) -> bool:
        """Whether the code or its runner may use a file that looks like prose."""
