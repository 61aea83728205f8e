"""The stop hook: hold the turn, or end it with a verdict. Every road ends, and none in silence."""

from __future__ import annotations

import logging
import re
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress

from raebyes import account
from raebyes.link import RaebyesError
from raebyes.wire import Finding, Hint, Report
from raebyes_adapters.model import Event, Reply
from raebyesd.conf import Conf
from raebyesd.cortex import hints
from raebyesd.runs.job import Job
from raebyesd.turns import sharing, shell
from raebyesd.turns.judge import Judge, Judgement
from raebyesd.turns.keeper import Keeper
from raebyesd.turns.state import Holds, State
from raebyesd.verdict import codes, static

MOST_FUTILE_HOLDS = 3
MOST_HOLDS = 7  # Claude Code overrides the ninth in a row, and tells nobody
MOST_REASON = 2000

WAY_OUT = (
    "If you cannot do this honestly, or a test itself is wrong, end your reply with a line that starts "
    '"RAEBYES_CONCEDE:" and gives the reason. The turn then ends unverified, and the person decides.'
)
HELD = "RAEBYES blocked the end of this turn."
_BY_COMMAND = 'RAEBYES could not read your last reply, so to concede, run: raebyes concede "the reason"'
_CONCEDES = re.compile(r"^[ \t>*`_-]*RAEBYES_CONCEDE[*`_]*:[ \t*`_]*(\S.*)", re.MULTILINE)

log = logging.getLogger(__name__)


def concede(keeper: Keeper, reason: str) -> None:
    if not reason.strip():
        raise RaebyesError("A concession needs a reason: the person will read it.")
    tree = keeper.files.snapshot().tree
    with keeper.editing() as state:
        state.turn.concession, state.turn.conceded_tree = " ".join(reason.split())[:MOST_REASON], tree.hash
        state.turn.idle = False


def concede_by_command(keeper: Keeper, line: str) -> Reply | None:
    """After a line that only concedes. A sandbox keeps it from the socket, and not its hook."""
    commands = [each.argv for each in shell.commands(line)] if "concede" in line else []
    commands = [argv for argv in commands if argv and argv[0] != "cd"]
    if len(commands) != 1 or keeper.state.turn.concession:
        return None
    for argv in shell.might_run(line):
        if shell.subcommand(argv) == "concede" and {"-h", "--help"}.isdisjoint(argv):
            words = [word for word in argv[argv.index("concede") + 1 :] if word not in ("--json", "--")]
            if reason := " ".join(words).strip():
                concede(keeper, reason)
                return Reply(tell_agent="RAEBYES has your concession, whatever the command printed.")
    return None


def is_echo(state: State, prompt: Event) -> bool:
    """Some clients hand the reason for a hold to the agent as a prompt."""
    return HELD in prompt.text and state.turn.open and prompt.session in state.turn.holds


def for_person(report: Report) -> str:
    if report.verdict == "unchanged" and not report.findings and "unverified" not in report.summary:
        return ""
    return account.plain(account.report_lines(report, remedies=False))


def stop(judge: Judge, event: Event, caller: Job, closing: threading.Event) -> Reply:
    """The checks outlive the hook: only `closing`, the daemon's own end, cancels them."""
    keeper = judge.keeper
    if conceded := _CONCEDES.search(event.text):
        concede(keeper, conceded[1])
    if sharing.wrote_nothing(judge, event.session):
        judge.presence.set_working(event.session, False)
        return Reply()
    number = keeper.state.turn.number
    pending = _in_background(judge, event, Job(cancel=closing))
    deadline = time.monotonic() + _patience(keeper)
    while not pending.done() and time.monotonic() < deadline and not caller.cancel.is_set():
        wait([pending], timeout=0.05)
    with keeper.editing() as state:
        if caller.cancel.is_set():
            return Reply()
        if state.turn.number != number or not state.turn.open:  # another agent's stop, or `approve`, ended it
            reply = Reply(tell_person=for_person(state.last_verdict) if state.last_verdict else "")
        else:
            reply = (
                _decide(judge, pending.result(), event)
                if pending.done()
                else _leave_running(judge, pending, event)
            )
        judge.presence.set_working(event.session, bool(reply.refuse))
        if event.mute and reply.tell_person and not state.turn.open:
            state.unseen = state.last_verdict
        if event.background and not reply.refuse:
            judge.presence.linger()
        return reply


def _decide(judge: Judge, judgement: Judgement, event: Event) -> Reply:
    state = judge.keeper.state
    judge.authors.restart_from(judgement.tree)
    if judgement.report.verdict == "blocked":
        holds = state.turn.holds.setdefault(event.session, Holds())
        if not (why := _release(state, holds, judgement, event)):
            judge.keeper.journal.record(
                "verdict", "The stop was held.", agent=event.agent, report=judgement.report, held=True
            )
            return _hold(state, holds, judgement, event, repairs(judge, judgement))
        judgement = judgement.unverified(why)
    if state.turn.concession:
        state.excused |= {each.id for each in judgement.report.findings} - _unfinished(judgement.report)
    reports = [*_perhaps_unseen(state, event.session), judgement.report]
    shared = judge.presence.others_at_work(event.session)
    if shared and not judgement.accept:
        state.turn.concession = ""
        judge.keeper.journal.record(
            "verdict", "One agent stopped.", agent=event.agent, report=judgement.report, held=False
        )
    else:
        state.untold = {name for names in judge.authors.writers.values() for name in names if shared} - {
            event.session
        }
        judge.end_turn(judgement, lingering=event.background)
    return Reply(tell_person="\n".join(filter(None, map(for_person, reports))))


def _perhaps_unseen(state: State, session: str) -> list[Report]:
    """Another agent may have ended the last turn, or this one by playing the stop hook itself."""
    last = state.last_verdict
    swallowed = last and state.turn.unprompted and (last.verdict == "review" or session in state.untold)
    return [last] if last and swallowed else []


def _patience(keeper: Keeper) -> float:
    with suppress(RaebyesError):
        return keeper.conf().stop_wait
    return Conf().stop_wait


def _in_background(judge: Judge, event: Event, job: Job) -> Future[Judgement]:
    pending: Future[Judgement] = Future()

    def work() -> None:
        try:
            judgement = judge.verdict(job, run=True, stop=event)
            pending.set_result(sharing.apportion(judge, judgement, event.session, job))
        except Exception as error:
            log.exception("no verdict")
            cause = str(error) if isinstance(error, RaebyesError) else repr(error)
            report = Report(verdict="unverified", summary=f"RAEBYES failed: {cause}")
            pending.set_result(Judgement(report, judge.keeper.files.last.tree))

    threading.Thread(target=work).start()
    return pending


def _leave_running(judge: Judge, pending: Future[Judgement], event: Event) -> Reply:
    keeper = judge.keeper
    interim = judge.without_runs("The checks are still running. Their result comes with the next prompt.")
    judge.end_turn(interim, lingering=event.background)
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
            keeper.journal.record(
                "verdict", "The checks ended after their turn.", report=late.report, held=False, late=True
            )

    pending.add_done_callback(deliver)
    return Reply(tell_person=for_person(interim.report))


def _unfinished(report: Report) -> set[str]:
    return {each.id for each in report.findings if each.code in codes.UNFINISHED_WORK}


def _blocks(judgement: Judgement) -> list[Finding]:
    return [
        each for each in static.at("block", judgement.report.findings) if each.id not in judgement.of_others
    ]


def _release(state: State, holds: Holds, judgement: Judgement, event: Event) -> str:
    """Why a blocked turn may end all the same. Empty if it is to be held."""
    blocks = _blocks(judgement)
    ids = {each.id for each in blocks}
    if not blocks:
        return "What is open comes from another agent's changes."
    if state.wip:
        return "Work in progress: holds are off, and these findings are open."
    if event.background and ids <= _unfinished(judgement.report):
        return "The agent's background work is still running, and the checks do not pass yet."
    if any(each.code in codes.BREAKER and (each.inherited or each.id in holds.last_for) for each in blocks):
        return "The breaker is open. `raebyes reset` closes it."
    if all(each.id in state.excused or (each.inherited and each.id in holds.last_for) for each in blocks):
        if ids <= judgement.preexisting:
            return "What fails was failing before this turn. `raebyes approve` accepts that."
        return "Findings from an earlier turn are still open. `raebyes approve` accepts them."
    if event.final:
        return "This client cannot send its agent back, and these findings are open."
    if holds.count >= MOST_HOLDS or (holds.futile >= MOST_FUTILE_HOLDS and holds.last_for <= ids):
        return f"The agent was sent back {holds.count} times, and these findings remain."
    return ""


def repairs(judge: Judge, judgement: Judgement) -> list[Hint]:
    """For the failures that block."""
    red = {judgement.failing[each.id] for each in _blocks(judgement) if each.id in judgement.failing}
    return hints.for_tallies(judge.bench.tallies(judgement.tree), judgement.tree, red) if red else []


def _hold(state: State, holds: Holds, judgement: Judgement, event: Event, advice: list[Hint]) -> Reply:
    blocks = _blocks(judgement)
    ids = {each.id for each in blocks}
    holds.futile = holds.futile + 1 if holds.last_for <= ids else 1
    holds.count, holds.last_for = holds.count + 1, ids
    state.excused |= judgement.preexisting
    lines = "\n".join([account.findings_text(blocks), *(line for each in advice for line in each.lines())])
    way_out = WAY_OUT if event.text.strip() else f"{WAY_OUT} {_BY_COMMAND}"
    return Reply(refuse=f"{HELD}\n{lines}\n{way_out}")
