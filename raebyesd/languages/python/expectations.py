"""Assertions that some code raises an error or a warning."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from raebyesd.languages.python.claims import matches
from raebyesd.languages.python.imports import ancestors
from raebyesd.languages.terms import NONE, Term, call, callee_of, conjunction
from raebyesd.languages.values import lib, split_arguments
from raebyesd.trees import Tree

_EXPECTERS = {
    *("raises", "assertRaises", "assertRaisesRegex", "assertRaisesRegexp", "assert_raises"),
    *("warns", "assertWarns", "assertWarnsRegex", "deprecated_call"),
}
_FAILURES = {"AssertionError", "Exception", "BaseException", ""}


class Expectation(NamedTuple):
    kinds: tuple[Term, ...]
    pattern: Term = NONE
    call: tuple[Term, ...] = ()  # the function and its arguments, unless a `with` block is the subject
    warning: bool = False

    def of(self, subject: Term) -> Term:
        claims = [Term("raises", "", [subject, *self.kinds])]
        if self.pattern != NONE:
            claims.append(matches(call(lib("str"), Term("error", "", [subject])), self.pattern))
        return conjunction(claims)


def alternatives(errors: Term) -> tuple[Term, ...]:
    return errors.args if errors.op == "tuple" else (errors,)


def kinds_of(errors: Term, origin: str, tree: Tree) -> tuple[Term, ...]:
    def kind(error: Term) -> Term:
        bases = sorted(set(ancestors(error, origin, tree)))
        return Term("kind", error.name or str(error.key), [Term("str", base) for base in bases])

    return tuple(sorted(map(kind, alternatives(errors)), key=lambda each: each.text))


def catches_failures(errors: Iterable[Term]) -> bool:
    return any(error.op in ("lib", "kind", "const") and error.text in _FAILURES for error in errors)


def expectation_of(term: Term, origin: str, tree: Tree) -> Expectation | None:
    name = callee_of(term).rpartition(".")[2]
    if name not in _EXPECTERS:
        return None
    args, options = split_arguments(term.args[1:])
    if name == "deprecated_call":
        args.insert(0, lib("DeprecationWarning"))
    errors = args.pop(0) if args else options.get("expected_exception", lib("Warning"))
    pattern = args.pop(0) if "Regex" in name and args else options.get("match", NONE)
    keywords = [arg for arg in term.args if arg.op == "kw"] if args else []
    warning = "aises" not in name
    return Expectation(kinds_of(errors, origin, tree), pattern, (*args, *keywords), warning)
