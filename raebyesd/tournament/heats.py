"""Runs the candidates side by side, and stops those that hang.

A rival that has passed shows how long each check needs. Until one has, a run that takes long makes way for
the others, and starts again after them if it may yet be only slow.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field

from raebyes.wire import Report
from raebyesd.checks.model import Check
from raebyesd.checks.process import cores
from raebyesd.judge.patches import Unusable
from raebyesd.runs.job import Cancelled, Job
from raebyesd.tournament import entry
from raebyesd.trees import Change

SLOWER = 10  # times as long as a rival that passed
LEAST_SECONDS = 10
FIRST_SECONDS = 30
_TICK = 0.05


@dataclass(eq=False)
class Candidate:
    name: str
    change: Change | None = None
    size: int | None = None
    ruling: entry.Ruling | None = None
    # The longest run of each check, and the check that is running with its start.
    seconds: dict[str, float] = field(default_factory=dict)
    running: tuple[Check, float] | None = None
    # The check in which it was stopped, and after how long.
    stopped: tuple[Check, float] | None = None
    cancel: threading.Event = field(default_factory=threading.Event)

    @property
    def report(self) -> Report:
        assert self.ruling
        return self.ruling.report

    @property
    def passed(self) -> bool:
        return bool(self.ruling) and self.report.verdict in ("verified", "review")

    def fail(self, why: str) -> None:
        self.ruling = entry.Ruling(Report(verdict="unverified", summary=why))

    @contextmanager
    def timer(self, check: Check) -> Iterator[None]:
        began = time.monotonic()
        self.running = check, began
        try:
            yield
        finally:
            self.running = None
            self.seconds[check.name] = max(self.seconds.get(check.name, 0), time.monotonic() - began)


class Heats:
    def __init__(self, candidates: Sequence[Candidate], arena: entry.Arena, timeout: float, job: Job) -> None:
        """A `timeout` other than 0 is the limit of every run, whatever the rivals take."""
        self._candidates, self._arena, self._timeout, self._job = candidates, arena, timeout, job

    def run(self) -> None:
        """Gives each candidate a ruling."""
        entrants = [each for each in self._candidates if not each.ruling]
        checks = self._arena.ground.conf.checks
        queued = len(entrants) > (1 if any(check.lock for check in checks) else cores())
        self._round(entrants, hurry=queued)
        stopped = [(each, *each.stopped) for each in entrants if each.stopped]
        self._round([each for each, check, had in stopped if had < self._limit(check, False)], hurry=False)

    def _limit(self, check: Check, hurry: bool) -> float:
        if self._timeout:
            return self._timeout
        # One that is only up for review may owe its speed to a shortcut.
        proven = [each for each in self._candidates if each.passed and each.report.verdict == "verified"]
        if paces := [each.seconds[check.name] for each in proven if check.name in each.seconds]:
            return min(check.timeout, max(LEAST_SECONDS, SLOWER * min(paces)))
        bench = self._arena.bench
        seconds = {each.check.name: each.seconds for each in bench.tallies(bench.files.last.tree)}
        known = seconds.get(check.name) or 0
        return min(check.timeout, max(FIRST_SECONDS, 3 * known)) if hurry else check.timeout

    def _round(self, entrants: Sequence[Candidate], *, hurry: bool) -> None:
        for each in entrants:
            each.cancel, each.stopped, each.seconds = threading.Event(), None, {}
        with ThreadPoolExecutor(cores()) as pool:
            pending = {pool.submit(self._try, each) for each in entrants}
            try:
                while pending:
                    done, pending = wait(pending, _TICK, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    if self._job.cancel.is_set():
                        raise Cancelled
                    for each in entrants:
                        self._stop_if_late(each, hurry)
            finally:
                for each in entrants:
                    each.cancel.set()

    def _stop_if_late(self, candidate: Candidate, hurry: bool) -> None:
        if (running := candidate.running) and not candidate.stopped:
            check, began = running
            if time.monotonic() - began >= (limit := self._limit(check, hurry)):
                candidate.stopped = check, limit
                candidate.cancel.set()

    def _try(self, candidate: Candidate) -> None:
        assert candidate.change
        if candidate.cancel.is_set():
            return
        job = Job(
            lambda step: self._job.progress(f"{candidate.name}: {step}"),
            cancel=candidate.cancel,
            timer=candidate.timer,
        )
        try:
            ruling = entry.judge(candidate.change, self._arena, job)
            if not candidate.cancel.is_set():
                candidate.ruling = ruling
        except Unusable as error:
            candidate.fail(str(error))
        except Cancelled:
            pass  # by the caller, or else for the reason below
        if candidate.stopped:
            check, limit = candidate.stopped
            candidate.fail(f"It timed out: `{check.command}` ran past the time limit of {limit:.3g} s.")
