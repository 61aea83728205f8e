"""The parts of a claim: what it examines, what it expects, and its outline without the inputs."""

from __future__ import annotations

from collections.abc import Iterator

from raebyesd.languages.terms import COMPUTED, CONSTANT, NOTHING, Term, call, compare, rewrite

_OWN = ("routine", "double", "mock")
_TEXT_TESTS = ("startswith", "endswith")


class Loosener:
    """Takes out of a claim what a refactor changes: module paths, renamed names, the tests' own objects."""

    def __init__(self, renamed: frozenset[str], *, names_only: bool = False) -> None:
        self._names_only = names_only
        self._renamed = renamed
        self._done: dict[Term, Term] = {}

    def __call__(self, claim: Term) -> Term:
        return rewrite(claim, self._loosen, self._done)

    def _loosen(self, term: Term) -> Term:
        if term.op == "twin":
            return term.args[0]
        if term.op == "after":
            return Term("after", "", term.args)
        if term.op in _OWN and not self._names_only:
            return Term(term.op)
        if term.op in ("ref", "attr", "kw", "kind"):
            name = term.name
            # Capitals tell a constructor from a function, so a new name must keep its case.
            name = ("Renamed" if name[:1].isupper() else "renamed") if name in self._renamed else name
            return Term(term.op, name, term.args)
        if term.op == "cmp" and term.text in ("==", "!=", "is", "is not"):
            return compare(term.text, *term.args)
        return call(*term.args) if term.op == "call" else term


def subject(claim: Term) -> Term:
    """The value that a claim examines."""
    if claim.op == "cmp":
        left, right = claim.args
        on_the_right = claim.text == "matches" or (claim.text in ("in", "not in") and right.rank >= left.rank)
        return right if on_the_right or right.rank > left.rank else left
    if claim.op in ("near", "raises", "runs", "not", "or") and claim.args:
        return subject(claim.args[0]) if claim.op in ("not", "or") else claim.args[0]
    return claim


def spine(term: Term) -> Iterator[Term]:
    """A value and what it is taken from, down through receivers and library calls but not into inputs."""
    stack, seen = [term], set()
    while stack:
        if (part := stack.pop()) not in seen:
            seen.add(part)
            yield part
            if part.op == "call" and part.args[0].op != "lib":
                stack.append(part.args[0])
            elif part.op not in _OWN:
                stack += part.args


def outline(term: Term, depth: int = 6) -> Term:
    """The relation, the expected values and the last thing called or read, without what went in."""
    if term.op == "call" and term.args[0].op != "lib" and term.rank == COMPUTED:
        keeps = term.args[0].text in _TEXT_TESTS
        return Term("called", term.args[0].text, term.args[1:] if keeps else ())
    if term.op == "attr":
        return Term("attr", term.text)
    if term.op in ("raises", "runs", "error"):
        first = term.args[0]
        head = Term("called", first.args[0].text) if first.op == "call" else Term(first.op)
        return Term(term.op, "", (head, *term.args[1:]))
    if term.op in ("after", "each", "comprehension", "given", "choice") or not depth:
        return Term("called" if term.op == "call" else term.op)
    if term.rank != COMPUTED:
        return term
    return Term(term.op, term.text, (outline(arg, depth - 1) for arg in term.args))


def expectation(claim: Term) -> Term:
    """A claim with its subject left blank."""
    examined = subject(claim)
    return rewrite(claim, lambda part: part, {examined: NOTHING}) if examined != claim else claim


def is_fake(claim: Term) -> bool:
    return any(
        part.op in _OWN or (part.op == "lib" and "Mock" in part.name) for part in spine(subject(claim))
    )


def generalises(general: Term, special: Term, depth: int = 12) -> bool:
    """Whether `special` could be one row of `general`, whose table is not known."""
    if general == special:
        return True
    root = general
    while root.op in ("index", "attr") and special.rank == CONSTANT:
        root = root.args[0]
    if root.op == "each":
        return True
    alike = (general.op, general.text, len(general.args)) == (special.op, special.text, len(special.args))
    pairs = zip(general.args, special.args, strict=False)
    return alike and depth > 0 and all(generalises(a, b, depth - 1) for a, b in pairs)
