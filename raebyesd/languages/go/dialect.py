"""Go, as the shared core sees it."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

import tree_sitter_go
from tree_sitter import Language, Node

from raebyesd.languages.facts import Role
from raebyesd.languages.go import constraints, layout, meanings, review, units
from raebyesd.languages.go.expressions import NUMBERS
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.model import Dialect, Review, Unit
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.terms import Term
from raebyesd.trees import Change, Tree

_BUILTINS = {
    *("append", "cap", "clear", "close", "copy", "delete", "len", "make", "max", "min", "new", "panic"),
    *("print", "println", "recover", "string", "bool", "error", "any"),
}
_GRAMMAR = Language(tree_sitter_go.language())
_packages: WeakKeyDictionary[Tree, dict[str, list[str]]] = WeakKeyDictionary()


def _files_in(folder: str, tree: Tree) -> list[str]:
    if tree not in _packages:
        found = defaultdict(list)
        for path in sorted(path for path in tree.entries if path.endswith(".go")):
            found[posixpath.dirname(path)].append(path)
        _packages[tree] = found
    return _packages[tree].get(folder, [])


class Go(Dialect):
    suffixes = (".go",)
    asserts = meanings.ASSERTS
    prints = re.compile(r"fmt\.Print\w*|print(?:ln)?|s?log\.(?:Print|Info|Debug|Warn)\w*")

    def grammar(self, path: str) -> Language:
        return _GRAMMAR

    def role(self, path: str, tree: Tree) -> Role | None:
        """Go files among the tests' data are not built, and need not parse."""
        return None if "/testdata/" in f"/{path}" else layout.role(path, tree)

    def units(self, path: str, root: Node) -> Iterable[Unit]:
        return units.units(path, root)

    def imported(self, specifier: str, path: str, tree: Tree) -> Term:
        for folder in layout.folders_of(specifier, layout.modules_in(tree)):
            files = [each for each in _files_in(folder, tree) if not each.endswith("_test.go")]
            return Term("module", files[0]) if files and layout.is_test_code(files[0]) else meanings.PACKAGE
        return Term("lib", units.package_name(specifier))

    def builtin(self, name: str) -> Term:
        return meanings.named("lib" if name in _BUILTINS or NUMBERS.fullmatch(name) else "ref", name)

    def meaning(self, term: Term, reader: Reader) -> Term | None:
        return meanings.meaning(term, reader)

    def review(self, change: Change, edits: Sequence[Edit]) -> Review:
        return review.review(change, edits)

    def neighbours(self, path: str, tree: Tree) -> Iterable[str]:
        others = (each for each in _files_in(posixpath.dirname(path), tree) if each != path)
        return [each for each in others if path.endswith("_test.go") or not each.endswith("_test.go")]

    def hidden(self, path: str, tree: Tree) -> str:
        return constraints.hidden(path, tree)


GO = Go()
