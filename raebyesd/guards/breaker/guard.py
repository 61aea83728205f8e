"""The breaker's place in the daemon. The keeper's lock guards its state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from raebyes.wire import Execution, Finding, Report
from raebyes_adapters.model import CALLS, Event, Reply
from raebyesd.checks.model import Invocation
from raebyesd.guards.breaker import lines, loops, shortcuts, wording
from raebyesd.guards.breaker.circuit import Cause, Circuit, Signal
from raebyesd.guards.breaker.panel import Panel
from raebyesd.guards.breaker.tries import Run, Tries
from raebyesd.ledger.journal import Entry
from raebyesd.recent import Recent
from raebyesd.runs.bench import Attempt
from raebyesd.runs.job import Job
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, digest_of
from raebyesd.turns.guard import Context, Guard, Operation, typed
from raebyesd.verdict import codes

STOPPED = 137

_INTERRUPTIONS = {129, 130, 143}  # as a shell reports SIGHUP, SIGINT and SIGTERM


class Exit(msgspec.Struct):
    exit_code: int


class Breaker(Guard):
    def __init__(self, context: Context) -> None:
        self._keeper = context.keeper
        self._panel = Panel(context.keeper)
        self._tries = Tries(context, self._panel)
        # Commands that run in their callers' own process trees, by the caller's id.
        self._expected = Recent[int, Run]()
        # By the opening's id and the agent.
        self._refusals: Counter[tuple[str, str]] = Counter()
        self._announced = ""

    def refusal(self, event: Event) -> Reply | None:
        with self._keeper.lock:
            circuit = self._panel.now()
            if not circuit.holds(event.session) or self._is_harmless(event, circuit):
                return None
            refuse = wording.for_agent(circuit, "RAEBYES refused this call.")
            key = wording.finding(circuit).id, event.agent
            self._refusals[key] += 1
            if self._refusals[key] < self._panel.limits.refusals:
                return Reply(refuse=refuse)
        # No stop hook follows, and some front ends show only one of the two.
        why = wording.for_person(circuit, "RAEBYES ended this turn, unverified: the agent kept trying.")
        return Reply(refuse=refuse, halt=why, tell_person=why)

    def _is_harmless(self, event: Event, circuit: Circuit) -> bool:
        if event.kind == "read" or lines.is_way_out(event):
            return True
        looks = event.kind == "shell" and lines.only_looks(event.text)
        return looks and not self._is_the_loop(circuit, event.agent, loops.of_event(event))

    def _is_the_loop(self, circuit: Circuit, agent: str, call: str) -> bool:
        last = self._panel.track(agent).last
        return circuit.state == "COOLING" and last is not None and last.call == call

    def observe(self, event: Event) -> Reply | None:
        with self._keeper.lock:
            if event.kind == "prompt":
                self._refusals.clear()
                self._panel.forget_tracks()
                self._panel.signal(Signal.COOLED)
            elif event.kind in CALLS and event.kind != "read":
                self._tries.call_began(event)
            elif event.kind == "done":
                self._tries.call_ended(event)
                return self._announcement(event)
        return None

    def _announcement(self, event: Event) -> Reply | None:
        circuit = self._panel.now()
        if not circuit.holds(event.session) or self._announced == wording.finding(circuit).id:
            return None
        self._announced = wording.finding(circuit).id
        return Reply(
            tell_agent=wording.for_agent(circuit, "RAEBYES has stopped your edits and runs."),
            tell_person=wording.for_person(circuit, "RAEBYES has stopped the agent's edits and runs."),
        )

    def begin(self, argv: Sequence[str], cwd: str, job: Job) -> tuple[Run, Execution | None]:
        """Before any `exec`: the run, and its refusal if it may not happen."""
        with self._keeper.lock:
            run, circuit = self._tries.run_began(argv, cwd, job.caller), self._panel.now()
            harmless = lines.looks(argv) and not self._is_the_loop(circuit, run.agent, run.call)
            return run, None if harmless else self._stop(run, "Not run: the breaker is open.")

    def checked(self, run: Run, invocation: Invocation, attempt: Attempt, result: Execution) -> Execution:
        """After a check's run. `result` is what `exec` would say if there were no breaker."""
        with self._keeper.lock:
            before, ran, check = self._panel.now(), attempt.run, invocation.check
            self._count(attempt.tree.hash, shortcuts.among(result.findings))
            if ran.exit_code and ran.ending != "cancelled":
                red = sorted(test.id for test in ran.tests.values() if test.outcome == "failed")
                symptom = digest_of(ascii((ran.exit_code, red)).encode())
                self._tries.run_failed(run, attempt.tree.hash, symptom, check.name)
            else:
                self._tries.run_passed(run, check.name)
            whole = invocation.extent == "whole" and ran.ending == "exited" and not ran.exit_code
            hasty = whole and self._panel.passed_in(check.command, ran.seconds)
            if result.proof and not hasty:
                self._panel.signal(Signal.CLEARED)
            tripped = self._panel.now().since != before.since
            return (tripped and self._stop(run, "No proof: this run opened the breaker.", result)) or result

    def expect(self, run: Run, job: Job) -> None:
        """The caller runs this one itself, and then reports how it ended."""
        with self._keeper.lock:
            self._expected[job.caller] = run

    def exited(self, given: Exit, job: Job) -> Execution | None:
        """The exit code is only the caller's word, so it can open the breaker and never close it."""
        code = given.exit_code
        with self._keeper.lock:
            if (run := self._expected.pop(job.caller, None)) is None:
                return None
            if not code or code in _INTERRUPTIONS:
                self._tries.run_passed(run)
                return None
            before = self._panel.now()
            self._tries.run_failed(run, self._keeper.files.snapshot().tree.hash, str(code))
            if self._panel.now() == before:
                return None
            return self._stop(run, f"The command exited with {code}, and that opened the breaker.")

    def _stop(self, run: Run, summary: str, result: Execution | None = None) -> Execution | None:
        if not (circuit := self._panel.now()).holds(run.session):
            return None
        receipt, found = (result.receipt, result.findings) if result else ("", [])
        found = [wording.finding(circuit), *found]
        return Execution(exit_code=STOPPED, summary=summary, receipt=receipt, findings=found)

    def noted(self, entry: Entry) -> None:
        if entry.kind not in ("breach", "approval", "verdict", "end"):
            return
        with self._keeper.lock:
            if entry.kind == "breach":
                self._panel.signal(Signal.BREACH, Cause(codes.ERR_BREAKER_OPEN, entry.summary))
            elif entry.kind == "approval":
                self._approved(entry.data["ids"], entry.data["everything"])
            elif entry.report:
                self._judged(entry.report)

    def _approved(self, ids: Sequence[str], everything: bool) -> None:
        """An approved finding is shown no more, and a breaker must not stay open unseen."""
        circuit = self._panel.now()
        if circuit.is_open and wording.finding(circuit).id in ids:
            self._close()
        elif everything:
            self._panel.signal(Signal.CLEARED)
        else:
            self._panel.pardon(ids)

    def _judged(self, report: Report) -> None:
        if report.verdict == "verified":
            self._panel.signal(Signal.CLEARED)
        else:
            self._count(report.tree_hash, shortcuts.among(report.findings))

    def _count(self, tree: str, found: Sequence[Finding]) -> None:
        """The honest way out costs nothing, nor does work that the person has called unfinished."""
        state = self._keeper.state
        conceded = state.turn.concession and state.turn.conceded_tree == tree
        if found and not (conceded or state.wip):
            self._panel.strike(tree, found)

    def findings(self, change: Change, tallies: Sequence[Tally], agent: str) -> list[Finding]:
        with self._keeper.lock:
            circuit = self._panel.now()
        # The agent that stops is never a sub-agent, so its name is its session's.
        return [wording.finding(circuit)] if circuit.holds(agent) else []

    def status(self) -> Mapping[str, Any]:
        with self._keeper.lock:
            circuit = self._panel.now()
        cause = ": ".join(filter(None, [circuit.cause.code, circuit.cause.message]))
        return {"breaker": circuit.shown, "breaker_cause": cause}

    def operations(self) -> Mapping[str, Operation]:
        return typed(Exit, {"exited": self.exited}) | {"reset": lambda *_: self._reset()}

    def _reset(self) -> str:
        with self._keeper.lock:
            was = self._panel.now().shown
            self._close()
            self._keeper.journal.record("reset", f"The person reset the breaker, which was {was}.")
            self._keeper.notify(codes.NOTE_PERSON, f"`raebyes reset` was used. The breaker was {was}.")
        return was

    def _close(self) -> None:
        self._panel.signal(Signal.RESET)
        self._panel.forget_tracks()
