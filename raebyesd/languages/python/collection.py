"""The tests that a runner would find in a module, and those that it would pass over."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from raebyesd.languages.python.layout import discovery
from raebyesd.languages.python.modules import Chunk, Scope, module_at
from raebyesd.languages.python.suites import Suite
from raebyesd.languages.python.world import World
from raebyesd.languages.terms import FALSE, Term, walk

Wanted = Callable[[Chunk], bool]
_FIXTURE = re.compile(r"@[\w.]*fixture\b")


class Case(NamedTuple):
    """A test function, as one module or class runs it."""

    path: str
    chunk: Chunk
    suites: tuple[Suite, ...]  # the classes around it, outermost first
    home: Suite | None  # the class that defines it
    hidden: str

    @property
    def id(self) -> str:
        return "::".join((self.home.path if self.home else self.path, *self.chunk.owner, self.chunk.name))


def cases(world: World, path: str, wanted: Wanted, strays: Wanted) -> Iterator[Case]:
    """A wanted class brings all its tests. `strays` are definitions that may be tests under another name."""
    module, rules = module_at(world.tree, path), discovery(path, world.tree)
    hidden = "" if rules.takes_file(path) else "the runner does not collect a file of that name"
    hidden = hidden or _switched_off(module.scope)

    def visit(chunks: Sequence[Chunk], suites: tuple[Suite, ...], hidden: str, whole: bool) -> Iterator[Case]:
        for outer in chunks:
            for chunk in outer.definitions:
                chosen = whole or wanted(outer) or (chunk is not outer and wanted(chunk))
                reason = hidden or ("" if suites or not chosen else _replaced(chunk, module.scope))
                if chunk.kind == "class" and (chosen or _holds(chunk, wanted)):
                    yield from of_class(chunk, suites, reason, chosen)
                elif chunk.kind == "def" and chosen and not suites:
                    yield from of_function(Case(path, chunk, (), None, reason))

    def of_function(case: Case) -> Iterator[Case]:
        if _FIXTURE.search(case.chunk.text.partition("def ")[0]):
            return
        if rules.takes_function(case.chunk.name):
            yield case
        elif strays(case.chunk):
            yield case._replace(hidden="the runner does not collect a function of that name")

    def of_class(chunk: Chunk, outer: tuple[Suite, ...], hidden: str, whole: bool) -> Iterator[Case]:
        suite = world.suite(path, chunk)
        reason = hidden or _switched_off(suite.scope) or _passed_over(suite, rules.takes_class(chunk.name))
        if reason and not hidden and _is_base(chunk.name, module.text):
            return
        seen: dict[str, Suite] = {}
        for home, member in suite.members():
            for method in member.definitions if whole or wanted(member) else ():
                if method.kind == "def" and seen.setdefault(method.name, home) is home:
                    why = reason or _replaced(method, home.scope) or _overridden(method, home, suite)
                    yield from of_function(Case(path, method, (*outer, suite), home, why))
        yield from visit(chunk.members, (*outer, suite), reason, whole)

    return (case for case in visit(module.chunks, (), hidden, False) if not case.chunk.broken)


def _is_base(name: str, text: str) -> bool:
    """Its tests run in its subclasses, wherever those are."""
    return "Mixin" in name or re.search(rf"class \w+\([^)]*\b{name}\b", text) is not None


def _holds(chunk: Chunk, wanted: Wanted) -> bool:
    return any(wanted(member) or _holds(member, wanted) for member in chunk.members)


def _replaced(chunk: Chunk, scope: Scope) -> str:
    bindings = scope.bindings(chunk.name)
    if chunk.under or not bindings or bindings[-1][0] is chunk:
        return ""
    last, statement = bindings[-1]
    wraps = statement.op == "assign" and Term("name", chunk.name) in walk(statement.args[0])
    return "" if wraps or last.definitions[:1] not in ((), (last,)) else f"`{chunk.name}` is defined again"


def _overridden(method: Chunk, home: Suite, suite: Suite) -> str:
    found = suite.find(method.name)
    return "a subclass overrides it" if found and found[0] is not home else ""


def _switched_off(scope: Scope) -> str:
    values = [statement.args[0] for _, statement in scope.bindings("__test__")]
    return "`__test__` is false" if values[-1:] == [FALSE] else ""


def _passed_over(suite: Suite, named_as_test: bool) -> str:
    if suite.is_case:
        return ""
    if not named_as_test:
        return "the runner does not collect that class"
    return "pytest does not collect a class with `__init__`" if suite.find("__init__") else ""
