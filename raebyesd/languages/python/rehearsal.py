"""A test read as its runner would run it: marks, set-up, fixtures, then the body, once for each row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from raebyesd.languages.facts import Condition, Demand, Fault, Place, Test
from raebyesd.languages.python import marks
from raebyesd.languages.python.claims import claims_of
from raebyesd.languages.python.collection import Case
from raebyesd.languages.python.evaluation import SELF
from raebyesd.languages.python.execution import Interpreter
from raebyesd.languages.python.fixtures import Fixtures, acts, conftests_above, fixture_options, requested
from raebyesd.languages.python.modules import Chunk, module_at
from raebyesd.languages.python.parsing import parse
from raebyesd.languages.python.patches import patch_of
from raebyesd.languages.python.suites import Suite
from raebyesd.languages.python.syntax import decorators, last_name, yields
from raebyesd.languages.python.world import World
from raebyesd.languages.terms import CONSTANT, Term, negate
from raebyesd.languages.trace import Frame, Routine, Trace, settled
from raebyesd.trees import Tree

MAX_STEPS = 20_000

_MODULE_SET_UP = ("setUpModule", "setup_module", "setup_function")
_SET_UP = ("setUpClass", "setUpTestData", "setup_class", "setUp", "asyncSetUp", "setup_method", "setup")
_TEAR_DOWN = ("tearDown", "asyncTearDown", "teardown_method")
_BUILT_IN = ("monkeypatch", "mocker", "subtests")


class Stage:
    """Reads the tests of one tree."""

    def __init__(self, tree: Tree) -> None:
        self.world = World(tree, Interpreter)
        self._fixtures: dict[tuple[str, Suite | None], Fixtures] = {}
        self.refused: dict[str, Fault] = {}
        self._openings: dict[str, Trace] = {}

    def tests(self, cases: Iterable[Case]) -> list[Test]:
        """An inherited test is one test, with the demands that it makes in each class."""
        grouped: dict[tuple[str, str], list[Case]] = {}
        for case in cases:
            grouped.setdefault((case.id, case.hidden), []).append(case)
        return [test for group in grouped.values() if (test := self._attempt(group))]

    def _attempt(self, group: Sequence[Case]) -> Test | None:
        try:
            return self._test(group)
        except RecursionError:
            self.refuse(group[0].id, group[0].path, group[0].chunk)
            return None

    def refuse(self, name: str, path: str, chunk: Chunk) -> None:
        reason = f"`{chunk.name}` is too long or too deeply nested to follow"
        self.refused[name] = Fault(Place(path, chunk.line, chunk.code), reason, limit=True)

    def _test(self, group: Sequence[Case]) -> Test:
        demands: list[Demand] = []
        steps: list[Term] = []
        for case in group:
            for trace in self._traces(case):
                demands += trace.demands
                steps += trace.steps
                if len(demands) + len(steps) > MAX_STEPS:
                    raise RecursionError
        routine = _routine(group[0])
        place = routine.home.place(routine.definition)._replace(code=group[0].chunk.code)
        distinct = {(d.claim, d.state, d.place, d.guards, d.skips, d.swallowed): d for d in demands}
        return Test(group[0].id, place, tuple(distinct.values()), tuple(steps), group[0].hidden)

    def _traces(self, case: Case) -> Iterator[Trace]:
        key = case.path, case.suites[-1] if case.suites else None
        if key not in self._fixtures:
            self._fixtures[key] = Fixtures(self.world, *key)
        fixtures, routine = self._fixtures[key], _routine(case)
        found = list(self._marks(case, routine))
        tables = [table for mark in found if (table := marks.table_of(mark, requested(routine)))]
        direct = {name.removesuffix(".param") for table in tables for name in table[0].values}
        tables += self._fixture_tables(fixtures, [*fixtures.automatic, *requested(routine)], direct)
        for row in marks.combinations(tables):
            opening = self._opening(case.path)
            trace = Trace(claims_of, row.label, state=opening.state, skips=[*opening.skips])
            trace.patches.update(opening.patches)
            _Rehearsal(Interpreter(self.world, trace), fixtures, row).play(case, [*found, *row.marks])
            trace.finish()
            yield trace

    def _opening(self, path: str) -> Trace:
        if path not in self._openings:
            reader = Interpreter(self.world)
            for each in (*reversed(conftests_above(path, self.world.tree)), path):
                for chunk in filter(acts, module_at(self.world.tree, each).chunks):
                    reader.run(chunk.block, Frame(each, chunk.line))
            self._openings[path] = reader.trace
        return self._openings[path]

    def _marks(self, case: Case, routine: Routine) -> Iterator[Condition]:
        reader = Interpreter(self.world)
        owners = [(routine.definition, routine.home)]
        scopes = [(case.path, module_at(self.world.tree, case.path).scope)]
        for suite in (each for outer in case.suites for each in outer.lineage if not each.chunk.broken):
            owners.append((suite.chunk.block.args[0], Frame(suite.path, suite.chunk.line)))
            scopes.append((suite.path, suite.scope))
        for definition, frame in owners:
            for mark in reversed(definition.args[0].args):
                if last_name(mark.args[0]) != "staticmethod":
                    yield Condition(reader.value(mark.args[0], frame), frame.place(mark))
        for path, scope in scopes:
            for chunk, statement in scope.bindings("pytestmark")[-1:]:
                frame = Frame(path, chunk.line)
                value = reader.value(statement.args[0], frame)
                yield from (Condition(each, frame.place(statement)) for each in marks.each_mark(value))

    def _fixture_tables(self, fixtures: Fixtures, names: list[str], seen: set[str]) -> list[list[marks.Row]]:
        tables = []
        for name in names:
            for routine in () if name in seen else fixtures.named(name)[:1]:
                seen.add(name)
                tables += self._fixture_tables(fixtures, requested(routine), seen)
                if params := (fixture_options(routine.definition) or {}).get("params"):
                    source = Interpreter(self.world).value(params, routine.home)
                    mark = Condition(source, routine.home.place(routine.definition))
                    tables.append(marks.table([f"{name}.param"], source, mark, single=True))
        return tables


def _routine(case: Case) -> Routine:
    definition = case.chunk.block.args[0]
    frame = Frame(case.home.path if case.home else case.path, case.chunk.line, suite=case.home)
    static = any(last_name(mark) == "staticmethod" for mark in decorators(definition))
    return Routine(definition, frame, SELF if case.home and not static else None)


class _Rehearsal:
    def __init__(self, reader: Interpreter, fixtures: Fixtures, row: marks.Row) -> None:
        self._reader = reader
        self._trace = reader.trace
        self._fixtures = fixtures
        self._values = dict(row.values)
        reader.rows.update(row.values.values())
        self._pending: list[Routine] = []

    def play(self, case: Case, found: Sequence[Condition]) -> None:
        routine, suite = _routine(case), case.suites[-1] if case.suites else None
        if suite:
            self._reader.instances[SELF] = suite
        self._guard(case, routine.home)
        self._disarm(case, routine)
        for name in self._fixtures.automatic:
            self._fixture(name)
        injected = [value for mark in found if (value := self._mark(mark))]
        for name in _MODULE_SET_UP:
            self._call(self._reader.world.defined(case.path, name), routine.home)
        self._call_methods(suite, _SET_UP, routine.home)
        names = requested(routine)[len(injected) :]
        args = [*injected, *(Term("kw", name, [self._fixture(name)]) for name in names)]
        self._body(routine, args, found)
        self._call_methods(suite, _TEAR_DOWN, routine.home)

    def _call_methods(self, suite: Suite | None, names: Sequence[str], frame: Frame) -> None:
        if suite:
            for name in names:
                self._call(self._reader.class_member(suite, name, SELF), frame)

    def _guard(self, case: Case, frame: Frame) -> None:
        """The `if` clauses that the test is defined in."""
        for header in case.chunk.under:
            block = parse(f"{header.removeprefix('el')}\n pass\n", nested=False)
            known = block.op == "block" and block.args[0].op == "if"
            test = self._reader.value(block.args[0].args[0], frame) if known else Term("eval", header)
            if header != "try:":
                self._trace.skip(negate(settled(test)), Place(frame.path, frame.line, header))

    def _disarm(self, case: Case, routine: Routine) -> None:
        """The ways to keep a body from running that need no mark."""
        for target, place in self._trace.patches.items():
            if target.text == "__test__" and target.args[0].text in (case.chunk.name, *case.chunk.owner):
                self._trace.skip(place=place)
        marked, _, body, annotations = routine.definition.args
        bases = {base.text for suite in case.suites[-1:] for each in suite.lineage for base in each.foreign}
        never_awaited = annotations.text == "async" and bases == {"unittest.TestCase"}
        if not marked.args and (yields(body) or never_awaited):
            self._trace.skip(place=routine.home.place(routine.definition))

    def _mark(self, mark: Condition) -> Term | None:
        """Apply a mark, and give the argument that it passes to the test."""
        name, self._trace.place = marks.mark_name(mark.term), mark.place
        if condition := marks.skip_condition(mark.term):
            self._trace.skip(condition)
        elif patch := patch_of(mark.term):
            self._reader.patch(mark.term)
            return patch.value if patch.injected else None
        elif name == "pytest.mark.usefixtures":
            for each in mark.term.args[1:]:
                self._fixture(each.text)
        elif not name.startswith("pytest.mark.") or name.endswith("filterwarnings"):
            self._trace.effect(mark.term)
        return None

    def _body(self, routine: Routine, args: list[Term], found: Sequence[Condition]) -> None:
        reader, trace = self._reader, self._trace
        trace.unchecked.clear()
        demands, steps = len(trace.demands), len(trace.steps)
        wrappers = [mark for mark in found if mark.term in reader.world.routines]
        if wrappers:
            wrapped = reader.register(routine)
            for mark in wrappers:
                wrapped = reader.apply(mark.term, [wrapped], routine.home)
            for part in wrapped.args[:1] if wrapped.op == "call" else ():
                self._mark(Condition(part, wrappers[-1].place))
            self._call(wrapped, routine.home, args)
        if routine.definition not in reader.entered:
            reader.invoke(routine, args)
        unchecked = list(trace.unchecked)
        reader.run_callbacks()
        if len(trace.demands) > demands:
            trace.demands += (each for each in unchecked if each.claim.args[0].args[0].op == "ref")
            return
        # A test with no assertion demands that its calls return.
        trace.place = routine.home.place(routine.definition)
        for step in () if unchecked else trace.steps[steps:]:
            trace.ran(step)
        trace.demands += (
            each for each in unchecked or trace.unchecked if each.claim.args[0].rank != CONSTANT
        )

    def _call(self, function: Term | None, frame: Frame, args: Sequence[Term] = ()) -> None:
        if function in self._reader.world.routines:
            self._reader.apply(function, args, frame)

    def _fixture(self, name: str) -> Term:
        if name not in self._values:
            routine = next((each for each in self._fixtures.named(name) if each not in self._pending), None)
            if not routine:
                return Term("lib" if name in _BUILT_IN else "given", name)
            self._pending.append(routine)
            self._values[name] = self._set_up(name, routine)
            self._pending.pop()
        return self._values[name]

    def _set_up(self, name: str, routine: Routine) -> Term:
        args = [Term("kw", each, [self._fixture(each)]) for each in requested(routine)]
        request = Term("given", "request"), "param"
        self._reader.fields[request] = self._values.get(f"{name}.param", Term("given", name))
        paused: list[tuple[Term, Trace]] = []

        def pause(value: Term) -> None:
            paused.append((value, replace(self._trace, patches={**self._trace.patches})))

        result = self._reader.invoke(routine, args, pause)
        if not paused:
            return result
        # What follows the `yield` happens after the test.
        result, then = paused[0]
        self._trace.state, self._trace.patches = then.state, then.patches
        return result
