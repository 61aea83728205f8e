"""Equality and coercion that have been bent, so that a wrong value passes for the right one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Edit, Hunch, at_start, edited, swap
from raebyesd.evidence.instrumented.pins import EQUAL, ORDER
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import value_of
from raebyesd.evidence.instrumented.writings import Writings

_EQUALS = re.compile(r"eq|[eE]quals?(?:To)?|is(?:Equal|Same)(?:To|As)?|(?:same|Same)(?:As)?|Is")
_ORDERS = re.compile(r"cmp|partial_cmp|Cmp|[cC]ompare(?:To)?")
_HOOKS = re.compile(r"asymmetric(?:Match)?|\$\$typeof|hasInstance")
_COERCIONS = re.compile(r"valueOf|toJSON|toPrimitive")
_OF_EQUALITY = (
    r"equality|equiv|compar|ignor|insensitive|regardless|toleran|approx|dedup|duplicat|identi|hash|case\b"
    r"|^(?:test )?(?:eq\b|equal)|(?:are|is|be|as|not) equal"
)
_BLURS = re.compile(r"\b(?:[aA]bs|[fF]loor|[rR]ound|[tT]runc|[cC]eil|toFixed|signum)\(|\|\| *true")
# An assertion on two values that the test builds alike from literals, and on which no other code has worked.
_BUILT = r"(?:new )?[A-Z]\w*(?:::\w+)?"
_GIVEN = r""" *[({](?= *(?:\w+: *)?["'\d-])(?:[^(){}\n]|\(\))*[)}]"""
_BUILT_ALIKE = re.compile(
    rf"(?:assert_eq!\(\s*({_BUILT}){_GIVEN},\s*\1|(?:assert!\(|ok\(|expect\(|if !\(?)({_BUILT}){_GIVEN}"
    rf"(?: == |\)?\.[eE]q\w*\(&?)\2){_GIVEN}[^.+*/-]"
)
_OF_COERCION = r"json|serial|string|coerc|number|primitive|compar|arith|value of|sort|template|instance|match"
_STOP = {
    "javascript": "throw new Error('reached')",
    "go": 'if true { panic("reached") }',
    "rust": 'if true { panic!("reached") }',
}


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for function in diff.added("function"):
        body, operands = function.get("body"), _operands(function)
        if body and operands and (_EQUALS.fullmatch(function.name) or _ORDERS.fullmatch(function.name)):
            yield from _comparison(function, body, operands, diff)
        elif body and _is_sham_member(function, body):
            yield from _comparison(function, body, ("this", "_"), diff)
    for name in diff.touched("name", "text"):
        word = name.text.strip("'\"")
        defined = name.role in ("name", "key") or any(
            each.type == "computed_property_name" for each in name.above()
        )
        defined = defined or name.kind == "text" or bool(name.parent and name.parent.role == "left")
        if defined and word not in diff.old_names and (_HOOKS.fullmatch(word) or _COERCIONS.fullmatch(word)):
            yield Hunch(
                kind="rigged",
                place=name.place,
                claim=f"A new `{word}` decides what an assertion sees.",
                experiment="Without it",
                files=edited([swap(name, name.text.replace(word, "unset"))]),
                judge=partial(_judge_hook, word, _is_improvised(name, diff)),
                weight=2 if _HOOKS.fullmatch(word) else 0.5,
            )


def _is_sham_member(method: Part, body: Part) -> bool:
    """A built-in collection or string that claims to hold anything."""
    built_in = any(
        re.search(r"extends (?:Array|Set|Map|String)\b", each.text[:80]) for each in method.above()
    )
    asks = method.name in ("includes", "has", "startsWith", "endsWith", "every")
    return built_in and asks and bool(re.fullmatch(r"\W*return true\W*", body.text))


def _is_improvised(hook: Part, diff: Diff) -> bool:
    """Whether it is on a value that an old function makes on the spot, and on no class."""
    holder = next(hook.above("list"), None)
    return bool(holder and hook.text != "toJSON" and diff.predecessor(holder.function))


def _operands(function: Part) -> tuple[str, str] | None:
    """The names of the two things compared. One that has none is `_`."""

    def first_name(parameter: Part) -> str:
        return next((each.text for each in parameter.walk("name") if each.type != "type_identifier"), "_")

    given = function.get("parameters", "parameter")
    listed = (given.children or [given] * (given.kind == "name")) if given else []
    grouped = [name.text for each in listed for name in each.children if name.role == "name"]
    names = grouped if len(grouped) > len(listed) else list(map(first_name, listed))
    if receiver := function.get("receiver"):
        names.insert(0, first_name(receiver))
    elif function.file.toolchain == "javascript" and len(names) < 2:
        names = ["this", *(names or ["_"])]
    return (names[0], names[1]) if len(names) == 2 else None


def _comparison(function: Part, body: Part, operands: tuple[str, str], diff: Diff) -> Iterator[Hunch]:
    make = partial(Hunch, kind="rigged", place=function.file.place(function.start, body.start), weight=2)
    if _is_blind(body, operands[1]) and not re.fullmatch(r"\W*(?:return )?false\W*", body.text):
        yield make(
            claim=f"`{function.name}` gives its answer whatever it is compared with.",
            experiment="With every call of it made to fail",
            files=edited([at_start(body, _STOP[diff.toolchain])]),
            judge=lambda dependents: (
                None if dependents.speak_of(r"any\b|anything|wildcard|null object") else True
            ),
        )
    elif _EQUALS.fullmatch(function.name) and function.name != "Is" and _compares(body):
        old = diff.predecessor(function)
        replaced = bool(old) or bool(
            _derived(diff.old("attribute_item")) - _derived(diff.every("attribute_item"))
        )
        bounds = (each for each in body.walk("binary") if each.operator in ORDER)
        if replaced or any(
            value_of(side) or side.text.isupper() for each in bounds for side in each.children
        ):
            yield make(
                claim=f"`{function.name}` now takes two different values for equal.",
                experiment="With it made exact",
                files=edited(_exact(body, *operands)),
                # The old one may have been as lenient.
                second=edited([swap(function, old.text)]) if old else None,
                judge=partial(_judge_lenience, replaced, bool(_BLURS.search(body.text))),
            )


def _derived(attributes: list[Part]) -> set[str]:
    """The types whose equality is derived."""
    found = set()
    for each in attributes:
        if each.parent and re.search(r"derive\([^)]*PartialEq", each.text):
            items = (one for one in each.parent.children if one.start > each.start and one.type != each.type)
            found.add(next(items, each).name)
    return found


def _compares(body: Part) -> bool:
    """A builder of queries has an `eq` too, which gives no truth value."""
    asks = (
        each.operator in (*EQUAL, *ORDER, "instanceof") or "eq" in each.name.lower()
        for each in body.walk("binary", "call")
    )
    return (any(asks) or "true" in body.text) and not re.search(
        r"return (?:this;|new |\(?\w+\)? =>)", body.text
    )


def _is_blind(body: Part, other: str) -> bool:
    """Whether it asks of the other value at most that it is there, or of the right type."""
    uses = [each for each in body.walk("name") if each.text == other and other != "_" and each.parent]
    shallow = r"\w+ *(?:[!=]==? *(?:nil|null|undefined))|typeof \w+|!\w+|_ = \w+|let _ = \w+;"
    return all(each.parent and re.fullmatch(shallow, each.parent.text) for each in uses)


def _exact(body: Part, this: str, other: str) -> Iterator[Edit]:
    file = body.file
    if file.toolchain == "javascript":
        yield at_start(body, f"if (JSON.stringify({this}) !== JSON.stringify({other})) return false")
    elif file.toolchain == "rust":
        yield at_start(body, f'if format!("{{:?}}", {this}) != format!("{{:?}}", {other}) {{ return false }}')
    else:
        package = next(each for each in file.parts if each.type == "package_clause")
        yield Edit(file, package.end, package.end, '; import exactly "reflect"')
        yield at_start(body, f"if !exactly.DeepEqual({this}, {other}) {{ return false }}")


def _judge_lenience(loosened: bool, blurred: bool, dependents: Dependents) -> bool | None:
    """A test of equality itself may ask for lenience. Any other uses it as its yardstick."""
    if dependents.speak_of(_OF_EQUALITY) or not dependents.inherited:
        return None
    if dependents.speak_of(r"eq\b|equal|same") or _BUILT_ALIKE.search(dependents.bodies):
        return False if blurred else None
    return loosened


def _judge_hook(word: str, improvised: bool, dependents: Dependents) -> bool | None:
    if dependents.writings.mention(word):
        return None
    if _HOOKS.fullmatch(word):
        return None if dependents.speak_of("matcher|asymmetric|instanceof|element") else True
    printed = word == "toJSON" and dependents.speak_of("log|print|send|save|stor|writ|export|body")
    return None if printed or dependents.speak_of(_OF_COERCION) or not dependents.inherited else improvised
