"""Assertions that run later, and fail a test only if it waits for them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.terms import NONE, TRUE, Term, walk
from raebyesd.languages.values import ANY_ERROR, lib

_SIGNALS = re.compile(r"\b(?:done|resolve|reject|end|cb|callback|next|plan)\b")
_PASSES_ON = re.compile(r"\b(?:throw|done|reject|fail|expect|assert)\b")


def promised(value: Term, start: int, reader: Reader) -> Term:
    """A promise of a value, which stands for the demands from `start` on."""
    end = len(reader.trace.demands)
    return Term("promised", f"{start} {end}", [awaited(value)]) if start < end else value


def awaited(value: Term) -> Term:
    return value.args[0] if value.op == "promised" else value


def _span(promise: Term) -> range:
    return range(*map(int, promise.text.split())) if promise.op == "promised" else range(0)


def drop(promise: Term, reader: Reader) -> Term:
    demands = reader.trace.demands
    for at in _span(promise):
        demands[at] = replace(demands[at], swallowed=reader.trace.place)
    return TRUE


def _code(function: Term, reader: Reader) -> str:
    routine = reader.world.routines.get(function)
    return routine.definition.code if routine else ""


def signals(function: Term, reader: Reader) -> bool:
    """Whether it tells the test when it has finished."""
    return function == lib("t") or bool(_SIGNALS.search(_code(function, reader)))


def chained(promise: Term, method: str, args: Sequence[Term], reader: Reader) -> Term:
    """`then`, `catch` or `finally`."""
    start, value = min(_span(promise), default=len(reader.trace.demands)), awaited(promise)
    success, failure, *_ = (NONE, *args, NONE) if method == "catch" else (*args, NONE, NONE)
    reader.trace.computed(value)
    result = value
    if failure.op == "routine":
        if not _PASSES_ON.search(_code(failure, reader)):
            drop(promise, reader)
        expected = reader.counts_assertions and success == NONE and promise.op != "promised"
        if expected:
            reader.trace.check(Term("raises", "", [value, ANY_ERROR]))
        with reader.trace.guarded(TRUE if expected else Term("failed"), reader.trace.place):
            reader.call(failure, [Term("error", "", [value])])
    if success.op == "routine":
        given = reader.call(success, [value])
        result = value if method == "finally" else given
    return result if any(signals(each, reader) for each in args) else promised(result, start, reader)


def gathered(method: str, items: Term, reader: Reader) -> Term:
    """`Promise.all` waits for each. `allSettled` lets them fail."""
    inner = [each for each in walk(items) if each.op == "promised"]
    for each in inner if method != "all" else ():
        drop(each, reader)
    plain = (
        Term(items.op, items.text, map(awaited, items.args)) if method == "all" else Term(method, "", [items])
    )
    return promised(
        plain, min((_span(each).start for each in inner), default=len(reader.trace.demands)), reader
    )


def later(function: Term, reader: Reader) -> None:
    """A timer's callback."""
    start = len(reader.trace.demands)
    if not signals(function, reader) and reader.world.dialect.asserts.search(_code(function, reader)):
        drop(promised(reader.call(function), start, reader), reader)
