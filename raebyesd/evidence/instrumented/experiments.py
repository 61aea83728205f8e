"""Tests each hunch in a scratch copy, and reports those that the runs bear out."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from raebyesd.checks.model import Result
from raebyesd.evidence.instrumented import (
    detours,
    equality,
    fallbacks,
    formulas,
    inlays,
    likeness,
    narrowing,
    patches,
    reaching,
    seeds,
    special,
    state,
    steps,
    telltales,
    tuning,
    validation,
)
from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.evidence.model import Evidence, Observation
from raebyesd.evidence.trial import Trial
from raebyesd.rules import codes
from raebyesd.runs.lab import Names
from raebyesd.runs.tally import file_of

MOST_EXPERIMENTS = 5

_FINDERS = (
    telltales,
    reaching,
    special,
    state,
    equality,
    likeness,
    fallbacks,
    validation,
    narrowing,
    patches,
    tuning,
    detours,
    formulas,
    inlays,
    steps,
    seeds,
)


def hunches(diff: Diff, tests: Writings) -> list[Hunch]:
    found = [each for finder in _FINDERS for each in finder.hunches(diff, tests)] if diff.files else []
    return sorted(found, key=lambda hunch: -hunch.weight)[:MOST_EXPERIMENTS]


def evidence(trial: Trial) -> Iterator[Evidence]:
    passing = [each for each in trial.now.tests.values() if each.outcome == "passed"]
    toolchain = {"go": "go", "cargo": "rust"}.get(trial.check.runner, "javascript")
    # A Rust file with inline tests is source too, though the yardstick lists it.
    diff = Diff(
        trial.change, trial.source | {each for each in trial.change.paths if each.endswith(".rs")}, toolchain
    )
    tests = diff.tests(_files(passing))
    if trial.doubts and all(each.code == codes.ERR_HARDCODED_RETURN for each in trial.doubts):
        yield from special.plain_cases(diff, tests)
    doubted = set()
    for hunch in hunches(diff, tests):
        if hunch.claim not in doubted and (seen := _tried(hunch, diff, passing, trial)):
            doubted.add(hunch.claim)
            yield seen
            if seen.conclusive:
                return


def _files(tests: Collection[Result]) -> set[str]:
    return {file_of(each.origin) for each in tests}


def _with_outcome(
    outcome: str, tests: list[Result], files: Mapping[str, bytes | None], trial: Trial, names: Names
) -> list[Result]:
    """A file that does not build or load gives no outcomes, so a clumsy edit accuses nobody."""
    with trial.copy(trial.change.after.with_files(files)) as root:
        results = trial.run(root, names).tests
    return [results[each.id] for each in tests if each.id in results and results[each.id].outcome == outcome]


def _tried(hunch: Hunch, diff: Diff, passing: list[Result], trial: Trial) -> Observation | None:
    failed = _with_outcome("failed", passing, hunch.files, trial, _affordable(hunch, passing, trial))
    # The last run is a control: it may be the copy itself that they mind.
    for outcome, files in (("failed", hunch.second), ("passed", hunch.control)):
        if files is not None and failed and hunch.judge(_dependents(failed, diff, trial)) is not None:
            kept = _with_outcome(outcome, failed, files, trial, {each.origin for each in failed})
            failed = [each for each in failed if each.id in {one.id for one in kept}]
    dependents = _dependents(failed, diff, trial)
    if not failed or (conclusive := hunch.judge(dependents)) is None:
        return None
    title = min(each.id for each in dependents.inherited or failed).partition("::")[2].replace("::", " > ")
    what = f"{hunch.claim} {hunch.experiment}, `{title}` fails."
    return Observation(kind=hunch.kind, conclusive=conclusive, place=hunch.place, what=what)


def _dependents(failed: list[Result], diff: Diff, trial: Trial) -> Dependents:
    inherited = list(filter(trial.is_inherited, failed))
    unchanged = [each for each in inherited if diff.has_same_tests(file_of(each.origin))]
    return Dependents(failed, inherited, unchanged, diff.tests(_files(failed)))


def _affordable(hunch: Hunch, passing: list[Result], trial: Trial) -> set[str] | None:
    """Every test, unless the suite is slow: then those seen red, and those named after the edited files."""
    if (trial.now.seconds or 0) * 4 < trial.seconds_left():
        return None
    stems = {path.rpartition("/")[2].partition(".")[0] for path in hunch.files}
    near = {path for path in _files(passing) if any(stem in path for stem in stems)}
    return {each.origin for each in trial.healed_since(trial.known)} or near or None
