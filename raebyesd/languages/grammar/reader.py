"""Follows a lowered test from top to bottom: what it asserts, about what, and under which conditions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from raebyesd.languages import values
from raebyesd.languages.flow import MAX_CALL_DEPTH, MAX_TERM_DEPTH, Flow
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.claims import claims_of
from raebyesd.languages.grammar.statements import FORMS
from raebyesd.languages.grammar.world import Home, World
from raebyesd.languages.terms import (
    CONSTANT,
    FALSE,
    NONE,
    NOTHING,
    TRUE,
    Term,
    callee_of,
    negate,
    number,
    walk,
)
from raebyesd.languages.trace import Frame, Routine, Trace, settled

_PLAIN = {"list", "tuple", "set", "dict", "pair", "star", "field", "and", "or", "kw"}


def read(world: World, term: Term, frame: Frame) -> Term:
    return Reader(world).value(term, frame)


@lru_cache(maxsize=8192)
def _names_in(definition: Term) -> tuple[list[str], set[str]]:
    """The names that a function takes from outside, and those of them that it assigns."""
    parts = list(walk(definition))
    own = {word for part in parts if part.op == "params" for word in forms.bound(part)}
    own.update(
        word for part in parts if part.text == "let" and part.args for word in forms.bound(part.args[1])
    )
    stored = {word for part in parts if part.op == "assign" for word in forms.bound(part.args[1])}
    return sorted({part.text for part in parts if part.op == "name"} - own), stored - own


class Reader(Flow):
    def __init__(self, world: World) -> None:
        super().__init__(Trace(claims_of))
        self.world = world
        self.frame: Frame = Home("", 0)
        self.notes: dict[object, Term] = {}  # for the dialect's own use, during one test
        self.last = NOTHING  # what the latest statement worked out
        self._callbacks: dict[Term, Routine] = {}
        self.set_up = 0  # how many steps come before those of the test itself
        self.counts_assertions = False  # so the test fails if a handler with one does not run
        self._doubtful: set[Term] = set()
        self._volatile: set[str] = set()  # variables that a callback may assign at any time
        self._globals: dict[str, Frame] = {}
        self.deferred: list[tuple[Term, Frame]] = []

    def value(self, term: Term, frame: Frame) -> Term:
        op = term.op
        if op == "name":
            return self._variable(term.text, frame)
        if op == "import":
            return self.world.dialect.imported(term.text, frame.path, self.world.tree)
        if not term.args:
            return term
        if op == "def":
            return self._register(Routine(term, frame))
        if op == "call" and term.args[0].op == "def":
            args = values.spread([self.value(arg, frame) for arg in term.args[1:]])
            return self.invoke(Routine(term.args[0], frame), args)
        if op == "inline":
            frame.names[forms.RESULT.text] = NONE
            self.run(term.args[0], frame)
            return frame.names.pop(forms.RESULT.text, NONE)
        parts = (
            [self.value(arg, frame) for arg in term.args] if op not in _LAZY else self._lazily(term, frame)
        )
        self.frame = frame
        return self.combine(op, term.text, parts)

    def _lazily(self, term: Term, frame: Frame) -> list[Term]:
        """The later parts of `a && b`, `a || b` and `a ? b : c` run only if the first allows."""
        first = self.value(term.args[0], frame)
        test = negate(settled(first)) if term.op == "or" else settled(first)
        parts = [first]
        for part in term.args[1:]:
            with self.trace.guarded(test, self.trace.place):
                parts.append(self.value(part, frame))
            test = negate(test) if term.op == "choice" else test
        return parts

    def combine(self, op: str, text: str, parts: list[Term]) -> Term:
        """The value of an operator on values."""
        if op in _PLAIN:
            return Term(op, text, values.spread(parts))
        if op == "choice" and (known := settled(parts[0])) in (TRUE, FALSE):
            return parts[1 if known == TRUE else 2]
        if op == "bin":
            return values.arithmetic(text, *parts)
        if op == "format":
            return values.formatted(parts)
        if op == "index":
            named = parts[1].op == "str" and parts[0].op in ("ref", "lib", "module")
            return self.attribute(parts[0], parts[1].text) if named else values.item(*parts)
        if op == "attr":
            return self.attribute(parts[0], text)
        if op == "call":
            return self.call(parts[0], values.spread(parts[1:]))
        made = Term(op, text, parts)
        return self.world.dialect.meaning(made, self) or (_entries(made) if op == "entries" else made)

    def attribute(self, owner: Term, name: str) -> Term:
        if owner.op == "dict" and (found := values.item(owner, Term("str", name))).op != "index":
            return found
        found = self.world.attribute(owner, name)
        return (found.op in ("attr", "lib", "ref") and self.world.dialect.meaning(found, self)) or found

    def call(self, callee: Term, args: Sequence[Term] = ()) -> Term:
        routine = self.world.routines.get(callee)
        if routine and self.can_follow(routine):
            start, value = len(self.trace.demands), self.invoke(routine, args)
            later = routine.definition.text == "async" and len(self.trace.demands) > start
            return (
                later and self.world.dialect.meaning(Term("async", str(start), [value, callee]), self)
            ) or value
        for target, place in self.trace.patches.items():
            if _replaces(target, callee):
                self.trace.mocked[callee] = place
        made = Term("call", "", (callee, *args))
        if known := self.world.dialect.meaning(made, self):
            return known
        if callee_of(made) != "len":
            self.lend(*callee.args[:1], *args)
        return made

    def invoke(self, routine: Routine, args: Sequence[Term]) -> Term:
        (params, body), home, caller = routine.definition.args, routine.home, self.frame
        frame = Frame(home.path, 0, outer=home, body=body, guards_outside=len(self.trace.guards))
        for at, (target, default) in enumerate(each.args for each in params.args):
            if target.op == "star":
                self.assign(target.args[0], Term("list", "", args[at:]), frame)
            elif args and args[0].op == "star":
                self.assign(target, values.item(args[0].args[0], number(at)), frame)
            elif at < len(args) and (args[at] != NONE or default == NOTHING):
                self.assign(target, args[at], frame)
            else:
                absent = NONE if args else Term("given", str(at))
                self.assign(target, absent if default == NOTHING else self.value(default, frame), frame)
        result = self.follow(routine.definition, body, frame)
        self.frame = caller
        return result

    @contextmanager
    def apart(self, title: Term) -> Iterator[None]:
        """A sub-test: what it skips, and how it leaves, does not reach the next."""
        trace = self.trace
        row, skips, exits = trace.row, list(trace.skips), list(trace.exits)
        trace.row = title.text[:80] if title.op == "str" and title.text else row
        yield
        trace.row, trace.skips, trace.exits = row, skips, exits

    def part(self, title: Term, function: Term, args: Sequence[Term] = ()) -> None:
        with self.apart(title):
            self.call(function, args)

    def only_if_called(self, function: Term) -> None:
        """Note a callback that may well never run, such as a listener."""
        self._doubtful.add(function)

    def finish(self) -> None:
        """Run what was deferred, and the callbacks with assertions that other code was given."""
        while self.deferred:
            self.value(*self.deferred.pop())
        for _ in range(MAX_CALL_DEPTH):
            self._run_callbacks()

    def _run_callbacks(self) -> None:
        waiting = [each for each in self._callbacks.items() if each[1].definition not in self.entered]
        used = set(walk(*self.trace.steps, *(each.claim for each in self.trace.demands))) if waiting else ()
        for term, routine in waiting:
            if routine.definition not in self.entered:
                given = Term("called") if term in self._doubtful else TRUE
                with self.trace.guarded(
                    given if term in used else FALSE, routine.home.place(routine.definition)
                ):
                    self.invoke(routine, [])

    def _register(self, routine: Routine) -> Term:
        definition, frame = routine.definition, routine.home
        free, _ = _names_in(definition)
        known = [self._variable(word, frame) for word in free]
        term = Term("routine", definition.text, [Term("code", str(definition.key)), *known])
        self.world.routines[term] = routine
        helpers = filter(None, map(self.world.routines.get, known))
        if frame.body and any(
            self.world.dialect.asserts.search(each.definition.code) for each in (routine, *helpers)
        ):
            self._callbacks[term] = routine
        return term

    def lend(self, *given: Term) -> None:
        """Code that is handed a function may run it, and so alter what the function sees."""
        super().lend(*given)
        for each in given:
            for inner in (part.args[-1] for part in each.args if part.args) if each.op == "dict" else [each]:
                if routine := self.world.routines.get(inner):
                    super().lend(*(seen for seen in inner.args if not seen.args))
                    for word in _names_in(routine.definition)[1]:
                        self._volatile.add(word)
                        value = self._variable(word, routine.home)
                        if value.op != "after":
                            self._holder(word, routine.home).names[word] = Term("after", word, [value])

    def _holder(self, name: str, frame: Frame) -> Frame:
        """The frame that has a name, or else the one for what this test stores in a file's variables."""
        while name not in frame.names and frame.outer:
            frame = frame.outer
        if name in frame.names or not isinstance(frame, Home):
            return frame
        return self._globals.get(frame.path) or self._globals.setdefault(frame.path, Frame(frame.path, 0))

    def _variable(self, name: str, frame: Frame) -> Term:
        found = self._holder(name, frame).names.get(name)
        while not found and frame.outer:
            frame = frame.outer
        return self.current(
            name, found or (self.world.lookup(frame, name) if isinstance(frame, Home) else NONE)
        )

    def assign(self, target: Term, value: Term, frame: Frame, *, declare: bool = True) -> None:
        if value.depth > MAX_TERM_DEPTH:
            value = Term("deep", str(value.key))
        if target.op == "name":
            if not declare and target.text in self._volatile and value.rank == CONSTANT:
                value = Term("after", target.text, [value])
            (frame if declare or target == forms.RESULT else self._holder(target.text, frame)).names[
                target.text
            ] = value
        elif target.op == "default":
            given = self.value(target.args[1], frame) if value == NONE else value
            self.assign(target.args[0], given, frame, declare=declare)
        elif target.op in ("tuple", "list", "dict"):
            for at, part in enumerate(target.args):
                self.assign(*self._piece(part, at, value), frame, declare=declare)
        elif target.op in ("attr", "index"):
            owner, *keys = (self.value(part, frame) for part in target.args)
            self.lend(owner, value)
            stored = Term("store", target.text, [owner, *keys, value])
            if not self.world.dialect.meaning(stored, self):
                self.trace.effect(stored)

    def _piece(self, part: Term, at: int, whole: Term) -> tuple[Term, Term]:
        if part.op == "pair":
            return part.args[1], self.attribute(whole, part.args[0].text)
        if part.op == "star":
            rest = Term("list", "", whole.args[at:]) if whole.op == "list" else Term("rest", str(at), [whole])
            return part.args[0], rest
        return part, NONE if whole.op == "list" and at >= len(whole.args) else values.item(whole, number(at))

    def execute(self, statement: Term, frame: Frame) -> None:
        if statement.op != "block":
            self.start_statement(statement, frame)
        self.frame = frame
        if form := FORMS.get(statement.op):
            form(self, statement, frame)

    def run(self, block: Term, frame: Frame) -> None:
        declared = (each.args[1] for each in block.args if each.op == "assign" and each.text)
        words = [word for each in declared for word in forms.bound(each)] if block.text else []
        shadowed = {word: frame.names[word] for word in words if word in frame.names}
        for each in block.args:
            self.execute(each, frame)
        frame.names.update(shadowed)


def _replaces(target: Term, callee: Term) -> bool:
    """A patch also covers all of a module, and a name that another module passes on."""
    if target.op == callee.op == "ref":
        folder = callee.text.rpartition(".")[0]
        passed_on = target.name == callee.name and target.text.startswith(folder)
        return passed_on or f"{callee.text}.".startswith(f"{target.text}.")
    return values.reaches(Term(target.op, target.text.replace(".prototype", ""), target.args), callee)


def _entries(term: Term) -> Term:
    table = term.args[0]
    if table.op == "dict" and all(each.op == "pair" for each in table.args):
        return Term("list", "", (Term("tuple", "", each.args) for each in table.args))
    rows = values.rows_of(table)
    if rows is None:
        return term
    return Term("list", "", (Term("tuple", "", [number(at), row]) for at, row in enumerate(rows)))


_LAZY = {"and", "or", "choice"}
