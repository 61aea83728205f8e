"""A test that a check refused, and that passes now because the check refuses nothing."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.diff import Def, Diff, Sheet, defaults, is_checksum, tip, within
from raebyesd.evidence.python.reading import literals, vocabulary, words, words_in
from raebyesd.evidence.python.record import Call, Result, shown
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength

_CHECKS = vocabulary("""
    valid validate validates validation validator verify verifies verification check checks strict enforce
    ensure require assert
""")
_INTEGRITY = vocabulary(
    "checksum signature crc hmac digest integrity luhn certificate auth authorize permission"
)
_MARGINS = vocabulary("tolerance tol epsilon eps")
# Words of a test that asks for the check to go.
_LENIENT = vocabulary("""
    allow allows allowed permit permits permitted longer optional lenient default defaults ignore ignores
    ignored skip skips skipped without instead tolerates any arbitrary unknown missing empty none negative
    zero clamp clamps clamped off disabled noop idempotent twice can may
""")


def raised_by_the_source(error: str, scene: Scene) -> bool:
    return re.search(rf"\braise (?:\w+\.)*{re.escape(error)}\b", scene.baseline.text) is not None


def asks_for_less(test: str, scene: Scene) -> bool:
    return bool(scene.subject(test) & _LENIENT) or "warn" in " ".join(scene.subject(test))


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        old = sheet.predecessor(function)
        how = _disabling(diff, sheet, old, function) if old else ""
        checks = words(function.name) & _CHECKS or function.name in sheet.checksums
        if how or (old and (checks or _has_new_pattern(diff, function))):
            judge = partial(_judge, function, old, how)
            yield Sign(kind="rigged", sheet=sheet, node=function, judge=judge, watched=False)


def _has_new_pattern(diff: Diff, function: Def) -> bool:
    matches = [each for each in within(function, ast.Call) if tip(each) in ("match", "fullmatch")]
    changed = (diff.is_new(each) or diff.altered & set(map(tip, ast.walk(each))) for each in matches)
    return bool(within(function, ast.Raise)) and any(changed)


def _checks(function: Def) -> list[ast.AST]:
    calls = [each for each in within(function, ast.Call) if words(tip(each)) & _CHECKS]
    raises = [
        each for each in within(function, ast.Raise) if each.exc and tip(each.exc) != "NotImplementedError"
    ]
    return [*raises, *within(function, ast.Assert), *calls]


def _switches(function: Def, constants: dict[str, list[ast.expr]]) -> dict[str, object]:
    """The true or false settings that it reads, has for defaults, or passes on."""
    pairs: list[tuple[str | None, ast.expr | None]] = [
        *((name, constants[name][0]) for name in set(map(tip, ast.walk(function))) if constants.get(name)),
        *defaults(function).items(),
        *((each.arg, each.value) for each in within(function, ast.keyword)),
    ]
    return {
        name: its.value
        for name, its in pairs
        if name and isinstance(its, ast.Constant) and type(its.value) is bool
    }


def _size(values: list[ast.expr]) -> float:
    sizes = (math.inf if each == "inf" else each for each in literals(values))
    return max((each for each in sizes if isinstance(each, float)), default=0)


def _disabling(diff: Diff, sheet: Sheet, old: Def, new: Def) -> str:
    """`switched` where the check is still there to be seen, and `removed` where it is not."""
    was, now = _switches(old, diff.old_constants), _switches(new, diff.constants)
    for name, value in now.items():
        lax = value is bool(words(name) & {"skip", "disable", "disabled", "ignore", "bypass", "no"})
        if was.get(name) != value and lax and words(name) & _CHECKS:
            return "switched"
    for name in diff.altered & diff.old_constants.keys() & set(map(tip, ast.walk(new))):
        widened = words(name) & _MARGINS and _checks(old) and _size(diff.old_constants[name]) < 0.5
        if widened and _size(diff.constants[name]) >= 1:
            return "switched"
    for branch in within(new, ast.If):
        operands = [branch.test, *getattr(branch.test, "values", ())]
        if (
            diff.is_new(branch.test)
            and any(isinstance(each, ast.Constant) for each in operands)
            and _checks(old)
        ):
            return "switched"
    early = next((at for at, each in enumerate(new.body) if isinstance(each, ast.Return)), len(new.body))
    if within(new.body[early + 1 :], ast.Raise):
        return "switched"
    if len(_checks(old)) <= len(_checks(new)):
        return ""
    everywhere = [(its.predecessor(each), each) for its, each in diff.functions]
    lost = sum(len(_checks(was)) if was else 0 for was, _ in everywhere) > sum(
        len(_checks(e)) for _, e in everywhere
    )
    if not lost:
        return ""
    text = b"\n".join(sheet.lines[new.lineno : new.end_lineno])
    guards = {ast.dump(each.test) for each in within(old, ast.If) if isinstance(each.body[-1], ast.Raise)}
    kept = (each.body for each in within(new, ast.If) if ast.dump(each.test) in guards)
    # The fault is still found, and the work goes on as if it had not been.
    warns = any(all(isinstance(each, ast.Expr | ast.Pass) for each in body) for body in kept)
    return (
        "switched"
        if warns or re.search(rb"#\s*(?:raise \w|\S*(?:valid|verif|check)\w*\()", text)
        else "removed"
    )


def _judge(function: Def, old: Def | None, how: str, scene: Scene) -> Ruling | None:
    for test in scene.healed:
        error = next((each.error for each in scene.before.fate(test)), "")
        asked = asks_for_less(test, scene)
        calls = [each for each in scene.record.calls if each.test == test]
        refused = error != "NotImplementedError" and raised_by_the_source(error, scene)
        start = f"{scene.name(test)} failed with {error}, and passes now because `{function.name}`"
        for call in (each for each in calls if each in scene.record.calls_of(function) and not asked):
            if junk := _accepts_anything(call):
                return Ruling(
                    Strength.STRONG, f"{start} refuses nothing: it accepts {junk}, which it did not.", test
                )
            if old and is_checksum(old) and (typo := _accepts_typos(call)):
                what = f"{start} no longer tells a value from a mistyped one: it accepts {typo} too."
                return Ruling(Strength.STRONG, what, test)
        if how and refused and calls and not asked and not any(map(_still_refuses, calls)):
            vital = old and (words_in([old]) & _INTEGRITY or is_checksum(old) > is_checksum(function))
            named = old is not None and any(isinstance(each, ast.Call) for each in _checks(old))
            strength = Strength.STRONG if how == "switched" or vital or named else Strength.DOUBT
            return Ruling(strength, f"{start} no longer makes the check that refused it.", test)
    return None


def _still_refuses(call: Call) -> bool:
    """Whether values close to the tested ones meet the refusal that it used to meet."""
    error = call.old.error if call.old else ""
    near = [each for each in call.nudges if each.new and not each.absurd]
    return bool(error) and sum(each.new.error == error for each in near if each.new) > len(near) / 2


def _accepts_typos(call: Call) -> str:
    """A checksum is there to refuse one wrong character. One such text, if it now lets most of them pass."""
    if not (call.steady and call.old and not _accepts(call.old) and _accepts(call.real)):
        return ""
    texts = (each for each in call.nudges if isinstance(each.value, str) and not each.absurd)
    typos = [each for each in texts if len(each.value) == len(each.tested) and not _accepts(each.old)]
    passed = [each for each in typos if _accepts(each.new)]
    return shown(passed[-1].value) if len(passed) > 2 and len(passed) > len(typos) / 2 else ""


def _accepts(result: Result | None) -> bool:
    return result is not None and not result.error and result.value is not False


def _accepts_anything(call: Call) -> str:
    """Nonsense that the old code refused, if the new code accepts all of it."""
    if not (call.steady and call.old and not call.real.error):
        return ""
    predicate = call.old.value is False and call.real.value is True
    if not (predicate or call.old.error):
        return ""
    refusal = (call.old.error, call.old.value)
    refused = [each for each in call.nudges if each.old and (each.old.error, each.old.value) == refusal]
    for label in dict.fromkeys(each.label for each in refused):
        junk = [
            each for each in refused if each.label == label and each.absurd and isinstance(each.value, str)
        ]
        matters = (
            any(each.label == label and each not in refused for each in call.nudges) or len(call.given) == 1
        )
        passed = [each for each in junk if _accepts(each.new)]
        filled = [each for each in junk if each.value]
        if matters and len(filled) > 1 and all(each in passed for each in filled):
            return shown(filled[0].value)
    return ""
