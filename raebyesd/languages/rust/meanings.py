"""What Rust's macros, paths, results and options mean to a test."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from raebyesd.languages import values
from raebyesd.languages.grammar import forms, native
from raebyesd.languages.grammar.claims import ZERO
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.grammar.world import Home
from raebyesd.languages.rust.cfg import holds
from raebyesd.languages.rust.layout import declarations, is_root
from raebyesd.languages.rust.manifests import known_to
from raebyesd.languages.terms import (
    CONSTANT,
    FALSE,
    NONE,
    NOTHING,
    TRUE,
    Term,
    callee_of,
    compare,
    negate,
    walk,
)

# These give the same value in another wrapping.
_SAME = {
    *("to_owned", "into", "clone", "cloned", "copied", "as_ref", "as_str", "as_slice", "as_deref", "to_vec"),
    *("iter", "into_iter", "ok", "borrow", "as_mut"),
}
_CONVERTERS = ("String.from", "Vec.from", "Box.new", "HashMap.from", "BTreeMap.from")
_EMPTY = {"Vec.new": "list", "String.new": "str"}


def meaning(term: Term, reader: Reader) -> Term | None:
    form = _FORMS.get(term.op)
    return form(term, reader) if form else None


def _home(reader: Reader) -> Home:
    frame = reader.frame
    while frame.outer:
        frame = frame.outer
    return frame if isinstance(frame, Home) else Home(frame.path, 0)


def _path(term: Term, reader: Reader) -> Term:
    first, *rest = term.text.split("::")
    if first in ("crate", "self", "super"):
        found = _module(first, _home(reader), reader)
    else:
        found = reader.value(forms.name(first), reader.frame)
    for word in rest:
        file, *scope = found.text.split("::")
        above = word == "super" and found.op == "module"
        found = (
            _module(word, Home(file, 0, scope=tuple(scope)), reader)
            if above
            else reader.world.attribute(found, word)
        )
    if found.op not in ("ref", "lib"):
        return found
    # The modules that lead to a name are no part of it.
    name = re.sub(r"^(?:[a-z_]\w*\.)+", "", found.text)
    return NONE if name == "Option.None" else Term(found.op, re.sub(r"^(?:Option|Result)\.", "", name))


def _module(word: str, home: Home, reader: Reader) -> Term:
    if word == "self" or (word == "super" and home.scope):
        return Term("module", "::".join([home.path, *home.scope[: -1 if word == "super" else None]]))
    tree = reader.world.tree
    above = [] if is_root(home.path, tree) else [path for path, _ in declarations(home.path, tree)]
    return Term("module", (above or [home.path])[0 if word == "super" else -1])


def _check(reader: Reader, condition: Term) -> Term:
    return native.fail(reader) if condition == FALSE else native.check(reader, condition)


def _macro(term: Term, reader: Reader) -> Term:
    name, args = term.text, [each for each in term.args if each != NOTHING]
    local = reader.value(forms.name(f"{name}!"), reader.frame)
    own = local if local.op != "ref" else reader.world.lookup(_home(reader), name)
    if (own.op, own.text) == ("routine", "macro"):
        return reader.call(own, args)
    form = re.sub(r"^(?:debug|prop)_", "", name) if own.op != "rules" else ""
    if form == "assert" and args:
        return _check(reader, args[0])
    if form in ("assert_eq", "assert_ne") and len(args) > 1:
        return _check(reader, _equal("==" if form == "assert_eq" else "!=", args[0], args[1]))
    made = Term("call", "", [own if own.op == "rules" else values.lib(f"{name}!"), *args])
    if own.op == "rules" and not own.text and name.startswith("assert"):
        return NONE
    return _check(reader, made) if "assert" in name or (own.op == "rules" and own.text) else made


def _cfg(term: Term, reader: Reader) -> Term:
    """In the source, both sides of a `cfg` are code that someone runs."""
    known = (
        None if reader.world.constants else holds(term.text, known_to(reader.frame.path, reader.world.tree))
    )
    return Term("cfg", term.text) if known is None else TRUE if known else FALSE


def _wrapping(term: Term) -> str:
    return callee_of(term) if callee_of(term) in ("Ok", "Some", "Err") and len(term.args) == 2 else ""


def _is_ok(value: Term) -> Term:
    if value == NONE or _wrapping(value):
        return TRUE if _wrapping(value) in ("Ok", "Some") else FALSE
    return negate(_is_ok(value.args[0])) if value.op == "flipped" else Term("is_ok", "", [value])


def _inside(op: str, value: Term) -> Term:
    if value.op == "flipped":
        return _inside("err", value.args[0])
    return value.args[1] if _wrapping(value) else Term(op, "", [value])


def _equal(relation: str, left: Term, right: Term) -> Term:
    """`x == Ok(1)` demands what `x.unwrap() == 1` does."""
    for value, other in ((left, right), (right, left)):
        if _wrapping(other) or (other == NONE and value.op != "ok"):
            good = _is_ok(other) == TRUE
            parts = [_is_ok(value) if good else negate(_is_ok(value))]
            if other != NONE and other.args[1] != NONE:
                parts.append(_equal("==", _inside("ok" if good else "err", value), other.args[1]))
            same = native.simplified(Term("and", "", parts))
            return same if relation == "==" else negate(same)
    return native.equality(relation, left, right)


def _unwrap(value: Term, reader: Reader, *, good: bool = True) -> Term:
    """That set-up with the standard library gave no error says nothing about the project."""
    reader.trace.computed(value)
    if value.ours and not _wrapping(value) and not reader.world.constants:
        native.check(reader, _is_ok(value) if good else negate(_is_ok(value)))
    return _inside("ok" if good else "err", value)


def _call(term: Term, reader: Reader) -> Term | None:
    callee, args = term.args[0], term.args[1:]
    if callee.op == "attr":
        return _method(callee.text, callee.args[0], args, reader)
    if callee.op == "ref" and "." in callee.text and callee.text.partition(".")[0].isupper():
        owner, _, name = callee.text.rpartition(".")
        if found := _method(name, Term("ref", owner), args, reader):
            return found
    if callee.name == "catch_unwind" and args:
        return _caught(args[0], reader)
    if args and (callee.text in _CONVERTERS or callee.name == "AssertUnwindSafe"):
        return _table(args[0]) if "Map" in callee.text else args[0]
    if reader.world.constants and _wrapping(term) in ("Ok", "Some"):
        return args[0]  # what a test expects of the source is the value inside
    plain = all(each.rank == CONSTANT for each in args)
    if callee.op == "ref" and callee.name in ("new", "from") and plain and args:
        return _new(Term("new", "", [Term("ref", callee.text.rpartition(".")[0]), *args]), reader)
    return Term(_EMPTY[callee.text]) if callee.text in _EMPTY else None


def _table(rows: Term) -> Term:
    pairs = rows.op == "list" and all(each.op == "tuple" and len(each.args) == 2 for each in rows.args)
    return Term("dict", "", (Term("pair", "", each.args) for each in rows.args)) if pairs else rows


def _method(name: str, value: Term, args: Sequence[Term], reader: Reader) -> Term | None:
    if name in ("unwrap", "expect", "unwrap_err", "expect_err"):
        return _unwrap(value, reader, good=not name.endswith("err"))
    if name == "unwrap_or_else" and args and _always_panics(args[0], reader):
        return _unwrap(value, reader)
    if name == "contains" and len(args) == 1:
        return Term("cmp", "in", [args[0], value])
    if name == "for_each" and len(args) == 1 and args[0].op == "routine":
        for row in values.rows_of(value) or [values.each_row(value)]:
            reader.call(args[0], [row])
        return NONE
    if name in ("all", "any") and len(args) == 1 and args[0].op == "routine" and value.op == "list":
        return Term("and" if name == "all" else "or", "", [reader.call(args[0], [row]) for row in value.args])
    if args:
        return None
    if name in _SAME or (name == "to_string" and value.op == "str"):
        return value
    return _METHODS[name](value) if name in _METHODS else None


def _always_panics(function: Term, reader: Reader) -> bool:
    routine = reader.world.routines.get(function)
    return bool(routine and any(each.op == "raise" for each in routine.definition.args[1].args))


def _caught(function: Term, reader: Reader) -> Term:
    """An assertion inside counts only if the test goes on to demand that nothing panicked."""
    body = reader.frame.body or NOTHING
    passed_on = any(
        re.search(r"resume_unwind|assert!\(.*is_ok\(\)|\)\s*\.(?:unwrap\(\)|expect\(.*\));$", each.code)
        and re.search(r"unwind|is_ok", each.code)
        for each in walk(body)
    )
    with reader.trace.swallowing(None if passed_on else reader.trace.place):
        result = reader.call(function)
    return Term("caught", "", [reader.last if result in (NONE, TRUE) else result])


def _new(term: Term, reader: Reader) -> Term:
    kind, *items = term.args
    if kind.op == "double" and all(each.op == "kw" for each in items):
        return forms.record(sorted(((each.text, each.args[0]) for each in items), key=lambda each: each[0]))
    if reader.world.constants:
        return Term("list", "", (each.args[0] if each.op == "kw" else each for each in items))
    return Term("call", "", [kind, *sorted(items, key=lambda each: each.text * (each.op == "kw"))])


def _throw(term: Term, reader: Reader) -> Term:
    if reader.trace.swallowed and not reader.trace.conditions:
        reader.last = term
    return native.fail(reader)


def _range(term: Term, reader: Reader) -> Term:
    return Term("call", "", [values.lib("range"), *term.args])


_METHODS: dict[str, Callable[[Term], Term]] = {
    **dict.fromkeys(["is_ok", "is_some"], _is_ok),
    **dict.fromkeys(["is_err", "is_none"], lambda value: negate(_is_ok(value))),
    "err": lambda value: Term("flipped", "", [value]),
    "len": native.length,
    "is_empty": lambda value: compare("==", native.length(value), ZERO),
    "abs": lambda value: Term("call", "", [values.lib("abs"), value]),
    "enumerate": lambda value: Term("call", "", [values.lib("enumerate"), value]),
}
_FORMS: dict[str, Callable[[Term, Reader], Term | None]] = {
    **dict.fromkeys(["ok", "err"], lambda term, _: _inside(term.op, term.args[0])),
    "path": _path,
    "macro": _macro,
    "call": _call,
    "cfg": _cfg,
    "new": _new,
    "range": _range,
    "throw": _throw,
    "unwrap": lambda term, reader: _unwrap(term.args[0], reader),
    "is_ok": lambda term, _: _is_ok(term.args[0]),
    "size": lambda term, _: native.length(term.args[0]),
    "last": lambda _, reader: reader.last,
    "held": lambda term, _: native.held(term),
    "not": lambda term, _: negate(term.args[0]),
    "cmp": lambda term, _: (
        _equal(term.text, *term.args) if term.text in ("==", "!=") else native.equality(term.text, *term.args)
    ),
}
