"""Every way to write an assertion, reduced to a few claims."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count

from raebyesd.languages import values
from raebyesd.languages.terms import (
    FALSE,
    NONE,
    TRUE,
    Term,
    actual_first,
    call,
    callee_of,
    compare,
    negate,
    number,
    numeric,
    rewrite,
)
from raebyesd.languages.values import each_row, item, lib, named_arguments, split_arguments

ZERO, ONE = number(0), number(1)
_RELATIONS = {
    **dict.fromkeys(["equal", "equals", "listequal", "dictequal", "tupleequal", "setequal"], "=="),
    **dict.fromkeys(["multilineequal", "sequenceequal", "arrayequal", "stringequal"], "=="),
    "notequal": "!=",
    "notequals": "!=",
    "is": "is",
    "isnot": "is not",
    "in": "in",
    "notin": "not in",
    "less": "<",
    "lessequal": "<=",
    "greater": ">",
    "greaterequal": ">=",
    "arrayless": "<",
}
# The names of the two tolerances, and their defaults: absolute, then relative.
_CLOSE = {
    "math.isclose": (("abs_tol", 0.0), ("rel_tol", 1e-9)),
    "numpy.isclose": (("atol", 1e-8), ("rtol", 1e-5)),
    "numpy.allclose": (("atol", 1e-8), ("rtol", 1e-5)),
    "numpy.testing.assert_allclose": (("atol", 0.0), ("rtol", 1e-7)),
}
_CHECKER = re.compile(r"_*(?:assert|verify_|expect_|check_)")


def claims_of(condition: Term) -> Iterator[Term]:
    """The separate things that `assert condition` demands."""
    if condition.op == "and":
        for part in condition.args:
            yield from claims_of(part)
    elif condition.op == "cmp":
        yield from _comparison(condition.text, *condition.args)
    elif condition.op == "not":
        yield from _denial(condition.args[0])
    elif condition.op == "attr" and condition.text == "called":
        yield compare("<=", ONE, _calls(condition.args[0]))
    elif condition.op == "call":
        yield from _predicate(condition)
    else:
        yield condition


def _denial(term: Term) -> Iterator[Term]:
    if term.op == "attr" and term.text == "called":
        yield compare("==", _calls(term.args[0]), ZERO)
    elif term.op in ("cmp", "and", "or", "not"):
        yield from claims_of(negate(term))
    else:
        yield negate(term)


def _predicate(term: Term) -> Iterator[Term]:
    name, (args, _) = callee_of(term), split_arguments(term.args[1:])
    if name in _CLOSE and len(args) >= 2:
        yield _close(name, term.args[1:])
    elif name == "numpy.array_equal" and len(args) == 2:
        yield from _comparison("==", *args)
    elif name == "re.search" and len(args) == 2:
        yield matches(args[1], args[0])
    elif name == "bool" and len(args) == 1:
        yield from claims_of(args[0])
    elif name == "all" and len(args) == 1 and args[0].op == "list":
        yield from claims_of(Term("and", "", args[0].args))
    elif name == "all" and len(args) == 1 and args[0].op == "comprehension" and len(args[0].args) == 2:
        yield from claims_of(args[0].args[0])
    else:
        yield term


def _comparison(relation: str, left: Term, right: Term) -> Iterator[Term]:
    if relation == "==" and lib("unittest.mock.ANY") in (left, right):
        yield TRUE
        return
    for wrapped, other in ((left, right), (right, left)):
        if relation == "==" and callee_of(wrapped) == "pytest.approx" and len(wrapped.args) > 1:
            yield from _approx(other, wrapped.args[1:])
            return
    claim = compare(relation, _plain(left), _plain(right))
    (left, right), relation = claim.args, claim.text
    sized = [side.args[1] for side in claim.args if callee_of(side) == "len" and len(side.args) == 2]
    if relation == "==" and (pairs := _pieces(left, right)):
        for pair in pairs:
            yield from _comparison("==", *pair)
    elif relation == "==" and right in (TRUE, FALSE):
        yield from claims_of(left if right == TRUE else negate(left))
    elif relation in ("==", "!=") and right == NONE:
        yield from _comparison("is" if relation == "==" else "is not", left, NONE)
    elif relation == "is not" and right == NONE and callee_of(left) == "re.search":
        yield from claims_of(left)
    elif relation == "==" and sized and right == ZERO:
        yield negate(sized[0])
    elif sized and ((relation in ("<", "!=") and ZERO in (left, right)) or (relation, left) == ("<=", ONE)):
        yield sized[0]
    elif relation in ("<", "<=") and callee_of(left) == "abs" and left.args[-1].text == "-":
        gap = left.args[-1]
        yield _near("", gap.args[0], gap.args[1], right, ZERO) if gap.op == "bin" else claim
    elif relation == "is" and callee_of(left) == "type":
        yield compare("==", left, right)
    else:
        yield claim


def _pieces(left: Term, right: Term) -> list[tuple[Term, Term]]:
    """The equalities that one between two collections comes to, where the test builds the left one."""
    if left.op == right.op in ("tuple", "list") and len(left.args) == len(right.args):
        return list(zip(left.args, right.args, strict=True))
    if left.op == right.op == "dict":
        a, b = ({pair.args[0]: pair.args[-1] for pair in side.args} for side in (left, right))
        return [(a[key], b[key]) for key in a] if a.keys() == b.keys() else []
    if right.op != "list" or not right.args:
        return []
    size = number(len(right.args))
    if left.op == "attr" and left.text == "call_args_list":
        earlier = [(unpack(left, at), each) for at, each in enumerate(right.args[:-1])]
        return [
            (_calls(left.args[0]), size),
            (Term("attr", "call_args", left.args), right.args[-1]),
            *earlier,
        ]
    if left.op == "comprehension" and len(left.args) == 2:
        element, table = left.args
        rows = (rewrite(element, lambda part: part, {each_row(table): unpack(table, at)}) for at in count())
        return [(call(lib("len"), table), size), *zip(rows, right.args, strict=False)]
    return []


def _plain(term: Term) -> Term:
    """2.0 and 2 are the same expectation."""
    if callee_of(term) == "decimal.Decimal" and numeric(term) is not None:
        digits = term.args[1].text
        trimmed = re.sub(r"\.?0*$", "", digits) if re.fullmatch(r"-?\d+\.\d+", digits) else digits
        return call(term.args[0], Term("str", trimmed))
    value = numeric(term) if term.op == "num" else None
    return number(int(value)) if value is not None and value.is_integer() and abs(value) < 1e15 else term


def _near(form: str, left: Term, right: Term, absolute: Term, relative: Term) -> Term:
    """`form` is `default` where the tolerance is the library's own, and `places` where it counts digits."""
    return Term(
        "near", form, (*actual_first(_plain(left), _plain(right)), _plain(absolute), _plain(relative))
    )


def _approx(actual: Term, args: tuple[Term, ...]) -> Iterator[Term]:
    given = named_arguments(args, "expected", "rel", "abs")
    relative = given.get("rel", ZERO if "abs" in given else number(1e-6))
    form = "" if given.keys() & {"rel", "abs"} else "default"
    expected = given.get("expected", NONE)
    pairs = [(actual, expected)]
    if expected.op in ("list", "tuple"):
        pairs = [(unpack(actual, at), each) for at, each in enumerate(expected.args)]
        yield from _comparison("==", call(lib("len"), actual), number(len(pairs)))
    for left, right in pairs:
        yield _near(form, left, right, given.get("abs", number(1e-12)), relative)


def _close(name: str, args: tuple[Term, ...]) -> Term:
    given = named_arguments(args, "left", "right", "rtol", "atol")
    tolerances = [given.get(key, number(default)) for key, default in _CLOSE[name]]
    form = "" if any(key in given for key, _ in _CLOSE[name]) else "default"
    return _near(form, given["left"], given["right"], *tolerances)


def _almost(name: str, args: tuple[Term, ...]) -> Term:
    numpy = "_" in name
    given = named_arguments(args, "left", "right", "decimal" if numpy else "places", "msg", "delta")
    if "delta" in given:
        return _near("", given["left"], given["right"], given["delta"], ZERO)
    digits = given.get("decimal" if numpy else "places")
    count = (6 if "array" in name else 7) if digits is None else numeric(digits)
    if count is None or abs(count) > 300:
        return _near("places", given["left"], given["right"], Term("digits", "", [digits or NONE]), ZERO)
    tolerance = number(float(f"{1.5 if numpy else 0.5}e{-int(count)}"))
    return _near("places" if digits else "default", given["left"], given["right"], tolerance, ZERO)


def matches(text: Term, pattern: Term) -> Term:
    if callee_of(pattern) == "re.escape":
        plain = pattern.args[-1]
        return compare("in", Term("str", plain.text.rstrip(".")) if plain.op == "str" else plain, text)
    return values.matches(text, pattern)


def _calls(mock: Term) -> Term:
    return Term("attr", "call_count", [mock])


def _mock_condition(mock: Term, name: str, args: tuple[Term, ...]) -> Term | None:
    last = compare("==", Term("attr", "call_args", [mock]), call(lib("unittest.mock.call"), *args))
    once = compare("==", _calls(mock), ONE)
    return {
        "assert_called": compare("<=", ONE, _calls(mock)),
        "assert_called_once": once,
        "assert_not_called": compare("==", _calls(mock), ZERO),
        "assert_called_with": last,
        "assert_called_once_with": Term("and", "", (once, last)),
    }.get(name)


def _library_condition(callee: Term, given: tuple[Term, ...]) -> Term | None:
    """unittest's methods, and the functions of numpy.testing, which are spelled almost alike."""
    args, _ = split_arguments(given)
    form = callee.name.removeprefix("assert").replace("_", "").lower()
    if args and form in ("true", "", "false"):
        return negate(args[0]) if form == "false" else args[0]
    if args and form in ("isnone", "isnotnone"):
        return compare("is" if form == "isnone" else "is not", args[0], NONE)
    if len(args) < 2:
        return None
    if form in _RELATIONS:
        return compare(_RELATIONS[form], args[0], args[1])
    if form in ("almostequal", "almostequals", "arrayalmostequal"):
        return _almost(callee.name, given)
    if form in ("isinstance", "notisinstance"):
        check = call(lib("isinstance"), *args[:2])
        return check if form == "isinstance" else negate(check)
    if form in ("regex", "regexpmatches"):
        return matches(args[0], args[1])
    if form == "countequal":
        return compare("==", *(_in_any_order(arg) for arg in args[:2]))
    return _close(callee.text, given) if callee.text in _CLOSE else None


def _in_any_order(items: Term) -> Term:
    if items.op in ("list", "tuple") and {each.op for each in items.args} in ({"str"}, {"num"}):
        return Term("list", "", sorted(items.args, key=lambda each: (numeric(each) or 0, each.text)))
    return call(lib("sorted"), items)


def condition_of(term: Term) -> Term | None:
    """What a call asserts, if it is an assertion. One that is not known stands for itself."""
    callee, args = term.args[0], term.args[1:]
    if callee.name == "match" and callee.args and callee.args[0].op == "caught" and args:
        return matches(call(lib("str"), error_in(callee.args[0])), args[0])
    if not _CHECKER.match(callee.name) or callee.text.startswith("subprocess."):
        return None
    if callee.op == "lib":
        return _library_condition(callee, args) or term
    known = _mock_condition(callee.args[0], callee.text, args) if callee.op == "attr" else None
    # The project's own `check_input` is more likely the subject than an assertion.
    return known or (term if "assert" in callee.name or callee.op == "routine" else None)


def error_in(caught: Term) -> Term:
    return Term("error", "", caught.args)


def unpack(value: Term, at: int) -> Term:
    return item(value, number(at))
