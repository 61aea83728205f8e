"""The findings on a change: the rules' suspicions as the runs settle them, and what only runs can show."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from raebyes.wire import Finding
from raebyesd import words
from raebyesd.conf import CONF, Conf
from raebyesd.ledger.receipts import Receipt
from raebyesd.rules.model import Inspection
from raebyesd.runs.job import Job
from raebyesd.runs.lab import Lab
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree
from raebyesd.verdict import census, codes, drafts, drift, gate, generated, static, weaker
from raebyesd.verdict.exceptions import excepted_finding
from raebyesd.verdict.inquiry import Inquiry
from raebyesd.verdict.replay import Replay
from raebyesd.verdict.weighing import weighed


@dataclass(frozen=True, kw_only=True)
class Assessment:
    findings: list[Finding]
    tallies: Sequence[Tally]
    # Why the turn cannot be verified even if nothing blocks it.
    obstacle: str
    # The turn only added tests, and they are red. They may join the baseline.
    test_first: bool
    failing: dict[str, str]
    # The failures behind the obstacle, which a person may accept.
    excusable: list[Finding]
    # The files that kept changing under the runs.
    disturbed: frozenset[str] = frozenset()

    @property
    def receipts(self) -> list[Receipt]:
        return [receipt for tally in self.tallies for receipt in tally.receipts]

    @property
    def achievement(self) -> str:
        passed = sum(tally.passed for tally in self.tallies)
        parts = [f"{words.count(passed, 'test')} passed"] if passed else []
        if spared := sum(tally.spared for tally in self.tallies):
            parts.append(f"{spared} that the change cannot reach did not run")
        plain = (
            tally.check.name for tally in self.tallies if tally.check.runner == "command" and tally.green
        )
        return ", ".join([*parts, *(f"{name} exited with 0" for name in plain)])


def assess(
    change: Change,
    conf: Conf,
    tallies: Sequence[Tally],
    accepted: Container[str],
    last_failed: Mapping[str, Tree],
    lab: Lab,
    job: Job,
) -> Assessment:
    lab.forget_outages()
    inspection = generated.inspect(change)
    inquiries = [
        Inquiry(change=change, inspection=inspection, conf=conf, now=now, lab=lab, job=job, accepted=accepted)
        for now in tallies
    ]
    gates = [gate.examine(inquiry, accepted) for inquiry in inquiries]
    # A runner that cannot start at the baseline has nothing to say on replay either.
    working = (
        one for one, its in zip(inquiries, gates, strict=True) if not (one.now.broken and its.obstacle)
    )
    replays = [(each, Replay(each)) for each in working if each.now.check.runner != "command"]
    found = list(_settled(inspection, [replay for _, replay in replays]))
    for inquiry, replay in replays:
        found += replay.findings()
        found += _census(inquiry, replay, found)
        found += drafts.findings(inquiry, last_failed)
    found += [finding for inquiry in inquiries for finding in drift.findings(inquiry)]
    found += weaker.findings(inquiries)
    found = [excepted_finding(each, conf.exceptions) for each in weighed(found, inquiries)]
    failing = [each for each in gates if _has(each.findings, codes.ERR_FAILING_TEST)]
    test_first = (
        bool(failing)
        and all(each.only_own_tests_fail for each in failing)
        and not (inspection.source or static.at("block", found) or static.at("review", found))
        and not any(each.obstacle for each in gates)
        and not any(_has(each.findings, codes.ERR_UNVERIFIED_TURN, codes.ERR_CHECK_FAILED) for each in gates)
    )
    for each in gates:
        found += (
            [replace(one, level="note", remedy="") for one in each.findings] if test_first else each.findings
        )
    return Assessment(
        findings=static.ranked(found),
        tallies=tallies,
        obstacle="Only tests were added, and they fail." if test_first else _obstacle(tallies, gates),
        test_first=test_first,
        failing={key: name for each in gates for key, name in each.failing.items()},
        excusable=[finding for each in gates for finding in each.excusable],
    )


def missing_tests(change: Change, conf: Conf, now: Tally, lab: Lab, job: Job) -> list[Finding]:
    """The census alone, less the tests that only a replay can settle."""
    inquiry = Inquiry(
        change=change, inspection=generated.inspect(change), conf=conf, now=now, lab=lab, job=job
    )
    suspects = {test for each in inquiry.inspection.suspicions for test in each.tests}
    return list(census.findings(inquiry, suspects.__contains__))


def _has(found: Sequence[Finding], *wanted: str) -> bool:
    return any(finding.code in wanted for finding in found)


def _settled(inspection: Inspection, replays: Sequence[Replay]) -> Iterator[Finding]:
    for suspicion in inspection.suspicions:
        # `replace` keeps the id, so a finding is the same one before and after a replay has spoken.
        unsettled = suspicion.finding(static.level(suspicion, inspection))
        if suspicion.code in (codes.NOTE_GENERATED, codes.NOTE_EXCEPTION):
            yield unsettled
            continue
        rulings = filter(None, (replay.settle(suspicion) for replay in replays))
        options = [
            replace(unsettled, level=level, message=f"{unsettled.message} {why}") for level, why in rulings
        ]
        finding = static.ranked(options or [unsettled])[0]
        if finding.level != "note":
            yield finding


def _census(inquiry: Inquiry, replay: Replay, found: Sequence[Finding]) -> list[Finding]:
    """A test that is in a finding or an exception needs no second one, unless that would be the graver."""
    levels = {each.id: "block" if each.code == codes.NOTE_EXCEPTION else each.level for each in found}
    named = {
        test: level
        for wanted in ("review", "block")
        for each in inquiry.inspection.suspicions
        if (level := levels.get(each.finding("note").id)) == wanted
        for test in each.tests
    }

    def explained(origin: str) -> bool:
        skipped = any(row.outcome == "skipped" for row in inquiry.now.rows.get(origin, ()))
        return named.get(origin) == "block" or (origin in named and not skipped) or replay.explains(origin)

    return list(census.findings(inquiry, explained))


def _obstacle(tallies: Sequence[Tally], gates: Sequence[gate.Gate]) -> str:
    if not tallies:
        return f"{CONF} names no check, so only the rules were applied. `raebyes init` looks for one again."
    if obstacles := [each.obstacle for each in gates if each.obstacle]:
        return obstacles[0]
    if not any(tally.passed or tally.check.runner == "command" for tally in tallies):
        return "No test ran and passed, so only the rules were applied."
    return ""
