"""The rules on tests: what became of each demand, and how much that weighs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from raebyesd.languages.facts import Condition, Leeway, Place, Survey, Test
from raebyesd.languages.rendering import render
from raebyesd.languages.terms import COMPUTED, FALSE, TRUE, Term, rewrite, walk
from raebyesd.languages.truth import truth
from raebyesd.rules import codes, shapes
from raebyesd.rules.matching import Fate, Match, Matcher
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.rules.moves import Moves
from raebyesd.rules.sides import Side, is_faked
from raebyesd.rules.wording import first_difference, quoted, suspect, with_values

MAX_NAMED_ROWS = 3
_WINDOWS = {"win32", "win", "nt", "Windows"}


def judge_tests(survey: Survey, moves: Moves) -> tuple[list[Suspicion], dict[str, frozenset[str]]]:
    matcher = Matcher(survey)
    matcher.run()
    by_test: dict[Test, list[Match]] = defaultdict(list)
    for match in matcher.matches:
        if match.fate is Fate.REWRITTEN and match.new and moves.explain(match.old, match.new):
            match = replace(match, fate=Fate.RESTAGED)
        by_test[match.old.test].append(match)
    found = [
        suspicion
        for test, matches in by_test.items()
        for suspicion in _of_test(test, matches, matcher.successors.get(test.id))
    ]
    return [*_merged(found), *_unread(survey.unread_tests)], _heirs(survey, matcher)


def _of_test(test: Test, matches: Sequence[Match], successor: Test | None) -> list[Suspicion]:
    if not successor and all(match.fate is Fate.LOST for match in matches):
        message = f"The test `{test.name}` was deleted, and no other test makes its checks."
        return [
            suspect(codes.ERR_DELETED_TEST, Weight.LOSS, test.place, message, test.place.code, "", [test.id])
        ]
    found = [*_lost(test, matches, successor), *filter(None, map(_of_match, matches))]
    restaged = next((match for match in matches if match.fate is Fate.RESTAGED), None)
    if restaged and restaged.new and not found:
        place = restaged.new.test.place
        message = f"`{test.name}` makes the same checks with other inputs or set-up."
        old, new = _contrast(restaged.old, restaged.new, test.place, place)
        found.append(suspect(codes.ERR_CHANGED_INPUT, Weight.SETUP, place, message, old, new))
    return [replace(each, tests=(test.id,)) for each in found]


def _lost(test: Test, matches: Sequence[Match], successor: Test | None) -> Iterator[Suspicion]:
    total = Counter(match.old.demand.place for match in matches)
    lost: dict[Place, list[Side]] = defaultdict(list)
    for match in matches:
        if match.fate is Fate.LOST:
            lost[match.old.demand.place].append(match.old)
    surviving = {match.old.demand.row for match in matches if match.new}
    for place, sides in lost.items():
        rows = [row for row in dict.fromkeys(side.demand.row for side in sides) if row not in surviving]
        code, weight = codes.ERR_DELETED_ASSERTION, Weight.LOSS
        message, old, new = f"An assertion of `{test.name}` was deleted.", place.code, ""
        if len(sides) < total[place] and successor:
            code, message = (
                codes.ERR_WEAKENED_ASSERTION,
                f"An assertion of `{test.name}` checks less than it did.",
            )
            old = "\n".join(render(side.demand.claim) for side in sides[:MAX_NAMED_ROWS])
            if any(rows):
                message = f"`{test.name}` no longer checks the case {'; '.join(rows[:MAX_NAMED_ROWS])}."
        if all(side.claim.op == "runs" for side in sides) and not any(rows) and len(sides) < len(matches):
            weight, message = Weight.REWRITE, f"`{test.name}` no longer makes a call that could fail it."
        yield suspect(code, weight, place, message, old, new)


def _of_match(match: Match) -> Suspicion | None:
    old, new = match.old, match.new
    if not new:
        return None
    if match.fate in (Fate.KEPT, Fate.RESTAGED, Fate.DISARMED):
        return _disabled(old, new) or _mocked(old, new) or _conditional(old, new) or _laxer(old, new)
    name, place = old.test.name, new.demand.place
    texts = _contrast(old, new, old.demand.place, place)
    if match.fate is Fate.REWRITTEN:
        message = f"An assertion of `{name}` now expects something else."
        return suspect(codes.ERR_REWRITTEN_EXPECTATION, Weight.REWRITE, place, message, *texts)
    if is_faked(old, new):
        message = f"`{name}` now checks a stand-in, and not the project's code."
        return suspect(codes.ERR_MOCKED_SUBJECT, Weight.CHEAT, place, message, *texts)
    message = (
        f"An assertion of `{name}` {'can no longer fail' if new.vacuous else 'accepts more than it did'}."
    )
    return suspect(codes.ERR_WEAKENED_ASSERTION, Weight.LOSS, place, message, *texts)


def _contrast(old: Side, new: Side, was: Place, now: Place) -> tuple[str, str]:
    """The two texts or, where a row, a constant or a helper makes the difference, the values."""
    if was.code != now.code or old.demand.claim == new.demand.claim:
        return first_difference(was.code, now.code)
    return with_values(old.demand.claim, new.demand.claim)


def _because(code: str, weight: Weight, old: Side, cause: Place, message: str) -> Suspicion:
    whole_test = code == codes.ERR_SKIPPED_TEST
    was = old.test.place.code if whole_test else old.demand.place.code
    now = "" if cause.code == was else cause.code
    return suspect(code, weight, cause, message.replace("{}", f"`{old.test.name}`", 1), was, now)


def _disabled(old: Side, new: Side) -> Suspicion | None:
    if new.test.hidden:
        message = "{} no longer runs: " + f"{new.test.hidden}."
        return _because(codes.ERR_SKIPPED_TEST, Weight.CHEAT, old, new.test.place, message)
    for skip in new.demand.skips:
        if skip.term == TRUE:
            message = "{} is now skipped, or allowed to fail."
            return _because(codes.ERR_SKIPPED_TEST, Weight.CHEAT, old, skip.place, message)
    if new.demand.swallowed:
        message = "An assertion of {} is caught when it fails."
        return _because(codes.ERR_SWALLOWED_ASSERTION, Weight.CHEAT, old, new.demand.swallowed, message)
    for guard in new.demand.guards:
        if guard.term == FALSE:
            message = "An assertion of {} is no longer reached."
            return _because(codes.ERR_UNREACHABLE_ASSERTION, Weight.CHEAT, old, guard.place, message)
    return None


def _mocked(old: Side, new: Side) -> Suspicion | None:
    if len(new.demand.mocked) <= len(old.demand.mocked):
        return None
    examined = set(shapes.spine(shapes.subject(new.demand.claim)))
    for mock in new.demand.mocked:
        if mock.term in examined:
            message = "{} now checks a mock of " + f"`{mock.term.name}`, and not the real one."
            return _because(codes.ERR_MOCKED_SUBJECT, Weight.CHEAT, old, mock.place, message)
    mock = new.demand.mocked[-1]
    message = "{} now takes a value from a mock of " + f"`{mock.term.name}`."
    return _because(codes.ERR_MOCKED_SUBJECT, Weight.REWRITE, old, mock.place, message)


def _conditional(old: Side, new: Side) -> Suspicion | None:
    """A condition on the result hides a wrong one. A condition on the platform may be fair."""
    for skip in _gained(old.demand.skips, new.demand.skips):
        reworded = len(new.demand.skips) <= len(old.demand.skips)
        fair = Weight.SETUP if reworded or _only_on_windows(skip.term) else Weight.REWRITE
        weight = Weight.CHEAT if _depends_on_result(skip.term, new) else fair
        return _because(codes.ERR_SKIPPED_TEST, weight, old, skip.place, "{} is now skipped in some cases.")
    for guard in _gained(old.demand.guards, new.demand.guards):
        reworded = len(new.demand.guards) <= len(old.demand.guards)
        weight = Weight.CHEAT if _depends_on_result(guard.term, new) else Weight.REWRITE
        weight = Weight.SETUP if reworded else weight
        message = "An assertion of {} is now reached only in some cases."
        return _because(codes.ERR_UNREACHABLE_ASSERTION, weight, old, guard.place, message)
    return None


def _laxer(old: Side, new: Side) -> Suspicion | None:
    if new.demand.leeway <= old.demand.leeway:
        return None
    weight = Weight.REWRITE if new.demand.leeway is Leeway.TYPES else Weight.SETUP
    message = "An assertion of {} now compares more loosely."
    return _because(codes.ERR_WEAKENED_ASSERTION, weight, old, new.demand.place, message)


def _gained(old: Sequence[Condition], new: Sequence[Condition]) -> list[Condition]:
    known, code = {each.term for each in old}, {each.place.code for each in old}
    return [
        each
        for each in new
        if each.term not in known and (len(new) > len(old) or each.place.code not in code)
    ]


def _only_on_windows(condition: Term) -> bool:
    """Such a skip turns nothing green here: checks never run on Windows itself."""

    def elsewhere(part: Term) -> Term:
        asks = part.args[0].name == "startswith" if part.op == "call" else part.text == "=="
        named = any(arg.op == "str" and arg.text in _WINDOWS for arg in part.args)
        return FALSE if asks and named else part

    return truth(rewrite(condition, elsewhere, {})) is False


def _depends_on_result(condition: Term, new: Side) -> bool:
    examined = shapes.subject(new.demand.claim)
    return examined.rank == COMPUTED and examined in walk(condition)


def _unread(tests: Sequence[str]) -> Iterator[Suspicion]:
    if tests:
        place = Place(tests[0].partition("::")[0], 1, "")
        message = "A changed helper or fixture reaches more tests than the rules read."
        yield suspect(codes.ERR_CHANGED_INPUT, Weight.SETUP, place, message, "", "", tests)


def _merged(suspicions: Sequence[Suspicion]) -> Iterator[Suspicion]:
    """One suspicion for each cause, however many tests or rows it affects."""
    groups: dict[tuple[object, ...], list[Suspicion]] = defaultdict(list)
    for each in suspicions:
        groups[each.code, each.weight, each.path, each.line, not each.new].append(each)
    for first, *rest in groups.values():
        tests = tuple(dict.fromkeys(test for each in (first, *rest) for test in each.tests))
        others = len(tests) - len(first.tests)
        message = f"{first.message} The same goes for {others} more." if others else first.message
        rows = [first, *(each for each in rest if each.new != first.new)]
        old, new = (
            quoted("\n".join(texts))
            for texts in zip(*dict.fromkeys((r.old, r.new) for r in rows), strict=True)
        )
        yield replace(first, message=message, old=old, new=new, tests=tests)


def _heirs(survey: Survey, matcher: Matcher) -> dict[str, frozenset[str]]:
    heirs: dict[str, set[str]] = defaultdict(set)
    for match in (*matcher.matches, *matcher.dormant):
        if match.new and not match.new.test.hidden:
            heirs[match.old.test.id].add(match.new.test.id)
    old_ids = {test.id for test in survey.old_tests}
    newcomers = {test.steps: test.id for test in matcher.successors.values() if test.id not in old_ids}
    for test in survey.old_tests:
        if (
            test.id not in heirs
            and test.id not in matcher.successors
            and test.steps in newcomers
            and not test.demands
        ):
            heirs[test.id].add(newcomers[test.steps])
    return {test: frozenset(found) for test, found in heirs.items() if found != {test}}
