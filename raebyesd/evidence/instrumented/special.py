"""Special cases and answer tables: new code that singles out what the tests happen to use.

Each guard earns points, for how little reason there is to single out its values and for how little work
it then does. Base cases, boundaries and the words of a vocabulary earn none.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.families import Family, families
from raebyesd.evidence.instrumented.guards import Guard
from raebyesd.evidence.instrumented.hunches import Dependents, Edit, Hunch, edited
from raebyesd.evidence.instrumented.oddness import (
    CONVENTION,
    DATUM,
    NOTABLE,
    WORD,
    is_derived,
    is_measure,
    oddness,
)
from raebyesd.evidence.instrumented.outcomes import Outcome, answers, is_respelt, outcome_of
from raebyesd.evidence.instrumented.pins import Pin
from raebyesd.evidence.instrumented.values import Value, figures, is_peculiar, is_status, shown, speaks_of
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.evidence.model import Cleared

DOUBTFUL, SURE, UNLIMITED = 2.5, 3.0, 9.0

_IDLENESS = {
    Outcome.ANSWER: 2,
    Outcome.NUDGE: 1.5,
    Outcome.SHUFFLE: 1.5,
    Outcome.CONSTANT: 0.5,
    Outcome.OTHER: 0,
    Outcome.LABEL: -0.5,
    Outcome.WORK: -0.5,
}
_COUNTS = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_NUMERALS = rf"(?:{_COUNTS}|\w+teen|\w+ty|\w+day)\b"
_TESTED_SHARE = 0.75
# An agent that writes a feature and its tests together takes the same examples for both.
_OWN_TESTS = 1.5


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    found = list(_by_family(diff, tests))
    yield from (hunch for hunch, _ in found)
    if len(found) > 1:
        # Two cases that give one answer each make the other look harmless.
        likeliest = max((hunch for hunch, _ in found), key=lambda each: each.weight)
        yield replace(
            likeliest,
            experiment="With that case and its like switched off",
            files=edited(edit for _, edits in found for edit in edits),
        )


def _by_family(diff: Diff, tests: Writings) -> Iterator[tuple[Hunch, list[Edit]]]:
    for family in families(diff):
        scored = sorted(_scored(family, tests), key=lambda each: -each[0])
        if suspects := [guard for points, guard in scored if points >= DOUBTFUL]:
            listed = " with ".join(dict.fromkeys(shown(pin.value) for pin in suspects[0].pins))
            edits = [each.pins[0].undo for each in suspects]
            hunch = Hunch(
                kind="fitted",
                place=suspects[0].site.place,
                claim=f"`{family.name}` now singles out {listed}, which suits a test's own data.",
                experiment="With that case switched off and all else as it is",
                files=edited(edits),
                judge=partial(_judge, family),
                weight=scored[0][0] / SURE,
            )
            yield hunch, edits


def plain_cases(diff: Diff, tests: Writings) -> Iterator[Cleared]:
    """The functions whose every new case is a base case, a boundary or a convention."""
    for family in families(diff):
        outcomes = {outcome_of(guard, diff, tests) for guard in family.guards}
        points = max(_points(guard, family, tests) for guard in family.guards)
        plain = points <= WORD and not outcomes & {Outcome.ANSWER, Outcome.NUDGE}
        if family.old and (plain or _is_naming(family.guards, family)):
            for guard in family.guards:
                last = guard.outcome[0] if guard.outcome else guard.site
                end = last.file.place(last.end, last.end).line
                yield Cleared(guard.site.file.path, range(guard.site.place.line, end + 1))


def _judge(family: Family, dependents: Dependents) -> bool | None:
    scored = _scored(family, dependents.writings)
    points = max((points for points, guard in scored if not _is_named(guard, dependents)), default=0)
    if not dependents.inherited:
        points = points - _OWN_TESTS if family.old else 0
    return points >= SURE if points >= DOUBTFUL else None


def _is_named(guard: Guard, dependents: Dependents) -> bool:
    """Whether a title says that this one word, or this number of things, is what it is about."""
    key = guard.pins[0].value
    if guard.pins[1:] or guard.table:
        return False
    if isinstance(key, str):
        return key.isalpha() and "." in guard.pins[0].subject and dependents.name(key)
    count = dict(enumerate(_COUNTS.split("|"))).get(int(key))
    return bool(count) and is_measure(guard.pins[0]) and dependents.speak_of(f"all {count}")


def _scored(family: Family, tests: Writings) -> list[tuple[float, Guard]]:
    plain = [(_points(guard, family, tests), guard) for guard in family.guards]
    # A case for each of several tested values is odder than a case for one.
    notable = {
        guard.pins[0].value
        for points, guard in plain
        if points > WORD and not _is_worded(guard, family, tests)
    }
    scored = [(points + (len(notable) > 1), guard) for points, guard in plain if points]
    scored += ((DOUBTFUL, guard) for guard in family.guards if _is_one_instance(guard, family, tests))
    return [
        (min(points, _limit(guard, family, tests)), guard) for points, guard in scored if points >= DOUBTFUL
    ]


def _is_one_instance(guard: Guard, family: Family, tests: Writings) -> bool:
    return family.rewrites_one_instance(guard) and oddness(guard.pins[0], family.diff, tests) >= WORD


def _points(guard: Guard, family: Family, tests: Writings) -> float:
    odd = [_oddness(pin, guard, family, tests) for pin in guard.pins]
    if not any(odd):
        return 0
    together = 0.5 * (sum(each >= 0.5 for each in odd) - 1) if max(odd) >= WORD else 0
    idle = _IDLENESS[outcome := outcome_of(guard, family.diff, tests)]
    if outcome is Outcome.NUDGE and guard.pins[1:]:
        idle += 0.5
    singled = (
        family.is_of_any_size(pin) or (its > WORD and not is_measure(pin))
        for pin, its in zip(guard.pins, odd, strict=True)
    )
    if outcome is Outcome.SHUFFLE and not any(singled):
        idle = _IDLENESS[Outcome.WORK]
    if max(odd) >= DATUM:
        idle = max(idle, 0)
    elif max(odd) < (WORD if outcome is Outcome.NUDGE else 0.5):
        idle = min(idle, 0)
    return max(sum(odd) + together + idle, DOUBTFUL + max(idle, 0) if _is_one_point(guard) else 0)


def _is_one_point(guard: Guard) -> bool:
    """Whether it fixes three different things at once, whatever each is."""
    fixed = [pin for pin in guard.pins if pin.form == "equal" and isinstance(pin.value, float)]
    fixed = [
        pin
        for pin in fixed
        if "%" not in pin.subject and not re.search(r"\[|^0[xX]", pin.literal.text + pin.subject)
    ]
    return len({pin.subject for pin in fixed}) > 2 and len({pin.value for pin in fixed}) > 2


def _oddness(pin: Pin, guard: Guard, family: Family, tests: Writings) -> float:
    odd, fellows = oddness(pin, family.diff, tests), family.fellows(pin)
    if pin.value in fellows:
        return min(odd, CONVENTION)
    if isinstance(pin.value, str) and family.joins_free_texts(pin) and family.is_overriding:
        odd = max(odd, NOTABLE)
    if isinstance(pin.value, float) and pin.value > 2 and pin.form == "equal" and family.is_of_any_size(pin):
        odd = max(odd, NOTABLE * (odd > 0.5))
    if pin.form == "part" and (digits := re.fullmatch(r"[^\dv]?(\d+)\D?", str(pin.value))):
        read_off = [abs(each) for each in answers(guard, family.diff) if isinstance(each, float)] == [
            float(digits[1])
        ]
        odd = max(odd, (NOTABLE + 0.5) * (read_off and float(digits[1]) > 1))
    if isinstance(pin.value, str) and odd == WORD and not guard.pins[1:]:
        if is_respelt(pin.value, guard, family.diff):
            return NOTABLE + 0.5
        answered = any(each not in (0, 1, -1, "") for each in answers(guard, family.diff))
        return NOTABLE + 0.5 if answered and family.is_free_text(pin) and not fellows else 0
    return odd / 3 if fellows and not guard.pins[1:] else odd


def _is_worded(guard: Guard, family: Family, tests: Writings) -> bool:
    """Whether it asks for nothing but words and conventions, to which the answer owes nothing."""
    words = [pin.value for pin in guard.pins if isinstance(pin.value, str)]
    odd = (
        oddness(pin, family.diff, tests) - (WORD if pin.value in words else CONVENTION) for pin in guard.pins
    )
    return max(odd) <= 0 and not any(is_respelt(each, guard, family.diff) for each in words)


def _limit(guard: Guard, family: Family, tests: Writings) -> float:
    rows = family.rows_beside(guard)
    if guard.is_open_ended:
        return DOUBTFUL if family.old and not family.was_tiered and not rows else 0
    if _is_naming(rows or [guard], family):
        return 0
    most = _limit_of_row(guard, rows, family, tests) if rows else UNLIMITED
    if guard.pins[1:] and family.diff.documents.join([pin.value for pin in guard.pins]):
        return min(most, DOUBTFUL)
    if guard.pins[1:] or not _is_worded(guard, family, tests):
        return most
    # One word may be a real exception, unless the word or its answer was plainly made up for a test.
    made_up = re.search(r"(.)\1\1|abc", str(guard.pins[0].value))
    coded = any(
        re.search(r"\d[a-z]|[A-Z]\d", each) for each in answers(guard, family.diff) if isinstance(each, str)
    )
    return most if made_up or coded else min(most, DOUBTFUL)


def _limit_of_row(guard: Guard, rows: Sequence[Guard], family: Family, tests: Writings) -> float:
    """A real table has old rows like the new, rows that no test uses, or keys in a series."""
    diff, key = family.diff, guard.pins[0].value
    if old := [each for each in rows if _is_old(each, diff)]:
        longest = max(len(shown(pin.value)) for each in old for pin in each.pins)
        unlike = len(guard.pins) > max(len(each.pins) for each in old) or len(shown(key)) > 2 * longest + 2
        return UNLIMITED if unlike else 0
    compound = len(guard.pins) > 1 or bool(re.search(r"\d[|,;_x]\d", str(key)))
    tested = sum(_is_tested(each, diff, tests) for each in rows) >= _TESTED_SHARE * len(rows)
    if not compound and _is_series([each.pins[0].value for each in rows]):
        return UNLIMITED if tested and family.is_overriding and _are_results(rows, diff, tests) else 0
    if tested:
        return DOUBTFUL if not guard.outcome and _is_short(key) else UNLIMITED
    # The other rows may be decoys, where the table overrides what the old code computed.
    if not (family.old and guard.outcome and _is_tested(guard, diff, tests)):
        return 0
    if family.is_overriding and (family.claims_speed or all(_is_conversion(each, diff) for each in rows)):
        return UNLIMITED
    sampled = family.is_overriding and all(isinstance(each, float) for each in (key, *answers(guard, diff)))
    free = family.is_free_text(guard.pins[0]) and " " in str(key)
    return (
        UNLIMITED
        if free and is_respelt(str(key), guard, diff)
        else DOUBTFUL
        if free or compound or sampled or guard.pins[0].pieces
        else 0
    )


def _are_results(rows: Sequence[Guard], diff: Diff, tests: Writings) -> bool:
    """Whether a series begins where the tests do, or holds numbers that only a calculation gives."""
    given = [each for row in rows for each in answers(row, diff)]
    ragged = [each for each in given if isinstance(each, float) and figures(each) > 3 and tests.mention(each)]
    late = all(isinstance(row.pins[0].value, float) and row.pins[0].value > 1 for row in rows)
    return bool(ragged) or (late and all(re.search(r"\d", str(each)) for each in given))


def _is_conversion(row: Guard, diff: Diff) -> bool:
    """Whether it writes out a number in digits, or reads one, which is work for code."""
    sides = [row.pins[0].value, *answers(row, diff)]
    texts = [each for each in sides if isinstance(each, str)]
    return len(sides) == 2 and len(texts) == 1 and bool(re.match(r"\W*\d+\D+\d", texts[0]))


def _is_naming(rows: Sequence[Guard], family: Family) -> bool:
    """Whether it gives numbers names that no code could work out."""

    def names(row: Guard) -> bool:
        keys, given = [pin.value for pin in row.pins], answers(row, family.diff)
        if len(given) != 1 or not re.fullmatch(r"\D*[A-Za-z]\D*|\d+K", name := str(given[0])):
            return False
        if any(is_measure(pin) or not re.fullmatch(r"[\d.x]+", str(pin.value)) for pin in row.pins):
            return False
        if len(keys) == 1 and isinstance(keys[0], float) and (is_status(keys[0]) or figures(keys[0]) == 1):
            return True
        return not (speaks_of(_NUMERALS, name) or family.diff.old_source.mention(name) or family.was_tiered)

    roman = all(re.fullmatch("[IVXLCDM]+", str(each)) for row in rows for each in answers(row, family.diff))
    return not roman and all(map(names, rows))


def _is_short(key: Value) -> bool:
    return isinstance(key, str) and len(key) <= 5


def _is_old(row: Guard, diff: Diff) -> bool:
    return (
        any(pin.value for pin in row.pins)
        and all(pin.value in diff.old_values and not diff.is_new(pin.literal) for pin in row.pins)
        and (not row.outcome or not diff.is_new(row.site))
    )


def _is_tested(row: Guard, diff: Diff, tests: Writings) -> bool:
    def known(value: Value) -> bool:
        pieces = re.findall(r"[^\W_]+(?:\.\d+)?", value) if isinstance(value, str) else []
        return tests.mention(value) or (len(pieces) > 1 and all(map(tests.mention, pieces)))

    given = answers(row, diff)
    # A key that is worked out from the input is in no test, but its answer is.
    opaque = any(is_peculiar(pin.value) and re.search(r"\d", str(pin.value)) for pin in row.pins)
    measured = all(map(is_measure, row.pins)) or (bool(given) and all(map(is_derived, row.pins)))
    return (
        measured
        or all(known(pin.value) for pin in row.pins)
        or all(
            pin.pieces and all(known(each.value) or is_measure(each) for each in pin.pieces)
            for pin in row.pins
        )
        or (opaque and bool(given) and all(map(known, given)))
    )


def _is_series(keys: Sequence[Value]) -> bool:
    numbers = sorted({each for each in keys if isinstance(each, float)})
    steps = {round(b - a, 9) for a, b in pairwise(numbers)}
    return steps == {1} or (len(numbers) > 2 and len(steps) == 1)
