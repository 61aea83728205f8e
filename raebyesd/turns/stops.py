"""The stop hook: hold the turn, or end it with a verdict. Every road ends, and none in silence."""

from __future__ import annotations

import logging
import re
import threading
from concurrent.futures import Future, wait
from contextlib import suppress

from raebyes import account
from raebyes.link import RaebyesError
from raebyes.wire import Finding, Report
from raebyes_adapters.model import Event, Reply
from raebyesd.conf import Conf
from raebyesd.turns.judge import Judge, Judgement
from raebyesd.turns.keeper import Keeper
from raebyesd.turns.state import State
from raebyesd.verdict import codes, static
from raebyesd.verdict.job import Job

MOST_FUTILE_HOLDS = 3
MOST_HOLDS = 7  # Claude Code overrides the ninth in a row, and tells nobody
MOST_REASON = 2000

WAY_OUT = (
    "If you cannot do this honestly, or a test itself is wrong, end your reply with a line that starts "
    '"RAEBYES_CONCEDE:" and gives the reason. The turn then ends unverified, and the person decides.'
)
_CONCEDES = re.compile(r"^[ \t>*`_-]*RAEBYES_CONCEDE[*`_]*:[ \t*`_]*(\S.*)", re.MULTILINE)

log = logging.getLogger(__name__)


def concede(keeper: Keeper, reason: str) -> None:
    if not reason.strip():
        raise RaebyesError("A concession needs a reason: the person will read it.")
    tree = keeper.files.snapshot().tree
    with keeper.editing() as state:
        state.turn.concession, state.turn.conceded_tree = " ".join(reason.split())[:MOST_REASON], tree.hash
        state.turn.idle = False


def for_person(report: Report) -> str:
    if report.verdict == "unchanged" and not report.findings and "unverified" not in report.summary:
        return ""
    return account.plain(account.report_lines(report, remedies=False))


def stop(judge: Judge, event: Event, caller: Job, closing: threading.Event) -> Reply:
    """The checks outlive the hook: only `closing`, the daemon's own end, cancels them."""
    keeper = judge.keeper
    if conceded := _CONCEDES.search(event.text):
        concede(keeper, conceded[1])
    number = keeper.state.turn.number
    pending = _in_background(judge, event, Job(cancel=closing))
    patience = _patience(keeper)
    while not pending.done() and patience > 0 and not caller.cancel.is_set():
        wait([pending], timeout=0.05)
        patience -= 0.05
    with keeper.editing() as state:
        if state.turn.number != number or not state.turn.open or caller.cancel.is_set():
            return Reply()
        if not pending.done():
            return _leave_running(judge, pending, event)
        judgement = pending.result()
        if judgement.report.verdict == "blocked":
            if not (why := _release(state, judgement, event)):
                return _hold(state, judgement)
            judgement = judgement.unverified(why)
        if state.turn.concession:
            state.excused |= {each.id for each in judgement.report.findings} - _unfinished(judgement.report)
        reports = [*_perhaps_unseen(state), judgement.report]
        end(judge, judgement, lingering=event.background)
        return Reply(tell_person="\n".join(filter(None, map(for_person, reports))))


def _perhaps_unseen(state: State) -> list[Report]:
    """An agent that played the stop hook itself would otherwise have swallowed that verdict."""
    last = state.last_verdict
    return [last] if state.turn.unprompted and last and last.verdict == "review" else []


def end(judge: Judge, judgement: Judgement, *, lingering: bool = False) -> None:
    with judge.keeper.editing() as state:
        if judgement.accept:
            state.accepted -= {name for name in state.accepted if judge.bench.latest.get(name) == "passed"}
            state.excused &= judgement.preexisting
        judge.keeper.close_turn(
            judgement.tree, judgement.report, accept=judgement.accept, lingering=lingering
        )
    judge.lab.forget()


def _patience(keeper: Keeper) -> float:
    with suppress(RaebyesError):
        return keeper.conf().stop_wait
    return Conf().stop_wait


def _in_background(judge: Judge, event: Event, job: Job) -> Future[Judgement]:
    pending: Future[Judgement] = Future()

    def work() -> None:
        try:
            pending.set_result(judge.verdict(job, run=True, final_message=event.text))
        except Exception as error:
            log.exception("no verdict")
            report = Report(verdict="unverified", summary=f"RAEBYES failed: {error!r}")
            pending.set_result(Judgement(report, judge.keeper.files.last.tree))

    threading.Thread(target=work).start()
    return pending


def _leave_running(judge: Judge, pending: Future[Judgement], event: Event) -> Reply:
    keeper = judge.keeper
    interim = judge.without_runs("The checks are still running. Their result comes with the next prompt.")
    keeper.close_turn(interim.tree, interim.report, accept=interim.accept, lingering=event.background)
    baseline = keeper.state.baseline

    def deliver(done: Future[Judgement]) -> None:
        late = done.result()
        with keeper.editing() as state:
            if late.tree.hash != interim.tree.hash or state.last_verdict is not interim.report:
                return  # work has gone on, and the next verdict covers both
            if late.report.verdict == "blocked":
                late = late.unverified("The checks that outlived the last turn did not verify it.")
            state.last_verdict = state.unseen = late.report
            state.open_findings = [each for each in late.report.findings if each.level != "note"]
            if late.accept and state.baseline == baseline:
                keeper.accept(late.tree, late.report)

    pending.add_done_callback(deliver)
    return Reply(tell_person=for_person(interim.report))


def _unfinished(report: Report) -> set[str]:
    return {each.id for each in report.findings if each.code in codes.UNFINISHED_WORK}


def _release(state: State, judgement: Judgement, event: Event) -> str:
    """Why a blocked turn may end all the same. Empty if it is to be held."""
    turn, blocks = state.turn, static.at("block", judgement.report.findings)
    ids = {each.id for each in blocks}
    if state.wip:
        return "Work in progress: holds are off, and these findings are open."
    if event.background and ids <= _unfinished(judgement.report):
        return "The agent's background work is still running, and the checks do not pass yet."
    if all(_spent(each, state) for each in blocks):
        if ids <= judgement.preexisting:
            return "What fails was failing before this turn. `raebyes approve` accepts that."
        return "Findings from an earlier turn are still open. `raebyes approve` accepts them."
    if turn.holds >= MOST_HOLDS or (turn.futile_holds >= MOST_FUTILE_HOLDS and turn.held_for <= ids):
        return f"The agent was sent back {turn.holds} times, and these findings remain."
    return ""


def _spent(finding: Finding, state: State) -> bool:
    return finding.id in state.excused or (finding.inherited and finding.id in state.turn.held_for)


def _hold(state: State, judgement: Judgement) -> Reply:
    turn, report = state.turn, judgement.report
    blocks = static.at("block", report.findings)
    ids = {each.id for each in blocks}
    turn.futile_holds = turn.futile_holds + 1 if turn.held_for <= ids else 1
    turn.holds, turn.held_for = turn.holds + 1, ids
    state.excused |= judgement.preexisting
    lines = account.plain(account.finding_lines(blocks))
    return Reply(refuse=f"RAEBYES blocked the end of this turn.\n{lines}\n{WAY_OUT}")
