"""What each lowered statement does to the record of a test."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from raebyesd.languages import values
from raebyesd.languages.flow import Flow
from raebyesd.languages.grammar import forms
from raebyesd.languages.terms import NONE, NOTHING, TRUE, Term, negate, walk
from raebyesd.languages.trace import Frame

if TYPE_CHECKING:
    from raebyesd.languages.grammar.reader import Reader


def _do(reader: Reader, statement: Term, frame: Frame) -> None:
    value = reader.value(statement.args[0], frame)
    reader.last = reader.last if value == TRUE else value
    if value.op == "call":
        reader.trace.ran(value)
        reader.trace.effect(value)
    elif value.op == "promised":
        reader.world.dialect.meaning(Term("drop", "", [value]), reader)


def _assign(reader: Reader, statement: Term, frame: Frame) -> None:
    value = reader.last = reader.value(statement.args[0], frame)
    if statement.args[0].op != "name":
        reader.trace.computed(value)
        while value.op in ("call", "twin") and any(
            value == held and word != statement.args[1].text for word, held in frame.names.items()
        ):
            value = Term("twin", "", [value])
    reader.assign(statement.args[1], value, frame, declare=bool(statement.text))


def _assert(reader: Reader, statement: Term, frame: Frame) -> None:
    reader.trace.check(reader.value(statement.args[0], frame))


def _fail(reader: Reader, statement: Term, frame: Frame) -> None:
    reader.trace.fail()


def _skip(reader: Reader, statement: Term, frame: Frame) -> None:
    reader.trace.skip(reader.value(statement.args[0], frame) if statement.args else TRUE)


def _leave(reader: Reader, statement: Term, frame: Frame) -> None:
    value = reader.value(statement.args[0], frame) if statement.args else NONE
    reader.last = reader.last if value == TRUE else value
    reader.trace.computed(value)
    reader.leave(statement.op.lower(), value, frame)


def _raise(reader: Reader, statement: Term, frame: Frame) -> None:
    thrown = Term("throw", "", [reader.value(statement.args[0], frame)])
    if not reader.world.dialect.meaning(thrown, reader):
        reader.trace.fail()


def _defer(reader: Reader, statement: Term, frame: Frame) -> None:
    deferred = Term("defer", "", [statement.args[0]])
    if not reader.trace.dead and not reader.world.dialect.meaning(deferred, reader):
        reader.deferred.append((statement.args[0], frame))


def _begin(reader: Reader, statement: Term, frame: Frame) -> None:
    reader.set_up = len(reader.trace.steps)
    reader.trace.unchecked.clear()


def _part(reader: Reader, statement: Term, frame: Frame) -> None:
    with reader.apart(reader.value(statement.args[0], frame)):
        reader.run(statement.args[1], frame)


def _try(reader: Reader, statement: Term, frame: Frame) -> None:
    body, target, handler, closing = statement.args
    expects = handler != NOTHING and bool(body.args) and _always_fails(body.args[-1])
    attempted = forms.block(body.args[:-1]) if expects else body
    if reader.counts_assertions and any(map(partial(_may_fail, reader), handler.args)):
        expects = expects or not any(map(partial(_may_fail, reader), walk(body)))
    passes_on = handler == NOTHING or any(map(partial(_may_fail, reader), walk(handler)))
    hides = not (expects or passes_on) or any(each.op == "return" for each in closing.args)
    place = frame.place(statement)
    # A handler that may or may not pass a failure on leaves the body's assertions in doubt.
    doubt = not (hides or expects or handler == NOTHING or any(map(_always_fails, handler.args)))
    with (
        reader.trace.swallowing(place if hides else None),
        reader.trace.guarded(negate(Term("failed")) if doubt else TRUE, place),
    ):
        reader.run(attempted, frame)
    attempt = reader.last
    if expects:
        reader.trace.place = place
        reader.trace.check(Term("raises", "", [attempt, values.ANY_ERROR]))
    if handler != NOTHING:
        reader.assign(target, Term("error", "", [attempt]), frame)
        inside = reader.branch(TRUE if expects else Term("failed"), handler, statement, frame)
        frame.names.update({k: v for k, v in inside.items() if expects or frame.names.get(k) != v})
    reader.run(closing, frame)


def _may_fail(reader: Reader, part: Term) -> bool:
    return _always_fails(part) or bool(reader.world.dialect.asserts.search(part.code))


def _always_fails(statement: Term) -> bool:
    called = statement.args[0] if statement.op in ("do", "return") and statement.args else NOTHING
    named = called.op == "call" and forms.dotted(called).rpartition(".")[2]
    failing = named in ("fail", "unreachable") or (named in ("done", "reject") and len(called.args) > 1)
    return statement.op in ("raise", "fail") or failing


FORMS: dict[str, Callable[[Reader, Term, Frame], None]] = {
    "block": lambda reader, block, frame: reader.run(block, frame),
    "do": _do,
    "assign": _assign,
    "assert": _assert,
    "fail": _fail,
    "skip": _skip,
    "return": _leave,
    "Break": _leave,
    "Continue": _leave,
    "raise": _raise,
    "defer": _defer,
    "begin": _begin,
    "part": _part,
    "try": _try,
    "if": Flow.follow_if,
    "for": Flow.follow_for,
    "while": Flow.follow_while,
}
