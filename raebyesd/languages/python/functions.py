"""What a function in the source does with its inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import product

from raebyesd.languages.facts import Answer, Body, Branch, Function
from raebyesd.languages.python.execution import Interpreter
from raebyesd.languages.python.modules import Chunk, Module
from raebyesd.languages.python.speech import consults, is_chatter, is_named_for_speech, only_speaks
from raebyesd.languages.python.syntax import decorators, last_name, own_parts, yields
from raebyesd.languages.python.trace import Frame, settled
from raebyesd.languages.python.world import World
from raebyesd.languages.terms import CONSTANT, NONE, NOTHING, TRUE, Term, atoms, callee_of, walk

_ADMISSION = re.compile(
    r"\b(?:TODO|FIXME|XXX|HACK)\b|(?i:\bfor now\b|#.*\b(?:stub(?:bed)?|placeholder|temporar\w+|hard-?coded)\b"
    r"|not (?:yet implemented|implemented yet)|implement (?:this|me|later)|(?:real|full) (?:impl|version))"
)
_DECLARING = re.compile(r"abstract|overload|singledispatch|hookspec|deprecated")
_INTERFACE = re.compile(r"\b(?:Protocol|Interface)\b|class (?:Null|No[A-Z]|Noop|_?Dummy|_?Fake|_?Stub|Empty)")
_UNSUPPORTED = re.compile(r"support|subclass|overrid|available|platform", re.I)
_COPIERS = {"list", "tuple", "dict", "str", "float", "copy.copy", "copy.deepcopy"}
_VALUE_TYPES = {"Decimal", "Fraction", "date", "datetime", "timedelta", "float", "frozenset", "set"}
_MAX_ALTERNATIVES = 64

Keys = frozenset[Term]


def function(world: World, path: str, module: Module, chunk: Chunk) -> Function:
    definition = chunk.block.args[0]
    marks = [last_name(mark) for mark in decorators(definition)]
    names = [each.text for each in definition.args[1].args]
    inputs = names[1:] if chunk.owner and "staticmethod" not in marks else names
    frame = Frame(path, chunk.line, {name: Term("input", name) for name in names}, body=definition.args[2])
    reading = _Reading(world, frame)
    reading.block(definition.args[2], [frozenset()])
    statements = _reachable(definition.args[2])
    logging = [each for each in definition.args[2].args if each.op == "do"]
    talks = not statements and any(part.op == "name" and part.text in names for part in walk(*logging))
    header = next(
        (c.text for c in module.flat if (*c.owner, c.name) == chunk.owner and c.kind == "class"), ""
    )
    return Function(
        name=chunk.name,
        owner=".".join(chunk.owner),
        place=frame.place(definition)._replace(code=chunk.code),
        body=Body.TALK if talks else _body(statements, reading, inputs),
        statements=frozenset(part for part in own_parts(definition.args[2]) if part.code),
        inputs=len(inputs),
        reads_inputs=any(part.op == "name" and part.text in names for part in walk(*statements)),
        computes=reading.computes or yields(definition.args[2]),
        declaration=bool(_DECLARING.search(" ".join(marks)) or _INTERFACE.search(header) or chunk.under)
        or any(part.op == "raise" and _UNSUPPORTED.search(part.code) for part in statements[:1]),
        inherited=_in_hierarchy(chunk.owner[-1], module) if chunk.owner else bool(marks),
        admits=bool(_ADMISSION.search(chunk.text)),
        speaks=only_speaks(definition.args[2]),
        consults=consults(definition.args[2]),
        speaker=is_named_for_speech(*chunk.owner[-1:], chunk.name),
        branches=tuple(dict.fromkeys(reading.branches)),
        answers=tuple(reading.answers),
        tables=tuple(reading.tables),
    )


def _in_hierarchy(name: str, module: Module) -> bool:
    derives = re.search(rf"class (?:{name}\(|\w+\([^)]*\b{name}\b)", module.text)
    return bool(derives or re.search("Base|Abstract|Mixin", name))


def _reachable(block: Term) -> list[Term]:
    """The statements up to the first that always leaves, less those that only talk."""
    found: list[Term] = []
    for statement in block.args:
        if statement.op == "if" and settled(statement.args[0]) == TRUE:
            found += _reachable(statement.args[1])
        elif statement.op != "Del" and not is_chatter(statement):
            found.append(statement)
        if found and found[-1].op in ("return", "raise"):
            break
    return found


def _body(statements: Sequence[Term], reading: _Reading, inputs: Sequence[str]) -> Body:
    if not statements:
        return Body.EMPTY
    *before, last = statements
    if any(each.op != "assign" or each.args[1].op != "name" or _calls(each) for each in before):
        return Body.LOGIC
    if last.op == "raise" and last_name(last.args[0]) in ("NotImplementedError", "NotImplemented"):
        return Body.UNIMPLEMENTED
    if last.op != "return" or not reading.results:
        return Body.LOGIC
    result = reading.results[0]
    if result in (NONE, NOTHING):
        return Body.EMPTY
    named = last.args[0].op in ("name", "attr") and not before
    if _literal(result) and not named:
        return Body.CONSTANT
    copied = result.args[-1] if callee_of(result) in _COPIERS and len(result.args) == 2 else result
    return Body.ECHO if copied.op == "input" and copied.text in inputs else Body.LOGIC


def _calls(statement: Term) -> bool:
    return any(part.op in ("call", "await", "yield") for part in walk(statement))


def _literal(term: Term) -> bool:
    return (
        term.rank == CONSTANT and term.op != "lib" and (term.op != "call" or last_name(term) in _VALUE_TYPES)
    )


class _Reading:
    """Follows each path through a body, keeping the literals that the inputs must equal on it."""

    def __init__(self, world: World, frame: Frame) -> None:
        self._reader = Interpreter(world)
        self._reader.fuel = 0
        self._frame = frame
        self.answers: list[Answer] = []
        self.tables: list[tuple[Answer, ...]] = []
        self.branches: list[Branch] = []
        self.results: list[Term] = []
        self._given: list[Term] = []
        self.computes = False

    def block(self, block: Term, keys: list[Keys]) -> None:
        for statement in block.args:
            if statement.op in ("return", "assign"):
                self._give(statement, keys)
            elif statement.op == "if":
                outside = dict(self._frame.names)
                condition, start = self._value(statement.args[0]), len(self._given)
                self.block(statement.args[1], self._narrow(keys, condition))
                self._branch(condition, self._given[start:], statement)
                self.block(statement.args[2], keys)
                changed = (name for name, value in self._frame.names.items() if outside.get(name) != value)
                self._frame.names.update({name: Term("input", f"{name}'") for name in changed})
            elif statement.op == "match":
                for case in statement.args[1:]:
                    self.block(case.args[2], [each | atoms(case.args[0]) for each in keys])
                    place = self._frame.place(case)
                    self.branches += (Branch(k, frozenset(), frozenset(), place) for k in atoms(case.args[0]))
            elif statement.op not in ("def", "class", "raise", "import"):
                self.computes = True
                for part in statement.args:
                    if part.op in ("block", "except"):
                        self.block(part if part.op == "block" else part.args[-1], keys)

    def _value(self, term: Term) -> Term:
        return self._reader.value(term, self._frame)

    def _give(self, statement: Term, keys: list[Keys]) -> None:
        value = self._value(statement.args[0])
        self.tables += filter(None, (self._table(part, statement) for part in walk(value)))
        self._given.append(value)
        for part in walk(value):
            if part.op == "choice":
                self._branch(part.args[0], part.args[1:2], statement)
            elif part.op == "bin":
                self._branch(Term("or", "", (each for each in part.args if each.op == "cmp")), (), statement)
        for target in statement.args[1:]:
            self._reader.assign(target, value, self._frame)
        if statement.op == "return":
            self.results.append(value)
        self._answer(value, keys, statement)

    def _branch(self, condition: Term, values: Sequence[Term], statement: Term) -> None:
        gives = atoms(values[-1]) if values and _literal(values[-1]) else frozenset()
        for subject, literal in _equalities(condition):
            asks = frozenset(part.name for part in walk(subject) if part.op in ("attr", "ref"))
            self.branches += (Branch(k, asks, gives, self._frame.place(statement)) for k in atoms(literal))

    def _answer(self, value: Term, keys: list[Keys], statement: Term) -> None:
        returned = statement.op == "return"
        if value.op == "choice":
            self._answer(value.args[1], self._narrow(keys, value.args[0]), statement)
            self._answer(value.args[2], keys, statement)
        elif _literal(value):
            self.answers += (Answer(k, value, self._frame.place(statement)) for k in keys if k or returned)
        elif returned and (value.op != "input" or value.text.endswith("'")):
            self.computes = True

    def _narrow(self, keys: list[Keys], condition: Term) -> list[Keys]:
        options = _keys(condition)
        self.computes |= not all(options)
        return [a | b for a, b in product(keys, options)][:_MAX_ALTERNATIVES]

    def _table(self, lookup: Term, statement: Term) -> tuple[Answer, ...]:
        fetches = lookup.op == "call" and lookup.args[0].op == "attr" and lookup.args[0].text == "get"
        table = lookup.args[0].args[0] if fetches else lookup.args[0] if lookup.op == "index" else NOTHING
        table = table.args[0] if table.op == "after" else table
        if table.op != "dict" or table.rank != CONSTANT:
            return ()
        return tuple(Answer(atoms(p.args[0]), p.args[1], self._frame.place(statement)) for p in table.args)


def _equalities(condition: Term) -> Iterator[tuple[Term, Term]]:
    """Each value that a condition holds against exact literals, with those literals."""
    for part in walk(condition):
        if part.op == "cmp" and part.text in ("==", "!=", "in", "not in"):
            subject, literal = sorted(part.args, key=_literal) if "=" in part.text else part.args
            listed = literal.op in ("tuple", "list", "set")
            if _literal(literal) and not _literal(subject) and ("=" in part.text or listed):
                yield subject, literal


def _keys(condition: Term) -> list[Keys]:
    """For each way that a condition can hold, the literals that it then pins an input to."""
    if condition.op == "or":
        return [keys for part in condition.args for keys in _keys(part)]
    if condition.op == "and":
        return [a | b for a, b in product(*map(_keys, condition.args))][:_MAX_ALTERNATIVES]
    return list(_pinned(condition)) or [frozenset()]


def _pinned(condition: Term) -> Iterator[Keys]:
    if condition.op != "cmp":
        return
    subject, literal = condition.args
    if condition.text == "==" and _literal(subject):
        subject, literal = literal, subject
    direct = not any(part.op == "bin" or callee_of(part) in ("len", "type") for part in walk(subject))
    if direct and _literal(literal) and any(part.op == "input" for part in walk(subject)):
        if condition.text == "==":
            yield atoms(literal)
        elif condition.text == "in" and literal.op in ("tuple", "list", "set"):
            yield from map(atoms, literal.args)
