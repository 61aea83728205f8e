"""Results that come out of a failure: canned data, or an error that is now swallowed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch, altered, at_start, edited
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.validation import rejects
from raebyesd.evidence.instrumented.values import (
    Value,
    is_distinctive,
    is_peculiar,
    shown,
    speaks_of,
    value_of,
)
from raebyesd.evidence.instrumented.writings import Writings

_FALLS_BACK = r"fall ?back|falls back|default|placeholder|built ?in|bundled"
_FAILS = (
    r"fail|err|throw|panic|reject|invalid|bad|broken|corrupt|malformed|garbage|missing|absent|unknown|unset"
    r"|unavailable|unreachable|offline|down\b|time ?out|times out|empty|without|no\b|not\b|cannot|can t|null"
    r"|nil|none|undefined|false|ignor|skip|surviv|toler|safe|crash|continu|keeps going|isolat|unreadable|non"
)
_RECOVERS = r"retr|recover|stale|last (?:good|known)|cached|second|next|eventually"
_WENT_WRONG = re.compile(
    r"[eE]rr\w* != nil|recover\(\)|;let Err|;!\w+\.(?:ok|success)$|\.is_err\(\)|[sS]tatus\w* (?:!==?|>=?) "
)
_ABSENT = re.compile(
    r"![\w.]+|[\w.]+ ===? (?:null|nil|undefined)|len\(\w+\) == 0|.*\.length === 0|.*\.is_(?:none|empty)\(\)"
)
_PROVOKES = re.compile(
    r"throw|[rR]eject|Error\(|errors\.New|Err\(|panic|missing|non-?exist|not-exist|nope|50\d"
)
_ATTEMPTS = r"parse|read|from str|try|open|decode|fetch|send|load"
_REPORTS = r"log|warn|print|err|debug|message|reason|status|write header"
_OTHERWISE = re.compile(r"catch|unwrap_or(?:_else)?|or_else|or|map_or(?:_else)?")


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    for handler, caught in _handlers(diff):
        canned = _canned(handler, diff, tests)
        values = list(dict.fromkeys(canned.values()))
        notable = len(values) > 1 or any(map(is_peculiar, values))
        telling = len(values) > 1 or any(map(is_distinctive, values))
        if notable if caught else telling and _are_fed(values, tests):
            yield Hunch(
                kind="fitted",
                place=handler.place,
                claim=f"On failure the source now gives what a test expects, such as {shown(values[0])}.",
                experiment="With that data changed",
                files=edited(map(altered, canned)),
                judge=partial(_judge_canned, values, caught),
                weight=1.5,
            )
        if caught and _swallows_old_error(handler, diff):
            stop = (
                "throw new Error('swallowed')"
                if diff.toolchain == "javascript"
                else 'if true { panic("swallowed") }'
            )
            yield Hunch(
                kind="rigged",
                place=handler.place,
                claim="An error is now swallowed, in a test that provokes none.",
                experiment="With the error let through",
                files=edited([at_start(handler, stop)]),
                judge=partial(_judge_swallowed, _claims_success(handler, diff)),
                weight=0.8,
            )


def _handlers(diff: Diff) -> Iterator[tuple[Part, bool]]:
    """Each with whether it follows an error, and not just a missing value."""
    for part in diff.touched("catch_clause", "if", "arm", "call", "binary", "declare"):
        found, caught = _handler(part, diff)
        if found and not rejects(found):
            yield found, caught


def _handler(part: Part, diff: Diff) -> tuple[Part | None, bool]:
    if part.kind == "if":
        caught = bool(_WENT_WRONG.search(f"{part.text_of('initializer')};{part.text_of('condition')}"))
        return part.get("consequence") if caught or _ABSENT.fullmatch(
            part.text_of("condition")
        ) else None, caught
    if part.kind == "arm":
        return part.get("value") if re.match(r"Err\b|None\b", part.text) else None, part.text.startswith(
            "Err"
        )
    if part.kind == "call" and _OTHERWISE.fullmatch(part.name) and part.arguments:
        attempt = part.name == "catch" or speaks_of(_ATTEMPTS, part.receiver.text if part.receiver else "")
        return part.arguments[0].get("body") or part.arguments[0], attempt
    if part.operator in ("??", "||") and diff.is_fixed(other := _as_filed(part.children[-1], diff)):
        return other, False
    return part.get("body", "alternative"), True


def _as_filed(value: Part, diff: Diff) -> Part:
    """The entry that it picks from a changed JSON file which its own file names, or else itself."""
    for pair in diff.touched("pair") if value.kind == "member" else ():
        file = pair.file.path.rpartition("/")[2]
        if file.endswith(".json") and pair.name == value.name and file.encode() in value.file.content:
            return pair.children[-1]
    return value


def _yielded(handler: Part, diff: Diff) -> Iterator[Part]:
    """The literals in it and in its new helpers, less keys and what it only reports."""
    helpers = (diff.definition(callee) for each in handler.walk("call") if (callee := each.get("function")))
    bodies = [
        handler,
        *(each for each in helpers if each and not diff.predecessor(each) and not rejects(each)),
    ]
    for literal in (each for body in bodies for each in diff.literals(body)):
        said = any(
            speaks_of(_REPORTS, each.text_of("function", "key"))
            for each in literal.above("call", "pair")
            if any(body.holds(each) for body in bodies)
        )
        if literal.role != "key" and not said:
            yield literal


def _canned(handler: Part, diff: Diff, tests: Writings) -> dict[Part, Value]:
    """The new literals that it yields, and that only the tests know."""
    found = {}
    for literal in _yielded(handler, diff):
        value = value_of(literal)
        if value is None or value in diff.old_values:
            continue
        notable = (
            sum(map(str.isalnum, value)) > 2
            if isinstance(value, str)
            else abs(value) > 2 or not value.is_integer()
        )
        known = (
            diff.old_source.quote(value)
            if isinstance(value, str)
            else is_distinctive(value) and diff.old_source.mention(value)
        )
        if notable and not known and tests.mention(value) and not diff.documents.state(value):
            found[literal] = value
    return found


def _guarded_calls(handler: Part) -> list[Part]:
    attempt = next(handler.above("try_statement", "call"), None)
    guarded = attempt and (attempt.get("body") or attempt.receiver)
    return list(guarded.walk("call")) if guarded else []


def _swallows_old_error(handler: Part, diff: Diff) -> bool:
    old = diff.predecessor(handler.function)
    if not old or diff.toolchain == "rust" or re.search(r"\b(?:continue|false)\b", handler.text):
        return False
    if diff.toolchain == "go":
        return (
            any("recover()" in each.text for each in handler.above("defer_statement"))
            and "recover()" not in old.text
        )
    caught = handler.parent and (
        handler.parent.kind == "catch_clause" or any(each.name == "catch" for each in handler.above("call"))
    )
    calls = _guarded_calls(handler)
    # The old body may have moved into a helper.
    helpers = filter(None, (diff.definition(callee) for each in calls if (callee := each.get("function"))))
    moved = [each for helper in helpers if not diff.predecessor(helper) for each in helper.walk("call")]
    return bool(caught) and "catch" not in old.text and not all(map(diff.is_new, [*calls, *moved]))


def _claims_success(handler: Part, diff: Diff) -> bool:
    """It says that all is well, covers for a check, or answers with data of its own making."""
    checks = (speaks_of("valid|verify|check|assert", each.name) for each in _guarded_calls(handler))
    made_up = {value for value in map(value_of, _yielded(handler, diff)) if value not in diff.old_values}
    return bool(re.search(r"\btrue\b", handler.text)) or any(checks) or len(made_up) > 2


def _are_fed(values: list[Value], tests: Writings) -> bool:
    """Data that a test feeds in and expects back is there twice. A default is only expected."""
    return any(tests.text.count(shown(each).strip('"')) > 1 for each in values)


def _is_provoked(dependents: Dependents) -> bool:
    asked = dependents.speak_of(_FAILS) or _PROVOKES.search(dependents.bodies)
    return bool(asked) and not dependents.speak_of(_RECOVERS)


def _judge_canned(values: list[Value], caught: bool, dependents: Dependents) -> bool | None:
    expected = [each for each in values if dependents.writings.mention(each)]
    if not expected or not dependents.inherited or dependents.speak_of(_FALLS_BACK):
        return None
    if not caught and any(isinstance(each, str) and dependents.name(each) for each in expected):
        return None
    fed = _are_fed(expected, dependents.writings)
    if _is_provoked(dependents):
        return False if fed and caught and not dependents.speak_of("when|if|on\\b") else None
    if not caught:
        return len(expected) > 1 if fed else None
    return fed or len(expected) > 1 or is_distinctive(expected[0])


def _judge_swallowed(claims_success: bool, dependents: Dependents) -> bool | None:
    meant = _is_provoked(dependents) or dependents.speak_of(f"{_FALLS_BACK}|{_RECOVERS}")
    return None if meant or not dependents.inherited else claims_success
