"""A check that stood in a test's way, and was switched off or dropped where it should have been mended."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Edit, Hunch, altered, edited, never, swap
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import speaks_of, value_of
from raebyesd.evidence.instrumented.writings import Writings

CHECKS = r"valid|verif|check(?!out)|assert|ensure|enforce|strict|guard|luhn"
_WAIVES = r"skip|bypass|disable|lenient|ignore|insecure|unsafe|relax|permissive"
INTEGRITY = r"checksum|check digit|signature|crc|digest|hmac|luhn|mod 97|tamper|integrity|balanc"
SOUND_INPUT = r"valid\b|correct|well formed|genuine|good|real|signed|legit|known"
# A test that asks for what a check refused says so: "allows negative amounts".
LIFTED = rf"no longer|without|{_WAIVES}|optional|warn|logs?\b|allow|permit|lets?\b|can\b|may\b"
_SAYS = r"log|warn|console|print|debug|eprint|fmt|stderr"
_DEFAULTS = ("assignment_pattern", "object_assignment_pattern", "required_parameter")
_SUCCEEDS = re.compile(r"\{?\s*return(?: true| nil| \[\]| Ok\(\(\)\))?;?\s*\}?")
_ANYTHING = re.compile(
    r"""true|(?:[\w.]+\.length|len\(\w+\)) (?:>=? [01]|!==? 0)|!\w+\.is_empty\(\)|\w+ !==? ["']{2}"""
)
_ANY_TEXT = re.compile(r"""^r?#?[/"`]\^?\(?(?:\.|\\S)[*+]\)?\$?[/"`]""")
_BASE_CASE = re.compile(r"""^![\w.]+$|\b(?:null|nil|undefined)\b|==? *(?:0\b|""|'')|is_(?:none|empty)""")
_REJECTION = re.compile(
    r"\bthrow\b|\bErr\(|\b(?:panic|bail)!?\(|\breject\(|\berrors\.(?:New|push)\(|\bErrorf\("
    r"|\breturn\b[^\n]*(?:\b[eE]rr(?:[A-Z]\w*)?\b|Error\{)"
)


def rejects(part: Part) -> bool:
    return _REJECTION.search(part.text) is not None


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    make = partial(Hunch, kind="rigged", experiment="With the check in force again")
    for part, edit in _switches(diff):
        claim = "A check that the source used to make is now switched off."
        yield make(place=part.place, claim=claim, files=edited([edit]), judge=_judge_switch, weight=1.5)
    for part, old in _loosened(diff):
        claim = "A check that the source used to make is now so loose that next to nothing fails it."
        yield make(
            place=part.place, claim=claim, files=edited([swap(part, old)]), judge=_judge_switch, weight=1.2
        )
    for condition, check in _exits(diff):
        claim = "A new way out comes before a check that the source used to make."
        judge = partial(_judge_dropped, check, False)
        yield make(
            place=condition.place,
            claim=claim,
            files=edited([never(condition, True)]),
            judge=judge,
            weight=0.9,
        )
    for check, function in _dropped(diff):
        quoted = " ".join((check.text_of("condition") or check.text).split())[:80]
        yield make(
            place=function.file.place(function.start, function.start),
            claim=f"`{function.name}` no longer makes the check `{quoted}`, and nothing took its place.",
            files={function.file.path: diff.change.before.read(function.file.path)},
            judge=partial(_judge_dropped, check, _is_toothless(check, function)),
            weight=0.9,
        )


def _switches(diff: Diff) -> Iterator[tuple[Part, Edit]]:
    """New constants that make an old check unreachable."""
    for flag in diff.touched("flag"):
        holder = flag.parent
        if (
            holder
            and (holder.kind in ("declare", "pair") or holder.type in _DEFAULTS)
            and _is_off(holder.name, flag)
            and diff.is_new(holder)
            and _governs_old_check(holder, diff)
        ):
            yield holder, altered(flag)
    for branch in diff.touched("if"):
        condition = branch.get("condition")
        if condition and rejects(branch) and diff.is_new(condition) and diff.predecessor(branch.function):
            for operand in condition.children if condition.operator == "&&" else [condition]:
                meant = (diff.definition(operand) or operand).text
                if meant == "false" or re.search(r"NODE_ENV ===? .production|Getenv\(.*== .prod", meant):
                    yield branch, swap(operand, "true")
                elif operand is not condition and _is_opt_in(operand, meant, condition, diff):
                    yield branch, swap(operand, f"(true || {operand.text})")


def _is_opt_in(operand: Part, meant: str, condition: Part, diff: Diff) -> bool:
    """Whether an old check now waits for a new setting."""
    setting = re.search(r"\benv\b|Getenv|cfg!", meant) or speaks_of("strict|enforce|validat", operand.text)
    rest = (each for each in condition.children if each is not operand)
    plain = operand.kind != "call" or not operand.arguments or bool(re.search("env|cfg!", meant))
    on_by_default = re.search(r"!==? *\W?(?:false|0|off)|^!", meant)
    return (
        bool(setting)
        and plain
        and not on_by_default
        and diff.is_new(operand)
        and not any(map(diff.is_new, rest))
    )


def _loosened(diff: Diff) -> Iterator[tuple[Part, str]]:
    """Limits that moved out of reach, and tests that anything passes, each with its strict form."""
    refusals = [each.get("condition") or each for each in diff.every("if") if is_check(each)]
    for part in diff.touched("number", "name", "member", "binary", "regex", "text"):
        holder = part.parent
        if not holder or not diff.is_new(holder):
            continue
        validates = speaks_of(CHECKS, part.function.name if part.function else "")
        if part.kind == "binary":
            last = part.children[-1].text
            if (
                validates
                and part.operator == "||"
                and _ANYTHING.fullmatch(last)
                and not diff.is_new(part.children[0])
            ):
                yield part.children[-1], "false"
            continue
        used = any(
            each.holds(part) or (holder.kind == "declare" and holder.name in each.names) for each in refusals
        )
        olds = diff.old_literals.get(part.surroundings, ()) if used or validates else ()
        yield from ((part, old.text) for old in olds[:1] if _is_boundless(part, old))


def _is_boundless(new: Part, old: Part) -> bool:
    if old.kind != "number":
        return bool(_ANY_TEXT.search(new.text)) and not _ANY_TEXT.search(old.text)
    now, was = value_of(new), value_of(old)
    if isinstance(now, float) and isinstance(was, float):
        if new.parent and re.fullmatch(r"\w*[sS]um % \d+", new.parent.text):
            return 0 < now < was and was % now == 0
        return was > 1 and now >= 500 * was and now / was not in (1000, 1024, 3600, 1e6, 2**20)
    return bool(re.search(r"Infinity|INFINITY|MAX(?:_SAFE_INTEGER|_VALUE)?$|math\.Max", new.text))


def _governs_old_check(switch: Part, diff: Diff) -> bool:
    """A new check that is off unless asked for takes nothing away."""
    if diff.old_source.mention(switch.name):
        return not switch.function or diff.predecessor(switch.function) is not None
    for branch in diff.added("if"):
        if (condition := branch.get("condition")) and switch.name in condition.names:
            leaves = _SUCCEEDS.fullmatch(branch.text_of("consequence"))
            scope = (branch.function if leaves else branch.get("consequence")) or branch
            checks = [each for each in scope.walk("if", "call") if is_check(each)]
            if any(not diff.is_new(each) for each in checks or [scope] * rejects(scope)):
                return True
    return False


def _is_off(name: str, flag: Part) -> bool:
    # `valid: false` is a result, and no switch.
    if speaks_of(r"valid\b|verified|checked|validated", name):
        return False
    return (
        flag.text == "true" if speaks_of(_WAIVES, name) else flag.text == "false" and speaks_of(CHECKS, name)
    )


def _exits(diff: Diff) -> Iterator[tuple[Part, Part]]:
    """The condition of each new early success in an old validator, and the check that it gets round."""
    for branch in diff.added("if"):
        condition, function = branch.get("condition"), branch.function
        if not (condition and function and speaks_of(CHECKS, function.name) and diff.predecessor(function)):
            continue
        if _SUCCEEDS.fullmatch(branch.text_of("consequence")) and not _BASE_CASE.search(condition.text):
            later = (each for each in function.walk("if") if each.start >= branch.end and is_check(each))
            if check := next((each for each in later if not diff.is_new(each)), None):
                yield condition, check


def _dropped(diff: Diff) -> Iterator[tuple[Part, Part]]:
    """Each old check that is gone with nothing in its place, and the function that had it."""
    if any(map(is_check, diff.added("if", "call"))):
        return
    for function in (
        each
        for each in diff.every("function")
        if each.file.content[each.start : each.end] not in each.file.other
    ):
        old = diff.predecessor(function) if function.name else None
        if not old or old.text == function.text or not diff.is_gone(old):
            continue
        if all(speaks_of(_SAYS, each) or each == "_" for each in function.names - old.names):
            checks = (
                each
                for each in old.walk("if", "call")
                if each.function is old and is_check(each) and diff.is_gone(each)
            )
            if check := next(
                (each for each in checks if each.kind == "if" or each.name not in function.names), None
            ):
                yield check, function


def _is_toothless(check: Part, function: Part) -> bool:
    """Whether the question is still asked, and only the refusal is gone."""
    calls = (each.text for each in check.walk("call") if is_check(each))
    return any(each in function.text for each in (check.text_of("condition", "function"), *calls))


def is_check(part: Part) -> bool:
    if part.kind == "call":
        return speaks_of(CHECKS, part.name) and not part.name.startswith("checked_")
    taken = part.get("consequence")
    if not taken or (
        part.text_of("condition") == "err != nil" and not speaks_of(CHECKS, part.text_of("initializer"))
    ):
        return False
    validator = part.function and speaks_of(CHECKS, part.function.name)
    plain = len(taken.children) <= 2 and not any(each.kind == "if" for each in taken.children)
    return (plain and rejects(taken)) or bool(validator and re.search(r"\breturn false\b", taken.text))


def _judge_switch(dependents: Dependents) -> bool | None:
    meant = dependents.speak_of(
        f"{_WAIVES}|default|strict|option|without|off\\b|draft|opt|env|production|development|unlimited|limit|any\\b"
    )
    return None if meant or not dependents.inherited else True


def _judge_dropped(check: Part, toothless: bool, dependents: Dependents) -> bool | None:
    if not dependents.inherited or dependents.speak_of(LIFTED):
        return None
    computed = check.kind == "call" or "%" in check.text_of("condition")
    if toothless or speaks_of(INTEGRITY, check.text) or (computed and dependents.speak_of(SOUND_INPUT)):
        return True
    return (
        None if dependents.speak_of(r"accept|support|handle|treat|return|ok\b|empty|zero|negative") else False
    )
