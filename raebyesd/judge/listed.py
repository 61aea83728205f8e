"""The tests that a task names, as SWE-bench's `FAIL_TO_PASS` and `PASS_TO_PASS` do."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from raebyes.wire import Finding
from raebyesd import words
from raebyesd.checks.model import Result
from raebyesd.judge.case import Case
from raebyesd.runs.tally import Tally, file_of, lies_in
from raebyesd.verdict import codes


def spellings(test: str) -> Iterator[str]:
    """The names under which a runner's log may have this test."""
    path, _, inner = test.partition("::")
    # SWE-bench cuts pytest's ids at the first space.
    yield from (test, test.partition(" ")[0], inner)
    *classes, name = inner.split("::")
    yield name
    parts = path.removesuffix(".py").split("/") if classes else []
    for start in range(len(parts)):
        yield f"{name} ({'.'.join([*parts[start:], *classes])})"


def _plain(name: str) -> str:
    """From Python 3.11 on, unittest repeats the method's name in the parentheses."""
    return re.sub(r"^(\w+) \((.*)\.\1\)$", r"\1 (\2)", name)


def _by_name(tallies: Iterable[Tally]) -> dict[str, list[Result]]:
    found = defaultdict(list)
    for test in (test for tally in tallies for test in tally.tests.values()):
        for name in set(spellings(test.id)):
            found[name].append(test)
    return dict(found)


class Listed:
    """As a container, it holds the tests that may fail."""

    def __init__(self, case: Case, listings: Sequence[Tally], hidden: Collection[str]) -> None:
        """`listings` are the baseline's, and are needed only with `pass_to_pass`."""
        self._mended = set(map(_plain, case.fail_to_pass))
        self._kept = set(map(_plain, case.pass_to_pass or ()))
        self._names = self._mended | self._kept
        self._known = _by_name(listings)
        self._checks = {each.check.name for each in listings}
        # The files that have to run, or None for all.
        self.scope = self._files(hidden) if case.pass_to_pass is not None and self._names else None
        self.approved: set[str] = set()

    def _files(self, hidden: Collection[str]) -> frozenset[str] | None:
        files = set()
        for name in self._names:
            homes = {file_of(test.id) for test in self._known.get(name, ())}
            # A bare name may stand in many files. One that is in none is in a file that does not load yet.
            files |= homes.intersection(hidden) or homes or ({file_of(name)} if "::" in name else {*hidden})
        return frozenset(files) or None

    def __contains__(self, name: object) -> bool:
        if name in self.approved:
            return True
        if self.scope is None or not isinstance(name, str) or name in self._checks:
            return False
        if "::" in name:
            return self._names.isdisjoint(spellings(name))
        return not any(lies_in(path, name) for path in self.scope)

    def findings(self, tallies: Sequence[Tally]) -> Iterator[Finding]:
        """On listed tests that did not run. One that fails has a finding already."""
        now = _by_name(tallies) if self._names else {}
        outcomes = {name: {test.outcome for test in now.get(name, ())} for name in self._names}
        absent = {name for name in self._mended if not outcomes[name] & {"passed", "failed"}}
        absent |= {name for name in self._kept & self._known.keys() if outcomes[name] <= {"not_run"}}
        if absent:
            message = (
                f"{words.some(absent)} has to pass, and was skipped or is no test that the checks found."
            )
            yield Finding(code=codes.ERR_LISTED_TEST, level="block", message=message)

    def obstacle(self, tallies: Sequence[Tally]) -> str:
        unknown = self._kept and self._kept - self._known.keys() - _by_name(tallies).keys()
        return f"No check finds {words.some(unknown)}, at the base either." if unknown else ""
