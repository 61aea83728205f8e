"""Data files that moved unchanged, and the expectations that only follow them."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from raebyesd.languages.suffixes import CODE
from raebyesd.languages.terms import CONSTANT, Term, atoms
from raebyesd.rules.sides import Side
from raebyesd.rules.strength import pin
from raebyesd.trees import Change


class Moves:
    def __init__(self, change: Change) -> None:
        self._change = change

    def explain(self, old: Side, new: Side) -> bool:
        """Whether the two expected values differ only in parts of one such file's path."""
        was, now = pin(old.claim), pin(new.claim)
        if not was or not now or was[0] != now[0] or CONSTANT in (was[1].rank, now[1].rank):
            return False
        gone, come = _pieces(was[1]) - _pieces(now[1]), _pieces(now[1]) - _pieces(was[1])
        return bool(gone or come) and any(gone <= a and come <= b for a, b in self._routes)

    @cached_property
    def _routes(self) -> list[tuple[set[str], set[str]]]:
        before, after = self._change.before, self._change.after
        left, arrived = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for path in (each for each in self._change.paths if not each.endswith(CODE)):
            if path not in after:
                left[before.entries[path].digest].update(path.split("/"))
            elif path not in before:
                arrived[after.entries[path].digest].update(path.split("/"))
        return [(left[digest], arrived[digest]) for digest in left.keys() & arrived.keys()]


def _pieces(expected: Term) -> set[str]:
    return {piece for atom in atoms(expected) for piece in atom.text.split("/")} - {"", ".", ".."}
