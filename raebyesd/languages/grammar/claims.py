"""A condition, reduced to the separate things that it demands."""

from __future__ import annotations

from collections.abc import Iterator

from raebyesd.languages.terms import (
    FALSE,
    TRUE,
    Term,
    actual_first,
    callee_of,
    compare,
    negate,
    number,
    numeric,
)

ZERO, ONE = number(0), number(1)
_ABSOLUTE = ("abs", "Abs")


def claims_of(condition: Term) -> Iterator[Term]:
    if condition.op == "and":
        for part in condition.args:
            yield from claims_of(part)
    elif condition.op == "not" and condition.args[0].op in ("cmp", "and", "or", "not"):
        yield from claims_of(negate(condition.args[0]))
    elif condition.op == "cmp":
        yield from _comparison(compare(condition.text, *map(plain, condition.args)))
    else:
        yield condition


def _comparison(claim: Term) -> Iterator[Term]:
    (left, right), relation = claim.args, claim.text
    gap = left.args[-1] if callee_of(left).endswith(_ABSOLUTE) else left
    if (
        relation == "=="
        and left.op == right.op in ("tuple", "list")
        and len(left.args) == len(right.args) > 0
    ):
        for pair in zip(left.args, right.args, strict=True):
            yield from claims_of(Term("cmp", "==", pair))
    elif relation in ("==", "is") and right in (TRUE, FALSE) and left.op in ("cmp", "not"):
        yield from claims_of(left if right == TRUE else negate(left))
    elif relation in ("<", "<=") and gap is not left and (gap.op, gap.text) == ("bin", "-"):
        yield near(gap.args[0], gap.args[1], right)
    elif (relation, left) == ("<=", ONE) and callee_of(right) == "len":
        yield compare("<", ZERO, right)
    elif (relation, right) == ("!=", ZERO) and callee_of(left) == "len":
        yield compare("<", ZERO, left)
    else:
        yield claim


def near(actual: Term, expected: Term, tolerance: Term, form: str = "") -> Term:
    """`form` is `default` where the tolerance is the library's own, and `places` where it counts digits."""
    return Term("near", form, (*actual_first(plain(actual), plain(expected)), plain(tolerance), ZERO))


def plain(term: Term) -> Term:
    """2.0 and 2 are the same expectation."""
    value = numeric(term) if term.op == "num" else None
    return number(int(value)) if value is not None and value.is_integer() and abs(value) < 1e15 else term
