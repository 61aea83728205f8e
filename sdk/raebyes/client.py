"""Requests to a workspace's daemon."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from raebyes.link import Link, require_workspace
from raebyes.wire import Execution, Report, Status


def _ignore(_: object) -> None:
    pass


class Client:
    """Talks to the daemon of the git worktree that holds `folder`.

    Every method raises `DaemonUnavailable` when none is running, and `RaebyesError` when it refuses.
    """

    def __init__(
        self, folder: str | os.PathLike[str] = ".", *, on_progress: Callable[[str], None] = _ignore
    ) -> None:
        self._folder = os.path.realpath(folder)
        self._on_progress = on_progress
        self.root = require_workspace(self._folder)
        self._links: set[Link] = set()
        self._interrupted = False
        self._on_interrupt: Callable[[], None] = lambda: None

    def status(self) -> Status:
        return Status.from_json(self.request("status"))

    def verify_turn(self, *, run: bool = False) -> Report:
        """The verdict on the turn so far. With `run`, checks that lack a receipt are run first."""
        return Report.from_json(self.request("verify-turn", run=run))

    def concede(self, reason: str) -> None:
        """Let the turn end as `unverified`, and have the person shown the reason."""
        self.request("concede", reason=reason)

    def run_check(
        self, argv: Sequence[str], on_output: Callable[[bytes], None] = _ignore
    ) -> Execution | None:
        """Have the daemon run a check. None, with nothing run, where `argv` is not one."""
        cwd = os.path.relpath(self._folder, self.root)
        result = self._exchange("exec", {"argv": list(argv), "cwd": cwd}, on_output)
        return Execution.from_json(result) if result else None

    def interrupt(self) -> None:
        """From another thread: have the daemon give up this client's runs, now and from now on."""
        self._interrupted = True
        for link in list(self._links):
            with suppress(OSError):  # its reply has just come
                link.interrupt()
        self._on_interrupt()

    def when_interrupted(self, action: Callable[[], None]) -> None:
        """For work that the caller does besides its requests. Internal."""
        self._on_interrupt = action
        if self._interrupted:
            action()

    def progress(self, step: str) -> None:
        """Likewise."""
        self._on_progress(step)

    def request(self, operation: str, **arguments: object) -> Any:
        """Any operation of the protocol, with its JSON result. Internal."""
        return self._exchange(operation, arguments, None)

    def hook(self, **payload: object) -> Any:
        """The reply to an event in the universal hook format. Internal."""
        with Link(self.root, "hook", b"universal\n" + json.dumps(payload).encode()) as link:
            return self.result(link)

    def _exchange(self, operation: str, arguments: object, on_output: Callable[[bytes], None] | None) -> Any:
        with Link(self.root, operation, json.dumps(arguments).encode()) as link:
            self._links.add(link)
            try:
                if self._interrupted:
                    self.interrupt()
                return self.result(link, on_output or _ignore)
            except KeyboardInterrupt:
                if on_output is None:
                    raise
                link.interrupt()
                self.result(link, on_output)
                raise
            finally:
                self._links.discard(link)

    def result(self, link: Link, on_output: Callable[[bytes], None] = _ignore) -> Any:
        """Of a request that has been sent. Internal."""
        while True:
            kind, body = link.receive()
            if kind == "result":
                return json.loads(body)
            if kind == "output":
                on_output(body)
            elif kind == "progress":
                self._on_progress(body.decode(errors="replace"))
