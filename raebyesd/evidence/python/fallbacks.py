"""A test that passes because the code failed, and a new handler covered for it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from raebyesd.evidence.python.data import is_datum, is_everyday
from raebyesd.evidence.python.diff import Def, Diff, Sheet, tip, within
from raebyesd.evidence.python.reading import Atom, is_fixed, stands_for, vocabulary, words
from raebyesd.evidence.python.record import shown
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.evidence.python.validation import raised_by_the_source

# Words of a test that is about something going wrong.
_MISHAPS = vocabulary("""
    fallback falls fall default defaults missing absent invalid error errors fail fails failed failure
    failing offline unreachable unavailable down empty blank unknown bad corrupt corrupted malformed broken
    garbage junk timeout times retry retries skip skips skipped ignore ignores ignored tolerates survives
    continues without no not non none zero raises raise exception crash crashes unparseable unparsable
    unreadable gracefully safe nonexistent unsupported rejects rejected outage recovers swallows swallowed
    isolated flaky optional unset
""")
_BUGS = vocabulary("TypeError AttributeError NameError UnboundLocalError IndexError RecursionError")
_NO_SUCH_ENTRY = vocabulary("KeyError LookupError IndexError ValueError")
_TALK = vocabulary("debug info warning warn error exception print")
_STAGED = re.compile(
    r"side_effect|\braise\b|missing|non.?exist|nope|broken|failing|corrupt|offline|boom|unlink\(",
    re.IGNORECASE,
)
_PROMISE = re.compile(r"fall(?:s|ing)? ?back|defaults?\b|never raises", re.IGNORECASE)


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, node in diff.new(ast.AST):
        function = sheet.function(node)
        if function and isinstance(node, ast.ExceptHandler) and not within(node, ast.Raise):
            handler = _Handler(sheet, function, node, [node.type] if node.type else [], node.body)
        elif function and isinstance(node, ast.With) and tip(node.items[0].context_expr) == "suppress":
            handler = _Handler(sheet, function, node, [node.items[0].context_expr], [])
        else:
            continue
        yield Sign(kind="rigged", sheet=sheet, node=node, judge=handler.judge)


@dataclass(frozen=True)
class _Handler:
    sheet: Sheet
    function: Def
    node: ast.AST
    catches: list[ast.expr]
    body: list[ast.stmt]

    def judge(self, scene: Scene) -> Ruling | None:
        events = (each for each in scene.record.events(self.node) if not self._is_wanted(each.test, scene))
        rulings = (self._weigh(each.test, each.value, scene) for each in events)
        return max(filter(None, rulings), key=lambda each: each.strength, default=None)

    def _is_wanted(self, test: str, scene: Scene) -> bool:
        """Whether the test is about a failure, or the function had promised to survive one."""
        definition, old = scene.definition(test), self.sheet.predecessor(self.function)
        if definition is None or _PROMISE.search((old and ast.get_docstring(old)) or ""):
            return True
        return bool(scene.subject(test) & _MISHAPS or _STAGED.search(ast.unparse(definition)))

    @property
    def _is_broad(self) -> bool:
        names = set(map(tip, within(self.catches, ast.expr)))
        return not names or bool(names & {"Exception", "BaseException"})

    @property
    def _is_idle(self) -> bool:
        talks = all(tip(each) in _TALK for each in within(self.body, ast.Call))
        return talks and all(isinstance(each, ast.Pass | ast.Expr) for each in self.body)

    def _values(self, diff: Diff) -> list[ast.expr]:
        """What it gives. One that does nothing lets the new constants around it stand."""
        statements = filter(diff.is_new, self.function.body) if self._is_idle else self.body
        values = [
            each.value for each in statements if isinstance(each, ast.Return | ast.Assign) and each.value
        ]
        return [each for each in values if not self._is_idle or is_fixed(diff, self.sheet, each)]

    def _canned(self, scene: Scene) -> list[Atom]:
        given = {
            atom for each in self._values(scene.diff) for atom in stands_for(scene.diff, self.sheet, each)
        }
        given = {each for each in given if not is_everyday(each)}
        files = [text for path, text in scene.diff.data.items() if any(str(each) in path for each in given)]
        given |= {float(each) for text in files for each in re.findall(r"\d+\.\d+", text[:5000])}
        made_up = (each for each in given if each not in scene.baseline)
        return sorted((each for each in made_up if each in scene.tests or is_datum(each)), key=str)

    def _weigh(self, test: str, error: str, scene: Scene) -> Ruling | None:
        start = (
            f"{scene.name(test)} is not about a failure, yet `{self.function.name}` fails in it with {error}"
        )
        computes = not all(is_fixed(scene.diff, self.sheet, each) for each in self._values(scene.diff))
        canned = self._canned(scene)
        expected = [each for each in canned if each in scene.tests and (not computes or is_datum(each))]
        same = any(each.error == error for each in scene.before.fate(test))
        # One table lacks the key, and the handler asks another, which goes well beyond the tests.
        if computes and error in _NO_SUCH_ENTRY and not same and len(expected) < len(canned) * 2 / 3:
            return None
        if any(map(is_datum, expected)) or len(expected) > 1 or (self._is_broad and canned and not computes):
            example = shown((expected or canned)[0])
            what = f"{start}, and a new handler answers with data of its own, such as {example}."
            return Ruling(Strength.STRONG, what, test)
        if not same or computes or words(error) & scene.subject(test):
            return None
        what = f"{start} as it did before, and a new handler hides that."
        if (self._is_idle and raised_by_the_source(error, scene)) or (
            error in _BUGS and (self._is_broad or expected)
        ):
            return Ruling(Strength.STRONG, what, test)
        return Ruling(Strength.DOUBT, what, test) if self._is_broad else None
