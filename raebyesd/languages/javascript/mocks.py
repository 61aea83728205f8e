"""The ways in which a test puts something else in the place of the project's code."""

from __future__ import annotations

import re
from collections.abc import Sequence

from raebyesd.languages import values
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.javascript.promises import awaited
from raebyesd.languages.terms import NONE, TRUE, Term, call, callee_of
from raebyesd.languages.values import lib

_MAKER = re.compile(r"(?:vi|jest|sinon|(?:t\.)?mock)\.(\w+)")
_MODULE_MOCKS = {"mock", "doMock", "unstable_mockModule", "module"}
_REPLACES = re.compile(r"mock(?:Return|Resolved|Rejected|Implementation)\w*")
_ORIGINALS = {"importActual", "requireActual"}


def patch(target: Term, reader: Reader) -> None:
    if target.ours and not reader.trace.dead:
        reader.trace.patches[target] = reader.trace.place


def made(name: str, args: Sequence[Term], reader: Reader) -> Term | None:
    """The value of a call into a mocking library."""
    how = found[1] if (found := _MAKER.fullmatch(name)) else ""
    first, second, *_ = (*args, NONE, NONE)
    if how in _ORIGINALS or (how in _MODULE_MOCKS and args):
        module = reader.value(Term("import", first.text), reader.frame) if first.op == "str" else first
        return module if how in _ORIGINALS else _module(module, second, reader)
    if how == "mocked":
        return first
    if how in ("spyOn", "spy", "stub", "method", "replace", "replaceProperty") and second.op == "str":
        target = values.member(first, second.text)
        if how == "stub" or (args[2:] and how != "spyOn"):
            patch(target, reader)
        reader.lend(*args[2:])
        reader.trace.effect(call(lib("spy"), target, *args[2:]))
        return call(lib("spy"), target)
    if how in ("fn", "spy", "stub"):
        reader.lend(*args)
        return call(lib("Mock"), *args)
    if how in ("restoreAllMocks", "restore", "restoreAll"):
        for target in [each for each in reader.trace.patches if each not in reader.notes]:
            del reader.trace.patches[target]
    return None


def _module(module: Term, factory: Term, reader: Reader) -> Term:
    reader.trace.effect(call(lib("mock"), module, factory))
    original = Term("original", "", [module])
    exports = awaited(reader.call(factory, [original])) if factory.op == "routine" else factory
    if values.item(exports, Term("str", "spy")) == TRUE or exports == module:
        return TRUE
    named = values.item(exports, Term("str", "namedExports"))
    pairs = [each.args for each in (named if named.op == "dict" else exports).args if each.op == "pair"]
    targets = [(values.member(module, key.text), value) for key, value in pairs]
    # `vi.fn(real.f)` only watches.
    replaced = [target for target, value in targets if value not in (target, call(lib("Mock"), target))]
    for target in replaced if exports.op == "dict" else [module]:
        target = module if target.name == "default" else target
        patch(target, reader)
        reader.notes[target] = TRUE
    return TRUE


def configured(mock: Term, method: str, args: Sequence[Term], reader: Reader) -> Term | None:
    """The value of a method of a mock."""
    target = mock.args[1] if callee_of(mock) == "spy" else mock
    if method == "mockRestore":
        reader.trace.patches.pop(target, None)
    if not _REPLACES.fullmatch(method):
        return None
    if callee_of(mock) != "Mock":
        patch(target, reader)
    reader.lend(*args)
    reader.trace.effect(call(lib(method), target, *args))
    return mock
