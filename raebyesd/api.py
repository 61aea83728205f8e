"""The operations of the socket protocol. No argument is taken for a fact about the tree or a run."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

import raebyes
from raebyes.link import RaebyesError
from raebyes.wire import Execution, Report, Status
from raebyesd.checks import confining
from raebyesd.execute import execute
from raebyesd.guards.roster import assemble
from raebyesd.proxied.desk import Desk
from raebyesd.runs.job import Job
from raebyesd.turns import person, stops
from raebyesd.turns.gateway import Gateway
from raebyesd.turns.guard import Context, Operation, typed
from raebyesd.turns.hooks import Hooks
from raebyesd.turns.judge import Judge
from raebyesd.turns.keeper import Keeper
from raebyesd.verdict import codes, static
from raebyesd.workspace import store

# Gives the operations that only this daemon has.
Extension = Callable[[Judge], Mapping[str, Operation]]


class Arguments(msgspec.Struct):
    """Of every operation but `hook`. Each reads its own."""

    run: bool = False
    only_report: bool = False
    reason: str = ""
    argv: list[str] = []
    cwd: str = "."
    tree_hash: str = ""
    ids: list[str] = []
    everything: bool = False
    on: bool = True
    variables: dict[str, str] = {}


class Api:
    def __init__(
        self, root: Path, hydrophobic: bool | None, cortex: bool | None, extension: Extension | None
    ) -> None:
        """A mode stays as it was if None, as when a hook starts the daemon."""
        self.closing = threading.Event()
        self._keeper = Keeper(root)
        self._judge = Judge(self._keeper)
        watcher = self._judge.watcher
        hooks = Hooks(self._judge, watcher, self.closing)
        self._gateway = Gateway(self._keeper, hooks.handle)
        with self._keeper.editing() as state:
            if hydrophobic is False and state.hydrophobic:
                self._keeper.notify(
                    codes.NOTE_PERSON, "The daemon was started again without `--hydrophobic`."
                )
            state.hydrophobic = state.hydrophobic if hydrophobic is None else hydrophobic
            if cortex is False and state.cortex:
                self._keeper.notify(codes.NOTE_PERSON, "The daemon was started again without `--cortex-4b`.")
            state.cortex = state.cortex if cortex is None else cortex
        self._keeper.journal.record("daemon", "The daemon started.")
        context = Context(self._keeper, self._judge.bench, watcher, self._judge.presence, self.closing)
        self._breaker, self._judge.guards = assemble(context)
        own: dict[str, Callable[[Arguments, Job], object]] = {
            "ping": lambda *_: None,
            "status": lambda *_: self._status(),
            "verify-turn": self._verify_turn,
            "grade": lambda _, job: self._judge.grade(replace(job, output=None)),
            "exec": self._exec,
            "concede": lambda given, _: stops.concede(self._keeper, given.reason),
            "pending": lambda _, job: person.pending(self._judge, job).report,
            "approve": self._approve,
            "wip": lambda given, _: person.set_wip(self._keeper, given.on),
            "harden": lambda *_: self._harden(),
            "lock-steps": lambda *_: self._lock_steps(),
            "confinement": lambda *_: self._confinement(),
            "search-path": lambda *_: os.environ.get("PATH", os.defpath),
            "lacking": lambda given, _: sorted(dict(given.variables.items() - os.environ.items())),
            "stop": lambda *_: self._stop(),
        }
        self._operations: dict[str, Operation] = typed(Arguments, own)
        self._operations["tournament"] = self._tournament
        self._operations |= Desk(self._judge, hooks, self._breaker).operations()
        for guard in self._judge.guards:
            self._operations |= guard.operations()
        if extension:
            self._operations |= extension(self._judge)

    def close(self) -> None:
        for guard in self._judge.guards:
            with suppress(store.StoreFailed):
                guard.close()
        self._keeper.journal.record("daemon", "The daemon ended.")
        self._judge.lab.spare.discard()

    def is_broken(self) -> bool:
        return bool(self._keeper.store.failure)

    def may_leave(self, quiet_for: float) -> bool:
        """Never while the vault has a turn to guard, or where no hook would start the next daemon."""
        state, presence = self._keeper.state, self._judge.presence
        guarding = (state.turn.open and not state.turn.idle) or presence.calls() or presence.has_strays()
        return state.hooks_seen and not guarding and 0 < self._keeper.standing_conf().idle_exit <= quiet_for

    def answer(self, operation: str, body: bytes, job: Job) -> bytes:
        if operation == "hook":
            return self._gateway.answer(body, job)
        if operation not in self._operations:
            raise RaebyesError(
                f"This daemon ({raebyes.__version__}) has no operation {operation!r}. Restart it."
            )
        try:
            arguments = json.loads(body or b"{}")
        except (ValueError, RecursionError) as error:
            raise RaebyesError(f"The request is not JSON: {error}") from error
        if job.confined and isinstance(arguments, dict):
            arguments.pop("on_terminal", None)  # which stands for the person
        try:
            return json.dumps(msgspec.to_builtins(self._operations[operation](arguments, job))).encode()
        except msgspec.ValidationError as error:
            raise RaebyesError(f"The request is not valid: {error}") from error
        except UnicodeEncodeError as error:  # msgspec's, on a lone surrogate where no text belongs
            raise RaebyesError(f"The request holds what is not text: {error}") from error

    def _verify_turn(self, given: Arguments, job: Job) -> Report:
        with self._keeper.editing() as state:
            state.turn.idle, number = False, state.turn.number
        judgement = self._judge.verdict(Job(job.progress, None, job.cancel), run=given.run)
        with self._keeper.editing() as state:
            self._keeper.journal.record(
                "verdict", "`verify-turn` was asked.", report=judgement.report, held=False
            )
            if not state.hooks_seen and state.turn.number == number:
                state.last_verdict = judgement.report
                if judgement.report.verdict == "verified" and not given.only_report:
                    self._judge.end_turn(judgement)
        return replace(judgement.report, hints=stops.repairs(self._judge, judgement))

    def _exec(self, given: Arguments, job: Job) -> Execution | None:
        return execute(self._judge, self._breaker, given.argv, given.cwd, job)

    def _tournament(self, arguments: object, job: Job) -> object:
        from raebyesd.tournament.host import hold

        return hold(self._judge, arguments, job)

    def _approve(self, given: Arguments, job: Job) -> str:
        return person.approve(self._judge, given.tree_hash, given.ids, given.everything, job)

    def _confinement(self) -> object:
        return confining.survey(self._keeper.conf().checks, self._keeper.root)

    def _harden(self) -> None:
        with self._keeper.editing() as state:
            state.hydrophobic = True

    def _lock_steps(self) -> None:
        with self._keeper.editing() as state:
            state.cortex = True

    def _stop(self) -> None:
        self._keeper.notify(codes.NOTE_PERSON, "`raebyes stop` was used.")
        self.closing.set()

    def _status(self) -> Status:
        keeper = self._keeper
        with keeper.lock:
            state = keeper.state
            try:
                checks = [check.command for check in keeper.conf().checks]
            except RaebyesError:
                checks = []
            # Without hooks no turn ends short of `verified`, so the last report is all there is.
            latest = state.last_verdict.findings if state.last_verdict and not state.hooks_seen else []
            found = [*state.open_findings, *state.reviews, *latest, *self._judge.awaiting()]
            return Status(
                pid=os.getpid(),
                version=raebyes.__version__,
                workspace=str(keeper.root),
                store=str(keeper.store.folder),
                baseline=keeper.baseline().hash,
                hydrophobic=state.hydrophobic,
                hooks_seen=state.hooks_seen,
                turn=state.turn.number,
                turn_open=state.turn.open,
                wip=state.wip,
                checks=checks,
                running=self._judge.bench.running,
                accepted_failures=sorted(state.accepted),
                open_findings=static.ranked(
                    each for each in found if each.level != "note" and each.id not in state.approved
                ),
                last_verdict=state.last_verdict,
                calls=[call.event.tool for call in self._judge.presence.calls()],
                **{name: value for guard in self._judge.guards for name, value in guard.status().items()},
            )
