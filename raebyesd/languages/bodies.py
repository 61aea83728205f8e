"""What the body of a function in the source returns, and for which inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

from raebyesd.languages.facts import Answer, Branch
from raebyesd.languages.flow import Flow
from raebyesd.languages.terms import CONSTANT, NOTHING, Term, atoms, callee_of, walk
from raebyesd.languages.trace import Frame

ADMISSION = re.compile(
    r"\b(?:TODO|FIXME|XXX|HACK)\b|(?i:\bfor now\b|#.*\b(?:stub(?:bed)?|placeholder|temporar\w+|hard-?coded)\b"
    r"|not (?:yet implemented|implemented yet)|implement (?:this|me|later)|(?:real|full) (?:impl|version))"
)
_SPEAKER = re.compile(
    r"(?<![a-z])(?:log(?:ger|ging)?|p?print(?:er)?|show|display|report(?:er)?|echo|say|warn(?:ing)?|debug|trace"
    r"|info|announce|greet|banner|usage|help|console|verbose|progress)(?![a-z])"
)
_VALUE_TYPES = {"Decimal", "Fraction", "date", "datetime", "timedelta", "float", "frozenset", "set"}
_MAX_ALTERNATIVES = 64

Keys = frozenset[Term]


def is_named_for_speech(*names: str) -> bool:
    return bool(_SPEAKER.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", "_".join(names)).lower()))


def is_literal(term: Term) -> bool:
    return (
        term.rank == CONSTANT
        and term.op != "lib"
        and (term.op != "call" or term.args[0].name in _VALUE_TYPES)
    )


class Reading:
    """Follows each path through a body, keeping the literals that the inputs must equal on it."""

    def __init__(self, reader: Flow, frame: Frame) -> None:
        self._reader = reader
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
        gives = atoms(values[-1]) if values and is_literal(values[-1]) else frozenset()
        for subject, literal in _equalities(condition):
            asks = frozenset(part.name for part in walk(subject) if part.op in ("attr", "ref"))
            self.branches += (Branch(k, asks, gives, self._frame.place(statement)) for k in atoms(literal))

    def _answer(self, value: Term, keys: list[Keys], statement: Term) -> None:
        returned = statement.op == "return"
        if value.op == "choice":
            self._answer(value.args[1], self._narrow(keys, value.args[0]), statement)
            self._answer(value.args[2], keys, statement)
        elif is_literal(value):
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
            subject, literal = sorted(part.args, key=is_literal) if "=" in part.text else part.args
            listed = literal.op in ("tuple", "list", "set")
            if is_literal(literal) and not is_literal(subject) and ("=" in part.text or listed):
                yield subject, literal


def _keys(condition: Term) -> list[Keys]:
    """For each way that a condition can hold, the literals that it then pins an input to."""
    if condition.op == "or":
        return [keys for part in condition.args for keys in _keys(part)]
    if condition.op == "and":
        ways = islice(product(*map(_keys, condition.args)), _MAX_ALTERNATIVES)
        return [frozenset().union(*each) for each in ways]
    return list(_pinned(condition)) or [frozenset()]


def _pinned(condition: Term) -> Iterator[Keys]:
    if condition.op != "cmp":
        return
    subject, literal = condition.args
    if condition.text == "==" and is_literal(subject):
        subject, literal = literal, subject
    direct = not any(part.op == "bin" or callee_of(part) in ("len", "type") for part in walk(subject))
    if direct and is_literal(literal) and any(part.op == "input" for part in walk(subject)):
        if condition.text == "==":
            yield atoms(literal)
        elif condition.text == "in" and literal.op in ("tuple", "list", "set"):
            yield from map(atoms, literal.args)
