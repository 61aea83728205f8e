"""The operations of `raebyes-mcp`. Its calls go the way of a hook's, less what only hooks can vouch for."""

from __future__ import annotations

import os.path
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from raebyes.link import RaebyesError
from raebyes.wire import Execution, Report
from raebyes_adapters import calls, universal
from raebyes_adapters.model import Event, Reply
from raebyesd import scan
from raebyesd.guards.breaker.guard import Breaker, Exit
from raebyesd.guards.breaker.tries import Live, Run
from raebyesd.proxied import diffs, servers
from raebyesd.proxied.callers import Caller, Callers
from raebyesd.recent import Recent
from raebyesd.runs.job import Job
from raebyesd.trees import Change
from raebyesd.turns.completion import Completer
from raebyesd.turns.guard import Operation, typed
from raebyesd.turns.hooks import Hooks
from raebyesd.turns.judge import Judge
from raebyesd.workspace.store import LARGE

MOST_SHOWN = 24_000  # characters of a file at a time


class Request(msgspec.Struct):
    """Of every operation here. Each reads its own fields."""

    tool: str = ""
    arguments: dict[str, Any] = {}
    call: str = ""
    cwd: str = ""
    failed: bool = False
    unfinished: bool = False
    output: str = ""
    path: str = ""
    line: int = 1
    command: str = ""
    diff: str = ""


class Desk:
    def __init__(self, judge: Judge, hooks: Hooks, breaker: Breaker) -> None:
        self._judge = judge
        self._keeper = judge.keeper
        self._hooks = hooks
        self._breaker = breaker
        self._callers = Callers(judge.presence)
        self._live = Recent[str, tuple[Caller, Event]]()

    def operations(self) -> dict[str, Operation]:
        own: dict[str, Callable[[Request, Job], object]] = {
            "mcp-stir": self._stir,
            "mcp-before": self._before,
            "mcp-after": self._after,
            "mcp-preflight": self._preflight,
            "mcp-read": self._read,
            "mcp-failure": self._failure,
            "mcp-scan": self._scan,
        }
        return typed(Request, own)

    def _caller(self, given: Request, job: Job) -> Caller:
        with self._keeper.lock:
            return self._callers.identify(job.caller, given.tool)

    def _placed(self, event: Event) -> Event:
        return Completer(self._keeper).complete(universal.UNIVERSAL, event)

    def _stir(self, given: Request, job: Job) -> list[str]:
        """An agent is at work, so changes are not the person's. Returns the tools that are to be judged."""
        if (caller := self._caller(given, job)).lone:
            self._hooks.follower.follow(replace(caller.event(), kind="read"), job.caller)
            self._lapse_concession(caller)
        return sorted(servers.readers(self._keeper.standing_conf().mcp_tools))

    def _lapse_concession(self, caller: Caller) -> None:
        """No stop will end this turn, though another client's hooks have fired here before."""
        if self._keeper.state.turn.concession and not self._judge.presence.others_at_work(caller.session):
            tree = self._keeper.files.snapshot().tree
            with self._keeper.editing() as state:
                if state.turn.conceded_tree != tree.hash:
                    state.turn.concession = ""

    def _before(self, given: Request, job: Job) -> Reply:
        caller, table = self._caller(given, job), servers.readers(self._keeper.standing_conf().mcp_tools)
        event = servers.event_of(caller.event(given.cwd), table, given.tool, given.arguments, given.call)
        event = self._placed(event)
        reply = self._hear(caller, event, job)
        if not reply.refuse:
            with self._keeper.lock:
                self._live[given.call] = caller, event
        return reply

    def _after(self, given: Request, job: Job) -> Reply:
        with self._keeper.lock:
            live = self._live.pop(given.call, None)
        if not live:  # the daemon has restarted
            return Reply()
        caller, event = live
        failed = (
            given.failed or given.unfinished or (event.kind == "shell" and calls.looks_failed(given.output))
        )
        return self._hear(caller, calls.after(event, failed=failed, interrupted=given.unfinished), job)

    def _hear(self, caller: Caller, event: Event, job: Job) -> Reply:
        """The hooks around an announced call feed the breaker, but cannot tell what it reads or writes."""
        if not caller.announced:
            return self._hooks.handle(event, job)
        if event.kind != "done" and (denial := self._hooks.denial(event)):
            return denial
        replies = (guard.observe(event) for guard in self._judge.guards if guard is not self._breaker)
        return Reply(tell_agent="\n".join(each.tell_agent for each in replies if each and each.tell_agent))

    def _preflight(self, given: Request, job: Job) -> str:
        """Why the call in `arguments`, which is in the universal format, would be refused."""
        caller = self._caller(given, job)
        payload = given.arguments | {"version": universal.VERSION, "event": "before", "session": "preflight"}
        try:
            event = universal.parse(calls.dump(payload))
        except ValueError as error:
            raise RaebyesError(str(error)) from error
        event = replace(event, session=caller.session, agent=caller.agent)
        turn = self._keeper.state.turn
        warned = set(turn.denied)
        refusal = self._hooks.refusal(self._placed(event))
        with self._keeper.editing():
            # An edit that was denied once goes through, and asking is not that first try.
            turn.denied &= warned
        return refusal.refuse if refusal else ""

    def _read(self, given: Request, job: Job) -> dict[str, object]:
        """The agent's word that it has read a file is not taken: it is shown the file."""
        location, text = self._text_of(given.path)
        lines = text.split("\n")[: -1 if text.endswith("\n") else None]
        if not 1 <= given.line <= len(lines):
            raise RaebyesError(f"{given.path} ends at line {len(lines)}.")
        page = "\n".join(lines[given.line - 1 :])
        if len(page) > MOST_SHOWN:
            page = page[: max(page.rfind("\n", 0, MOST_SHOWN + 1), 0) or MOST_SHOWN]
        caller = self._caller(given, job)
        event = replace(caller.event(), kind="read", tool=given.tool, reads=(location,))
        replies = [self._hear(caller, each, job) for each in (event, calls.after(event, failed=False))]
        told = "\n".join(each.tell_agent for each in replies if each.tell_agent)
        return {"text": page, "last": given.line + page.count("\n"), "lines": len(lines), "told": told}

    def _text_of(self, path: str) -> tuple[str, str]:
        """Only of the tree: what git ignores may be a secret that the client keeps from its model."""
        root = self._keeper.root
        location = "" if "\0" in path else os.path.realpath(root / path)
        tree, name = self._keeper.files.snapshot().tree, location.removeprefix(f"{root}/")
        if name not in tree:
            raise RaebyesError(f"{path} is no file of {root}, or git ignores it.")
        if os.path.getsize(location) > LARGE:
            raise RaebyesError(f"{path} is over {LARGE >> 20} MB, and needs no read before an edit.")
        return location, tree.content(name).decode("utf-8-sig", errors="replace")

    def _failure(self, given: Request, job: Job) -> Execution | None:
        """Counted apart from what the daemon saw, so it neither doubles such a failure nor ends their row."""
        caller = self._caller(given, job)
        event = replace(caller.event(), kind="shell", agent=f"{caller.agent}/reported", text=given.command)
        self._breaker.expect(Run([], "", time.time(), Live(event)), job)
        return self._breaker.exited(Exit(1), job)

    def _scan(self, given: Request, _: Job) -> Report:
        tree = self._keeper.files.snapshot().tree
        return scan.report_on(Change(self._keeper.baseline(), diffs.applied(tree, given.diff)))
