"""What Go's operators, its `testing` package and its standard library mean to a test."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence

from raebyesd.languages import values
from raebyesd.languages.go.assertions import call, condition_of, contains, equal
from raebyesd.languages.go.expressions import NUMBERS
from raebyesd.languages.go.statements import FAILURES, T
from raebyesd.languages.grammar import native
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.grammar.world import Home
from raebyesd.languages.terms import FALSE, NONE, NOTHING, TRUE, Term, negate, number, walk

ASSERTS = re.compile(
    r"\b(?:t|tb|tt)\.(?:Error|Fa[it])|\b(?:assert|require)\b|\bRequire\(|\w\((?:t|tb),|\b(?:s|suite)\.[A-Z]"
)
PACKAGE = Term("ref", "")
_ASSERTER = values.lib("assertions")
_HERE = {"runtime.GOOS": sys.platform, "runtime.Compiler": "gc"}
_QUIET = ("Helper", "Parallel", "Log", "Logf")
_EQUALS = ("reflect.DeepEqual", "bytes.Equal", "cmp.Equal", "slices.Equal", "maps.Equal", "errors.Is")
_CHECKER = re.compile(r"assert|check|verify|expect|match|equal|require", re.I)
_TESTIFY = re.compile(
    r"(?:Not|No)?(?:Equal|Nil|Error|True|False|Len|Empty|Contains|Zero|Greater|Less|InDelta|Elements|Panics|Fail)\w*"
)


def named(op: str, name: str) -> Term:
    """A capital only exports a name in Go, so the term says that it is no class."""
    return Term(op, name, [NOTHING] if name.rpartition(".")[2][:1].isupper() else [])


def meaning(term: Term, reader: Reader) -> Term | None:
    form = _FORMS.get(term.op)
    return form(term, reader) if form else None


def _name(term: Term, reader: Reader) -> Term:
    return Term("str", _HERE[term.text]) if term.text in _HERE else named(term.op, term.text.lstrip("."))


def _matters(claim: Term) -> bool:
    """That set-up with the standard library gave no error says nothing about the project."""
    plumbing = claim.op == "cmp" and claim.text == "is" and not claim.ours
    return not plumbing or any(part.op in ("given", "after", "each") for part in walk(claim))


def _check(reader: Reader, condition: Term) -> Term:
    return native.fail(reader, _matters) if condition == FALSE else native.check(reader, condition, _matters)


def _is_t(term: Term) -> bool:
    return (term.op, term.text) == (T.op, T.text) or (
        term.op == "attr" and term.text in ("t", "tb", "T", "TB")
    )


def _call(term: Term, reader: Reader) -> Term | None:
    callee, args = term.args[0], term.args[1:]
    if callee.op == "attr" and (found := _method(callee, args, reader)):
        return found
    library, _, name = callee.text.rpartition(".") if callee.op == "lib" else ("", "", "")
    if library == T.text or (callee.op == "attr" and _is_t(callee.args[0])):
        return _of_t(callee.name, args, reader)
    if library == _ASSERTER.text:
        return _check(reader, condition_of(name, args))
    if library in ("assert", "require", "is") and args and _is_t(args[0]):
        return _ASSERTER if name == "New" else _check(reader, condition_of(name, args[1:]))
    if library == "log" and name.startswith(("Fatal", "Panic")):
        return native.fail(reader, _matters)
    if _CHECKER.search(callee.text) and any(map(_is_t, args)):
        return _check(reader, Term("call", "", [each for each in term.args if not _is_t(each)]))
    return _of_library(term, reader) if callee.op == "lib" else None


def _of_t(name: str, args: Sequence[Term], reader: Reader) -> Term | None:
    trace = reader.trace
    if name in FAILURES:
        return native.fail(reader, _matters)
    if name in ("Skip", "Skipf", "SkipNow"):
        trace.skip()
    elif name == "Run" and len(args) == 2:
        # Sub-tests are meant to stand alone, so their order and number are no part of a demand.
        state, used = trace.state, {key: list(uses) for key, uses in trace.used_by.items()}
        reader.part(args[0], args[1], [T])
        trace.state, trace.used_by = state, used
    elif name not in _QUIET:
        return None
    return TRUE


def _method(callee: Term, args: Sequence[Term], reader: Reader) -> Term | None:
    """Of a type that the tests define. Only one that asserts is followed."""
    receiver = callee.args[0]
    base = receiver.args[0] if receiver.op == "after" else receiver
    is_suite = base.op == "given" and base.text.startswith("suite:")
    if not (is_suite or (base.op == "dict" and base.text)):
        return None
    world, here = reader.world, reader.frame.path
    key = (), base.text.removeprefix("suite:"), callee.text
    for path in (
        here,
        *(each for each in world.dialect.neighbours(here, world.tree) if each.endswith("_test.go")),
    ):
        for unit in world.module(path).named.get(key, ()):
            follows = ASSERTS.search(unit.text)
            return reader.call(reader.value(unit.term, Home(path, 0)), [receiver, *args]) if follows else None
    if is_suite and _TESTIFY.fullmatch(callee.text):
        return _check(reader, condition_of(callee.text, args))
    if is_suite and callee.text == "Run":
        return _of_t("Run", args, reader)
    return {"T": T, "Require": _ASSERTER, "Assert": _ASSERTER}.get(callee.text) if is_suite else None


def _of_library(term: Term, reader: Reader) -> Term | None:
    name, args = term.args[0].text, term.args[1:]
    if len(args) == 1 and (name == "string" or NUMBERS.fullmatch(name)):
        return args[0]
    if len(args) == 2 and name in _EQUALS:
        return equal("==", *args)
    if len(args) == 2 and name in ("strings.Contains", "bytes.Contains", "slices.Contains"):
        return contains(*args)
    if len(args) == 1 and name == "len":
        return native.length(args[0])
    if name == "append" and args and (args[0].op == "list" or args[0] == NONE):
        return Term("list", "", [*args[0].args, *args[1:]])
    if name == "recover":
        return Term("error", "", reader.trace.steps[-1:] or [NOTHING])
    # These only read what they are given.
    return term if name.startswith(("fmt.S", "strings.", "reflect.", "cmp.", "range")) else None


def _new(term: Term, reader: Reader) -> Term:
    kind, items = term.args[0], term.args[1:]
    if kind.op == "struct":
        given = {each.text: each.args[0] for each in items if each.op == "kw"}
        given = given or {slot.text: each for slot, each in zip(kind.args, items, strict=False)}
        pairs = (
            Term("pair", "", [Term("str", slot.text), given.get(slot.text, slot.args[0])])
            for slot in kind.args
        )
        return Term("dict", kind.text, pairs)
    if kind.op == "map" or (items and all(each.op == "pair" for each in items)):
        return Term(
            "dict",
            "",
            (
                Term("pair", "", [reader.value(Term("name", each.text), reader.frame), *each.args])
                if each.op == "kw"
                else each
                for each in items
            ),
        )
    if kind.op == "sequence" or reader.world.constants:
        return Term("list", "", (each.args[0] if each.op == "kw" else each for each in items))
    reader.lend(*items)
    return Term(
        "call",
        "",
        [
            Term(kind.op, kind.text) if kind.op in ("ref", "lib") else kind,
            *sorted(items, key=lambda each: each.text * (each.op == "kw")),
        ],
    )


def _range(term: Term, reader: Reader) -> Term:
    """The rows of a `range` that takes only the keys, or only the values."""
    table = term.args[0]
    if table.op == "dict" and all(each.op == "pair" for each in table.args):
        return Term("list", "", (each.args[term.op == "values"] for each in table.args))
    if term.op == "values":
        return table
    return call("range", number(0), table if table.op == "num" else native.length(table))


def _results(term: Term, reader: Reader) -> Term:
    value = term.args[0]
    reader.trace.computed(value)
    return Term("tuple", "", (native.result(value, at) for at in range(int(term.text))))


def _printed(term: Term, reader: Reader) -> Term:
    prints = (
        each for each in reader.trace.steps if each.op == "call" and each.args[0].text.startswith("fmt.Print")
    )
    return Term(term.op, term.text, prints)


_FORMS: dict[str, Callable[[Term, Reader], Term | None]] = {
    **dict.fromkeys(["ref", "lib"], _name),
    **dict.fromkeys(["keys", "values"], _range),
    "call": _call,
    "new": _new,
    "results": _results,
    "printed": _printed,
    "element": lambda term, _: (
        term.args[0].args[-1] if term.args[0].op in ("sequence", "map") else term.args[0]
    ),
    "held": lambda term, _: native.held(term),
    "not": lambda term, _: negate(term.args[0]),
    "cmp": lambda term, _: (
        equal(term.text, *term.args) if term.text in ("==", "!=") else native.equality(term.text, *term.args)
    ),
    "throw": lambda _, reader: native.fail(reader, _matters),
}
