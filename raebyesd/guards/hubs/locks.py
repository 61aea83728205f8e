"""Whether the tests behind a changed hub have passed, and the words for it. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence, Set

from raebyes.account import printable
from raebyes.wire import Finding
from raebyesd import words
from raebyesd.guards.hubs.chart import Chart
from raebyesd.guards.hubs.survey import Impact
from raebyesd.runs.tally import Tally, file_of
from raebyesd.trees import short_id
from raebyesd.verdict import codes

NOTE_HUB = "NOTE_HUB"
MOST_DEPENDENTS = 8


def unrun(tallies: Sequence[Tally], files: Set[str]) -> set[str]:
    """Of these test files, those with a test that has yet to run. Each is missing from a receipt too."""
    lacking = [
        each for each in tallies if not (each.complete or each.broken or each.check.runner == "command")
    ]
    owed = {file_of(test.id) for each in lacking for test in each.unrun}
    if any(not each.listed for each in lacking):
        owed |= files - {file_of(name) for each in tallies for name in (*each.tests, *each.unloaded)}
    return owed & files


def failing(tallies: Sequence[Tally], accepted: Collection[str]) -> dict[str, str]:
    """Each test that fails and may not, with its file."""
    return {each.id: file_of(each.id) for tally in tallies for each in tally.red if each.id not in accepted}


def has_passed(impact: Impact | None, tallies: Sequence[Tally], accepted: Collection[str]) -> bool:
    if tallies and all(each.green for each in tallies):
        return True
    if not impact or not any(each.tests for each in tallies) or any(each.broken for each in tallies):
        return False
    return not unrun(tallies, impact.tests) and impact.tests.isdisjoint(failing(tallies, accepted).values())


def locked(chart: Chart, owed: Set[str]) -> list[Finding]:
    """One finding for all hubs, so that those which say what to mend stay in sight."""
    hubs = [path for path, impact in chart.survey.impacts.items() if impact.tests & owed]
    if not hubs:
        return []
    dependents = {each for path in hubs for each in chart.survey.impacts[path].dependents}
    return [
        Finding(
            id=short_id(codes.ERR_HUB_LOCKED, hubs),
            code=codes.ERR_HUB_LOCKED,
            level="block",
            path=hubs[0],
            message=f"{_labels(chart, hubs)} changed, with {words.count(len(dependents), 'dependent')}. "
            f"Tests that reach them have not passed on this tree: {words.some(owed)}.",
            remedy="Run those tests. The lock lifts when they pass.",
        )
    ]


def untested(chart: Chart) -> list[Finding]:
    impacts: Mapping[str, Impact] = chart.survey.impacts
    hubs = [path for path, impact in impacts.items() if impact.untested]
    names = {each for path in hubs for each in impacts[path].untested}
    listed = words.some(names, MOST_DEPENDENTS)
    message = f"{_labels(chart, hubs)} changed, and no test reaches these dependents: {listed}."
    return [Finding(code=NOTE_HUB, level="note", path=hubs[0], message=message)] if hubs else []


def briefing(chart: Chart, paths: Collection[str]) -> str:
    """For the agent that has just edited these hubs."""
    lines = [
        f"RAEBYES: {chart.label(path)} is a core hub. "
        f"What depends on it: {words.some(chart.dependents(path), MOST_DEPENDENTS)}."
        for path in sorted(paths)[: words.MOST_NAMES]
    ]
    if len(paths) > len(lines):
        lines.append(f"You changed {len(paths) - len(lines)} more, which `raebyes hubs` lists.")
    return "\n".join(map(printable, [*lines, "Keep those working: their tests must pass before you finish."]))


def _labels(chart: Chart, paths: Collection[str]) -> str:
    return words.some([chart.label(path) for path in paths])
