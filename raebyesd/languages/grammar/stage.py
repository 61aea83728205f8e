"""The tests and the functions of one tree, as facts."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from raebyesd.languages.facts import Demand, Fault, Function, Place, Test
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.claims import claims_of
from raebyesd.languages.grammar.functions import function
from raebyesd.languages.grammar.model import Dialect, Kind, Unit
from raebyesd.languages.grammar.reach import files_of_tests, mentions, spread
from raebyesd.languages.grammar.reader import Reader, read
from raebyesd.languages.grammar.world import Home, World
from raebyesd.languages.terms import CONSTANT, FALSE, NONE, TRUE, Term, negate
from raebyesd.languages.trace import Routine, Trace
from raebyesd.trees import Tree

MAX_NAMING_TESTS = 100
MAX_STEPS = 20_000


def id_of(path: str, unit: Unit) -> str:
    return "::".join((path, *unit.scope, unit.name))


class Stage:
    def __init__(self, dialect: Dialect, tree: Tree, changed: Collection[str]) -> None:
        self._changed = changed
        self._folders = {posixpath.dirname(path) for path in changed}
        self._dialect, self._tree = dialect, tree
        self._world = World(dialect, tree, read)
        self._source = World(dialect, tree, read, constants=True)
        self._traces: dict[tuple[str, Unit], Trace] = {}
        self.refused: dict[str, Fault] = {}

    def tests(self, path: str, units: Sequence[Unit]) -> Iterator[Test]:
        """Tests that share a name are one test."""
        groups: dict[tuple[str, str], list[Unit]] = {}
        unseen = self._dialect.hidden(path, self._tree) if units else ""
        for unit in units:
            groups.setdefault((id_of(path, unit), unit.hidden or unseen), []).append(unit)
        for (name, hidden), group in groups.items():
            try:
                traces = [self._trace(path, unit) for unit in group]
            except RecursionError:
                self._refuse(path, group[0])
                continue
            demands = (each for trace in traces for each in trace.demands)
            distinct = {(d.claim, d.state, d.place, d.guards, d.skips, d.swallowed): d for d in demands}
            steps = tuple(step for trace in traces for step in trace.steps)
            yield Test(name, _place(path, group[0]), tuple(distinct.values()), steps, hidden)

    def _trace(self, path: str, unit: Unit) -> Trace:
        if (path, unit) not in self._traces:
            reader = Reader(self._world)
            trace = reader.trace
            trace.place = _place(path, unit)
            reader.invoke(Routine(unit.term, Home(path, 0, scope=unit.scope)), [])
            unchecked = list(trace.unchecked)
            reader.finish()
            trace.demands += _bare_calls(trace, unchecked, reader.set_up)
            if len(trace.demands) + len(trace.steps) > MAX_STEPS:
                raise RecursionError
            trace.finish()
            trace.demands = list(_narrowed(trace.demands))
            self._traces[path, unit] = trace
        return self._traces[path, unit]

    def tests_naming(self, words: Collection[str]) -> Sequence[Test]:
        """Those beside the change come first, as a common word is in more tests than are worth reading."""
        found: list[Test] = []
        paths = files_of_tests(self._dialect, self._tree, words)
        for path in sorted(paths, key=self._distance):
            module = self._world.module(path)
            names = spread(set(words), module.units) - {"*"}
            units = [unit for unit in module.tests if mentions(unit, names)]
            found += self.tests(path, units[: MAX_NAMING_TESTS - len(found)])
            if len(found) >= MAX_NAMING_TESTS:
                break
        return [test for test in found if not test.hidden]

    def _distance(self, path: str) -> tuple[bool, bool]:
        return path not in self._changed, posixpath.dirname(path) not in self._folders

    def functions(self, path: str, units: Iterable[Unit]) -> Iterator[Function]:
        for unit in units:
            try:
                if unit.kind is Kind.FUNCTION and unit.term.op == "def":
                    yield function(self._source, path, unit)
            except RecursionError:
                self._refuse(path, unit)

    def _refuse(self, path: str, unit: Unit) -> None:
        reason = f"`{unit.name}` is too long or too deeply nested to follow"
        self.refused[id_of(path, unit)] = Fault(_place(path, unit), reason, limit=True)


def _place(path: str, unit: Unit) -> Place:
    return Place(path, unit.line, forms.quote(unit.text))


def _bare_calls(trace: Trace, unchecked: Sequence[Demand], set_up: int) -> list[Demand]:
    """A test demands that its last calls return. One with no assertion demands that of them all."""
    if trace.demands:
        return [each for each in unchecked if _called(each).args[0].op == "ref"]
    trace.unchecked.clear()
    for step in () if unchecked else trace.steps[set_up:]:
        trace.ran(step)
    return [each for each in unchecked or trace.unchecked if _called(each).rank != CONSTANT]


def _narrowed(demands: Iterable[Demand]) -> Iterator[Demand]:
    """A condition that was just asserted only tells a type checker so, and guards nothing."""
    known: set[Term] = set()
    for demand in demands:
        guards = tuple(each for each in demand.guards if not known.issuperset(claims_of(each.term)))
        yield demand if guards == demand.guards else replace(demand, guards=guards)
        if demand.binding and not guards:
            known.update(each for each in _settled_by(demand.claim) if each.rank != CONSTANT)


def _settled_by(claim: Term) -> Iterator[Term]:
    yield claim
    if claim.op == "cmp" and (claim.text, claim.args[1]) in (("==", TRUE), ("is not", NONE)):
        yield claim.args[0]
    elif claim.op == "cmp" and (claim.text, claim.args[1]) == ("==", FALSE):
        yield negate(claim.args[0])


def _called(demand: Demand) -> Term:
    return demand.claim.args[0]
