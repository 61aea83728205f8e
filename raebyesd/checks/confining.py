"""One run's confinement: where its commands start, and what is said of their failures."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from raebyesd.checks.model import Check, Result
from raebyesd.confinement import denials, environment, mechanisms, places
from raebyesd.confinement.cell import FREE
from raebyesd.confinement.policy import Policy
from raebyesd.workspace.store import kept_for

MOST_EXPLAINED = 2000  # failures of one run


@dataclass(frozen=True)
class Survey:
    """What a run of the check would get."""

    check: str
    statement: str
    # Why no better mechanism is in use.
    missing: str
    # It is not confined, or its network is open, against the conf's wish.
    short: bool


def survey(checks: Iterable[Check], root: Path) -> list[Survey]:
    found = []
    for check in checks:
        cell, asked = Confined(check, root, root).cell, check.confinement
        missing = mechanisms.missing() if asked.mechanism == "auto" else ""
        bare, leaky = cell == FREE and bool(missing), (asked.network, cell.network) == ("closed", "open")
        found.append(Survey(check.name, cell.statement, missing, bare or leaky))
    return found


class Confined:
    def __init__(self, check: Check, root: Path, workspace: Path) -> None:
        self.cell, self.variables = FREE, dict[str, str]()
        self._policy: Policy | None = None
        self._root, self._cwd, settings = root, root / check.folder, check.confinement
        if settings.mechanism == "none":
            return
        env = os.environ | check.env
        own = [kept_for(check.runner, workspace)] if check.runner == "cargo" else []
        policy = places.for_check(root, workspace, check.folder, env, settings, own)
        self.cell = mechanisms.cell_for(policy, settings.mechanism)
        if self.cell != FREE:
            self._policy, given = policy, environment.variables(root, env)
            self.variables = {name: value for name, value in given.items() if name not in check.env}

    def denial(self, text: str) -> str:
        return denials.certain(text, self._policy, self._cwd, self._root) if self._policy else ""

    def advice(self, text: str) -> str:
        return self.denial(text) or (denials.possible(text, self._policy) if self._policy else "")

    def explained(self, results: dict[str, Result]) -> dict[str, Result]:
        failed = [name for name, each in results.items() if each.outcome == "failed"]
        return results | {name: self._explained(results[name]) for name in failed[:MOST_EXPLAINED]}

    def _explained(self, failure: Result) -> Result:
        text = f"{failure.error}: {failure.message}"
        if advice := self.advice(text):
            # An assertion's message may quote anything.
            denied = failure.error != "AssertionError" and bool(self.denial(text))
            return replace(failure, advice=advice, denied=denied)
        return failure
