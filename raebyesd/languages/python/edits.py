"""How one file changed, definition by definition."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from raebyesd.languages.facts import Fault, Place
from raebyesd.languages.python.modules import Chunk, Module, module_at
from raebyesd.trees import Change

_DATA_FOLDER = re.compile(r"(?:^|/)[^/]*(?:data|fixtures?|templates?|samples?|examples?|cases|\{\{[^/]*)/")
_EXAMPLE = re.compile(r"^\s*(>>>.*(?:\n.*\S.*)*)", re.M)


@dataclass(frozen=True, eq=False)
class Edit:
    path: str
    old: Module
    new: Module

    @classmethod
    def of(cls, change: Change, path: str) -> Edit:
        return cls(path, module_at(change.before, path), module_at(change.after, path))

    @cached_property
    def removed(self) -> list[Chunk]:
        """The old chunks that the new file has in no spelling."""
        return _unmatched(self.old, self.new)

    @cached_property
    def added(self) -> list[Chunk]:
        return _unmatched(self.new, self.old)

    @property
    def cosmetic(self) -> bool:
        """Whether only comments, docstrings and layout differ. A doctest is more than a docstring."""
        if not (self.old.text and self.new.text) or self.removed or self.added:
            return False
        old, new = _meaningful(self.old, self.new), _meaningful(self.new, self.old)
        alike = len(old) == len(new) and all(
            a.owner == b.owner and (a.text == b.text or a.block == b.block)
            for a, b in zip(old, new, strict=True)
        )
        return alike and _EXAMPLE.findall(self.old.text) == _EXAMPLE.findall(self.new.text)

    def fault(self, change: Change) -> Fault | None:
        """Why the new file cannot be read, unless it is data that never could be."""
        broken = next((chunk for chunk in self.new.changed_from(self.old) if chunk.broken), None)
        if not broken:
            return None
        error = broken.block
        if error.op == "error" and not self._was_code(change):
            return None
        line = broken.line + error.line
        code = "".join(self.new.text.split("\n")[line - 1 : line]).strip()
        return Fault(Place(self.path, line, code), error.text, limit=error.op == "limit")

    def _was_code(self, change: Change) -> bool:
        if self.path in change.before:
            return not any(chunk.block.op == "error" for chunk in self.old.flat)
        folder, name = posixpath.split(self.path)
        moved = change.after.entries[self.path] in change.before.entries.values()
        packaged = posixpath.join(folder, "__init__.py") in change.after
        runs = packaged or name.startswith("test_") or name.endswith(("_test.py", "conftest.py"))
        return runs and not moved and not _DATA_FOLDER.search(self.path)


def _unmatched(module: Module, other: Module) -> list[Chunk]:
    changed = module.changed_from(other)
    names = {chunk.name for chunk in changed}
    rivals = {(each.owner, each.block) for each in other.changed_from(module) if each.name in names}
    return [each for each in changed if (each.owner, each.block) not in rivals and not _blank(each)]


def _blank(chunk: Chunk) -> bool:
    return not chunk.kind and not chunk.broken and not chunk.block.args


def _meaningful(module: Module, other: Module) -> list[Chunk]:
    return [chunk for chunk in module.flat if chunk.identity in other.identities or not _blank(chunk)]
