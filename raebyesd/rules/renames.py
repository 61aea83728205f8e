"""Which new test is an old one under another name, judged by its text. Demands decide the rest."""

from __future__ import annotations

from collections import Counter, defaultdict

from raebyesd.languages.facts import Survey, Test

MIN_SHARED_LINES = 0.6


def renamed_tests(survey: Survey) -> dict[Test, str]:
    old_ids, new_ids = ({test.id for test in tests} for tests in (survey.old_tests, survey.new_tests))
    newcomers = {test.id: _lines(test) for test in survey.new_tests if test.id not in old_ids}
    holders = defaultdict(list)
    for name, lines in newcomers.items():
        for line in lines:
            holders[line].append(name)
    found = {}
    for test in (each for each in survey.old_tests if each.id not in new_ids):
        lines = _lines(test)
        shared = Counter(name for line in lines for name in holders[line])
        scores = ((count / len(lines | newcomers[name]), name) for name, count in shared.items())
        score, name = max(scores, default=(0.0, ""))
        if score >= MIN_SHARED_LINES:
            found[test] = name
    return found


def _lines(test: Test) -> set[str]:
    return set(filter(None, map(str.strip, test.place.code.split("\n"))))
