"""Rust, as the shared core sees it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence

import tree_sitter_rust
from tree_sitter import Language, Node

from raebyesd.languages.facts import Role
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.model import Dialect, Review, Unit, tokens
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.rust import layout, meanings, review, units
from raebyesd.languages.rust.cfg import holds
from raebyesd.languages.rust.doctests import doctests_of
from raebyesd.languages.rust.items import file_at, items_of, modules_of
from raebyesd.languages.rust.manifests import known_to
from raebyesd.languages.terms import Term
from raebyesd.trees import Change, Tree

_PRELUDE = re.compile(
    r"std|core|alloc|Ok|Err|Some|Option|Result|Vec|String|Box|Default|drop|str|char|[iuf](?:\d+|size)"
)
_GRAMMAR = Language(tree_sitter_rust.language())


class Rust(Dialect):
    suffixes = (".rs",)
    asserts = re.compile(r"assert\w*!")
    prints = re.compile("print")
    marks_tests = re.compile(rb"#\[(?:\w+::)*r?s?test\b|//[/!] *```")

    def grammar(self, path: str) -> Language:
        return _GRAMMAR

    def role(self, path: str, tree: Tree) -> Role | None:
        """Files that tests hand to the compiler, or to a parser, need not be Rust."""
        return (
            None
            if re.search(r"(?:^|/)(?:ui|compile[-_]fail|fixtures|test_?data)/", path) and "tests/" in path
            else layout.role(path, tree)
        )

    def units(self, path: str, root: Node) -> Iterable[Unit]:
        return units.units(path, root)

    def imported(self, specifier: str, path: str, tree: Tree) -> Term:
        """A `mod`, by its path inside the file."""
        declared = [
            each for each in modules_of(items_of(tree.content(path))) if "::".join(each.path) == specifier
        ]
        files = [file for each in declared for file in layout.files_of(each, path, tree)]
        return Term("module", files[0] if files else f"{path}::{specifier}")

    def builtin(self, name: str) -> Term:
        return Term("lib" if _PRELUDE.fullmatch(name) else "ref", name)

    def meaning(self, term: Term, reader: Reader) -> Term | None:
        return meanings.meaning(term, reader)

    def review(self, change: Change, edits: Sequence[Edit]) -> Review:
        return review.review(change, edits)

    def hidden(self, path: str, tree: Tree) -> str:
        if path not in tree or layout.is_root(path, tree):
            return ""
        chain = list(layout.declarations(path, tree))
        for cfg in (cfg for _, item in chain for each in item.lineage for cfg in each.cfgs.values()):
            if holds(cfg, known_to(path, tree)) is False:
                return f"its module is built only with `{cfg}`"
        top = chain[-1][0] if chain else path
        return (
            "" if layout.is_root(top, tree) or _may_be_included(top, tree) else "no `mod` brings in its file"
        )

    def reached(self, change: Change) -> Iterable[str]:
        """The files below a `mod` that went, or that got other attributes."""
        for path in (each for each in change.paths if each.endswith(".rs") and each in change.before):
            old, new = (modules_of(items_of(tree.content(path))) for tree in (change.before, change.after))
            for module, item in old.items():
                if module not in new or [*new[module].cfgs.values()] != [*item.cfgs.values()]:
                    for file in layout.files_of(module, path, change.before):
                        below = file.removesuffix(".rs").removesuffix("/mod") + "/"
                        yield from (
                            each
                            for each in change.before.entries
                            if each == file or (each.startswith(below) and each.endswith(".rs"))
                        )

    def same(self, old: Node, new: Node) -> bool:
        was, now = (
            [each[1:] for item in file_at(root).walk() for each in doctests_of(item)] for root in (old, new)
        )
        return was == now and list(tokens(old)) == list(tokens(new))


def _may_be_included(path: str, tree: Tree) -> bool:
    """By a macro, by `include!`, or as a target that the manifest names."""
    package = layout.package_of(path, tree)
    if package is None:
        return True
    stem = re.escape(posixpath.basename(path.removesuffix("/mod.rs").removesuffix(".rs")))
    mention = re.compile(
        rf'^[ \t]+(?:pub\S* )?mod {stem};|^[^/\n]*".*\b{stem}(?:/mod)?\.rs"|automod::|mod \$'.encode(
            errors="replace"
        ),
        re.M,
    )
    near = (
        each for each in tree.entries if each.startswith(package) and each.endswith((".rs", layout.MANIFEST))
    )
    return any(mention.search(tree.content(each)) for each in near)


RUST = Rust()
