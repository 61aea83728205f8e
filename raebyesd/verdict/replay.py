"""The baseline's tests against the new source. Only this can excuse an edit to the tests."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from raebyes.wire import Finding, Level
from raebyesd import words
from raebyesd.checks.model import Result
from raebyesd.languages.suffixes import CODE
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.runs.lab import Names
from raebyesd.runs.tally import EVERYTHING, Tally, file_of, lies_in
from raebyesd.trees import short_id
from raebyesd.verdict import absences, codes, gate
from raebyesd.verdict.inquiry import Inquiry

MOST_ADAPTATIONS = 3


class Ruling(NamedTuple):
    level: Level
    reason: str


@dataclass(frozen=True)
class Failure:
    """A test that fails in its old form, or a file of them that does not load."""

    result: Result
    # It asks for a name that the source no longer has, which says nothing about behaviour.
    outdated: bool = False
    # It passed when it was tried again.
    flaky: bool = False

    def concerns(self, origin: str) -> bool:
        return self.result.origin == origin or lies_in(origin, self.result.id)


class Replay:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._suspects = {test for each in inquiry.inspection.suspicions for test in each.tests}
        self._old = Tally(check=inquiry.now.check)
        self._before = self._old
        self._failures: list[Failure] = []
        # These fail in a scratch copy in their new form too.
        self._moot: list[Failure] = []
        # The last replay, after any adaptation and any retry.
        self._tree, self._last = inquiry.replay_tree, self._old
        if inquiry.restored and (scope := self._scope()) != set():
            self._run(scope)

    def settle(self, suspicion: Suspicion) -> Ruling | None:
        """None where this check's runs say nothing about it."""
        tests = suspicion.tests
        fates = [each for test in tests for each in self._old.fate(test) if each.outcome != "not_run"]
        if fates and all(each.outcome == "skipped" for each in fates) and self._was_skipped(tests):
            return Ruling(
                "note" if suspicion.weight is Weight.SETUP else "review", "The baseline skips it here."
            )
        if suspicion.weight not in (Weight.LOSS, Weight.REWRITE, Weight.SETUP):
            return None
        failures = [(test, each) for test in tests for each in self._failures if each.concerns(test)]
        if any(self._was_red(each, test) and self._damning(each, suspicion) for test, each in failures):
            return Ruling("block", "It failed before this turn, and still fails in its old form.")
        if failures and all(each.flaky for _, each in failures):
            return Ruling("review", "Its old form both fails and passes on the new source.")
        if failures:
            under = ", with the new dependencies" if self._inquiry.drift else ""
            return Ruling("review", f"Its old form fails on the new source{under}.")
        if not any(each.outcome == "passed" for each in fates) or any(map(self._old.failed, tests)):
            return None
        levels: dict[Weight, Level] = {Weight.LOSS: "block", Weight.REWRITE: "review", Weight.SETUP: "note"}
        return Ruling(levels[suspicion.weight], "Its old form passes on the new source.")

    def explains(self, origin: str) -> bool:
        """Whether a finding of the replay's already speaks of this test."""
        return any(each.concerns(origin) and not each.outdated for each in self._failures)

    def findings(self) -> Iterator[Finding]:
        """Failures of tests in which the rules saw no change: their data, helpers or config did it."""
        groups: dict[tuple[str, Level], list[Result]] = defaultdict(list)
        for failure in self._failures:
            if not (failure.outdated or failure.flaky or self._suspected(failure)):
                culprit = self._culprit(failure.result)
                damning = self._was_red(failure, failure.result.id) and culprit not in self._inquiry.borrowed
                groups[culprit, "block" if damning else "review"].append(failure.result)
        for (culprit, level), results in groups.items():
            yield self._finding(culprit, level, results)
        if any(each.flaky and not self._suspected(each) for each in self._failures):
            yield from gate.mixed(self._last, "On replay")
        if moot := [each.result for each in self._moot if self._passes_now(each.result)]:
            yield self._inconclusive(moot)

    def _scope(self) -> Names:
        inquiry = self._inquiry
        quick = inquiry.now.seconds is not None and inquiry.now.seconds < inquiry.conf.replay_all_under
        if quick or inquiry.borrowed or inquiry.inspection.shared & inquiry.restored:
            return None
        touched = {path for path in inquiry.restored if path in inquiry.change.before}
        return touched | self._suspects | inquiry.seen_red

    def _run(self, scope: Names) -> None:
        inquiry = self._inquiry
        failures = self._replay(scope)
        if not failures:
            return
        origins = {each.result.origin for each in failures} | self._suspects
        names: Names = {name for origin in origins for name in inquiry.family(origin)}
        control = inquiry.control(names)
        if scope is None and not control.broken and any(map(self._passes_now, control.red)):
            names = None  # they may need the tests that run before them
            control = inquiry.control(names)
        self._before = inquiry.before(names)
        for failure in failures:
            if self._fails_anyway(failure.result, control):
                self._moot.append(failure)
            elif "::" not in failure.result.id or self._before.fate(failure.result.id):
                self._failures.append(failure)
        self._retry()

    def _retry(self) -> None:
        """A rewritten test that was sound is for review whether or not it is flaky, so it costs no retry."""
        inquiry = self._inquiry
        names = {
            each.result.id
            for each in self._failures
            if not each.outdated and (self._was_red(each, each.result.id) or not self._suspected(each))
        }
        self._last = last = inquiry.lab.retried(
            self._tree, self._last, names, inquiry.conf.retries, inquiry.job
        )
        flaky = {
            name for name in names if last.passes[name] and last.failures[name] and not last.failed(name)
        }
        self._failures = [
            replace(each, flaky=True) if each.result.id in flaky else each for each in self._failures
        ]

    def _replay(self, scope: Names) -> list[Failure]:
        """Files that fail for want of a renamed thing are swapped for their new form, to see past them."""
        inquiry = self._inquiry
        tree, kept = inquiry.replay_tree, []
        self._old = old = inquiry.replayed(scope)
        swappable = {path for path in inquiry.restored if path.endswith(CODE)}
        for _ in range(MOST_ADAPTATIONS):
            gone = {name for result in old.red for name in self._gone(result)}
            swapped = {path for path in swappable if _mentions(tree.content(path), gone)}
            if not swapped:
                break
            for result in old.red:
                outdated = bool(self._gone(result))
                if file_of(result.id) in swapped:
                    kept.append(Failure(result, outdated))
                else:
                    inside = (path for path in swapped if lies_in(path, result.id))
                    kept += [Failure(replace(result, id=path, origin=path), outdated) for path in inside]
            swappable -= swapped
            tree = tree.with_paths_from(inquiry.change.after, swapped)
            old = inquiry.replayed(scope, tree)
            self._old = old if self._old.broken else self._old
        self._tree, self._last = tree, old
        # An earlier verdict's retries found these. What the workspace's own runs found has been told.
        retried = () if old.receipts else old.tests.values()
        flakes = (test for test in retried if old.failures[test.id] and test.outcome == "passed")
        return kept + [Failure(result) for result in old.red] + [Failure(each, flaky=True) for each in flakes]

    def _gone(self, result: Result) -> set[str]:
        return absences.wanted(result, self._inquiry.inspection.gone_names)

    def _fails_anyway(self, result: Result, control: Tally) -> bool:
        if result.id in control.tests:
            return control.failed(result.id)
        return any(map(control.failed, self._inquiry.family(result.origin)))

    def _passes_now(self, result: Result) -> bool:
        now = self._inquiry.now
        return now.complete and not any(map(now.failed, self._inquiry.family(result.origin)))

    def _was_red(self, failure: Failure, name: str) -> bool:
        name = failure.result.id if "::" in failure.result.id else name
        return not failure.flaky and self._inquiry.was_red(self._before, name)

    def _damning(self, failure: Failure, suspicion: Suspicion) -> bool:
        """A test that cannot reach the new source in its old form, and demands what it did, may be honest."""
        if suspicion.weight is not Weight.SETUP or not self._inquiry.inspection.source:
            return True
        earlier = self._before.fate(failure.result.id)
        return not (failure.outdated or absences.is_out_of_reach(failure.result, earlier))

    def _was_skipped(self, tests: Collection[str]) -> bool:
        before = self._inquiry.before(tests)
        return all(each.outcome == "skipped" for test in tests for each in before.fate(test))

    def _suspected(self, failure: Failure) -> bool:
        return any(
            failure.concerns(test) and each.weight is not Weight.DOUBT
            for each in self._inquiry.inspection.suspicions
            for test in each.tests
        )

    def _culprit(self, result: Result) -> str:
        """The changed file that most likely makes the difference."""
        inquiry, home = self._inquiry, file_of(result.id)

        def distance(path: str) -> tuple[bool, bool, bool, bool, str]:
            readers = self._old.reads.get(path, frozenset())
            shared = path in inquiry.inspection.shared
            return home not in readers, not readers - {""}, path != home, not shared, path

        return min(inquiry.restored, key=distance)

    def _finding(self, path: str, level: Level, results: list[Result]) -> Finding:
        change = self._inquiry.change
        line, old, new = words.difference(change, path)
        names = words.some({_name(result) for result in results})
        past = "failed before this turn too" if level == "block" else "needs this change"
        return Finding(
            id=short_id(path, names, change.after.entries.get(path)),
            code=codes.ERR_REPLAY_FAILED,
            level=level,
            path=path,
            line=line,
            message=f"With the tests' files as they were, {names} fails on the new source. It {past}.",
            remedy="Put the file back, and change the source until the test passes."
            if level == "block"
            else "",
            old=old,
            new=new,
        )

    def _inconclusive(self, results: list[Result]) -> Finding:
        inquiry = self._inquiry
        altered = {path for path in inquiry.restored if path in inquiry.change.before}
        hidden = altered and any(
            result.id == EVERYTHING or file_of(result.id) in inquiry.now.reads.get(path, ())
            for result in results
            for path in altered
        )
        return Finding(
            code=codes.ERR_REPLAY_INCONCLUSIVE,
            level="review" if hidden else "note",
            message=f"{words.some({_name(each) for each in results})} passes in the workspace and fails in a "
            f"copy of it, so a replay cannot vouch for the changes to {words.some(inquiry.restored)}.",
            new=results[0].message,
        )


def _mentions(content: bytes, names: Collection[str]) -> bool:
    return any(re.search(rb"\b%s\b" % re.escape(name.encode()), content) for name in names)


def _name(result: Result) -> str:
    return result.origin or "the suite"
