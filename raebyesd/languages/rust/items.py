"""The items of a Rust file, each with its attributes and docs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from raebyesd.languages.grammar.forms import text
from raebyesd.languages.grammar.model import MAX_FILE_BYTES
from raebyesd.languages.memo import Memo
from raebyesd.languages.rust.cfg import needs_test

if TYPE_CHECKING:
    from tree_sitter import Node

COMMENTS = ("line_comment", "block_comment")
_HOLDERS = {"mod_item", "impl_item", "trait_item", "struct_item", "enum_item", "foreign_mod_item"}
_MARKS_TEST = re.compile(r"(?:\w+::)*(?:test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b(?!::)")
_COMMENT_OR_TEXT = re.compile(
    r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|\bb?r(#*)"[\s\S]*?"\1|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\.[^']*)'"""
)
_MAX_DEPTH = 40
_files: Memo[Item] = Memo(8_000_000, lambda file: file.node.end_byte + 1)


def parse(content: bytes) -> Node:
    import tree_sitter
    import tree_sitter_rust

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language())).parse(content).root_node


@dataclass(eq=False)
class Item:
    """The file itself is an item too, and the only one with no parent."""

    node: Node
    parent: Item | None = None
    lead: list[Node] = field(default_factory=list)  # the attributes and doc comments before it
    inner: list[Node] = field(default_factory=list)  # those at the start of its body
    children: list[Item] = field(default_factory=list)

    @cached_property
    def kind(self) -> str:
        return self.node.type.removesuffix("_item")

    @cached_property
    def name(self) -> str:
        """An `impl` goes by its type, and a `use` by what it brings in."""
        if self.kind == "impl":
            return type_name(self.node.child_by_field_name("type"))
        if self.kind == "use_declaration":
            return text(self.node.child_by_field_name("argument")).replace(" as ", "::").rpartition("::")[2]
        return text(self.node.child_by_field_name("name")).removeprefix("r#")

    @property
    def trait(self) -> str:
        return type_name(self.node.child_by_field_name("trait"))

    @property
    def body(self) -> Node | None:
        return self.node.child_by_field_name("body") if self.parent else self.node

    @cached_property
    def path(self) -> tuple[str, ...]:
        return (*self.parent.path, *filter(None, [self.name])) if self.parent else ()

    @property
    def start(self) -> int:
        return (self.lead[0] if self.lead else self.node).start_byte

    @cached_property
    def attributes(self) -> dict[Node, str]:
        """Each with the text between its brackets."""
        nodes = (each for each in (*self.lead, *self.inner) if each.type not in COMMENTS)
        return {each: text(each).partition("[")[2][:-1].strip() for each in nodes}

    @property
    def cfgs(self) -> dict[Node, str]:
        found = (
            (node, re.fullmatch(r"cfg\s*\((.*)\)", each, re.S)) for node, each in self.attributes.items()
        )
        return {node: match[1] for node, match in found if match}

    @cached_property
    def is_test(self) -> bool:
        return self.kind == "function" and any(map(_MARKS_TEST.match, self.attributes.values()))

    @cached_property
    def for_tests(self) -> bool:
        """Whether it is built only for tests, by its own attributes."""
        return self.is_test or any(map(needs_test, self.cfgs.values()))

    @property
    def lineage(self) -> list[Item]:
        return [*(self.parent.lineage if self.parent else ()), self]

    @cached_property
    def in_tests(self) -> bool:
        return self.for_tests or bool(self.parent and self.parent.in_tests)

    def walk(self) -> Iterator[Item]:
        yield self
        for child in self.children:
            yield from child.walk()


def type_name(node: Node | None) -> str:
    while node and (inner := node.child_by_field_name("type") or node.child_by_field_name("name")):
        node = inner
    return text(node)


def items_of(content: bytes) -> Item:
    """None in a file that is too large. The rules say so of that file."""
    content = content if len(content) <= MAX_FILE_BYTES else b""
    return _files.get(content, lambda: file_at(parse(content)))


def file_at(root: Node) -> Item:
    return _filled(Item(root), 0)


def _filled(item: Item, depth: int) -> Item:
    lead: list[Node] = []
    for node in item.body.named_children if item.body else ():
        comment = node.type in COMMENTS
        if node.type == "inner_attribute_item" or (comment and node.child_by_field_name("inner")):
            item.inner.append(node)
        elif node.type == "attribute_item" or (comment and node.child_by_field_name("outer")):
            lead.append(node)
        elif not comment and node.type != "empty_statement":
            child = Item(node, item, lead)
            item.children.append(
                _filled(child, depth + 1) if node.type in _HOLDERS and depth < _MAX_DEPTH else child
            )
            lead = []
    return item


class Module(NamedTuple):
    """A `mod name;`, whose body is in another file."""

    path: tuple[str, ...]
    files: tuple[str, ...]  # what its `#[path]` attributes name

    @classmethod
    def of(cls, item: Item) -> Module:
        given = re.findall(r'\bpath\s*=\s*"([^"]*)"', " ".join(item.attributes.values()))
        return cls(item.path, tuple(given))


def modules_of(file: Item) -> dict[Module, Item]:
    return {Module.of(item): item for item in file.walk() if item.kind == "mod" and not item.body}


def bare(code: str) -> str:
    """Without its comments and strings."""
    return _COMMENT_OR_TEXT.sub(" ", code)


def uses_in(code: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each name that a `use` binds, or `*`, with the path that it comes from."""
    for tree in re.findall(r"\buse\s([\w\s:{},*#]*);", code):
        starts: list[list[str]] = [[]]
        path: list[str] = []
        for token in re.findall(r"\w+|[{},*]", tree.replace("r#", "") + ","):
            if token == "{":
                starts.append([*starts[-1], *path])
            elif token not in ",}":
                path.append(token)
                continue
            elif path:
                whole = [*starts[-1], *(path[:-2] if "as" in path else path)]
                source = tuple(whole[:-1] if whole[-1:] in (["self"], ["*"]) else whole)
                yield path[-1] if path[-1] != "self" or not source else source[-1], source
            path = []
            if token == "}" and len(starts) > 1:
                starts.pop()
