"""Whether one claim demands at least as much as another."""

from __future__ import annotations

from enum import Enum, auto

from raebyesd.languages.terms import (
    COMPUTED,
    CONSTANT,
    CONTAINERS,
    LITERALS,
    NONE,
    Term,
    callee_of,
    number,
    numeric,
    rewrite,
    walk,
)
from raebyesd.languages.truth import truth
from raebyesd.languages.values import item
from raebyesd.rules.shapes import spine, subject

# Equal values may still differ in these.
_BEYOND_EQUALITY = {"isinstance", "type", "repr", "hash", "id", "str"}

_COLLECTORS = {"list", "tuple", "sorted"}


class Follows(Enum):
    SURELY = auto()
    IF_TRUE = auto()  # the value is pinned, so the other claim adds nothing unless it is false


def pin(claim: Term) -> tuple[Term, Term] | None:
    """The value that a claim fixes exactly, and what it fixes it to."""
    if claim.op == "cmp" and claim.text in ("==", "is") and claim.args[0] not in walk(claim.args[1]):
        return claim.args[0], claim.args[1]
    return None


def follows(weak: Term, strong: Term) -> Follows | None:
    if weak == strong:
        return Follows.SURELY
    if weak.op == "or":
        return next(filter(None, (follows(part, strong) for part in weak.args)), None)
    if strong.op == "or":
        return Follows.SURELY if all(follows(weak, part) is Follows.SURELY for part in strong.args) else None
    if _ranks_below(weak, strong):
        return Follows.SURELY
    pinned = pin(strong)
    return (_given_pin(weak, *pinned) or _given_items(weak, *pinned)) if pinned else None


def looks_only_at_value(claim: Term) -> bool:
    """Whether any equal value would satisfy the claim too."""
    return not _asks_more(claim) and not any(part.op == "attr" for part in spine(claim))


def unordered(value: Term) -> Term:
    """The collection behind `sorted(...)` and its like."""
    return value.args[1] if callee_of(value) in _COLLECTORS and len(value.args) == 2 else value


def _given_items(claim: Term, value: Term, expected: Term) -> Follows | None:
    """A pin on all the items of a collection settles its size and its members."""
    items, examined = unordered(value), subject(claim)
    counted = callee_of(examined) in ("len", "sum", "min", "max") and examined.args[-1] == items
    if items != value and (counted or (examined == items and claim.text in ("in", "not in"))):
        return _given_pin(claim, items, expected)
    return None


def _ranks_below(weak: Term, strong: Term) -> bool:
    if weak.op == "cmp" and weak.text == "is not" and weak.args[1] == NONE:
        return _rules_out_none(strong, weak.args[0])
    if weak.op == strong.op == "raises" and weak.args[0] == strong.args[0]:
        accepted = {kind.text for kind in weak.args[1:]}
        return all(accepted & {kind.text, *(base.text for base in kind.args)} for kind in strong.args[1:])
    if weak.op == "runs":
        return strong.op != "raises" and weak.args[0] in walk(strong)
    if callee_of(weak) == "any" and weak.args[-1].op == "comprehension":
        return weak.args[-1].args[0] == strong
    if weak.op == "near":
        return _closer(strong, weak)
    if weak.op == strong.op == "cmp":
        return _tighter(strong, weak)
    return strong.op == "cmp" and strong.text == "in" and strong.args[1] == weak


def _rules_out_none(claim: Term, value: Term) -> bool:
    if claim == value or (callee_of(claim) == "isinstance" and claim.args[1:2] == (value,)):
        return True
    if claim.op == "near" or (claim.op == "cmp" and claim.text in ("<", "<=", "in")):
        return subject(claim) == value or _reads_from(claim, value)
    return claim.op != "raises" and _reads_from(claim, value)


def _reads_from(claim: Term, value: Term) -> bool:
    return any(part.op in ("attr", "index") and part.args[0] == value for part in spine(subject(claim)))


def _tighter(strong: Term, weak: Term) -> bool:
    (a, b), (c, d) = strong.args, weak.args
    if (a, b) == (c, d) and (strong.text, weak.text) in (("is", "=="), ("<", "<="), ("<", "!=")):
        return True
    if strong.text == "==" and weak.text == "<=" and {a, b} == {c, d}:
        return True
    if b == d and a.op == c.op == "str" and strong.text == "matches" and weak.text in ("in", "matches"):
        optional = "|" in a.text or any(c.text + sign in a.text for sign in "*?")
        return c.text in a.text and not optional
    if strong.text == weak.text == "in" and a.op == c.op == "str" and _is_line_of(b, d):
        return c.text in a.text
    if strong.text == weak.text and b == d and a.op == c.op == "str":
        return c.text in a.text if weak.text == "in" else weak.text == "not in" and a.text in c.text
    if strong.text == weak.text == "in" and a == c and {b.op, d.op} <= CONTAINERS:
        return set(b.args) <= set(d.args)
    if not {strong.text, weak.text} <= {"<", "<="} or (a != c and b != d):
        return False
    low, high = (numeric(b), numeric(d)) if a == c else (numeric(c), numeric(a))
    return low is not None and high is not None and (low < high or (low == high and weak.text == "<="))


def _is_line_of(part: Term, text: Term) -> bool:
    lines = part.args[0] if part.op == "index" else part
    return (
        lines.op == "call" and lines.args[0].name in ("split", "splitlines") and lines.args[0].args == (text,)
    )


def _closer(strong: Term, weak: Term) -> bool:
    if strong.op == "cmp":
        return strong.text == "==" and strong.args == weak.args[:2]
    if strong.op != "near" or strong.args[:2] != weak.args[:2]:
        return False
    if strong.text == weak.text == "default":
        return True
    # A count of digits has no exact counterpart in a library that takes a distance.
    slack = (
        2.0001 if (weak.text in ("places", "default")) != (strong.text in ("places", "default")) else 1.0001
    )
    tight, loose = _tolerances(strong), _tolerances(weak)
    if tight is None or loose is None:
        return False
    return all(
        mine <= max(theirs * slack, 1e-12 * (theirs == 0)) for mine, theirs in zip(tight, loose, strict=True)
    )


def _tolerances(claim: Term) -> tuple[float, float] | None:
    expected, absolute, relative = map(numeric, claim.args[1:])
    if absolute is None or relative is None:
        return None
    return (absolute, relative) if expected is None else (max(absolute, relative * abs(expected)), 0)


def _given_pin(claim: Term, value: Term, expected: Term) -> Follows | None:
    rival = pin(claim)
    if (rival and rival[0] == value) or value not in spine(claim):
        return None
    settled = rewrite(claim, _fold, {value: expected})
    known = truth(settled)
    if known is not None:
        return Follows.SURELY if known and not _asks_more(claim) else Follows.IF_TRUE if known else None
    left_open = (part for part in walk(rewrite(claim, lambda p: p, {value: NONE})) if part.op == "call")
    if claim.op == "raises" or any(_runs_project(part, expected) for part in left_open):
        return None
    return Follows.IF_TRUE


def _asks_more(claim: Term) -> bool:
    identity = claim.op == "cmp" and claim.text == "is" and claim.args[1].op != "const"
    return identity or any(callee_of(part) in _BEYOND_EQUALITY for part in spine(claim))


def _runs_project(call: Term, expected: Term) -> bool:
    callee = call.args[0]
    if callee.op == "attr":
        return expected.op not in LITERALS | CONTAINERS
    return callee.op != "lib" and call.rank == COMPUTED


def _fold(term: Term) -> Term:
    if term.op == "attr" and term.args[0].op == "dict":
        field = item(term.args[0], Term("str", term.text))
        return term if field.op == "index" else field
    if term.op == "index":
        whole, key = term.args
        at = numeric(key)
        if whole.op in ("list", "tuple") and at is not None and -len(whole.args) <= at < len(whole.args):
            return whole.args[int(at)]
        return next((p.args[1] for p in whole.args if p.op == "pair" and p.args[0] == key), term)
    if term.op == "near" and term.args[0].rank == CONSTANT:
        actual, expected, allowed = numeric(term.args[0]), numeric(term.args[1]), _tolerances(term)
        if actual is not None and expected is not None and allowed:
            return Term("cmp", "<=", (number(abs(actual - expected)), number(allowed[0])))
    return term
