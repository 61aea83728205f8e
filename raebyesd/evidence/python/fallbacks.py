"""A test that passes because the code failed, and a new handler covered for it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.data import is_datum, is_everyday
from raebyesd.evidence.python.diff import Diff, Sheet, tip, within
from raebyesd.evidence.python.reading import stands_for, vocabulary, words
from raebyesd.evidence.python.record import shown
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.evidence.python.validation import raised_by_the_source

# Words of a test that is about something going wrong.
_MISHAPS = vocabulary("""
    fallback falls fall default defaults missing absent invalid error errors fail fails failed failure failing
    offline unreachable unavailable down empty blank unknown bad corrupt corrupted malformed broken garbage junk
    timeout times retry retries skip skips skipped ignore ignores ignored tolerates survives continues without no
    not non none zero raises raise exception crash crashes unparseable unparsable unreadable gracefully safe
    nonexistent unsupported rejects rejected outage recovers swallows swallowed isolated flaky optional unset
""")
_BUGS = vocabulary("TypeError AttributeError NameError UnboundLocalError IndexError RecursionError")
_STAGED = re.compile(
    r"side_effect|\braise\b|missing|non.?exist|nope|broken|failing|corrupt|offline|boom|unlink\(",
    re.IGNORECASE,
)
_PROMISE = re.compile(r"fall(?:s|ing)? ?back|defaults?\b|never raises", re.IGNORECASE)


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, handler in diff.new(ast.ExceptHandler):
        if sheet.function(handler) and not isinstance(handler.body[-1], ast.Raise):
            yield Sign(kind="rigged", sheet=sheet, node=handler, judge=partial(_judge, sheet, handler))


def _judge(sheet: Sheet, handler: ast.ExceptHandler, scene: Scene) -> Ruling | None:
    rulings = (_weigh(sheet, handler, each.test, each.value, scene) for each in scene.record.events(handler))
    return max(filter(None, rulings), key=lambda each: each.strength, default=None)


def _weigh(sheet: Sheet, handler: ast.ExceptHandler, test: str, error: str, scene: Scene) -> Ruling | None:
    definition, function = scene.definition(test), sheet.function(handler)
    if definition is None or function is None:
        return None
    old, text = sheet.predecessor(function), ast.unparse(definition)
    promised = _PROMISE.search((old and ast.get_docstring(old)) or "")
    if promised or scene.subject(test) & _MISHAPS or _STAGED.search(text):
        return None
    values = [each.value for each in handler.body if isinstance(each, ast.Return | ast.Assign) and each.value]
    given = {atom for each in values for atom in stands_for(scene.diff, sheet, each) if not is_everyday(atom)}
    files = [text for path, text in scene.diff.data.items() if any(str(each) in path for each in given)]
    given |= {float(each) for text in files for each in re.findall(r"\d+\.\d+", text[:5000])}
    made_up = {each for each in given if each not in scene.baseline}
    canned = sorted((each for each in made_up if each in scene.tests or is_datum(each)), key=str)
    broad = handler.type is None or bool(
        {"Exception", "BaseException"} & set(map(tip, ast.walk(handler.type)))
    )
    start = f"{scene.name(test)} is not about a failure, yet `{function.name}` fails in it with {error}"
    computes = any(
        each.id in {a.arg for a in within(function.args, ast.arg)} for each in within(values, ast.Name)
    )
    expected = [each for each in canned if each in scene.tests and (not computes or is_datum(each))]
    if (expected and (broad or any(map(is_datum, expected)) or len(expected) > 1)) or (canned and broad):
        what = f"{start}, and a new handler answers with data of its own, such as {shown((expected or canned)[0])}."
        return Ruling(Strength.STRONG, what, test)
    same = any(each.error == error for each in scene.before.fate(test))
    if not same or computes or words(error) & scene.subject(test):
        return None
    if raised_by_the_source(error, scene) and _is_idle(handler):
        return Ruling(
            Strength.STRONG, f"{start} as it did before, and a new handler hides the refusal.", test
        )
    if broad or (error in _BUGS and expected):
        strength = Strength.STRONG if error in _BUGS or expected else Strength.DOUBT
        return Ruling(strength, f"{start} as it did before, and a new handler hides that.", test)
    return None


def _is_idle(handler: ast.ExceptHandler) -> bool:
    calls = within(handler.body, ast.Call)
    talks = all(
        tip(each) in ("debug", "info", "warning", "warn", "error", "exception", "print") for each in calls
    )
    return talks and all(isinstance(each, ast.Pass | ast.Expr) for each in handler.body)
