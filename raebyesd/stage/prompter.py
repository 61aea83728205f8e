"""What a stage's daemon answers besides the usual: its files, its symbols, and all that has changed."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from raebyes.link import RaebyesError
from raebyesd.cortex import symbols
from raebyesd.cortex.outlines import outline
from raebyesd.languages.suffixes import CODE
from raebyesd.ledger.journal import Entry
from raebyesd.stage import memory
from raebyesd.trees import Change
from raebyesd.turns import state
from raebyesd.turns.guard import Operation
from raebyesd.turns.judge import Judge
from raebyesd.workspace import store


class Prompter:
    def __init__(self, judge: Judge, origin: Path) -> None:
        self._keeper, self._origin = judge.keeper, origin
        self._start = self._keeper.baseline()
        judge.presence.alone = True
        self._keeper.journal.listeners.append(self._noted)
        self._inherit()

    def _inherit(self) -> None:
        """What the person has settled with the workspace's own daemon, running or not."""
        folder, had_one = store.locate(self._origin)
        if had_one and folder.is_dir() and (theirs := state.load(store.Store(folder))):
            with self._keeper.editing() as ours:
                ours.hydrophobic, ours.accepted = theirs.hydrophobic, theirs.accepted

    def _noted(self, entry: Entry) -> None:
        if entry.kind == "ledger" and entry.data["by"] == "daemon":
            memory.remember(self._origin, self._keeper.root, entry.data["id"])

    def operations(self) -> Mapping[str, Operation]:
        return {
            "stage-abilities": lambda *_: self._abilities(),
            "stage-files": lambda *_: sorted(self._keeper.files.snapshot().tree.entries),
            "stage-ignores": lambda given, _: self._ignores(_text(given, "path")),
            "stage-symbols": lambda given, _: self._symbols(_text(given, "name")),
            "stage-changes": lambda *_: self._changes(),
            "stage-content": lambda given, _: self._content(_text(given, "digest")),
        }

    def _abilities(self) -> object:
        checks = [(check.command, check.folder) for check in self._keeper.conf().checks]
        return {"checks": checks, "code": any(path.endswith(CODE) for path in self._start.entries)}

    def _ignores(self, path: str) -> bool:
        files = self._keeper.files
        return path not in files.last.tree and files.ignores.hides(path)

    def _symbols(self, name: str) -> list[tuple[str, int, str]]:
        tree, found = self._keeper.files.snapshot().tree, list[tuple[str, int, str]]()
        word = os.fsencode(max(re.findall(r"\w+", name) or [name], key=len))
        for path in sorted(path for path in tree.entries if path.endswith(CODE)):
            if word in (content := tree.content(path)):
                with suppress(RaebyesError):  # too large, or no code as it stands
                    matches = symbols.candidates(outline(path, content), name)
                    matches = matches or symbols.candidates(outline(path, content), name.rpartition(".")[2])
                    found += [(path, each.first, each.head or each.title) for each in matches]
        return found

    def _changes(self) -> object:
        """Since the stage was made, though the baseline has moved on."""
        change = Change(self._start, self._keeper.files.snapshot().tree)
        sides = {
            path: (change.before.entries.get(path), change.after.entries.get(path)) for path in change.paths
        }
        files = {path: [each and each._asdict() for each in sides[path]] for path in sorted(sides)}
        return {"files": files, "tree_hash": change.after.hash}

    def _content(self, digest: str) -> bytes:
        if not digest.isalnum():
            raise RaebyesError(f"{digest!r} is no digest.")
        return self._keeper.store.load(digest)


def _text(arguments: Any, name: str) -> str:
    return msgspec.convert(arguments, dict[str, str]).get(name, "")
