"""Which tests a change can reach, judged by the names that they mention."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from raebyesd.languages.memo import Memo
from raebyesd.languages.python.edits import Edit
from raebyesd.languages.python.fixtures import acts
from raebyesd.languages.python.layout import discovery, named_like_tests
from raebyesd.languages.python.modules import WORD, Chunk, bound_by, unnested
from raebyesd.languages.terms import walk
from raebyesd.trees import Change, Tree

_MODULE_WIDE = {"pytestmark", "__test__", "*", "setUpModule", "setup_module", "setup_function"}
_DECIDING = {"assert", "fail", "skip", "xfail", "SkipTest", "importorskip", "exit"}
_IMPORT = re.compile(r"^[ \t]*(?:from|import) (?:[^(\n]*\([^)]*\)|.*)", re.M)
_imports: Memo[frozenset[str]] = Memo(500_000, lambda words: len(words) + 5)

Key = tuple[tuple[str, ...], str]


@dataclass
class Reach:
    """What may behave differently in one file, in its old and its new version alike."""

    edit: Edit
    prefixes: tuple[str, ...]  # how the names of tests start
    names: set[str] = field(default_factory=set)
    bases: set[str] = field(default_factory=set)  # classes in which a test changed
    tests: set[Key] = field(default_factory=set)
    everything: bool = False

    def is_test(self, chunk: Chunk) -> bool:
        return chunk.kind == "def" and chunk.name.startswith(self.prefixes)

    def wanted(self) -> set[Key]:
        chunks = (*self.edit.old.flat, *self.edit.new.flat) if self.everything or self.names else ()
        return self.tests | {
            (each.owner, each.name)
            for chunk in chunks
            if self.everything or not self.names.isdisjoint(chunk.words)
            for each in chunk.definitions
        }

    def seed(self) -> None:
        sides = [self.edit.removed, self.edit.added]
        old, new = ({s for c in side if not c.kind for s in unnested(c.block)} for side in sides)
        for chunk in (*self.edit.removed, *self.edit.added):
            if self.is_test(chunk):
                self.tests.add((chunk.owner, chunk.name))
                self.bases.update(chunk.owner)
                if chunk.owner and self._may_override(chunk):
                    self.names.add(chunk.owner[0])
            else:
                self._mark(chunk, (name for each in old ^ new for name in bound_by(each)))

    def _may_override(self, test: Chunk) -> bool:
        versions = self.edit.old, self.edit.new
        if all(any(c.owner == test.owner and c.name == test.name for c in each.flat) for each in versions):
            return False
        bases = rf"class {test.owner[-1]}\((?!(?:unittest\.)?TestCase\)|object\))"
        return re.search(bases, self.edit.new.text) is not None

    def spread(self) -> None:
        size = -1
        while size != len(self.names):
            size = len(self.names)
            for chunk in (*self.edit.old.flat, *self.edit.new.flat) if self.names or self.bases else ():
                derived = chunk.kind == "class" and chunk.words & self.bases - {chunk.name}
                if derived or (not self.is_test(chunk) and not self.names.isdisjoint(chunk.words)):
                    self._mark(chunk, self._rebound(chunk))

    def _rebound(self, chunk: Chunk) -> Iterator[str]:
        for statement in unnested(chunk.block):
            if statement.op != "import" or statement.name in self.names:
                yield from bound_by(statement)

    def _mark(self, chunk: Chunk, bound: Iterable[str]) -> None:
        self.names.update(chunk.owner[:1] or ([chunk.name] if chunk.kind else bound))
        self.names.update(each.name for each in chunk.definitions if not chunk.owner)
        automatic = not chunk.owner and ("autouse" in chunk.words or (acts(chunk) and not chunk.definitions))
        if automatic and self.edit.path.endswith("conftest.py") and not chunk.words & _DECIDING:
            self.names.update(_patched(chunk))
        elif automatic or (self.names & _MODULE_WIDE and not self.edit.path.endswith("conftest.py")):
            self.everything = True


def _patched(chunk: Chunk) -> Iterator[str]:
    for part in walk(chunk.block):
        if part.op == "str" and WORD.fullmatch(part.name):
            yield part.name
        elif part.op == "assign" and part.args[1].op == "attr":
            yield part.args[1].text


def reaches(change: Change, edits: Iterable[Edit]) -> tuple[dict[str, Reach], set[str]]:
    """The reach in each file of the tests, and the changed files whose change reaches others."""
    found = {edit.path: _start(change, edit) for edit in edits}
    for reach in found.values():
        reach.seed()
        reach.spread()
    shared, waiting = set(), list(found.values())
    while waiting:
        giver = waiting.pop()
        everything = giver.everything and giver.edit.path.endswith("conftest.py")
        for path in (
            _dependents(giver.edit.path, change.after) if giver.names or giver.bases or everything else ()
        ):
            shared.add(giver.edit.path)
            taker = found.get(path) or found.setdefault(path, _start(change, Edit.of(change, path)))
            if (
                not (giver.names <= taker.names and giver.bases <= taker.bases)
                or everything > taker.everything
            ):
                taker.names |= giver.names - _MODULE_WIDE
                taker.bases |= giver.bases
                taker.everything |= everything
                before = len(taker.names)
                taker.spread()
                if len(taker.names) > before:
                    waiting.append(taker)
    return found, shared


def _start(change: Change, edit: Edit) -> Reach:
    patterns = (*discovery(edit.path, change.before).functions, *discovery(edit.path, change.after).functions)
    return Reach(edit, tuple(pattern.partition("*")[0] or "test" for pattern in patterns))


def _dependents(path: str, tree: Tree) -> list[str]:
    folder, name = posixpath.split(path)
    others = (each for each in named_like_tests(tree) if each != path)
    if name == "conftest.py":
        return [each for each in others if each.startswith(f"{folder}/") or not folder]
    stem = posixpath.basename(folder) if name == "__init__.py" else name.removesuffix(".py")
    return [
        each
        for each in others
        if stem in _imported_words(tree, each) or (name == "__init__.py" and each.startswith(f"{folder}/"))
    ]


def _imported_words(tree: Tree, path: str) -> frozenset[str]:
    def read() -> frozenset[str]:
        return frozenset(WORD.findall(" ".join(_IMPORT.findall(tree.text(path)))))

    return _imports.get(tree.entries[path].digest, read)
