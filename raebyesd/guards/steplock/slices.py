"""Slices in the daemon. Each counts as a read, and under the step lock it opens its symbol."""

from __future__ import annotations

import os.path
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from raebyes import account
from raebyes.link import RaebyesError
from raebyes.wire import Execution, Finding
from raebyes_adapters.model import Event, Reply
from raebyesd.cortex import slicer, symbols
from raebyesd.cortex.outlines import outline
from raebyesd.cortex.slicer import Slice
from raebyesd.cortex.symbols import Wish
from raebyesd.guards.breaker.guard import STOPPED
from raebyesd.guards.freshness.guard import Freshness
from raebyesd.guards.steplock.guard import open_symbols
from raebyesd.guards.steplock.touches import key_of
from raebyesd.runs.job import Job
from raebyesd.trees import Entry, Tree
from raebyesd.turns import shell
from raebyesd.turns.guard import Context, Guard, Operation


class Request(msgspec.Struct):
    wish: Wish
    cwd: str = ""
    on_terminal: bool = False
    # It comes from `raebyes-mcp`.
    tools: bool = False


class Slices(Guard):
    def __init__(self, context: Context, freshness: Freshness) -> None:
        self._keeper = context.keeper
        self._presence = context.presence
        self._freshness = freshness
        # Files that were sliced outside any call that a hook announced. The next agent to edit one saw it.
        self._unclaimed: dict[str, Entry] = {}

    def operations(self) -> Mapping[str, Operation]:
        return {"slice": self._slice}

    def _slice(self, arguments: Any, _: Job) -> Slice | Execution | None:
        """None outside the tree: what git ignores may be a secret."""
        given, tree = msgspec.convert(arguments, Request), self._keeper.files.snapshot().tree
        if (path := self._path(given.cwd, given.wish.path)) not in tree:
            return None
        found = slicer.cut(tree, path, given.wish)
        if given.on_terminal and self._keeper.state.hooks_seen:
            return found  # it may be the person's, and a hook follows if it is not
        if refusal := self._open(tree, path, given.wish, given.tools):
            return Execution(exit_code=STOPPED, summary="Not sliced: one step at a time.", findings=[refusal])
        with self._keeper.lock:
            agents = {call.event.agent for call in self._presence.calls() if call.wild}
            if not agents:
                self._unclaimed[path] = tree.entries[path]
        for agent in agents:
            self._credit(agent, path)
        return found

    def _path(self, cwd: str, location: str) -> str:
        root = self._keeper.root
        return (
            "" if "\0" in cwd + location else os.path.relpath(os.path.realpath(root / cwd / location), root)
        )

    def _open(self, tree: Tree, path: str, wish: Wish, tools: bool) -> Finding | None:
        file = outline(path, tree.content(path))
        symbol = symbols.find(file, wish)
        inside = (each for each in file.definitions if each.named and symbol.holds(each))
        keys = {key_of(path, each.name) for each in (symbol, *inside)}
        return open_symbols(self._keeper, tree, keys, tools=tools)

    def _credit(self, agent: str, path: str) -> None:
        location = str(self._keeper.root / path)
        self._freshness.observe(Event(kind="done", after="read", agent=agent, reads=(location,)))

    def refusal(self, event: Event) -> None:
        for path in (self._path("", location) for location in event.edits if self._unclaimed):
            seen = self._unclaimed.pop(path, None)
            if seen and seen == self._keeper.files.snapshot().tree.entries.get(path):
                self._credit(event.agent, path)

    def observe(self, event: Event) -> Reply | None:
        """A sandboxed shell cannot reach the daemon, so the line is all that shows its slices."""
        if event.kind != "done" or event.after != "shell" or "slice" not in event.text:
            return None
        refusal = None
        for folders, wish in _asked_in(event.text, event.cwd):
            tree = self._keeper.files.snapshot().tree
            paths = (self._path(folder, wish.path) for folder in folders)
            if path := next((each for each in paths if each in tree), ""):
                with suppress(RaebyesError):  # the command has said the same
                    refusal = self._open(tree, path, wish, event.proxied)
                    self._credit(event.agent, path)
        return Reply(tell_agent=account.findings_text([refusal])) if refusal else None


def _asked_in(line: str, cwd: str) -> Iterator[tuple[list[str], Wish]]:
    """With the folders that it may have run in: a client reports the one before the line, or after it."""
    folders = [cwd, ""]
    for command in shell.commands(line):
        for argv in shell.readings(command):
            if argv[0] == "cd" and len(argv) > 1:
                folders = [os.path.join(folders[0], argv[-1]), *folders]
            elif shell.subcommand(argv) == "slice" and not command.diverted and (wish := _wish(argv)):
                yield folders, wish


def _wish(argv: Sequence[str]) -> Wish | None:
    operands, line = [], "0"
    words = iter(argv[argv.index("slice") + 1 :])
    for word in words:
        option, _, value = word.partition("=")
        if option in ("--line", "--page"):
            value = value or next(words, "")
            line = value if option == "--line" else line
        elif word not in ("--json", "--"):
            operands.append(word)
    if len(operands) not in (1, 2) or not (line.isdecimal() and len(line) < 10):
        return None
    return Wish(operands[0], "".join(operands[1:]), int(line))
