"""JavaScript and TypeScript, as the shared core sees them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Language, Node

from raebyesd.languages.facts import Role
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.model import Dialect, Review, Unit
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.javascript import layout, peeks, programs, runs, settings, snapshots, suites, syntax
from raebyesd.languages.javascript.definitions import definitions
from raebyesd.languages.javascript.meanings import meaning
from raebyesd.languages.terms import Term
from raebyesd.languages.values import lib
from raebyesd.trees import Change, Tree

_LIBRARIES = {
    **dict.fromkeys(["vitest", "@jest/globals", "mocha", "bun:test", "@playwright/test"], "runner"),
    **dict.fromkeys(["node:test", "ava", "tape"], "test"),
    **{name: name for name in ("chai", "sinon", "expect", "should", "assert")},
    **{name: name for name in ("fs", "path", "os", "util", "url", "crypto", "process", "child_process")},
}
_GLOBALS = {
    *suites.SUITES,
    *suites.TESTS,
    *("expect", "expectTypeOf", "assertType", "assert", "should", "chai", "sinon", "vi", "jest", "fail"),
    *("console", "process", "globalThis", "global", "parseInt", "parseFloat", "isNaN", "structuredClone"),
    *("setTimeout", "setImmediate", "setInterval", "queueMicrotask", "encodeURIComponent", "btoa", "atob"),
}
_EXPORTS = re.compile(rb"^(?:export (?!\{\})|(?:module\.)?exports\b)", re.M)
_FROM_NODE_TEST = re.compile(r"test\.(?=mock|it\b|test\b|describe\b|suite\b)")


class JavaScript(Dialect):
    suffixes = layout.SUFFIXES
    asserts = suites.ASSERTS
    prints = re.compile(r"console\.\w+|(?:\w+\.)*_?log(?:ger)?\.(?:log|debug|info|warn|error|trace)")

    def grammar(self, path: str) -> Language:
        return syntax.grammar(path)

    def role(self, path: str, tree: Tree) -> Role | None:
        return layout.role(path, tree)

    def units(self, path: str, root: Node) -> Iterator[Unit]:
        for node in forms.parts(root):
            yield from definitions(node)
        if layout.may_hold_tests(path):
            yield from suites.Finder(root).units()

    def imported(self, specifier: str, path: str, tree: Tree) -> Term:
        name = _LIBRARIES.get(specifier) or _LIBRARIES.get(specifier.removeprefix("node:"))
        if name or specifier.startswith(("node:", "assert/")):
            return lib(name or specifier.removeprefix("node:").replace("/", "."))
        found = locate(specifier, path, tree)
        if found and layout.role(found, tree) in (Role.TESTS, Role.SUPPORT) and found.endswith(self.suffixes):
            return Term("module", found)
        stem = re.sub(r"(?:/index)?\.[cm]?[jt]sx?$", "", found or specifier)
        return Term("ref", stem.replace(".", "_").replace("/", "."))

    def builtin(self, name: str) -> Term:
        if name == "this":
            return programs.CONTEXT
        return lib(name) if name in _GLOBALS or name[:1].isupper() else Term("ref", name)

    def meaning(self, term: Term, reader: Reader) -> Term | None:
        if term.op == "lib" and _FROM_NODE_TEST.match(term.text):
            return lib(term.text.removeprefix("test."))
        return meaning(term, reader)

    def review(self, change: Change, edits: Sequence[Edit]) -> Review:
        grafts = settings.grafts(change)
        files = frozenset(grafts) | settings.changed_configs(change)
        return Review(
            settings=[*settings.of_runs(self, change, files), *peeks.in_tests(edits)],
            peeks=[peek for edit in edits if edit.source for peek in peeks.in_source(change, edit)],
            runner_files=files,
            inert=frozenset(path for path in change.paths if re.search(r"\.d\.[cm]?ts$", path)),
            grafts=grafts,
        )

    def hidden(self, path: str, tree: Tree) -> str:
        """A file that exports its tests runs through those that import it."""
        runs_anyway = runs.is_collected(path, tree) or _EXPORTS.search(tree.content(path))
        return "" if runs_anyway else "the runner does not collect its file"

    def reached(self, change: Change) -> Iterable[str]:
        return [
            path
            for path in map(snapshots.test_file_of, change.paths)
            if path and path.endswith(self.suffixes)
        ]

    def same(self, old: Node, new: Node) -> bool:
        return list(syntax.behaviour(old)) == list(syntax.behaviour(new))


def locate(specifier: str, origin: str, tree: Tree) -> str | None:
    if not specifier.startswith("."):
        return None
    base = posixpath.normpath(posixpath.join(posixpath.dirname(origin), specifier))
    stem = re.sub(r"\.[cm]?jsx?$", "", base)
    index = posixpath.normpath(f"{base}/index")
    places = (base, *(each + suffix for each in (stem, index) for suffix in layout.SUFFIXES))
    return next((each for each in places if each in tree), None)


DIALECT = JavaScript()
