"""Questions about lowered statements that need no names resolved."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from raebyesd.languages.terms import FALSE, Term, number, walk

_BINDERS = {"assign": slice(1, None), "for": slice(1), "clause": slice(1), "item": slice(1, 2)}


def last_name(term: Term) -> str:
    """`c`, for `a.b.c` and for `a.b.c(...)`."""
    return (term.args[0] if term.op == "call" else term).name


def decorators(definition: Term) -> list[Term]:
    return [each.args[0] for each in definition.args[0].args]


def own_parts(body: Term) -> Iterator[Term]:
    """Every part of a body, less those of the functions and classes that it defines."""
    stack = [body]
    while stack:
        yield (term := stack.pop())
        if term.op not in ("def", "class", "lambda"):
            stack.extend(reversed(term.args))


@lru_cache(maxsize=4096)
def yields(body: Term) -> bool:
    return any(part.op == "yield" for part in own_parts(body))


@lru_cache(maxsize=4096)
def checks(body: Term) -> bool:
    return any(part.op == "assert" or part.text.startswith(("assert", "raises")) for part in walk(body))


@lru_cache(maxsize=4096)
def free_names(definition: Term) -> frozenset[str]:
    used, bound = set(), set()
    for part in walk(definition):
        if part.op == "name":
            used.add(part.text)
        elif part.op in ("param", "named", "rest", "options", "def", "class"):
            bound.add(part.text)
        elif part.op in _BINDERS:
            targets = (each for target in part.args[_BINDERS[part.op]] for each in _targets(target))
            bound.update(each.text for each in targets)
    return frozenset(used - bound)


def _targets(target: Term) -> Iterator[Term]:
    if target.op == "name":
        yield target
    elif target.op in ("tuple", "list", "star"):
        for part in target.args:
            yield from _targets(part)


@lru_cache(maxsize=4096)
def shared_names(definition: Term) -> frozenset[str]:
    """The names that it declares `nonlocal`."""
    declarations = [part for part in walk(definition) if part.op == "Nonlocal"]
    return frozenset(part.text for part in walk(*declarations) if part.op == "name")


def always_fails(statement: Term) -> bool:
    if statement.op == "assert":
        return statement.args[0] in (FALSE, number(0))
    name = last_name(statement.args[0]) if statement.op in ("do", "raise") else ""
    return name in ("fail", "AssertionError")


def passes_on(handler: Term, function: Term | None) -> bool:
    """Whether an `except` clause still fails the test, at once or through a variable checked later."""
    parts = list(own_parts(handler))
    if any(always_fails(p) or (p.op == "raise" and last_name(p.args[0]) != "SkipTest") for p in parts):
        return True
    kept = {p.args[0].text for p in parts if p.op == "attr" and p.text in ("append", "add")}
    kept.update(p.args[1].text for p in parts if p.op == "assign")
    verdicts = [
        part
        for part in (own_parts(function) if function and kept else ())
        if part.op in ("assert", "raise")
        or (part.op == "do" and checks(part))
        or (part.op == "if" and any(map(always_fails, part.args[1].args)))
    ]
    return any(part.op == "name" and part.text in kept for part in walk(*verdicts))
