"""What the matchers of Jest, Vitest and Chai, and the methods of `assert`, demand of a value."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from raebyesd.languages import values
from raebyesd.languages.grammar.claims import ONE, ZERO, near
from raebyesd.languages.javascript.lowering import NULL
from raebyesd.languages.terms import (
    FALSE,
    NONE,
    TRUE,
    Term,
    call,
    callee_of,
    compare,
    conjunction,
    negate,
    number,
    numeric,
    walk,
)
from raebyesd.languages.values import ANY_ERROR, lib

_PRIMITIVES = {"String", "Number", "Boolean", "Function", "BigInt", "Symbol"}


def length(value: Term) -> Term:
    rows = values.rows_of(value) if value.op == "list" else None
    return call(lib("len"), value) if rows is None else number(len(rows))


def part(owner: Term, key: Term) -> Term:
    """A property, however it is spelled."""
    found = values.item(owner, key)
    if found.op != "index" or key.op != "str":
        return found
    return length(owner) if key.text == "length" else values.member(owner, key.text)


def is_a_call(value: Term) -> bool:
    """Whether it is one entry in the record of a mock's calls."""
    return value.op == "index" and value.args[0].name == "calls"


def equals(actual: Term, expected: Term) -> Term:
    if expected == NONE:
        return Term("cmp", "is", [actual, NONE])
    if is_a_call(actual) and expected.op == "list":
        calls = actual.args[0]
        return conjunction(
            [compare("==", actual, expected), compare("<", ZERO, length(calls)), contains(calls, expected)]
        )
    if expected == Term("list"):
        return compare("==", length(actual), ZERO)
    if any(callee_of(each).startswith("expect.") for each in walk(expected)):
        return _pattern(actual, expected, whole=True)
    return compare("==", actual, expected)


def _same(actual: Term, expected: Term) -> Term:
    """Identity says more than equality only of an object."""
    return (
        Term("cmp", "is", [actual, expected]) if expected.op in ("list", "dict") else equals(actual, expected)
    )


def _pattern(actual: Term, expected: Term, *, whole: bool) -> Term:
    """An expectation that may leave parts open."""
    inner = equals if whole else _has
    if form := _ASYMMETRIC.get(callee_of(expected).removeprefix("expect.")):
        return form(actual, *expected.args[1:], NONE, NONE)
    if expected.op == "list" and values.rows_of(expected) is not None:
        items = (inner(values.item(actual, number(at)), each) for at, each in enumerate(expected.args))
        return conjunction([compare("==", length(actual), length(expected)), *items])
    if expected.op == "dict" and all(each.op == "pair" for each in expected.args):
        keys = Term("list", "", (each.args[0] for each in expected.args))
        closed = [compare("==", call(lib("Object.keys"), actual), keys)] if whole else []
        return conjunction([*(inner(part(actual, p.args[0]), p.args[1]) for p in expected.args), *closed])
    return compare("==", actual, expected)


def _has(actual: Term, expected: Term, *_: Term) -> Term:
    nested = expected.op in ("dict", "list") and expected != Term("list")
    return _pattern(actual, expected, whole=False) if nested else equals(actual, expected)


def contains(whole: Term, item: Term, *_: Term) -> Term:
    return Term("cmp", "in", [item, whole])


def matches(text: Term, pattern: Term, *_: Term) -> Term:
    if callee_of(pattern) == "RegExp" and len(pattern.args) == 2:
        pattern = pattern.args[1]
    if pattern.op != "regex":
        return contains(text, pattern) if pattern.op == "str" else Term("cmp", "matches", [pattern, text])
    written, _slash, flags = pattern.text[1:].rpartition("/")
    return values.matches(text, Term("str", f"(?{flags}){written}" if flags.strip("gu") else written))


def _is_a(value: Term, kind: Term, *_: Term) -> Term:
    if value.op == "error" and kind.op != "str":
        return raises(value.args[0], kind)
    if kind.op == "lib" and kind.text in _PRIMITIVES:
        kind = Term("str", kind.text.lower())
    if kind in (lib("Array"), Term("str", "array")):
        return call(lib("isinstance"), value, lib("Array"))
    return (
        compare("==", call(lib("typeof"), value), kind)
        if kind.op == "str"
        else call(lib("isinstance"), value, kind)
    )


def _close(actual: Term, expected: Term, digits: Term, *_: Term) -> Term:
    count = 2 if digits == NONE else numeric(digits)
    known = count is not None and abs(count) < 300
    tolerance = number(float(f"0.5e{-int(count or 0)}")) if known else Term("digits", "", [digits])
    return near(actual, expected, tolerance, "default" if digits == NONE else "places")


def _members(actual: Term, items: Term, *_: Term) -> Term:
    rows = values.rows_of(items)
    return (
        conjunction(contains(actual, each) for each in rows)
        if rows is not None
        else contains(actual, values.each_row(items))
    )


def _property(owner: Term, path: Term, *rest: Term) -> Term:
    keys = [Term("str", key) for key in path.text.split(".")] if path.op == "str" else path.args or [path]
    for key in keys:
        owner = part(owner, key)
    return equals(owner, rest[0]) if len(rest) > PADDING else _defined(owner)


def _defined(value: Term, *_: Term) -> Term:
    return Term("cmp", "is not", [value, NONE])


def calls_of(mock: Term) -> Term:
    return values.member(values.member(mock, "mock"), "calls")


def _called(mock: Term, *_: Term) -> Term:
    return compare("<", ZERO, length(calls_of(mock)))


def _called_with(mock: Term, *args: Term) -> Term:
    return conjunction([_called(mock), contains(calls_of(mock), Term("list", "", args[:-PADDING]))])


def _nth_call(mock: Term, at: Term, args: Sequence[Term]) -> Term:
    return equals(values.item(calls_of(mock), at), Term("list", "", args[:-PADDING]))


def _times(mock: Term, count: Term, *_: Term) -> Term:
    return compare("==", length(calls_of(mock)), count)


def raises(subject: Term, *wanted: Term) -> Term:
    """Each of `wanted` is a class, a message, a pattern or the error's properties."""
    error = Term("error", "", [subject])
    kind, claims = ANY_ERROR, []
    for each in wanted:
        message = values.member(error, "message")
        if each.op in ("lib", "ref", "double"):
            kind = _kind(each.name)
        elif each.op in ("str", "regex", "format"):
            claims.append(matches(message, each) if each.op == "regex" else contains(message, each))
        elif each.op == "dict":
            for key, value in (pair.args for pair in each.args if pair.op == "pair"):
                kind = _kind(value.text) if (key.text, value.op) == ("name", "str") else kind
                if key.text != "name":
                    claims.append((matches if value.op == "regex" else equals)(part(error, key), value))
        elif each.op == "call" and each.args[0].name.endswith("Error") and each.args[1:]:
            kind = _kind(each.args[0].name)
            claims.append(equals(message, each.args[1]))
        elif each != NONE:
            claims.append(equals(error, each))
    return conjunction([Term("raises", "", [subject, kind]), *claims])


def _kind(name: str) -> Term:
    return ANY_ERROR if name == "Error" else Term("kind", name, [Term("str", "Error")])


def _ordered(relation: str) -> Form:
    return lambda value, bound, *_: compare(relation, value, bound)


def _is(constant: Term) -> Form:
    return lambda value, *_: equals(value, constant)


def _table(forms: dict[str, Form]) -> dict[str, Form]:
    return {name: form for names, form in forms.items() for name in names.split()}


# A form takes the value, the matcher's arguments, and this many NONE for those that were left out.
PADDING = 2
Form = Callable[..., Term]

_ASYMMETRIC = _table(
    {
        "any": _is_a,
        "anything": _defined,
        "objectContaining": _has,
        "arrayContaining": _members,
        "stringContaining": contains,
        "stringMatching": matches,
        "closeTo": _close,
    }
)
# These read as properties in Chai.
FLAGS = _table(
    {
        "toBeTruthy ok isOk assert truthy": lambda value, *_: value,
        "toBeFalsy isNotOk notOk falsy ifError": lambda value, *_: negate(value),
        "true isTrue": _is(TRUE),
        "false isFalse": _is(FALSE),
        "toBeNull null isNull": _is(NULL),
        "toBeUndefined undefined isUndefined": _is(NONE),
        "toBeNaN NaN isNaN": _is(lib("NaN")),
        "toBeDefined exist exists isDefined": _defined,
        "empty isEmpty": _is(Term("list")),
        "toHaveBeenCalled toBeCalled called": _called,
        "toHaveBeenCalledOnce calledOnce": lambda mock, *_: _times(mock, ONE),
        "calledTwice": lambda mock, *_: _times(mock, number(2)),
    }
)
MATCHERS = FLAGS | _table(
    {
        "toBe equal equals eq strictEqual is": lambda actual, expected, *_: _same(actual, expected),
        "toEqual toStrictEqual eql eqls deepEqual deepStrictEqual same strictSame assertEquals": (
            lambda actual, expected, *_: equals(actual, expected)
        ),
        "toMatchObject partialDeepStrictEqual containSubset like deepInclude": _has,
        "toContain toContainEqual string": contains,
        "include includes contain contains": lambda whole, item, *_: (
            _has if item.op == "dict" else contains
        )(whole, item),
        "toMatch match matches regex": matches,
        "toHaveLength length lengthOf": lambda value, size, *_: compare("==", length(value), size),
        "toHaveProperty property propertyVal": _property,
        "toBeInstanceOf toBeTypeOf instanceof instanceOf a an typeOf": _is_a,
        "toBeCloseTo": _close,
        "closeTo approximately": lambda actual, expected, delta, *_: near(actual, expected, delta),
        "toBeGreaterThan above gt greaterThan isAbove": _ordered(">"),
        "toBeGreaterThanOrEqual least gte greaterThanOrEqual isAtLeast": _ordered(">="),
        "toBeLessThan below lt lessThan isBelow": _ordered("<"),
        "toBeLessThanOrEqual most lte lessThanOrEqual isAtMost": _ordered("<="),
        "within": lambda value, low, high, *_: conjunction(
            [compare("<=", low, value), compare("<=", value, high)]
        ),
        "toBeOneOf oneOf": lambda value, items, *_: contains(items, value),
        "includeMembers": _members,
        "members sameMembers": lambda value, items, *_: conjunction(
            [_members(value, items), compare("==", length(value), length(items))]
        ),
        "toHaveBeenCalledTimes toBeCalledTimes callCount": _times,
        "toHaveBeenCalledWith toBeCalledWith calledWith calledWithExactly": _called_with,
        "toHaveBeenCalledExactlyOnceWith calledOnceWith": lambda mock, *args: conjunction(
            [_times(mock, ONE), _called_with(mock, *args)]
        ),
        "toHaveBeenLastCalledWith lastCalledWith": lambda mock, *args: _nth_call(mock, number(-1), args),
        "toHaveBeenNthCalledWith nthCalledWith": lambda mock, at, *args: _nth_call(
            mock, number((values.whole(at) or 1) - 1) if at.op == "num" else at, args
        ),
    }
)


def condition(name: str, value: Term, args: Sequence[Term]) -> Term:
    """A matcher that is not known stands for itself."""
    if form := MATCHERS.get(name):
        return form(value, *args, *[NONE] * PADDING)
    return call(Term("attr", name, [value]), *args)
