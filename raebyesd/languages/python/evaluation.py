"""Expressions, with names resolved and the tests' own helpers followed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from raebyesd.languages import values
from raebyesd.languages.flow import MAX_TERM_DEPTH, Flow
from raebyesd.languages.python.claims import claims_of, condition_of, error_in, unpack
from raebyesd.languages.python.expectations import expectation_of
from raebyesd.languages.python.patches import patch_of
from raebyesd.languages.python.records import fields_of
from raebyesd.languages.python.spellings import worked_out
from raebyesd.languages.python.suites import Suite
from raebyesd.languages.python.syntax import decorators, free_names, last_name, shared_names, yields
from raebyesd.languages.python.world import World
from raebyesd.languages.terms import (
    FALSE,
    NONE,
    NOTHING,
    TRUE,
    Term,
    call,
    callee_of,
    conjunction,
    negate,
    rewrite,
)
from raebyesd.languages.trace import Frame, Routine, Trace, settled
from raebyesd.languages.values import member, reaches

SELF = Term("given", "self")

_CASE_METHODS = ("assert", "fail", "skipTest", "subTest")
_SKIPS = {"pytest.skip", "pytest.xfail", "pytest.exit", "unittest.TestCase.skipTest", "sys.exit", "os._exit"}
_FAILS = {"pytest.fail", "unittest.TestCase.fail"}
_CONSUMERS = {"next", "pop", "popleft", "popitem", "read", "readline", "readouterr", "send", "recv"}
_OBSERVERS = {"len", "zip", "enumerate", "sorted", "list", "tuple", "set", "sum", "approx", "subTest"}
_OBSERVERS |= {"items", "keys", "values"}


class Evaluator(Flow):
    """Statements are the business of `execution.Interpreter`, which completes this class."""

    def __init__(self, world: World, trace: Trace | None = None) -> None:
        super().__init__(trace or Trace(claims_of))
        self.world = world
        self.instances: dict[Term, Suite] = {}
        self.fields: dict[tuple[Term, str], Term] = {}

    def value(self, term: Term, frame: Frame) -> Term:
        if term.op == "name":
            return self._variable(term.text, frame)
        if not term.args:
            return term
        if form := _FORMS.get(term.op):
            return form(self, term, frame)
        parts = [self.value(arg, frame) for arg in term.args]
        if term.op == "bin":
            return values.arithmetic(term.text, *parts)
        if term.op == "index":
            return values.item(*parts)
        if term.op == "format":
            return values.formatted(parts)
        if term.op == "choice" and (known := settled(parts[0])) in (TRUE, FALSE):
            return parts[1 if known == TRUE else 2]
        if term.op == "await":
            return parts[0]
        return Term(term.op, term.text, values.spread(parts))

    def _variable(self, name: str, frame: Frame) -> Term:
        scope: Frame | None = frame
        while scope:
            if name in scope.names:
                return self.current(name, scope.names[name])
            scope = scope.outer
        if frame.suite and not frame.body and (found := self.class_member(frame.suite, name, None)):
            return found
        return self.world.lookup(frame.path, name)

    def assign(self, target: Term, value: Term, frame: Frame) -> None:
        if value.depth > MAX_TERM_DEPTH:
            value = Term("deep", str(value.key))
        if target.op == "name":
            frame.names[target.text] = value
        elif target.op in ("tuple", "list", "star"):
            for at, part in enumerate(target.args):
                plain = all(each.op != "star" for each in (target, *target.args[: at + 1]))
                self.assign(part, unpack(value, at) if plain else Term("rest", str(at), [value]), frame)
        elif target != NOTHING:
            self._store(target, value, frame)

    def _store(self, target: Term, value: Term, frame: Frame) -> None:
        owner, *keys = (self.value(part, frame) for part in target.args)
        if target.op == "attr" and owner in self.instances:
            self.fields[owner, target.text] = value
            return
        self.lend(owner)
        self.trace.effect(Term("store", target.text, [owner, *keys, value]))
        if target.op == "attr":
            self._substitute(member(owner, target.text), value)

    def _substitute(self, target: Term, value: Term) -> None:
        callable_ = value.op in ("routine", "double", "mock") or "Mock" in callee_of(value)
        if not self.trace.dead:
            held = self.trace.patches if callable_ or target.name == "__test__" else self.trace.presets
            held[target] = self.trace.place

    def _attribute(self, term: Term, frame: Frame) -> Term:
        owner, name = self.value(term.args[0], frame), term.text
        if callee_of(owner) == "super" and frame.suite and SELF in self.instances:
            return self.class_member(self.instances[SELF], name, SELF, frame.suite) or member(owner, name)
        return self.attribute(owner, name, frame)

    def attribute(self, owner: Term, name: str, frame: Frame) -> Term:
        if (owner, name) in self.fields:
            return self.current(name, self.fields[owner, name])
        if owner.op == "caught" and name in ("value", "exception"):
            return error_in(owner)
        if owner in self.rows and (fields := fields_of(owner, self.world.classes)) is not None:
            maker = self.world.classes.get(owner.args[0])
            if given := fields.get(name) or (maker and self.class_member(maker, name, owner)):
                return given
        suite = self.instances.get(owner) or self.world.classes.get(owner)
        if suite and (owner in self.instances or suite.asserts):
            if found := self.class_member(suite, name, owner):
                return found
            if name.startswith(_CASE_METHODS):
                return Term("lib", f"unittest.TestCase.{name}")
        found = member(owner, name)
        if found.op == "ref":
            found = self.world.imported(found.text, frame.path)
        for target, place in (*self.trace.patches.items(), *self.trace.presets.items()):
            if reaches(target, found):
                self.trace.mocked[found] = place
        return found

    def class_member(
        self, suite: Suite, name: str, receiver: Term | None, after: Suite | None = None
    ) -> Term | None:
        found = suite.find(name, after)
        if not found:
            return None
        home, chunk, statement = found
        frame = Frame(home.path, chunk.line, suite=home)
        if statement.op != "def":
            return self.world.member(name, chunk, statement, frame)
        marks = [last_name(each) for each in decorators(statement)]
        routine = Routine(statement, frame, None if "staticmethod" in marks else receiver)
        if {"property", "cached_property"}.intersection(marks) and self.can_follow(routine):
            return self.invoke(routine, [])
        return self.register(routine)

    def quote(self, term: Term, frame: Frame) -> Term:
        """A definition with its free names resolved, which stands for it as a value."""
        known = {Term("name", name): self._variable(name, frame) for name in sorted(free_names(term))}
        self.lend(*known.values())
        for name in shared_names(term) & frame.names.keys():
            frame.names[name] = Term("after", name, [frame.names[name]])
        return rewrite(term, _without_spelling, known)

    def register(self, routine: Routine) -> Term:
        quoted = self.quote(routine.definition, routine.home)
        term = Term("routine", routine.definition.text, [quoted, routine.receiver or NOTHING])
        self.world.routines[term] = routine
        return term

    def _lambda(self, term: Term, frame: Frame) -> Term:
        result = Term("return", "", [term.args[1]])
        result.line, result.code = self.trace.place.line - frame.line, self.trace.place.code
        parts = [Term("decorators"), term.args[0], Term("block", "", [result]), Term("annotations")]
        return self.register(Routine(Term("def", "", parts), frame))

    def _comprehension(self, term: Term, frame: Frame) -> Term:
        element, *clauses = term.args
        inner = Frame(frame.path, frame.line, outer=frame, body=frame.body)
        tables, filters = [], []
        for clause in clauses:
            table = self.value(clause.args[1], inner)
            if len(clauses) == 1 and (items := self._unrolled(element, clause, table, inner)) is not None:
                return Term(term.text, "", items)
            tables.append(table)
            self.assign(clause.args[0], values.each_row(table), inner)
            filters += [self.value(test, inner) for test in clause.args[2:]]
        return Term(term.op, term.text, [self.value(element, inner), *tables, *filters])

    def _unrolled(self, element: Term, clause: Term, table: Term, frame: Frame) -> list[Term] | None:
        rows = values.rows_of(table)
        if rows is None or len(rows) > self.fuel:
            return None
        self.fuel -= len(rows)
        items = []
        for row in rows:
            self.assign(clause.args[0], row, frame)
            wanted = conjunction(settled(self.value(test, frame)) for test in clause.args[2:])
            if wanted == TRUE:
                items.append(self.value(element, frame))
            elif wanted != FALSE:
                return None
        return items

    def _walrus(self, term: Term, frame: Frame) -> Term:
        value = self.value(term.args[1], frame)
        self.assign(term.args[0], value, frame)
        return value

    def _yield(self, term: Term, frame: Frame) -> Term:
        value = self.value(term.args[0], frame)
        if frame.on_yield and not self.trace.dead:
            resume, frame.on_yield = frame.on_yield, None
            resume(value)
        return Term("yield")

    def _call(self, term: Term, frame: Frame) -> Term:
        callee, *args = (self.value(part, frame) for part in term.args)
        return self.apply(callee, [_keyword(arg) for arg in values.spread(args)], frame)

    def apply(self, callee: Term, args: Sequence[Term], frame: Frame) -> Term:
        routine = self.world.routines.get(callee)
        if routine and self.can_follow(routine) and not yields(routine.definition.args[2]):
            return self.invoke(routine, args)
        made = call(callee, *args)
        if plain := worked_out(made):
            return plain
        if (suite := self.world.classes.get(callee)) and suite.asserts:
            self.instances[made] = suite
            if build := self.class_member(suite, "__init__", made):
                self.apply(build, args, frame)
        elif known := self._library_call(made, frame):
            return known
        elif condition := condition_of(made):
            self.trace.check(condition)
            return TRUE
        elif callee.name not in _OBSERVERS:
            self.lend(*callee.args[:1], *args)
        if callee.name in _CONSUMERS:
            self.trace.effect(made)
        return made

    def _library_call(self, made: Term, frame: Frame) -> Term | None:
        name, args = callee_of(made), made.args[1:]
        if not name:
            return None
        if name in _SKIPS:
            self.trace.skip()
        elif name in _FAILS:
            self.trace.fail()
        elif name == "pytest.importorskip" and args:
            self.trace.skip(negate(Term("installed", args[0].text)))
            return self.world.imported(args[0].text, frame.path)
        elif name == "getattr" and len(args) == 2 and args[1].op == "str":
            return self.attribute(args[0], args[1].text, frame)
        elif expected := expectation_of(made, frame.path, self.world.tree):
            if not expected.call:
                return made
            subject = self.apply(expected.call[0], expected.call[1:], frame)
            self.trace.check(expected.of(subject))
            return Term("caught", "", [subject])
        elif not name.startswith("unittest.mock") and (value := self.patch(made)):
            return value
        elif name != "print":
            return None
        return NONE

    def patch(self, term: Term) -> Term | None:
        """Put a patch into force, if the term is one, and give what stands in for the target."""
        patch = patch_of(term)
        if patch and not self.trace.dead:
            self.trace.effect(term)
            for target in () if patch.spies else patch.targets:
                self._substitute(target, patch.value)
        return patch and patch.value

    def invoke(
        self, routine: Routine, args: Sequence[Term], on_yield: Callable[[Term], None] | None = None
    ) -> Term:
        definition, home, receiver = routine
        frame = Frame(home.path, home.line, outer=home, suite=home.suite, body=definition.args[2])
        frame.guards_outside, frame.on_yield = len(self.trace.guards), on_yield
        self._bind(definition.args[1].args, [receiver, *args] if receiver else args, frame, home)
        return self.follow(definition, definition.args[2], frame)

    def _bind(self, parameters: Sequence[Term], args: Sequence[Term], frame: Frame, home: Frame) -> None:
        positional, keywords = values.split_arguments(tuple(args))
        for each in parameters:
            if each.op == "rest":
                value, positional = Term("tuple", "", positional), []
            elif each.op == "options":
                value = Term("dict", "", (Term("pair", "", [Term("str", k), v]) for k, v in keywords.items()))
            elif each.text in keywords:
                value = keywords.pop(each.text)
            elif each.op == "param" and positional:
                value = positional[0] if positional[0].op == "star" else positional.pop(0)
            else:
                value = (
                    Term("given", each.text) if each.args[0] == NOTHING else self.value(each.args[0], home)
                )
            frame.names[each.text] = value


def _keyword(arg: Term) -> Term:
    return Term("kw", arg.args[0].text, arg.args[1:]) if arg.op == "pair" else arg


def _without_spelling(term: Term) -> Term:
    if term.op == "attr":
        return member(term.args[0], term.text)
    return Term(term.op, term.text) if term.op == "annotations" else term


_FORMS: dict[str, Callable[[Evaluator, Term, Frame], Term]] = {
    "attr": Evaluator._attribute,
    "call": Evaluator._call,
    "lambda": Evaluator._lambda,
    "comprehension": Evaluator._comprehension,
    "walrus": Evaluator._walrus,
    "yield": Evaluator._yield,
}
