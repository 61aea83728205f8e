"""An edit through a hook needs the agent to have seen the file as it is now."""

from __future__ import annotations

import os.path
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from raebyes.wire import Finding
from raebyes_adapters.model import Event, Reply
from raebyesd.guards.freshness import likeness, sightings
from raebyesd.guards.freshness.memory import Memory
from raebyesd.recent import Recent
from raebyesd.trees import digest_of
from raebyesd.turns.edits import denial
from raebyesd.turns.guard import Context, Guard
from raebyesd.workspace.store import LARGE

ERR_BLIND_EDIT = "ERR_BLIND_EDIT"

_REMEDY = "Read the file, or the part that you mean to change. Then send the edit again."


class Freshness(Guard):
    def __init__(self, context: Context) -> None:
        self._keeper = context.keeper
        self._inside = f"{context.keeper.root}/"
        self._memory = Memory(context.keeper.store)
        # Where and when each live shell call began. The hook after a `cd` has the new folder.
        self._began = Recent[tuple[str, str], tuple[str, float]]()

    def objection(self, event: Event) -> Reply | None:
        found = [
            Finding(code=ERR_BLIND_EDIT, level="block", path=path, message=why, remedy=_REMEDY)
            for location, simulation in event.edits.items()
            for path, content in self._contents([location])
            # An empty file has nothing to see, and a deletion rests on none of a file's lines.
            if content.strip() and (why := self._staleness(event.agent, path, content))
            if simulation(content) is not None
        ]
        return denial(found) if found else None

    def _staleness(self, agent: str, path: str, content: bytes) -> str:
        if (sight := self._memory.recall(agent, path)) is None:
            return "RAEBYES has not seen you read this file."
        if sight.digest != digest_of(content) and not self._was_only_reformatted(path, sight.digest, content):
            return "This file has changed since you last read it."
        limits = self._keeper.standing_conf().freshness
        if (limits.expire or self._keeper.state.hydrophobic) and time.time() - sight.time > limits.lifetime:
            return f"You last read this file more than {limits.lifetime:g} s ago."
        return ""

    def _was_only_reformatted(self, path: str, seen: str, content: bytes) -> bool:
        try:
            old = self._keeper.store.load(seen)
        except FileNotFoundError:  # it is outside the tree, or was dropped at a restart
            return False
        return likeness.is_alike(path, old, content)

    def observe(self, event: Event) -> None:
        if event.kind == "shell":
            with self._keeper.lock:
                self._began[event.agent, event.call] = event.cwd, time.time()
        elif event.kind == "done":
            digests = {path: digest_of(content) for path, content in self._contents(self._seen_in(event))}
            if digests:
                self._memory.remember(event.agent, digests)

    def _seen_in(self, event: Event) -> Iterable[str]:
        if event.after != "shell":
            return () if event.failed else (*event.reads, *event.edits)
        with self._keeper.lock:
            cwd, began = self._began.pop((event.agent, event.call), (event.cwd, time.time()))
        # A line that failed, such as `cat file && pytest`, has still shown its file.
        return sightings.seen_in(event.text, cwd or self._inside, began)

    def _contents(self, locations: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Of those that are ordinary files in the workspace, by the path from its root."""
        for location in locations:
            with suppress(OSError, ValueError):
                real = os.path.realpath(location)
                if real.startswith(self._inside) and os.path.isfile(real) and os.path.getsize(real) <= LARGE:
                    with open(real, "rb") as file:
                        content = file.read()
                    yield real.removeprefix(self._inside), content
