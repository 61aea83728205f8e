"""Classes that test modules and their helpers define."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from raebyesd.languages.python.modules import Chunk, Scope
from raebyesd.languages.terms import Term


@dataclass(frozen=True, eq=False)
class Suite:
    path: str
    chunk: Chunk
    parents: tuple[Suite, ...]  # the bases that the tests define
    foreign: tuple[Term, ...]  # the other bases

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.chunk.members)

    @cached_property
    def lineage(self) -> tuple[Suite, ...]:
        """The order in which names are looked up. A shared base comes after all that derive from it."""
        order = [self, *(each for parent in self.parents for each in parent.lineage)]
        return tuple(reversed(dict.fromkeys(reversed(order))))

    @cached_property
    def is_case(self) -> bool:
        return any("Test" in base.name for each in self.lineage for base in each.foreign)

    @cached_property
    def asserts(self) -> bool:
        return any("assert" in member.text for _, member in self.members())

    def members(self) -> Iterator[tuple[Suite, Chunk]]:
        return ((each, member) for each in self.lineage for member in each.chunk.members)

    def find(self, name: str, after: Suite | None = None) -> tuple[Suite, Chunk, Term] | None:
        start = self.lineage.index(after) + 1 if after in self.lineage else 0
        for each in self.lineage[start:]:
            if bindings := each.scope.bindings(name):
                return (each, *bindings[-1])
        return None
