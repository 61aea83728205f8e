"""From a client's payload to an event, and from the reply to the client's own format."""

from __future__ import annotations

import os
from collections.abc import Callable

from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS, calls
from raebyes_adapters.model import LIVE, PROBE, Adapter, Event, Reply
from raebyesd.recent import Recent
from raebyesd.runs.job import Job
from raebyesd.turns import governance
from raebyesd.turns.completion import Completer
from raebyesd.turns.keeper import Keeper

_LENDER = "claude-code"  # other clients run its hooks too

_LONGEST_NAME, _LONGEST_PATH = 255, 4095  # bytes


def _require_paths(*paths: str) -> None:
    """Before the call is noted. One that no file could have would fail every later look at the live calls."""
    for path in map(os.fsencode, paths):
        if b"\0" in path or len(path) > _LONGEST_PATH or max(map(len, path.split(b"/"))) > _LONGEST_NAME:
            raise ValueError(f"the hook's payload names what cannot be a file: {path[:80]!r}")


class Gateway:
    def __init__(self, keeper: Keeper, handle: Callable[[Event, Job], Reply]) -> None:
        self._keeper = keeper
        self._handle = handle
        self._completer = Completer(keeper)
        # By session: whether its client's own hooks run.
        self._native = Recent[str, bool]()

    def answer(self, body: bytes, job: Job) -> bytes:
        """The body is `CLIENT` or `CLIENT:EVENT`, a newline and the payload."""
        address, _, payload = body.partition(b"\n")
        client, _, occasion = address.decode(errors="replace").partition(":")
        if not (named := ADAPTERS.get(client)):
            raise RaebyesError(f"There is no client {client!r}. Try: {', '.join(ADAPTERS)}.")
        try:
            if occasion:
                payload = calls.dump(calls.load(payload) | {"hook_event_name": occasion})
            borrowers = (each for each in ADAPTERS.values() if client == _LENDER and each.borrows(payload))
            adapter = next(borrowers, named)
            event = adapter.parse(payload)
            _require_paths(
                event.cwd, *event.edits, *event.reads, event.text if event.kind == "config" else ""
            )
        except ValueError as error:
            raise RaebyesError(str(error)) from error
        if event.session == PROBE:
            return adapter.render(payload, Reply(refuse=LIVE))
        if self._is_repeat(adapter, event.session, borrowed=adapter is not named):
            return adapter.render(payload, Reply())
        if event.kind == "start" and job.output:
            # The relay hands this to the agent's shell.
            job.output(os.fsencode(adapter.shell_setup(str(self._keeper.root))))
        return adapter.render(payload, self._handle(self._completer.complete(adapter, event), job))

    def _is_repeat(self, adapter: Adapter, session: str, *, borrowed: bool) -> bool:
        """Decided once a session: a client may not load hooks that were installed after it began."""
        with self._keeper.lock:
            if not borrowed:
                self._native[session] = True
            elif session not in self._native:
                path = adapter.files[0]
                self._native[session] = governance.has_hooks(path, self._keeper.baseline().read(path))
            return borrowed and self._native[session]
