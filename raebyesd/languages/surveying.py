"""The steps of a survey that are the same in every language."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Set

from raebyesd.languages.terms import Term
from raebyesd.trees import Change

MAX_UNTOUCHED_TESTS = 300

# What a name belongs to, which is empty at the top level, and the name.
Symbol = tuple[str | tuple[str, ...], str]


def without(change: Change, unreadable: Collection[str]) -> Change:
    """A file that cannot be read gets one finding, and otherwise counts as it was."""
    restored = {path: change.before.read(path) for path in unreadable}
    return Change(change.before, change.after.with_files(restored)) if restored else change


def own_names(symbols: Set[Symbol], others: Set[Symbol]) -> frozenset[str]:
    """The members and parameters of a thing that was renamed or moved have not changed themselves."""
    inner = {name for owner, name in others if owner}
    return frozenset(name for owner, name in symbols if not owner or name not in inner)


def renamed(gone: frozenset[str], new: frozenset[str]) -> frozenset[str]:
    return gone ^ new if gone - new and new - gone else frozenset()


def old_files_near(change: Change, near: str) -> Iterator[str]:
    """Those that changed, and those in the same folder."""
    folder = posixpath.dirname(near)
    return (
        path for path in change.before.entries if path in change.paths or posixpath.dirname(path) == folder
    )


def may_hold(code: str, literal: Term) -> bool:
    """By its spelling, which costs less than lowering the code."""
    return literal.text.removesuffix(".0").lstrip("-").replace("_", "") in code.replace("_", "")
