"""Expressions and statements with the spelling taken out, in a form that every language shares.

The rules know these operators: `num`, `str` and `const` (literals); `list`, `tuple`, `set`, `dict` and
`pair`; `ref` (a dotted name in the project); `lib` (a dotted name in the language or a test library);
`attr`, `index`, `call` and `kw`; `bin`, `not`, `and`, `or` and `cmp`; `near` (actual, expected, absolute
and relative tolerance); `raises` (subject, then one `kind` for each accepted error, holding its
ancestors); `runs`; `each` (any item of a table that is not known statically); `twin` (the second of two
objects that are built alike); `after` (a value that other code may have altered); `mock`, `routine` and
`double` (what the tests define themselves); and `given` (an input from the runner). Any other operator
is opaque to them. A `ref` or a `lib` with a capital is taken for a class, unless it holds NOTHING.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

CONSTANT, DATA, COMPUTED = 0, 1, 2
LITERALS = frozenset({"num", "str", "bytes", "const"})
SEQUENCES = frozenset({"list", "tuple", "set"})
CONTAINERS = SEQUENCES | {"dict"}
_WRITTEN_OUT = CONTAINERS | {"format"}
_PASSIVE = LITERALS | CONTAINERS | {"pair", "kw", "bin", "unary", "not", "and", "or", "cmp", "lib", "kind"}
_VALUE_MAKERS = frozenset({"date", "datetime", "timedelta", "array", "set", "frozenset", "float", "call"})
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_OPPOSITE = {"==": "!=", "!=": "==", "is": "is not", "is not": "is", "in": "not in", "not in": "in"}


class Term:
    """Equal by a hash of its content, so that terms which share parts compare in constant time.

    `rank` says whether it is a plain value, a value built from the project's names, or the result of
    running code, and `ours` whether it mentions the project. `line` and `code` place a statement, and are
    no part of its identity.
    """

    __slots__ = ("args", "code", "depth", "key", "line", "op", "ours", "rank", "text")

    def __init__(self, op: str, text: str = "", args: Iterable[Term] = ()) -> None:
        self.op, self.text, self.args = op, text, tuple(args)
        self.line, self.code = 0, ""
        key, depth, rank, ours = hash((op, text)), 0, CONSTANT, op == "ref"
        for arg in self.args:
            key = hash((key, arg.key))
            depth = arg.depth if arg.depth > depth else depth
            ours = ours or arg.ours
            rank = arg.rank if arg.rank > rank else rank
        if op in ("ref", "routine", "double"):
            rank = DATA
        elif op not in _PASSIVE and not (op == "call" and _makes_value(self.args[0])):
            rank = COMPUTED
        self.key: int = key
        self.depth: int = depth + 1
        self.rank: int = rank
        self.ours: bool = ours

    def __hash__(self) -> int:
        return self.key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.key == other.key

    def __repr__(self) -> str:
        return f"{self.op}:{self.text}{list(self.args) or ''}"

    @property
    def name(self) -> str:
        """The last part of a dotted name."""
        return self.text.rpartition(".")[2]


def _makes_value(callee: Term) -> bool:
    if callee.op != "double" and callee.args:
        return False
    if callee.op == "lib":
        return callee.name in _VALUE_MAKERS or (callee.name[:1].isupper() and "Mock" not in callee.name)
    return callee.op in ("ref", "double") and callee.name[:1].isupper()


TRUE, FALSE, NONE = Term("const", "True"), Term("const", "False"), Term("const", "None")
NOTHING = Term("const", "")


def number(value: float) -> Term:
    huge = isinstance(value, int) and value.bit_length() > 4096  # repr refuses very long integers
    return Term("bytes", hex(int(value))) if huge else Term("num", repr(value))


def numeric(term: Term) -> float | None:
    """The value of a number, also of one wrapped in a decimal type."""
    if term.op == "call" and len(term.args) == 2 and term.args[0].name in ("Decimal", "float"):
        term = term.args[1]
    elif term.op != "num":
        return None
    try:
        return float(term.text) if term.op in ("num", "str") else None
    except ValueError:
        return None


def call(callee: Term, *args: Term) -> Term:
    keywords = sorted((arg for arg in args if arg.op == "kw"), key=lambda arg: arg.text)
    return Term("call", "", (callee, *(arg for arg in args if arg.op != "kw"), *keywords))


def callee_of(term: Term) -> str:
    """The name of the library function that a term calls, if it calls one."""
    return term.args[0].text if term.op == "call" and term.args[0].op == "lib" else ""


def compare(relation: str, left: Term, right: Term) -> Term:
    """One spelling for each comparison: no `>`, and in a symmetric one the actual value comes first."""
    if relation in (">", ">="):
        return Term("cmp", relation.replace(">", "<"), (right, left))
    if relation in ("==", "!=", "is", "is not"):
        return Term("cmp", relation, actual_first(left, right))
    return Term("cmp", relation, (left, right))


def actual_first(left: Term, right: Term) -> tuple[Term, Term]:
    """The side that is more likely the result under test, then the other. Their order plays no part."""
    a, b = ((side.rank, side.op not in _WRITTEN_OUT, side.ours, side.depth) for side in (left, right))
    if a != b:
        return (left, right) if a > b else (right, left)
    # Keys would do as well, but they differ from one process to the next.
    c, d = ([(part.op, part.text) for part in islice(walk(side), 50)] for side in (left, right))
    return (left, right) if (c, left.key) >= (d, right.key) else (right, left)


def negate(term: Term) -> Term:
    if term in (TRUE, FALSE):
        return FALSE if term == TRUE else TRUE
    if term.op == "not":
        return term.args[0]
    if term.op == "cmp" and term.text in _OPPOSITE:
        return Term("cmp", _OPPOSITE[term.text], term.args)
    if term.op == "cmp":
        return Term("cmp", "<=" if term.text == "<" else "<", term.args[::-1])
    if term.op in ("and", "or"):
        return Term("or" if term.op == "and" else "and", "", map(negate, term.args))
    return Term("not", "", (term,))


def conjunction(terms: Iterable[Term]) -> Term:
    open_terms = [term for term in terms if term != TRUE]
    if FALSE in open_terms:
        return FALSE
    return Term("and", "", open_terms) if len(open_terms) > 1 else next(iter(open_terms), TRUE)


def walk(*roots: Term) -> Iterator[Term]:
    """Every distinct part, each before its own parts."""
    seen: set[int] = set()
    stack = list(reversed(roots))
    while stack:
        term = stack.pop()
        if term.key not in seen:
            seen.add(term.key)
            yield term
            stack.extend(reversed(term.args))


def atoms(term: Term) -> frozenset[Term]:
    """The literals in a term, with every spelling of a number made one."""
    found = set()
    for part in walk(term):
        if part.op in ("num", "str") and _NUMBER.fullmatch(part.text):
            found.add(number(float(part.text)))
        elif part.op in LITERALS and part != NOTHING:
            found.add(part)
    return frozenset(found)


def rewrite(term: Term, change: Callable[[Term], Term], done: dict[Term, Term]) -> Term:
    """Apply `change` from the leaves up. `done` holds the results so far, and may hold substitutions."""
    if term not in done:
        args = tuple(rewrite(arg, change, done) for arg in term.args)
        done[term] = change(term if args == term.args else Term(term.op, term.text, args))
    return done[term]
