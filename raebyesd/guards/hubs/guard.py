"""Hub locks: tell the agent who depends on what it edited, and keep others off it until that is tested."""

from __future__ import annotations

import math
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from raebyes.account import printable
from raebyes.wire import Finding
from raebyes_adapters.model import Event, Reply
from raebyesd.guards.hubs import locks
from raebyesd.guards.hubs.atlas import Atlas
from raebyesd.guards.hubs.holds import Hold, Holds
from raebyesd.guards.vault.guard import Vault
from raebyesd.imports.readers import reader_of
from raebyesd.ledger.journal import Entry
from raebyesd.paths import in_workspace
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree
from raebyesd.turns.guard import Context, Guard, Operation
from raebyesd.verdict import codes

# Seconds to wait for a graph that is still being built: for a verdict, and when two agents meet on one file.
VERDICT_PATIENCE = 10
CLASH_PATIENCE = 5


class Hubs(Guard):
    def __init__(self, context: Context, vault: Vault) -> None:
        self._context = context
        self._keeper = context.keeper
        self._holds = Holds(context)
        self._lock = threading.Lock()
        # By agent: what its last call wrote, the hubs that it edited, and those that it was told of.
        self._written: dict[str, set[str]] = defaultdict(set)
        self._edited: dict[str, set[str]] = defaultdict(set)
        self._told: dict[str, set[str]] = defaultdict(set)
        self._session_of: dict[str, str] = {}
        self._sent_back: set[str] = set()
        self._last_tested: Tree | None = None
        self._atlas = Atlas(context, vault, self._release_lapsed)
        self._atlas.start()

    def refusal(self, event: Event) -> Reply | None:
        if event.kind != "edit" or not (self._holds.by_path or self._written):
            return None
        for path in filter(None, (in_workspace(self._keeper.root, each) for each in event.edits)):
            self._settle_claims_on(path, event.session)
            hold = self._holds.by_path.get(path)
            if hold and hold.session != event.session and self._stands(hold):
                return Reply(refuse=self._why_refused(hold))
        return None

    def observe(self, event: Event) -> Reply | None:
        self._holds.hear(event)
        self._session_of[event.agent] = event.session
        if event.kind == "start":  # its memory may have been cleared
            self._told.pop(event.agent, None)
        elif event.kind == "end" or (event.kind == "stop" and event.agent not in self._sent_back):
            self._let_go(event.session, "its agent has stopped")
        elif event.kind == "stop":
            self._sent_back.discard(event.agent)
        elif event.kind == "done" and self._atlas.ready.is_set():
            self._claim(event.agent, may_have_pulled=event.after != "edit")
            return self._briefing(event.agent)
        return None

    def noted(self, entry: Entry) -> None:
        if entry.kind == "tool" and (code := set(filter(reader_of, entry.data["paths"]))):
            with self._lock:
                self._written[entry.agent] |= code
            self._atlas.wake.set()
        elif entry.kind == "run":
            self._last_tested = self._keeper.files.last.tree
        elif entry.kind == "verdict" and entry.data["held"]:
            self._sent_back.add(entry.agent)
        elif entry.kind in ("turn", "approval", "reset"):
            self._atlas.wake.set()
        elif entry.kind == "end":
            self._let_go(None, "the turn has ended")

    def findings(self, change: Change, tallies: Sequence[Tally], agent: str) -> list[Finding]:
        if not tallies or not any(map(reader_of, change.paths)):
            return []
        if not (chart := self._atlas.chart_within(VERDICT_PATIENCE, change)):
            return []  # the checks' own findings hold the turn without it
        # A stop has just run all that could run. Whether what is left holds this agent is for those tests'
        # own findings to say: it may be another agent's doing, or wait on work in the background.
        if agent:
            return locks.untested(chart)
        tests = {test for impact in chart.survey.impacts.values() for test in impact.tests}
        owed = locks.unrun(tallies, tests) | (self._newly_failing(change, tallies) & tests)
        return [*locks.locked(chart, owed), *locks.untested(chart)]

    def status(self) -> Mapping[str, Any]:
        return {"locks": sorted(map(self._atlas.chart.label, self._locked()))}

    def operations(self) -> Mapping[str, Operation]:
        return {"hubs": lambda *_: self._listing()}

    def close(self) -> None:
        self._atlas.close()

    def _listing(self) -> dict[str, object]:
        chart = self._atlas.chart_of(Change(self._keeper.baseline(), self._keeper.files.snapshot().tree))
        self._atlas.publish()
        self._release_lapsed()
        holders = {path: hold.session for path, hold in self._holds.by_path.items()}
        held = {path: holders.get(path, "") for path in self._locked()}
        return chart.listing(self._atlas.conf.hubs.dependents, held)

    def _locked(self) -> list[str]:
        """The hubs that differ from the baseline, and whose dependents' tests have not passed since."""
        survey = self._atlas.chart.survey
        if not (hubs := {*survey.hubs, *survey.impacts}):
            return []
        self._context.watcher.glance()
        tree, baseline = self._keeper.files.refresh(hubs), self._keeper.baseline()
        changed = (path for path in hubs if tree.entries.get(path) != baseline.entries.get(path))
        return [path for path in changed if not self._has_passed(path, tree)]

    def _has_passed(self, path: str, tree: Tree) -> bool:
        tallies = [self._context.bench.recorded(tree, check) for check in self._atlas.conf.checks]
        impact = self._atlas.chart.survey.impacts.get(path)
        return locks.has_passed(impact, tallies, self._keeper.state.accepted)

    def _newly_failing(self, change: Change, tallies: Sequence[Tally]) -> set[str]:
        """The unchanged test files with a test that fails, and was seen to pass at the baseline."""
        before = [self._context.bench.recorded(change.before, each.check) for each in tallies]
        failing = locks.failing(tallies, self._keeper.state.accepted)
        passed = {name for each in before for name in failing if each.passes[name] and not each.failed(name)}
        return {failing[name] for name in passed} - change.paths

    def _claim(self, agent: str, *, may_have_pulled: bool = True) -> None:
        """Takes the hubs among the files that this agent wrote."""
        with self._lock:
            written = self._written.pop(agent, set())
        chart, session = self._atlas.chart, self._session_of.get(agent, agent)
        hubs = set(filter(chart.dependents, written))
        if not (hubs - self._holds.by_path.keys() or hubs - self._told[agent]):
            return
        tree = self._keeper.files.last.tree
        baseline = self._keeper.baseline() if may_have_pulled else self._atlas.stored_baseline()
        for path in sorted(hubs):
            if tree.entries.get(path) != baseline.entries.get(path):
                self._holds.take(path, chart.label(path), session, agent)
                with self._lock:
                    self._edited[agent].add(path)

    def _settle_claims_on(self, path: str, session: str) -> None:
        """A write from before the first graph was built is not known to be a hub's yet."""
        with self._lock:
            writers = [agent for agent, paths in self._written.items() if path in paths]
        for agent in writers:
            if self._session_of.get(agent) != session and self._atlas.ready.wait(CLASH_PATIENCE):
                self._claim(agent)

    def _briefing(self, agent: str) -> Reply | None:
        with self._lock:
            news = self._edited.pop(agent, set()) - self._told[agent]
            self._told[agent] |= news
        return Reply(tell_agent=locks.briefing(self._atlas.chart, news)) if news else None

    def _let_go(self, session: str | None, why: str) -> None:
        """Of one session's hubs, or of everyone's."""
        with self._lock:
            for agent in [each for each in self._written if session in (None, self._session_of.get(each))]:
                del self._written[agent]
        for hold in self._holds.by_path.values():
            if session in (None, hold.session):
                self._holds.release(hold, why)

    def _release_lapsed(self) -> None:
        for hold in self._holds.by_path.values():
            self._stands(hold)

    def _stands(self, hold: Hold) -> bool:
        """Releases it if not."""
        if why := self._lapse(hold):
            self._holds.release(hold, why)
        return not why

    def _lapse(self, hold: Hold) -> str:
        tested, now = self._last_tested, self._keeper.files.last.tree.entries.get(hold.path)
        if not self._holds.is_alive(hold):
            return "its agent is gone"
        if self._holds.silence(hold.session) >= self._atlas.conf.hubs.lease:
            return "its agent has been silent for too long"
        if self._holds.was_interrupted(hold):
            return "its agent was interrupted"
        if now == self._atlas.stored_baseline().entries.get(hold.path):
            return "the edit was undone"
        if tested and tested.entries.get(hold.path) == now and self._has_passed(hold.path, tested):
            return "the tests of its dependents have passed"
        return ""

    def _why_refused(self, hold: Hold) -> str:
        lease = math.ceil(self._atlas.conf.hubs.lease)
        return printable(
            f"RAEBYES denied this edit. {codes.ERR_HUB_LOCKED}: another agent has changed {hold.label}, "
            "and the tests of its dependents have not passed since. It is free once they do, or that agent "
            f"stops or is silent for {lease} s. Do other work first, or tell the person that you must wait."
        )
