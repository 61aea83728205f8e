"""Turns tool calls and `exec` runs into tries. A run inside a tool call is that call's, and counts once.

Callers hold the keeper's lock.
"""

from __future__ import annotations

import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from raebyes_adapters.model import Event
from raebyesd.guards.breaker import lines, loops
from raebyesd.guards.breaker.loops import Failure
from raebyesd.guards.breaker.panel import Panel
from raebyesd.recent import Recent
from raebyesd.turns.guard import Context
from raebyesd.workspace.git import git_path


@dataclass
class Live:
    """A tool call that has begun."""

    event: Event
    began: float = field(default_factory=time.time)
    counted: bool = False


@dataclass(frozen=True)
class Run:
    """An `exec` that has begun."""

    argv: Sequence[str]
    cwd: str
    began: float
    within: Live | None

    @property
    def session(self) -> str:
        return self.within.event.session if self.within else ""

    @property
    def agent(self) -> str:
        return self.within.event.agent if self.within else ""

    @property
    def call(self) -> str:
        return loops.of_event(self.within.event) if self.within else loops.of_argv(self.argv, self.cwd)

    @property
    def line(self) -> str:
        return self.within.event.text if self.within else shlex.join(self.argv)


class Tries:
    def __init__(self, context: Context, panel: Panel) -> None:
        self._context = context
        self._panel = panel
        self._stash = git_path(context.keeper.root, "logs/refs/stash")
        self._live = Recent[tuple[str, str], Live]()

    def call_began(self, event: Event) -> None:
        self._live[event.session, event.call] = Live(event)

    def call_ended(self, event: Event) -> None:
        live = self._live.pop((event.session, event.call), None)
        if live and live.counted and not event.interrupted:
            return
        self._panel.went_on("")
        if not live or event.interrupted or (event.failed and lines.is_way_out(event)):
            self._panel.went_on(event.agent)
            return
        # The hook after a `cd` has the new folder, so the call goes by the hook before it.
        call = loops.of_event(live.event)
        if event.failed:
            # A slow command may be one that waits by itself, so its own time counts as a pause.
            pause = 0 if lines.waits(event.text) else self._panel.limits.long_pause
            failure = self._failure(call, call, self._context.keeper.files.last.tree.hash, time.time(), pause)
            self._panel.failed(event.agent, event.session, event.text or event.tool, failure)
        else:
            self._panel.went_on(event.agent, passed=call)

    def run_began(self, argv: Sequence[str], cwd: str, caller: int) -> Run:
        with suppress(psutil.Error):
            process = psutil.Process(caller)
            return Run(argv, cwd, time.time() - _age(process), self._call_around(process, argv))
        return Run(argv, cwd, time.time(), None)

    def run_passed(self, run: Run, check: str = "") -> None:
        """Also one that was interrupted. The call around it may yet fail, as `pytest && ruff check` can."""
        if not run.within or check:
            self._panel.went_on(run.agent, check or run.call, ends_row=not run.within)

    def run_failed(self, run: Run, tree: str, symptom: str, check: str = "") -> None:
        if run.within and run.within.counted:
            return
        limits, began = self._panel.limits, run.began
        pause = limits.long_pause if check or run.within else limits.pause
        if lines.waits(run.line) or (not check and time.time() - began >= limits.long_pause):
            pause = 0
        if run.within:
            run.within.counted, began = True, run.within.began
        failure = self._failure(run.call, check or run.call, tree, began, pause, symptom)
        self._panel.failed(run.agent, run.session, run.line, failure)

    def _failure(
        self, call: str, subject: str, tree: str, began: float, pause: float, symptom: str = ""
    ) -> Failure:
        stash = 0
        with suppress(OSError):
            stash = self._stash.stat().st_mtime_ns
        return Failure(
            call=call,
            subject=subject,
            tree=tree,
            symptom=symptom,
            stash=stash,
            began=began,
            ended=time.time(),
            pause=pause,
        )

    def _call_around(self, process: psutil.Process, argv: Sequence[str]) -> Live | None:
        calls = [call for call in self._context.presence.calls() if call.wild]
        ancestors = process.parents() if calls else []
        keys = [(call.event.session, call.event.call) for call in calls if call.client in ancestors]
        found = [self._live[key] for key in keys if key in self._live]
        # Sub-agents share a client, and their calls overlap.
        return max(
            found, key=lambda live: (sum(word in live.event.text for word in argv), live.began), default=None
        )


def _age(process: psutil.Process) -> float:
    """The time that `exec` takes to start is no pause. Linux rounds the time of its boot to a second."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME) - (process.create_time() - psutil.boot_time())
    return time.time() - process.create_time()
