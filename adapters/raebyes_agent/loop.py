"""One turn: the model proposes, the wall and the supervisor decide, until there is a verdict."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from raebyes.link import DaemonUnavailable, RaebyesError
from raebyes.wire import Report
from raebyes_agent import calls, compaction, controller
from raebyes_agent.controller import Move
from raebyes_agent.events import (
    Called,
    Delta,
    Ended,
    Ending,
    Judged,
    Moved,
    OnEvent,
    Phase,
    Progress,
    Replied,
    Returned,
    Told,
)
from raebyes_agent.gates import Gates, Over
from raebyes_agent.history import History
from raebyes_agent.models.model import Message, Model, ModelError, Overflow, ToolCall, UnusableReply, Usage
from raebyes_agent.models.served import identified
from raebyes_agent.settings import Settings
from raebyes_agent.supervisor import Supervisor
from raebyes_agent.tools import Action, Concede, Desk, Result
from raebyes_agent.wall import Refused


@dataclass(frozen=True, kw_only=True)
class Company:
    """What lasts from turn to turn."""

    model: Model
    settings: Settings
    supervisor: Supervisor
    desk: Desk
    offered: calls.Offered
    history: History
    emit: OnEvent
    # Records what has changed, and gives the tree's hash.
    take_stock: Callable[[], str]


class Turn:
    def __init__(self, company: Company, *, unjudged: bool) -> None:
        """`unjudged`: it takes over edits that have no verdict yet."""
        self._company = company
        self._supervisor, self._history, self._emit = company.supervisor, company.history, company.emit
        self._tools = calls.declared(company.offered)
        self._gates = Gates(company.settings)
        self._phase: Phase = "TRIAGE"
        self._edited = unjudged
        self._tree_hash = ""

    def run(self, opens: Sequence[str] = ()) -> Ended:
        self._emit(Moved(phase=self._phase))
        try:
            if news := self._supervisor.open_turn():
                self._emit(Told(gate="supervisor", text=news))
            self._tree_hash = self._company.take_stock()
            for path in opens:
                self._open(path)
            while not (ended := self._step()):
                self._require_leave()
        except (Over, RaebyesError, OSError) as error:
            return self._cut_short(error)
        return ended

    def _open(self, path: str) -> None:
        """As if the model had asked, so a file that the person names passes the same wall."""
        call = identified(ToolCall("", "open_file", json.dumps({"path": path})))
        self._emit(Replied(message=Message("assistant", calls=(call,)), usage=Usage()))
        self._call(call)

    def _step(self) -> Ended | None:
        try:
            message = self._ask()
        except UnusableReply as error:
            self._emit(self._gates.unusable(str(error)))
            return None
        if not message.calls:
            return self._answer(message.content)
        nudge = None
        for call in message.calls:
            self._require_leave()
            self._gates.count_action()
            called, action = self._call(call)
            if isinstance(action, Concede):
                return self._verdict(action.reason, "conceded")
            nudge = self._gates.after_call(called, self._tree_hash) or nudge
        if nudge:
            self._emit(nudge)
        return None

    def _ask(self) -> Message:
        model = self._company.model
        if self._history.tokens(self._tools) >= compaction.FULL * model.context:
            self._compact()
        try:
            reply = model.complete(
                self._history.messages,
                self._tools,
                on_delta=lambda channel, text: self._emit(Delta(channel=channel, text=text)),
                cancel=self._supervisor.cancel,
                max_tokens=self._gates.tokens_left(),
            )
        except ModelError as error:
            self._gates.tokens += error.spent.completion
            self._emit(Delta(channel="restart", text=""))
            if isinstance(error, Overflow) and self._compact():
                return self._ask()
            raise
        self._gates.tokens += reply.usage.completion
        self._gates.usable()
        self._emit(Replied(message=reply.message, usage=reply.usage, repairs=reply.repairs))
        return reply.message

    def _compact(self) -> bool:
        company = self._company
        self._emit(Progress(text="Compacting the conversation"))
        writer = company.settings.summarizer or company.model
        if event := compaction.compact(self._history, writer, company.desk.parking, self._supervisor.cancel):
            self._gates.tokens += event.usage.completion
            self._gates.forget_calls()
            self._emit(event)
        return event is not None

    def _call(self, call: ToolCall) -> tuple[Called, Action | None]:
        """With the action, if it was carried out. Whatever goes wrong is a message to the model."""
        called, phase = Called(id=call.id, tool=calls.canonical(call.name), arguments={}), self._phase
        with suppress(Refused):
            called.tool, called.arguments = calls.read(call)
        self._emit(called)
        returned = partial(Returned, id=call.id, tool=called.tool)
        try:
            action = calls.action(*calls.read(call), self._company.offered)
            result = self._do(called, action)
        except DaemonUnavailable:
            raise
        except (RaebyesError, OSError) as error:
            self._emit(returned(outcome="refused", text=str(error)))
            self._enter(phase)
            return called, None
        self._emit(returned(outcome="done" if result.ok else "failed", text=result.text, diff=result.diff))
        if action.move == "check":
            self._move("green" if result.ok else "red")
        return called, action

    def _do(self, called: Called, action: Action) -> Result:
        phase = controller.after(self._phase, action.move)
        deed = action.prepare(self._company.desk)
        call = {"tool": called.tool, "call": called.id, "arguments": called.arguments, **deed.call}
        before = self._supervisor.hook("before", **call)
        if before.halt:
            raise Over("halted", before.halt)
        if before.refuse:
            raise Refused(before.reason)
        self._enter(phase)
        result = None
        try:
            result = deed.do()
        finally:
            failed, interrupted = not (result and result.ok), self._supervisor.cancel.is_set()
            after = self._supervisor.hook("after", failed=failed, interrupted=interrupted, **call)
        if action.move != "look":
            was, self._tree_hash = self._tree_hash, self._company.take_stock()
            self._edited |= action.move == "patch" and was != self._tree_hash
        return result._replace(text="\n".join(filter(None, [result.text, before.tell_agent, after.reason])))

    def _answer(self, answer: str) -> Ended | None:
        conceded = "RAEBYES_CONCEDE" in answer
        if not conceded and (told := self._gates.before_answer(answer, edited=self._edited)):
            if told.gate == "plan":
                self._move("plan")
            self._emit(told)
            return None
        return self._verdict(answer, "conceded" if conceded else "answered")

    def _verdict(self, answer: str, ending: Ending) -> Ended | None:
        self._move("answer")
        report, hold = self._supervisor.stop(answer)
        self._tree_hash = self._company.take_stock()
        if self._supervisor.in_turn:  # once it has ended the turn, an interrupt comes too late
            self._require_leave()
        self._emit(Judged(report=report, held=bool(hold)))
        if not hold:
            # The supervisor has the last word on whether a message concedes.
            return self._ended(
                ending if report.verdict == "unverified" else "answered", report, answer=answer
            )
        self._move("red")
        self._emit(Told(gate="held", text=hold))
        return None

    def _move(self, move: Move) -> None:
        self._enter(controller.after(self._phase, move))

    def _enter(self, phase: Phase) -> None:
        if phase != self._phase:
            self._phase = phase
            self._emit(Moved(phase=phase))

    def _require_leave(self) -> None:
        self._gates.require_time()
        if self._supervisor.cancel.is_set():
            raise Over("interrupted", "It was interrupted.")

    def _cut_short(self, error: Exception) -> Ended:
        """The model never said that it was done, so whatever the files hold is unverified."""
        try:
            self._require_leave()
        except Over as first_cause:
            error = first_cause
        report = Report(verdict="unverified", summary=str(error), tree_hash=self._tree_hash)
        with suppress(RaebyesError):  # the daemon may be the cause
            report = replace(
                report, tree_hash=self._company.take_stock(), findings=self._supervisor.findings()
            )
        return self._ended(error.ending if isinstance(error, Over) else "error", report, cause=str(error))

    def _ended(self, ending: Ending, report: Report, answer: str = "", cause: str = "") -> Ended:
        gates = self._gates
        return Ended(
            ending=ending,
            report=report,
            answer=answer,
            cause=cause,
            actions=gates.actions,
            tokens=gates.tokens,
            seconds=gates.seconds,
        )
