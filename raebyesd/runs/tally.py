"""What the runs of one check on one tree add up to."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from raebyes.wire import Finding
from raebyesd.checks.model import Check, Result, Run, Selection
from raebyesd.ledger.receipts import Receipt
from raebyesd.runs.outages import is_outage

EVERYTHING = ""  # the id of a failure that kept a whole run from reporting

_RANK = {"not_run": 0, "skipped": 1, "failed": 2, "passed": 3}
# One test can break another, so a failure in the suite is not made good by a pass alone.
_RANK_IF_LOST = _RANK | {"failed": 4}
_MISSING_PACKAGE = frozenset({"ImportError", "ModuleNotFoundError"})


def file_of(name: str) -> str:
    return name.partition("::")[0]


def lies_in(name: str, place: str) -> bool:
    """Whether a test or a file is in that file or folder."""
    return place in (EVERYTHING, ".", file_of(name)) or name.startswith(place.rstrip("/") + "/")


@dataclass(frozen=True, kw_only=True)
class Tally:
    check: Check
    dependencies: str = ""  # their fingerprint
    # The test files that have to run, where that is not all of them.
    scope: frozenset[str] | None = None
    # Each test's best outcome so far. Once `listed`, these are exactly the tests that the check collects.
    tests: Mapping[str, Result] = field(default_factory=dict)
    listed: bool = False
    unloaded: Mapping[str, Result] = field(default_factory=dict)
    passes: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    # Every failure, those for want of a package or a service included.
    tries: Counter[str] = field(default_factory=Counter)
    # In runs of the suite, as opposed to runs of a few tests.
    lost_together: Counter[str] = field(default_factory=Counter)
    won_together: frozenset[str] = frozenset()
    # Why the last run of the whole check gave no report.
    broken: Result | None = None
    timed_out: bool = False
    # It gave no report, and exited with 0 all the same.
    feigned: bool = False
    # It ran every test and exited badly with none failing, as under a coverage threshold. A check with
    # no per-test report fails only this way.
    complaint: Result | None = None
    # Of `@enforced`, where no test failed for them. Only a run of every test clears them.
    breaches: tuple[Finding, ...] = ()
    seconds: float | None = None  # of the last run of every test
    reads: Mapping[str, frozenset[str]] = field(default_factory=dict)
    receipts: tuple[Receipt, ...] = ()

    def plus(
        self, run: Run, *, listing: bool, everything: bool, together: bool = False, at_once: bool = False
    ) -> Tally:
        """`listing`: the run collected what the check does. `everything`: it was also to run all of that.
        `together`: its tests ran after those that precede them in the suite. `at_once`: it is a retry.
        """
        total = self._plus(run, listing, everything, together, at_once)
        shown = [each.message for each in run.tests.values() if each.outcome == "failed"]
        hidden = [each for each in run.breaches if not any(each.code in message for message in shown)]
        if hidden:
            said = "\n".join(each.message for each in hidden)
            fault = replace(
                self._fault(self.check.name, run), error="broke an enforced contract", message=said
            )
            failures = total.failures | Counter([self.check.name])
            return replace(total, complaint=fault, breaches=tuple(hidden), failures=failures)
        if self.breaches and total.complaint is not self.complaint:
            return replace(total, breaches=(), passes=total.passes | Counter([self.check.name]))
        return total

    def _plus(self, run: Run, listing: bool, everything: bool, together: bool, at_once: bool) -> Tally:
        if run.ending != "exited" or not (run.reported or self.check.runner == "command"):
            fault = self._fault(EVERYTHING, run)
            timed_out, feigned = run.ending in ("timed_out", "overran"), run.exit_code == 0
            return replace(self, broken=fault, timed_out=timed_out, feigned=feigned) if listing else self
        total = self._counted(run, together or everything, at_once)._with_results(run, listing)
        if not everything or any(test.outcome == "not_run" for test in run.tests.values()):
            return total
        explained = any(each.outcome == "failed" for each in (*run.tests.values(), *run.unloaded.values()))
        idle = not run.tests and self.check.runner != "command"
        complaint = self._fault(self.check.name, run) if run.exit_code and not (explained or idle) else None
        total = replace(total, complaint=complaint, seconds=run.seconds)
        return total._as_one_test() if self.check.runner == "command" else total

    def _as_one_test(self) -> Tally:
        once = Counter([self.check.name])
        if not self.complaint:
            return replace(self, passes=self.passes + once)
        return self if is_outage(self.complaint) else replace(self, failures=self.failures + once)

    def _counted(self, run: Run, together: bool, at_once: bool) -> Tally:
        passed = Counter(test.id for test in run.tests.values() if test.outcome == "passed")
        failed = [test for test in run.tests.values() if test.outcome == "failed"]
        tries = Counter(test.id for test in failed)
        # Installing a package or starting a service cures the others, with no change to the tree.
        own = Counter(test.id for test in failed if not (test.error in _MISSING_PACKAGE or is_outage(test)))
        blips = Counter({name: self.tries[name] for name in passed if at_once})
        return replace(
            self,
            passes=self.passes + passed,
            failures=(self.failures + own) | blips,
            tries=self.tries + tries,
            lost_together=(self.lost_together + own) | tries if together else self.lost_together,
            won_together=self.won_together.union(passed) if together else self.won_together,
        )

    def _with_results(self, run: Run, listing: bool) -> Tally:
        tests = {}
        for name in self._names(run, listing):
            known = (each[name] for each in (run.tests, self.tests) if name in each)
            rank = _RANK if name in self.won_together or not self.lost_together[name] else _RANK_IF_LOST
            tests[name] = max(known, key=lambda result: rank[result.outcome])
        reads = {path: self.reads.get(path, frozenset()) | readers for path, readers in run.reads.items()}
        return replace(
            self,
            tests=tests,
            listed=self.listed or listing,
            unloaded=run.unloaded if listing else self.unloaded,
            broken=None if listing else self.broken,
            reads={**self.reads, **reads},
        )

    def _names(self, run: Run, listing: bool) -> list[str]:
        """A test's id may differ between runs, so only those of the last listing count. But a listing has
        only the parent of subtests, which show once that has run."""
        listed = run.tests if listing else self.tests if self.listed else {**self.tests, **run.tests}
        subtests = (
            test.id
            for test in (self.tests if listing else run.tests).values()
            if test.origin in listed and (not listing or listed[test.origin].outcome == "not_run")
        )
        return list(dict.fromkeys([*listed, *subtests]))

    def _fault(self, name: str, run: Run) -> Result:
        error = {
            "exited": f"exited with {run.exit_code}" + (" before it reported" if name == EVERYTHING else ""),
            "timed_out": f"ran past its limit of {self.check.timeout:g} s",
            "overran": "ran past a limit",
            "not_started": "could not start",
            "cancelled": "was interrupted",
        }[run.ending]
        fault = Result(id=name, origin=name, outcome="failed", error=error, message=run.tail.strip())
        return replace(fault, advice=run.advice, denied=run.denied)

    @cached_property
    def red(self) -> list[Result]:
        """The tests that failed, the files that did not load, and the run itself if it is `broken`."""
        if self.broken:
            return [self.broken]
        return [each for each in (*self.unloaded.values(), *self.tests.values()) if each.outcome == "failed"]

    @cached_property
    def outages(self) -> list[Result]:
        return [each for each in (*self.red, self.complaint) if each and is_outage(each)]

    @property
    def perishable(self) -> bool:
        """Whether it tells of a runner or a service that may be back by now."""
        return not self.timed_out if self.broken else bool(self.outages)

    @cached_property
    def unrun(self) -> list[Result]:
        due = Selection(only=self.scope)
        return [test for test in self.tests.values() if test.outcome == "not_run" and due.takes(test)]

    @property
    def spared(self) -> int:
        """How many tests did not run, and need not."""
        return sum(test.outcome == "not_run" for test in self.tests.values()) - len(self.unrun)

    @property
    def complete(self) -> bool:
        return self.listed and not self.broken and not self.unrun

    @property
    def green(self) -> bool:
        return self.complete and not self.red and not self.complaint

    @property
    def passed(self) -> int:
        return sum(test.outcome == "passed" for test in self.tests.values())

    @cached_property
    def rows(self) -> Mapping[str, list[Result]]:
        """The tests by where they are defined."""
        rows = defaultdict(list)
        for test in self.tests.values():
            rows[test.origin].append(test)
        return dict(rows)

    def fate(self, name: str) -> list[Result]:
        """The results under a test's id or origin, or else that of whatever kept it from being collected."""
        if self.broken:
            return [self.broken]
        found = self.rows.get(name) or ([self.tests[name]] if name in self.tests else [])
        return found or [each for place, each in self.unloaded.items() if lies_in(name, place)]

    def failed(self, name: str) -> bool:
        return any(each.outcome == "failed" for each in self.fate(name))

    def lacks(self, names: Collection[str] | None) -> Selection | None:
        """What must still run before these tests, or all, have an outcome."""
        if self.broken:
            return None
        if names is None:
            return Selection() if self.seconds is None else None
        wanted = Selection(only=frozenset(names))
        if not self.listed:
            return wanted
        unrun = (test for test in self.tests.values() if test.outcome == "not_run")
        missing = frozenset(test.origin for test in unrun if wanted.takes(test))
        return Selection(only=missing) if missing else None

    def answers(self, names: Collection[str] | None) -> bool:
        """Whether these tests, or all, have an outcome that says something about the tree."""
        wanted = Selection(only=None if names is None else frozenset(names))
        down = any(wanted.takes(each) or each.id not in self.tests for each in self.outages)
        return not self.broken and not down and self.lacks(names) is None
