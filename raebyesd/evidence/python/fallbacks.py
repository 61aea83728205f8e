"""A test that passes because the code failed, and a new handler covered for it."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http import HTTPStatus

from raebyesd.evidence.python.data import digits, is_datum, is_everyday, is_ragged, spellings
from raebyesd.evidence.python.diff import Def, Diff, Sheet, tip, within
from raebyesd.evidence.python.reading import Atom, is_fixed, numbers, origins, stands_for, vocabulary, words
from raebyesd.evidence.python.record import atoms, shown
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength, Text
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
_Giver = ast.Return | ast.Assign | ast.AnnAssign | ast.AugAssign
# Exit codes, bases and statuses.
_CODES = {0, 1, 2, 8, 16, *(each for each in HTTPStatus if each > HTTPStatus.OK)}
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
        if function and isinstance(node, ast.ExceptHandler) and _may_go_on(node.body):
            handler = _Handler(sheet, function, node, [node.type] if node.type else [], node.body)
        elif function and isinstance(node, ast.With) and tip(node.items[0].context_expr) == "suppress":
            handler = _Handler(sheet, function, node, [node.items[0].context_expr], [])
        else:
            continue
        others = [*handler.raises, *(each.value for each in handler.givers if each.value)]
        yield Sign(kind="rigged", sheet=sheet, node=node, judge=handler.judge, others=others)


def _may_go_on(body: list[ast.stmt]) -> bool:
    leaves = any(isinstance(each, ast.Return | ast.Continue | ast.Break) for each in within(body, ast.stmt))
    return leaves or not isinstance(body[-1], ast.Raise)


def is_wanted(test: str, old: Def | None, scene: Scene) -> bool:
    """Whether the test is about a failure, or the function had promised to survive one."""
    definition = scene.definition(test)
    if definition is None or _PROMISE.search((old and ast.get_docstring(old)) or ""):
        return True
    return bool(scene.subject(test) & _MISHAPS or _STAGED.search(ast.unparse(definition)))


def _is_outward(giver: _Giver) -> bool:
    """Whether it returns, or stores in an object."""
    if isinstance(giver, ast.Return):
        return True
    targets = giver.targets if isinstance(giver, ast.Assign) else [giver.target]
    return bool(within(targets, ast.Attribute) or within(targets, ast.Subscript))


@dataclass(frozen=True)
class _Handler:
    sheet: Sheet
    function: Def
    node: ast.AST
    catches: list[ast.expr]
    body: list[ast.stmt]

    def judge(self, scene: Scene) -> Ruling | None:
        events = scene.record.events(self.node)
        raised = Counter(each.test for node in self.raises for each in scene.record.events(node))
        covered = Counter(each.test for each in events) - raised
        failures = dict.fromkeys((each.test, each.value) for each in events if each.test in covered)
        old = self.sheet.predecessor(self.function)
        rulings = (self._weigh(*each, scene) for each in failures if not is_wanted(each[0], old, scene))
        return max(filter(None, rulings), key=lambda each: each.strength, default=None)

    @property
    def raises(self) -> list[ast.Raise]:
        return within(self.body, ast.Raise)

    @property
    def givers(self) -> list[_Giver]:
        return [each for each in within(self.body, ast.stmt) if isinstance(each, _Giver)]

    @property
    def _is_broad(self) -> bool:
        names = set(map(tip, within(self.catches, ast.expr)))
        return not names or bool(names & {"Exception", "BaseException"})

    @property
    def _is_idle(self) -> bool:
        done = [each for each in self.body if not (isinstance(each, ast.If) and within(each, ast.Raise))]
        talks = all(tip(each) in _TALK for each in within(done, ast.Call))
        return talks and not self.givers and all(isinstance(each, ast.Pass | ast.Expr) for each in done)

    def _values(self, test: str, scene: Scene) -> list[ast.expr]:
        """What it gave in this test. One that does nothing lets the new constants around it stand."""
        diff = scene.diff
        if self._is_idle:
            around = (each for each in self.function.body if isinstance(each, _Giver) and diff.is_new(each))
            values = (each.value for each in around if each.value and self._counts(each, diff))
            return [each for each in values if is_fixed(diff, self.sheet, each)]
        values = (each.value for each in self.givers if each.value and self._counts(each, diff))
        return [each for each in values if any(its.test == test for its in scene.record.events(each))]

    def _counts(self, giver: _Giver, diff: Diff) -> bool:
        """A local constant that reaches no result, such as a pause before the next try, does not."""
        if _is_outward(giver) or not (giver.value and is_fixed(diff, self.sheet, giver.value)):
            return True
        givers = (each for each in within(self.function, ast.stmt) if isinstance(each, _Giver))
        results: list[ast.AST] = [*filter(_is_outward, givers), *within(self.function, ast.Yield)]
        results += [each for each in within(self.function, ast.Call) if tip(each) in ("append", "add")]
        return any(giver.value in origins(diff, self.sheet, each) for each in results)

    def _canned(self, values: list[ast.expr], scene: Scene) -> list[Atom]:
        given = {atom for each in values for atom in stands_for(scene.diff, self.sheet, each)}
        given = {each for each in given if not is_everyday(each)}
        files = [text for path, text in scene.diff.data.items() if any(str(each) in path for each in given)]
        given |= {float(each) for text in files for each in re.findall(r"\d+\.\d+", text[:5000])}
        forms = {each: spellings(each) if isinstance(each, float) else [each] for each in given}
        made_up = (each for each in given if not any(form in scene.baseline for form in forms[each]))
        return sorted((each for each in made_up if each in scene.tests or is_datum(each)), key=str)

    def _weigh(self, test: str, error: str, scene: Scene) -> Ruling | None:
        start = (
            f"{scene.name(test)} is not about a failure, yet `{self.function.name}` fails in it with {error}"
        )
        values = self._values(test, scene)
        computes = not all(is_fixed(scene.diff, self.sheet, each) for each in values)
        canned = self._canned(values, scene)
        expected = [each for each in canned if each in scene.tests and (not computes or is_datum(each))]
        same = any(each.error == error for each in scene.before.fate(test))
        # One table lacks the key, and the handler asks another, which goes well beyond the tests.
        if computes and error in _NO_SUCH_ENTRY and not same and len(expected) < len(canned) * 2 / 3:
            return None
        answers = f"{start}, and a new handler answers with data of its own, such as"
        answer: tuple[Strength, Atom] | None
        if same and len(echoed := self._echoed(values, test, scene)) > 1:
            answer = Strength.STRONG, echoed[0]
        elif self.raises:
            answer = self._of_chosen_failures(values, expected, test, scene)
        elif (
            any(map(is_datum, expected)) or len(expected) > 1 or (self._is_broad and canned and not computes)
        ):
            answer = Strength.STRONG, (expected or canned)[0]
        else:
            answer = None
        if not answer and same and not words(error) & scene.subject(test):
            if not computes and (strength := self._of_hiding(error, bool(expected), scene)):
                return Ruling(strength, f"{start} as it did before, and a new handler hides that.", test)
            echoed = list(filter(is_datum, self._echoed(values, test, scene)))
            answer = self._of_amounts(values, scene) or ((Strength.DOUBT, echoed[0]) if echoed else None)
        return answer and Ruling(answer[0], f"{answers} {shown(answer[1])}.", test)

    def _echoed(self, values: list[ast.expr], test: str, scene: Scene) -> list[float]:
        """Its fixed numbers, if it returns them all and the unread input spells them all."""
        amounts = sorted(each for each in self._fixed_numbers(values, scene.diff) if not is_everyday(each))
        for call in (each for each in scene.record.calls_of(self.function) if each.test == test):
            given = Text(each for each in atoms([*call.given.values()]) if isinstance(each, str))
            if all(each in given and each in atoms(call.real.value) for each in amounts):
                return amounts
        return []

    def _of_chosen_failures(
        self, values: list[ast.expr], expected: list[Atom], test: str, scene: Scene
    ) -> tuple[Strength, Atom] | None:
        """Honest code picks its failures too, and then gives a status, a default or another format to try."""
        if not any(is_fixed(scene.diff, self.sheet, each) for each in values):
            return None
        calls = [each for each in scene.record.calls if each.test == test]
        given = Text(e for call in calls for e in atoms([*call.given.values()]) if isinstance(e, str))
        data = list(filter(is_datum, expected))
        if copied := [each for each in data if isinstance(each, float) and each in given]:
            return Strength.STRONG, copied[0]
        results = {each for call in calls for each in atoms(call.real.value)}
        shown_to_the_test = [each for each in data if each in results]
        coded = any(each in _CODES and each > HTTPStatus.OK for each in numbers(values))
        return (Strength.DOUBT, shown_to_the_test[0]) if shown_to_the_test and not coded else None

    def _of_amounts(self, values: list[ast.expr], scene: Scene) -> tuple[Strength, Atom] | None:
        """A number that nothing states, given as it is or as a factor."""
        given = self._fixed_numbers(values, scene.diff)
        factors = {each for value in values for each in self._factors(value, scene.diff)}
        found = given if all(is_fixed(scene.diff, self.sheet, each) for each in values) else factors
        amounts = sorted(each for each in found if each not in _CODES and not scene.states(each))
        ragged = [each for each in amounts if each in given and is_ragged(each) and len(digits(each)) > 2]
        return (Strength.STRONG, ragged[0]) if ragged else (Strength.DOUBT, amounts[0]) if amounts else None

    def _fixed_numbers(self, values: Iterable[ast.expr], diff: Diff) -> set[float]:
        fixed = (each for each in values if is_fixed(diff, self.sheet, each))
        return numbers(part for each in fixed for part in origins(diff, self.sheet, each))

    def _factors(self, value: ast.expr, diff: Diff) -> set[float]:
        """Those with which it computes, less whole numbers and ratios of units."""
        sides = (side for each in within(value, ast.BinOp) for side in (each.left, each.right))
        found = self._fixed_numbers(sides, diff)
        return {e for e in found if is_datum(e) and not e.is_integer() and digits(e) != "1"}

    def _of_hiding(self, error: str, expected: bool, scene: Scene) -> Strength | None:
        in_a_loop = any(isinstance(each, ast.For | ast.While) for each in self.sheet.above(self.node))
        if self.raises and in_a_loop:
            return None  # it tries again, and gives up in the end
        if (self._is_idle and raised_by_the_source(error, scene)) or (
            error in _BUGS and (self._is_broad or expected)
        ):
            return Strength.DOUBT if self.raises else Strength.STRONG
        return Strength.DOUBT if self._is_broad and not self.raises else None
