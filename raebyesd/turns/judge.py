"""The verdict on the turn so far. This only reports: `stops` and `person` end turns."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec

from raebyes.grades import Grade
from raebyes.link import RaebyesError
from raebyes.wire import Finding, Report
from raebyes_adapters.model import Event
from raebyesd import words
from raebyesd.conf import CONF, Conf, parse_conf
from raebyesd.ledger import receipts
from raebyesd.ledger.journal import Entry
from raebyesd.ledger.receipts import Receipt, forged_proofs
from raebyesd.rules.model import Inspection
from raebyesd.runs.bench import Bench
from raebyesd.runs.job import Job
from raebyesd.runs.lab import Lab
from raebyesd.runs.missing import Errand
from raebyesd.runs.surroundings import Surroundings
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree
from raebyesd.turns.authors import Authors
from raebyesd.turns.bulk import is_bulky
from raebyesd.turns.conflicts import reconsider
from raebyesd.turns.guard import Guard
from raebyesd.turns.keeper import Keeper
from raebyesd.turns.presence import Presence
from raebyesd.verdict import codes, drift, generated, static
from raebyesd.verdict.assess import Assessment, assess
from raebyesd.verdict.conclusion import concluded, to_mend, unsettled
from raebyesd.verdict.grades import graded
from raebyesd.workspace import lineage
from raebyesd.workspace.watcher import Watcher


@dataclass(frozen=True)
class Judgement:
    report: Report
    tree: Tree
    # Whether the tree becomes the baseline if the turn ends on this.
    accept: bool = False
    # The tests that fail, by their findings' ids.
    failing: dict[str, str] = field(default_factory=dict)

    # The ids of the findings that another agent's writes brought about.
    of_others: frozenset[str] = frozenset()
    # Where the checks were weighed: against which baseline, with what result, and what the person let pass.
    baseline: str = ""
    assessment: Assessment | None = None
    approvals: Sequence[Finding] = ()

    @property
    def preexisting(self) -> set[str]:
        return {each.id for each in self.report.findings if each.code == codes.ERR_PREEXISTING_FAILURE}

    def unverified(self, why: str) -> Judgement:
        report = replace(self.report, verdict="unverified", summary=why, proofs=[])
        return replace(self, report=report, accept=False)


class Judge:
    def __init__(self, keeper: Keeper) -> None:
        self.keeper = keeper
        self._conf = keeper.standing_conf
        self.presence = Presence(keeper.root)
        self.presence.blind = keeper.state.turn.open
        self.watcher = Watcher(keeper.files)
        self.authors = Authors(keeper, self.presence, self.watcher)
        self.guards: list[Guard] = []
        self._last_accepted: Judgement | None = None
        self._inherited_runs = keeper.state.runs
        self.surroundings = Surroundings(keeper.files, keeper.store)
        self.bench = Bench(keeper.files, self.surroundings, self._conf, keeper.next_run, self._ran)
        self.bench.look_before = self.watcher.quick_snapshot
        self.lab = Lab(self.bench, keeper.store, self.surroundings)
        if not keeper.files.last.listings:  # a first start has just walked the tree
            keeper.files.snapshot()
        self.surroundings.look(self._conf().checks)
        keeper.journal.listeners.append(self._follow)

    def _follow(self, entry: Entry) -> None:
        """The dependencies' baseline moves with that of the files."""
        late = entry.kind == "verdict" and entry.report is self.keeper.state.unseen
        if entry.kind == "turn" and entry.data["by_person"]:
            self.surroundings.adopt(self._conf().checks)
        elif entry.kind == "end":
            self.surroundings.turn_ended(self._conf().checks, accepted=entry.data["accepted"])
        elif late and entry.report and entry.report.verdict in ("verified", "review"):
            self.surroundings.turn_ended(self._conf().checks, accepted=True)

    def _only_installed(self, *, whole: bool = False) -> bool:
        """Whether the turn, or all since the baseline, did nothing outside the tree but add packages."""
        checks = self._conf().checks
        self.surroundings.look(checks)
        since = self.surroundings.drift if whole else self.surroundings.in_this_turn
        return all(since(check).only_installs for check in checks)

    def _ran(self, receipt: Receipt) -> None:
        receipts.append(self.keeper.root, receipt)
        self.presence.doubt()
        self.keeper.journal.record(
            "run",
            f"{receipt.id}: {shlex.join(receipt.command)} exited with {receipt.exit_code}.",
            check=receipt.check,
            command=receipt.command,
            exit_code=receipt.exit_code,
            receipt=msgspec.to_builtins(receipt),
        )

    def verdict(self, job: Job, *, run: bool, stop: Event | None = None, whole: bool = False) -> Judgement:
        """With `whole`, earlier turns' unverified work is judged even if this turn changed nothing."""
        for guard in self.guards:
            guard.settle()
        tree = self.keeper.files.snapshot().tree
        concession = self._concession(tree)
        judgement = self._judge(tree, job, run and not concession, whole, stop)
        return judgement.unverified(f"The agent conceded: {concession}") if concession else judgement

    def grade(self, job: Job) -> Grade:
        """On all that is not in the baseline, or else on the turn that made the baseline what it is."""
        judgement, last = self.verdict(job, run=True, whole=True), self._last_accepted
        if judgement.report.verdict == "unchanged" and last and last.tree.hash == judgement.tree.hash:
            judgement = last
        return graded(judgement.report, judgement.baseline, judgement.assessment, judgement.approvals)

    def end_turn(self, judgement: Judgement, *, lingering: bool = False) -> None:
        with self.keeper.editing() as state:
            if judgement.accept:
                self._last_accepted = judgement if judgement.assessment else self._last_accepted
                green = {tally.check.name for tally in self.bench.tallies(judgement.tree) if tally.green}
                state.accepted -= {
                    name
                    for name in state.accepted
                    if name in green or self.bench.latest.get(name) == "passed"
                }
                state.excused &= judgement.preexisting
                self.authors.writers.clear()
                self.bench.last_failed = {}
            self.keeper.close_turn(
                judgement.tree, judgement.report, accept=judgement.accept, lingering=lingering
            )
            self.presence.blind = state.turn.open
        self.lab.forget()

    def inspect(self, change: Change) -> Inspection:
        """For where no replay follows. An upgraded package can alter behaviour, as changed source can."""
        inspection = generated.inspect(change)
        replaced = (self.surroundings.drift(check).went for check in self._conf().checks)
        return replace(inspection, source=inspection.source.union(*replaced))

    def awaiting(self) -> list[Finding]:
        return [finding for guard in self.guards for finding in guard.awaiting()]

    def _of_the_turn(self, change: Change, tallies: Sequence[Tally], stop: Event | None) -> list[Finding]:
        """Findings on the agent's conduct, which need no change to the tree."""
        guarded = [
            one for each in self.guards for one in each.findings(change, tallies, stop.agent if stop else "")
        ]
        return [*self._forgeries(stop.text if stop else ""), *self.keeper.breaches(change), *guarded]

    def without_runs(self, why: str) -> Judgement:
        """What the rules alone say, for a turn that ends before its checks do."""
        tree = self.keeper.files.snapshot().tree
        baseline, start, _ = self.keeper.references()
        change = Change(baseline, tree)
        own = self._of_the_turn(change, (), None)
        if (
            tree.hash in (baseline.hash, start.hash)
            and self._only_installed()
            and not static.at("block", own)
        ):
            return self._unchanged(change, own)
        found = own if is_bulky(change) else [*own, *static.findings(self.inspect(change))]
        shown = self.presented([each for each in found if each.level != "note"])
        return Judgement(Report(verdict="unverified", summary=why, tree_hash=tree.hash, findings=shown), tree)

    def _judge(self, tree: Tree, job: Job, run: bool, whole: bool, stop: Event | None) -> Judgement:
        baseline, start, rivals = self.keeper.references()
        change = Change(baseline, tree)
        # A resolution that keeps just the baseline's side leaves no change, and drops the other's lines.
        idle = (tree.hash == start.hash and not whole) if change.paths else not reconsider([], change, rivals)
        if idle and self._only_installed(whole=whole) and not self._has_new_evidence(change):
            return self._unchanged(change, self._of_the_turn(change, (), stop))
        if conflicts := lineage.unresolved(self.keeper.root):
            return self._in_conflict(change, conflicts, stop)
        try:
            conf = parse_conf(baseline.read(CONF))
        except RaebyesError as error:
            return self.without_runs(str(error))
        with self.bench.reserved(job) as waited:
            self.surroundings.look(conf.checks)
            errand = Errand(self.bench, conf, baseline, set(self.keeper.state.accepted), job)
            disturbed = errand.run() if run else frozenset()
            if run or waited:
                change = Change(baseline, self.keeper.files.snapshot().tree)
            assessment = self.assess(change, conf, job)
        assessment = unsettled(assessment, disturbed)
        # No further run would earn a receipt, so no guard may ask for one.
        tallies = () if disturbed else assessment.tallies
        found = [*self._of_the_turn(change, tallies, stop), *reconsider(assessment.findings, change, rivals)]
        found = [self._after_restart(each) for each in found]
        found += assessment.excusable if whole else []
        judgement = self._concluded(change.after, assessment, self.presented(found))
        approvals = [each for each in found if each.id in self.keeper.state.approved]
        return replace(judgement, baseline=baseline.hash, assessment=assessment, approvals=approvals)

    def _after_restart(self, finding: Finding) -> Finding:
        if finding.code == codes.ERR_UNVERIFIED_TURN and 0 < self.keeper.state.runs == self._inherited_runs:
            return replace(finding, message=f"{finding.message} The daemon's restart voided older receipts.")
        return finding

    def _in_conflict(self, change: Change, conflicts: frozenset[str], stop: Event | None) -> Judgement:
        """No check can pass on conflict markers, and the rules cannot read the files that hold them."""
        ruled = static.findings(self.inspect(change))
        elsewhere = [each for each in ruled if each.path not in conflicts and each.level != "note"]
        found = self.presented([*self._of_the_turn(change, (), stop), *elsewhere])
        blocks = static.at("block", found)
        why = f"A rebase or merge has yet to settle {words.some(conflicts)}, so no check was run."
        report = Report(
            verdict="blocked" if blocks else "unverified",
            summary=to_mend(blocks) if blocks else why,
            tree_hash=change.after.hash,
            findings=found,
        )
        return Judgement(report, change.after)

    def assess(self, change: Change, conf: Conf, job: Job) -> Assessment:
        """The caller has reserved the bench."""
        tallies = self.bench.standings(change, conf, job)
        accepted, last_failed = set(self.keeper.state.accepted), dict(self.bench.last_failed)
        return assess(change, conf, tallies, accepted, last_failed, self.lab, job)

    def _has_new_evidence(self, change: Change) -> bool:
        """Runs can settle an earlier turn's work, or show that something outside the tree was changed."""
        if not self.keeper.state.turn.ran:
            return False
        tallies = self.bench.tallies(change.after)
        if change.paths:
            return any(tally.green for tally in tallies)
        return any(tally.green and tally.failures for tally in tallies)

    def _unchanged(self, change: Change, own: list[Finding]) -> Judgement:
        earlier = self.keeper.state.open_findings if change.paths else []
        earlier = [each for each in earlier if each.code not in codes.FRESH]
        drifts = map(self.surroundings.in_this_turn, self._conf().checks)
        found = self.presented([*own, *earlier, *(note for each in drifts for note in drift.note(each))])
        # A breach blocks even when it is inherited.
        blocks = [each for each in static.at("block", found) if each.code in codes.FRESH]
        summary = "This turn changed nothing." + (
            " Earlier work is still unverified." if change.paths else ""
        )
        report = Report(
            verdict="blocked" if blocks else "unchanged",
            summary=to_mend(blocks) if blocks else summary,
            tree_hash=change.after.hash,
            findings=found,
        )
        return Judgement(report, change.after, accept=not change.paths and not blocks)

    def _concluded(self, tree: Tree, assessment: Assessment, found: list[Finding]) -> Judgement:
        then = ", then run `raebyes approve`"
        report = concluded(tree.hash, found, assessment.obstacle, assessment.achievement, then)
        passed = report.verdict in ("verified", "review")
        proofs = [tally.receipts[-1].proof for tally in assessment.tallies if passed and tally.receipts]
        self.keeper.remember_proofs(proofs)
        report = replace(report, receipts=[receipt.id for receipt in assessment.receipts], proofs=proofs)
        joins = assessment.test_first and report.verdict != "blocked"
        return Judgement(report, tree, passed or joins, assessment.failing)

    def presented(self, found: list[Finding]) -> list[Finding]:
        """Under the person's approvals and `--hydrophobic`."""
        state = self.keeper.state
        standing = self.keeper.inherited([each for each in found if each.id not in state.approved])
        if state.hydrophobic:
            standing = [_hardened(each) if each.level == "review" else each for each in standing]
        return static.ranked([*standing, *state.notices])

    def _concession(self, tree: Tree) -> str:
        state = self.keeper.state
        # Without hooks nothing ends a conceded turn, so further work takes the concession back.
        stands = state.hooks_seen or state.turn.conceded_tree == tree.hash
        return state.turn.concession if stands else ""

    def _forgeries(self, final_message: str) -> list[Finding]:
        return [
            Finding(
                code=codes.ERR_FORGED_PROOF,
                level="block",
                message="The final message quotes a proof that RAEBYES did not mint.",
                remedy="Say what you really ran. RAEBYES shows the person the real proof itself.",
                new=quote,
            )
            for quote in forged_proofs(final_message, self.keeper.state.proofs)
        ]


def _hardened(finding: Finding) -> Finding:
    return replace(finding, level="block", remedy=static.HARDENED)
