"""What a call to testify, or to a library that is spelled like it, asserts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from raebyesd.languages.grammar.claims import ZERO, near
from raebyesd.languages.grammar.native import equality, length
from raebyesd.languages.terms import FALSE, NONE, Term, compare, negate
from raebyesd.languages.values import lib


def call(name: str, *args: Term) -> Term:
    return Term("call", "", [lib(name), *args])


def equal(relation: str, left: Term, right: Term) -> Term:
    """With `nil` against what is plainly an error settled, as a table's row needs it."""
    for value, other in ((left, right), (right, left)):
        made = value.op == "call" and value.args[0].text in ("errors.New", "fmt.Errorf")
        named = value.op in ("ref", "lib") and value.name.startswith(("Err", "EOF"))
        if other == NONE and (made or named):
            return FALSE if relation == "==" else negate(FALSE)
        if other == Term("str") and value.op == "call" and value.args[0].text == "cmp.Diff":
            plain = len(value.args) == 3
            return (
                equality(relation, *value.args[1:])
                if plain
                else equality(relation, call("cmp.Equal", *value.args[1:]), negate(FALSE))
            )
    return equality(relation, left, right)


def contains(whole: Term, part: Term) -> Term:
    return Term("cmp", "in", [part, whole])


def _message(error: Term, check: Callable[[Term], Term]) -> Term:
    return Term(
        "and", "", [equal("!=", error, NONE), check(Term("call", "", [Term("attr", "Error", [error])]))]
    )


def _in_any_order(items: Term) -> Term:
    if items.op == "list" and all(not each.args for each in items.args):
        return Term("list", "", sorted(items.args, key=lambda each: each.text))
    return call("sorted", items)


_SAME = ("Equal", "EqualValues", "Exactly", "DeepEqual", "ErrorIs", "Same")
# By the number of arguments before the message.
_CONDITIONS: dict[str, tuple[int, Callable[..., Term]]] = {
    **dict.fromkeys(_SAME, (2, partial(equal, "=="))),
    **dict.fromkeys(["Nil", "NoError", "NilError", "NoErr"], (1, partial(equal, "==", NONE))),
    **dict.fromkeys(["True", "Assert", "Check"], (1, lambda value: value)),
    **dict.fromkeys(["Fail", "FailNow"], (0, lambda: FALSE)),
    "False": (1, negate),
    "Error": (1, partial(equal, "!=", NONE)),
    "EqualError": (2, lambda error, text: _message(error, partial(equal, "==", text))),
    "ErrorContains": (2, lambda error, part: _message(error, lambda text: contains(text, part))),
    "Contains": (2, contains),
    "Len": (2, lambda value, size: compare("==", length(value), size)),
    "Empty": (1, lambda value: compare("==", length(value), ZERO)),
    "Zero": (1, partial(compare, "==", ZERO)),
    "Positive": (1, partial(compare, "<", ZERO)),
    "Negative": (1, partial(compare, ">", ZERO)),
    "Greater": (2, partial(compare, ">")),
    "GreaterOrEqual": (2, partial(compare, ">=")),
    "Less": (2, partial(compare, "<")),
    "LessOrEqual": (2, partial(compare, "<=")),
    "InDelta": (3, near),
    "InEpsilon": (3, lambda a, b, share: Term("near", "", [*near(a, b, ZERO).args[:3], share])),
    "Regexp": (2, lambda pattern, text: Term("cmp", "matches", [pattern, text])),
    "ElementsMatch": (2, lambda a, b: compare("==", _in_any_order(a), _in_any_order(b))),
}


def condition_of(name: str, args: Sequence[Term]) -> Term:
    """One that is not known stands for itself."""
    name = name.removesuffix("f") if name.removesuffix("f").removeprefix("Not") in _CONDITIONS else name
    count, build = _CONDITIONS.get(name.removeprefix("Not"), (0, None))
    if not build or len(args) < count:
        return call(name, *args)
    return negate(build(*args[:count])) if name.startswith("Not") else build(*args[:count])
