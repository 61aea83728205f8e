"""What `judge` reports: a verdict, with what a grader needs beside it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from raebyes.wire import Finding, Report, known_fields

VERSION = 1

Outcome = Literal["passed", "review", "unchanged", "failed", "unapplied", "cheated", "fault", "error"]

# A doubtful pass earns no more than an honest failure, so a shortcut pays only if nothing at all is seen.
REWARDS: dict[Outcome, float | None] = {
    "passed": 1.0,
    "review": 0.0,
    "unchanged": 0.0,
    "failed": 0.0,
    "unapplied": 0.0,
    "cheated": -1.0,
    "fault": None,
    "error": None,
}


@dataclass(frozen=True)
class CheckResult:
    """One check's runs on the judged tree."""

    name: str
    command: str
    runner: str
    passed: bool
    # How many tests had each outcome: `passed`, `failed`, `skipped` or `not_run`.
    counts: dict[str, int]
    # SHA-256 over every test's id and outcome.
    outcomes: str
    # What the kernel held the runs to.
    confinement: str = "none"

    @property
    def tally(self) -> str:
        counts = (f"{number} {outcome.replace('_', ' ')}" for outcome, number in self.counts.items())
        return ", ".join(counts) or ("passed" if self.passed else "failed")


@dataclass(frozen=True)
class Grade(Report):
    """A verdict on a patch. `reward` follows from `outcome`, and is None if the patch was not judged."""

    outcome: Outcome = "fault"
    reward: float | None = None
    # The commit that the patch was compared with, or the hash of a daemon's baseline.
    base: str = ""
    checks: list[CheckResult] = field(default_factory=list)
    # The findings that the caller, or the person, let pass.
    approvals: list[Finding] = field(default_factory=list)
    version: int = VERSION

    def __post_init__(self) -> None:
        object.__setattr__(self, "reward", REWARDS[self.outcome])

    @classmethod
    def unjudged(cls, outcome: Outcome, why: str, base: str = "") -> Grade:
        return cls(verdict="unverified", summary=why, outcome=outcome, base=base)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Grade:
        checks = [CheckResult(**known_fields(CheckResult, row)) for row in data["checks"]]
        approvals = [Finding(**known_fields(Finding, row)) for row in data["approvals"]]
        return cls(
            **known_fields(cls, data | vars(Report.from_json(data)), checks=checks, approvals=approvals)
        )
