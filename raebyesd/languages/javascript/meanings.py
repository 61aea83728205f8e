"""What the calls and operators in a test mean to its runner."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from raebyesd.languages import values
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.javascript import assertions, claims, mocks, promises, tables
from raebyesd.languages.javascript.lowering import NULL
from raebyesd.languages.terms import (
    FALSE,
    NONE,
    NOTHING,
    TRUE,
    Term,
    call,
    compare,
    conjunction,
    negate,
    walk,
)
from raebyesd.languages.values import lib

_SKIPPING = re.compile(r"^x(?:it|test|describe|context|specify)\b|\.(?:skip|todo|fails|failing|ignore)\b")
_SKIP_OPTIONS = ("skip", "todo", "fails", "expectFailure", "ignore")
_CONTEXT = {
    "skip",
    "todo",
    "test",
    "assert",
    "mock",
    "fail",
    "plan",
    "end",
    "pass",
    "not",
    "throws",
    "throwsAsync",
}
_CHECKER = re.compile(r"_*(?:assert|expect)[A-Z_]\w*")
_TIMERS = {"setTimeout", "setImmediate", "setInterval", "queueMicrotask", "process.nextTick"}
_LISTENS = {"on", "once", "addEventListener", "addListener", "subscribe"}
_SILENT = re.compile(r"console\.\w+|t\.(?:end|pass)|assertType")
_TYPE_CHECK = Term("types")


def meaning(term: Term, reader: Reader) -> Term | None:
    form = _FORMS.get(term.op)
    return form(term, reader) if form else None


def _attribute(term: Term, reader: Reader) -> Term | None:
    owner, word = _split(term)
    if owner.op in ("expect", "matcher"):
        return assertions.link(owner, word, reader)
    if owner == _TYPE_CHECK or word == "default":
        return owner if owner.op in ("types", "lib", "ref") else None
    if word == "should":
        return assertions.expectation(owner)
    if word == "arguments" and claims.is_a_call(owner):
        return owner
    if word == "length":
        return claims.length(owner)
    if term.op == "lib" and owner.text in ("runner", "globalThis", "global", "t", "chai"):
        if owner.text == "t" and word not in _CONTEXT and word != "expect" and word not in claims.MATCHERS:
            return reader.notes.get(term) or Term("given", word)
        return lib(word) if owner.text not in ("t", "chai") or word == "expect" else None
    return None


def _split(term: Term) -> tuple[Term, str]:
    if term.op == "attr":
        return term.args[0], term.text
    return Term(term.op, term.text.rpartition(".")[0]), term.name


def _call(term: Term, reader: Reader) -> Term | None:
    callee, *args = term.args
    if callee.op == "matcher":
        return assertions.match(callee, args, reader)
    if callee.op in ("types", "original"):
        return callee.args[0] if callee.args else callee
    if callee.op == "lib" and (known := _library(callee.text, args, reader)):
        return known
    owner, word = _split(callee) if callee.op in ("attr", "ref", "lib") else (NOTHING, "")
    if word in ("then", "catch", "finally"):
        return promises.chained(owner, word, args, reader)
    if word == "callCount" and owner.name == "mock":
        return claims.length(values.member(owner, "calls"))
    if word in _LISTENS and args and args[-1].op == "routine" and not promises.signals(args[-1], reader):
        reader.only_if_called(args[-1])
    if word == "expect" and args and callee.op == "attr":
        return _response(owner, args, reader)
    if _CHECKER.fullmatch(word) and not reader.world.constants:
        return assertions.asserted(word, args, reader) if word in claims.MATCHERS else _checked(term, reader)
    return mocks.configured(owner, word, args, reader) or tables.method(owner, word, args, reader)


def _checked(term: Term, reader: Reader) -> Term:
    reader.lend(*term.args)
    reader.trace.check(term)
    return TRUE


def _response(request: Term, args: Sequence[Term], reader: Reader) -> Term:
    """Supertest's `expect` takes a status, a body, both, or a header and its value."""
    given = [each for each in args if each.op != "routine" and lib("t") not in (each, *each.args)]
    if given and given[0].op == "num":
        reader.trace.check(claims.equals(values.member(request, "status"), given.pop(0)))
    if given:
        name = Term("str", given[0].text.lower()) if given[0].op == "str" else given[0]
        header = values.item(values.member(request, "headers"), name)
        subject = header if given[1:] else values.member(request, "body")
        reader.trace.check((claims.matches if given[-1].op == "regex" else claims.equals)(subject, given[-1]))
    reader.trace.steps += (each for each in args if each.op == "routine")
    return request


def _library(name: str, args: Sequence[Term], reader: Reader) -> Term | None:
    if reader.world.constants:
        return tables.worked_out(name, args)
    first = args[0] if args else NONE
    if name in ("expect", "expect.soft", "expect.poll", "should"):
        return assertions.expectation(
            reader.call(first) if name == "expect.poll" else promises.awaited(first)
        )
    if name == "isinstance":
        return claims.condition("instanceOf", first, args[1:])
    if name == "Promise" and first.op == "routine":
        reader.call(first, [Term("given", "resolve"), Term("given", "reject")])
        return Term("given", "promise")
    if name == "expectTypeOf":
        return _TYPE_CHECK
    if name in ("expect.assertions", "expect.hasAssertions", "t.plan"):
        reader.counts_assertions = True
        return TRUE
    if _SILENT.fullmatch(name):
        return TRUE
    if name in ("t.skip", "t.todo", "process.exit"):
        reader.trace.skip(first if args and name == "t.skip" and first.op not in ("str", "format") else TRUE)
        return TRUE
    if name in ("fail", "expect.fail", "expect.unreachable") or (name == "t" and args):
        reader.trace.fail()
        return TRUE
    if name in ("t.test", "test", "it") and args:
        with reader.apart(first):
            reader.trace.skip(_skipped(lib(name), args[1:]))
            return promises.awaited(reader.call(args[-1], [lib("t")]))
    if re.match(r"(?:chai\.|t\.)?assert\b|t\.\w+$|should\.", name):
        return assertions.asserted(name, args, reader)
    if name in _TIMERS:
        promises.later(first, reader)
    if name in ("Promise.all", "Promise.allSettled"):
        return promises.gathered(name.partition(".")[2], first, reader)
    return TRUE if name == "t" else mocks.made(name, args, reader) or tables.worked_out(name, args)


def _skipped(runner: Term, options: Sequence[Term]) -> Term:
    """The condition under which `it`, as it is modified, lets no failure count."""
    conditions = [_muted(runner)]
    for each in (each for each in options if each.op == "dict"):
        found = (values.item(each, Term("str", key)) for key in _SKIP_OPTIONS)
        conditions += (_truthy(value) for value in found if value.op != "index")
    return negate(conjunction(map(negate, conditions)))


def _truthy(value: Term) -> Term:
    """`cond && "why"` and `cond ? "why" : false` hold when the condition does."""
    reasoned = value.op in ("and", "choice") and value.args[1].op == "str"
    return value.args[0] if reasoned and value.args[2:] in ((), (FALSE,), (NONE,)) else value


def _muted(runner: Term) -> Term:
    if runner.op == "choice":
        test, taken, other = runner.args
        ways = conjunction([test, _muted(taken)]), conjunction([negate(test), _muted(other)])
        return negate(conjunction(map(negate, ways)))
    if runner.op == "call" and runner.args[0].name in ("skipIf", "runIf", "if") and runner.args[1:]:
        return runner.args[1] if runner.args[0].name == "skipIf" else negate(runner.args[1])
    if runner.op in ("attr", "call"):
        return TRUE if _SKIPPING.search(f".{runner.text}") else _muted(runner.args[0])
    if runner.op == "routine":  # the file's own stand-in, which never reaches the runner
        return FALSE if any(each.op in ("lib", "ref") for each in walk(runner)) else TRUE
    return TRUE if _SKIPPING.search(runner.text) else FALSE


def _declare(term: Term, reader: Reader) -> Term:
    reader.trace.skip(_skipped(term.args[0], term.args[1:]))
    for each in (each for each in term.args[1:] if each.op == "dict"):
        if (retries := values.item(each, Term("str", "retry"))).op != "index":
            reader.trace.effect(retries)
    return TRUE


def _titles(term: Term, reader: Reader) -> Term:
    reader.notes["titles"] = Term("str", f"{reader.frame.path}\n{term.text}")
    return TRUE


def _comparison(term: Term, reader: Reader) -> Term:
    if term.text not in ("==", "!="):
        return term
    left, right = compare("==", *term.args).args
    claim = claims.equals(left, right) if right == NONE else compare("==", left, right)
    return claim if term.text == "==" else negate(claim)


def _loose(term: Term, reader: Reader) -> Term:
    claim = term.args[0]
    if NULL not in claim.args:
        return claim
    return Term("cmp", "is" if claim.text == "==" else "is not", [claim.args[claim.args[0] == NULL], NONE])


def _store(term: Term, reader: Reader) -> Term | None:
    owner, value = term.args[0], term.args[-1]
    if owner == lib("t"):
        reader.notes[values.member(owner, term.text)] = value
        return TRUE
    if value.op == "routine" or (value.op == "call" and value.args[0] == lib("Mock")):
        mocks.patch(values.member(owner, term.text), reader)
    return None


def _new(term: Term, reader: Reader) -> Term:
    maker, *args = term.args
    if maker.op == "routine":
        return call(Term("double", "Made", [maker]), *args)
    return reader.call(maker, values.spread(args))


def _default_export(term: Term, reader: Reader) -> Term:
    module = term.args[0]
    if module.op != "module":
        return module
    return reader.world.defined(module.text, (), "default") or module


def _async(term: Term, reader: Reader) -> Term:
    value, function = term.args
    return value if promises.signals(function, reader) else promises.promised(value, int(term.text), reader)


_FORMS: dict[str, Callable[[Term, Reader], Term | None]] = {
    **dict.fromkeys(["attr", "lib", "ref"], _attribute),
    "call": _call,
    "new": _new,
    "object": lambda term, _: tables.as_dict(term.args),
    "cmp": _comparison,
    "loose": _loose,
    "store": _store,
    "declare": _declare,
    "titles": _titles,
    "async": _async,
    "default export": _default_export,
    "await": lambda term, _: promises.awaited(term.args[0]),
    "drop": lambda term, reader: promises.drop(term.args[0], reader),
    "throw": lambda _, reader: reader.notes.get(assertions.EXPECTING),
    "rows": lambda term, _: tables.argument_lists(term.text, term.args[0]),
    "variable": lambda term, reader: None if reader.world.constants else term.args[0],
}
