"""Which tests a change can reach, judged by the names that they mention."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from raebyesd.languages.facts import Role
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.model import WORD, Dialect, Kind, Unit
from raebyesd.trees import Change, Tree

_FOLDER_MODULES = ("index", "mod")


@lru_cache(maxsize=4096)
def _words(context: str) -> frozenset[str]:
    return frozenset(WORD.findall(context))


def mentions(unit: Unit, names: set[str]) -> bool:
    return bool(names) and not all(map(names.isdisjoint, (unit.words, *map(_words, unit.context))))


def spread(names: set[str], units: Sequence[Unit]) -> set[str]:
    """The names, and those of the helpers that lead to them."""
    helpers = [unit for unit in units if unit.kind is not Kind.TEST and unit.name]
    while found := {unit.name for unit in helpers if unit.name not in names and mentions(unit, names)}:
        names = names | found
    return names


def files_of_tests(dialect: Dialect, tree: Tree, words: Iterable[str]) -> Iterator[str]:
    """The files of tests and helpers that hold one of the words."""
    needles = [word.encode(errors="replace") for word in words]
    for path in sorted(path for path in tree.entries if path.endswith(dialect.suffixes)):
        role = dialect.role(path, tree)
        if role in (Role.TESTS, Role.SUPPORT) or (role and dialect.marks_tests):
            content = tree.content(path)
            inline = dialect.marks_tests and dialect.marks_tests.search(content)
            if (role is not Role.SOURCE or inline) and any(needle in content for needle in needles):
                yield path


class Reach:
    def __init__(self, dialect: Dialect, change: Change, edits: Sequence[Edit]) -> None:
        self._dialect, self._change = dialect, change
        self.edits = {edit.path: edit for edit in edits}
        self.shared: set[str] = set()  # the files whose change reaches others
        self._names: dict[str, set[str]] = {}
        self._whole = set(dialect.reached(change))
        for path in self._whole:
            self._edit(path)
        for edit in edits:
            changed = (u for u in (*edit.removed, *edit.added) if u.kind is not Kind.TEST)
            self._give(edit, {unit.name for unit in changed if edit.is_test_code(unit) and unit.name})

    def _edit(self, path: str) -> Edit:
        if path not in self.edits:
            self.edits[path] = Edit.of(self._dialect, self._change, path)
        return self.edits[path]

    def _give(self, edit: Edit, names: set[str]) -> None:
        known = self._names.get(edit.path, set())
        if names <= known:
            return
        units = [unit for unit in (*edit.old.units, *edit.new.units) if edit.is_test_code(unit)]
        names = self._names[edit.path] = spread(known | names, units)
        # Only what the baseline had can alter one of its tests.
        offered = {unit.name for unit in edit.old.units if unit.kind is not Kind.IMPORT} & names
        for path in self._dependents(edit, offered) if offered else ():
            self.shared.add(edit.path)
            self._give(self._edit(path), offered)

    def _dependents(self, edit: Edit, names: set[str]) -> Iterator[str]:
        tree = self._change.after
        near = set(self._dialect.neighbours(edit.path, tree))
        folder, file = posixpath.split(edit.path)
        stem = posixpath.splitext(file)[0]
        # A helper's users name its file, or the folder that it stands for.
        whole = near or stem in _FOLDER_MODULES
        needles = [(posixpath.basename(folder) if whole else stem).encode(errors="replace")]
        if near or not edit.old.tests or "export" in edit.old.text:
            for path in files_of_tests(self._dialect, tree, names):
                named = any(needle in tree.content(path) for needle in needles)
                if path != edit.path and (path in near or (named and not (near and edit.old.tests))):
                    yield path

    def tests(self, path: str) -> tuple[list[Unit], list[Unit]]:
        """The old and the new tests of a file that may behave differently."""
        edit, names = self.edits[path], self._names.get(path, set())
        trees = self._change.before, self._change.after
        every = (*edit.old.tests, *edit.new.tests)
        whole = "*" in names or (every and len({self._dialect.hidden(path, tree) for tree in trees}) > 1)
        keys = {unit.key for unit in (*edit.removed, *edit.added) if unit.kind is Kind.TEST}
        keys |= {unit.key for unit in every if whole or path in self._whole or mentions(unit, names)}
        old, new = ([unit for unit in side.tests if unit.key in keys] for side in (edit.old, edit.new))
        return old, new
