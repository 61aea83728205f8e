"""Whether a condition is settled by its literals alone."""

from __future__ import annotations

from raebyesd.languages.terms import (
    CONSTANT,
    CONTAINERS,
    LITERALS,
    NONE,
    SEQUENCES,
    TRUE,
    Term,
    callee_of,
    number,
    numeric,
)


def truth(term: Term) -> bool | None:
    if term.op == "not":
        inner = truth(term.args[0])
        return None if inner is None else not inner
    if term.op in ("and", "or"):
        decisive = term.op == "or"
        parts = [truth(arg) for arg in term.args]
        return decisive if decisive in parts else None if None in parts else not decisive
    if term.op == "cmp":
        return _compared(term.text, _measured(term.args[0]), _measured(term.args[1]))
    if term.op == "const":
        return term == TRUE
    if term.op in LITERALS:
        return numeric(term) != 0 if term.op == "num" else bool(term.text)
    if term.op in CONTAINERS:
        return None if any(arg.op == "star" for arg in term.args) else bool(term.args)
    return True if term.op in ("lib", "ref") and _is_class(term) else None


def _is_class(term: Term) -> bool:
    return term.name[:1].isupper() and not term.name.isupper() and not term.args


def _measured(term: Term) -> Term:
    if callee_of(term) == "len" and len(term.args) == 2 and term.args[1].op in CONTAINERS:
        return number(len(term.args[1].args))
    return term


def _compared(relation: str, left: Term, right: Term) -> bool | None:
    if relation in ("in", "not in"):
        found = _contains(right, left)
        return None if found is None else found == (relation == "in")
    if relation in ("<", "<="):
        low, high = numeric(left), numeric(right)
        return None if low is None or high is None else low < high or (relation == "<=" and low == high)
    same = equal(left, right)
    return None if same is None else same == (relation in ("==", "is"))


def equal(left: Term, right: Term) -> bool | None:
    if NONE in (left, right) and left != right:
        other = right if left == NONE else left
        built = other.op in LITERALS | CONTAINERS | {"routine", "double"} or _is_class(other)
        return False if built or (other.op == "call" and other.rank == CONSTANT) else None
    if left.rank != CONSTANT or right.rank != CONSTANT:
        return None
    if left == right:
        return None if left.op == "lib" and not _is_class(left) else True
    a, b = numeric(left), numeric(right)
    if a is not None and b is not None:
        return a == b
    if left.op == right.op and left.op in ("list", "tuple"):
        pairs = [equal(*pair) for pair in zip(left.args, right.args, strict=False)]
        return (
            False if False in pairs or len(left.args) != len(right.args) else None if None in pairs else True
        )
    flag_and_number = {left.op, right.op} == {"const", "num"}
    return False if left.op in LITERALS and right.op in LITERALS and not flag_and_number else None


def _contains(whole: Term, part: Term) -> bool | None:
    if whole.op == part.op == "str":
        return part.text in whole.text
    if whole.op not in CONTAINERS:
        return None
    items = whole.args if whole.op in SEQUENCES else [pair.args[0] for pair in whole.args]
    found = [equal(item, part) for item in items]
    return True if True in found else None if None in found else False
