"""What the names in one tree's tests stand for. Helpers are followed; the source is only named."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from raebyesd.languages.facts import Role
from raebyesd.languages.grammar.model import Dialect, Kind, Unit
from raebyesd.languages.grammar.modules import Module, module_at
from raebyesd.languages.terms import CONSTANT, Term
from raebyesd.languages.trace import Frame, Routine
from raebyesd.languages.values import member
from raebyesd.trees import Tree

MAX_INDIRECTION = 30


@dataclass(eq=False)
class Home(Frame):
    """The outermost frame: a file, or an inline module in it."""

    scope: tuple[str, ...] = ()


class World:
    """With `constants`, it reads the source, and knows the value of each name that is written out."""

    def __init__(
        self,
        dialect: Dialect,
        tree: Tree,
        read: Callable[[World, Term, Frame], Term],
        *,
        constants: bool = False,
    ) -> None:
        self.dialect, self.tree, self.constants = dialect, tree, constants
        self.routines: dict[Term, Routine] = {}
        self._read = read
        self._values: dict[tuple[str, tuple[str, ...], str], Term | None] = {}
        self._looked_up: dict[tuple[str, tuple[str, ...], str], Term] = {}
        self._depth = 0

    def module(self, path: str) -> Module:
        return module_at(self.dialect, self.tree, path)

    def lookup(self, home: Home, name: str) -> Term:
        key = home.path, home.scope, name
        if key in self._looked_up:
            return self._looked_up[key]
        places = [(home.path, home.scope[:depth]) for depth in range(len(home.scope), -1, -1)]
        found = next(filter(None, (self.defined(*place, name) for place in places)), None)
        found = found or self._nearby(home.path, name) or self.dialect.builtin(name)
        if not self._depth:  # a definition that is still being read has no value yet
            self._looked_up[key] = found
        return found

    def _nearby(self, path: str, name: str) -> Term | None:
        key = path, ("",), name
        if key not in self._values:
            needle = name.encode(errors="replace")
            others = (
                each
                for each in self.dialect.neighbours(path, self.tree)
                if (self.constants or self._is_of_tests(each)) and needle in self.tree.content(each)
            )
            units = ((each, self.module(each).named.get(((), "", name), ())) for each in others)
            homes = (each for each, found in units if any(unit.kind is not Kind.IMPORT for unit in found))
            self._values[key] = next((self.defined(each, (), name) for each in homes), None)
        return self._values[key]

    def inside(self, module: Term, name: str) -> Term:
        path, *scope = module.text.split("::")
        return self.defined(path, tuple(scope), name) or self._nearby(path, name) or Term("ref", name)

    def defined(self, path: str, scope: tuple[str, ...], name: str) -> Term | None:
        """While a definition is being read, its own name stands for nothing."""
        key = path, scope, name
        if key not in self._values and self._depth < MAX_INDIRECTION:
            self._values[key] = None
            self._depth += 1
            try:
                self._values[key] = next(filter(None, self._meanings(Home(path, 0, scope=scope), name)), None)
            finally:
                self._depth -= 1
        return self._values.get(key)

    def _meanings(self, home: Home, name: str) -> Iterator[Term | None]:
        named = self.module(home.path).named
        for unit in reversed(named.get((home.scope, "", name), ())):
            yield self._value(unit, home)
        for unit in named.get((home.scope, "", "*"), ()):
            origin = self._read(self, unit.term, home)
            if origin.op == "module":
                path, *scope = origin.text.split("::")
                yield self.defined(path, tuple(scope), name)

    def _value(self, unit: Unit, home: Home) -> Term:
        ours = unit.testing or self._is_of_tests(home.path)
        if unit.kind is Kind.IMPORT or (ours and unit.kind in (Kind.FUNCTION, Kind.VALUE)):
            return self._read(self, unit.term, home)
        if ours:
            return Term("double", unit.name, [Term("code", str(unit.term.key))])
        if self.constants and unit.kind is Kind.VALUE:
            value = self._read(self, unit.term, home)
            if value.rank == CONSTANT:
                return value
        return Term("ref", unit.name)

    def _is_of_tests(self, path: str) -> bool:
        return self.dialect.role(path, self.tree) in (Role.TESTS, Role.SUPPORT)

    def attribute(self, owner: Term, name: str) -> Term:
        return self.inside(owner, name) if owner.op == "module" else member(owner, name)
