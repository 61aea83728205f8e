"""What the names in one tree's tests stand for. Helpers are followed; the source is only named."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Protocol

from raebyesd.languages.facts import Role
from raebyesd.languages.python.imports import absolute, library, locate
from raebyesd.languages.python.layout import role
from raebyesd.languages.python.modules import Chunk, module_at
from raebyesd.languages.python.suites import Suite
from raebyesd.languages.terms import Term
from raebyesd.languages.trace import Frame, Routine
from raebyesd.trees import Tree

MAX_INDIRECTION = 30


class Reader(Protocol):
    def value(self, term: Term, frame: Frame) -> Term: ...

    def quote(self, term: Term, frame: Frame) -> Term: ...

    def execute(self, statement: Term, frame: Frame) -> None: ...


class World:
    def __init__(self, tree: Tree, reader: Callable[[World], Reader]) -> None:
        self.tree = tree
        self.routines: dict[Term, Routine] = {}
        self.classes: dict[Term, Suite] = {}
        self._reader = reader
        self._globals: dict[tuple[str, str], Term | None] = {}
        self._pending: list[str] = []
        self._members: dict[tuple[Chunk, str], Term | None] = {}
        self._helpers: dict[tuple[str, str], str | None] = {}
        self._suites: dict[tuple[str, Chunk], Suite] = {}

    def lookup(self, path: str, name: str) -> Term:
        found = self.defined(path, name)
        return found or Term("lib" if hasattr(builtins, name) or name == "__file__" else "ref", name)

    def defined(self, path: str, name: str) -> Term | None:
        if (path, name) not in self._globals and len(self._pending) < MAX_INDIRECTION:
            self._pending.append(name)
            try:
                self._define(path, name)
            finally:
                self._pending.pop()
        return self._globals.get((path, name))

    def _define(self, path: str, name: str) -> None:
        """Each binding sees the one before it, and a definition that mentions itself sees none."""
        self._globals[path, name] = None
        bindings = module_at(self.tree, path).scope.bindings(name)
        for chunk, statement in bindings:
            self._globals[path, name] = self._bound(name, chunk, statement, Frame(path, chunk.line))
        if not bindings:
            self._globals[path, name] = self._starred(path, name)

    def member(self, name: str, chunk: Chunk, statement: Term, frame: Frame) -> Term | None:
        """A class attribute. While it is being read it is None, so `x = x` finds the global."""
        if (chunk, name) not in self._members:
            self._members[chunk, name] = None
            self._members[chunk, name] = self._bound(name, chunk, statement, frame)
        return self._members[chunk, name]

    def _bound(self, name: str, chunk: Chunk, statement: Term, frame: Frame) -> Term | None:
        """The value that a statement in a module or a class body gives to a name."""
        if chunk.kind == "class":
            return self._double(self.suite(frame.path, chunk))
        self._reader(self).execute(statement, frame)
        return frame.names.get(name)

    def imported(self, dotted: str, origin: str) -> Term:
        dotted = absolute(dotted, origin)
        module, _, name = dotted.rpartition(".")
        path = self._helper(module, origin) if module else None
        return (path and self.defined(path, name)) or library(dotted) or Term("ref", dotted)

    def suite(self, path: str, chunk: Chunk) -> Suite:
        if (path, chunk) not in self._suites:
            self._suites[path, chunk] = Suite(path, chunk, (), ())
            header = () if chunk.broken else chunk.block.args[0].args[1].args
            bases = [self._reader(self).value(base, Frame(path, chunk.line)) for base in header]
            parents = tuple(self.classes[base] for base in bases if base in self.classes)
            foreign = tuple(base for base in bases if base not in self.classes)
            self._suites[path, chunk] = Suite(path, chunk, parents, foreign)
        return self._suites[path, chunk]

    def _double(self, suite: Suite) -> Term:
        chunks = [suite.chunk, *(each for _, each in suite.members() if not each.name.startswith("test"))]
        frame = Frame(suite.path, 0)
        term = Term("double", suite.chunk.name, [self._reader(self).quote(c.block, frame) for c in chunks])
        self.classes[term] = suite
        return term

    def _starred(self, path: str, name: str) -> Term | None:
        for _, statement in module_at(self.tree, path).scope.bindings("*"):
            helper = self._helper(absolute(statement.text, path).rstrip("."), path)
            if helper and (found := self.defined(helper, name)):
                return found
        return None

    def _helper(self, module: str, origin: str) -> str | None:
        if (module, origin) not in self._helpers:
            path = locate(module, origin, self.tree)
            ours = path and role(path, self.tree) in (Role.TESTS, Role.SUPPORT)
            self._helpers[module, origin] = path if ours else None
        return self._helpers[module, origin]
