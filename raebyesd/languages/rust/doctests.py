"""The examples in doc comments, as rustdoc collects them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from raebyesd.languages.grammar import forms
from raebyesd.languages.rust.items import COMMENTS, Item, items_of

if TYPE_CHECKING:
    from tree_sitter import Node

_FENCE = re.compile(r"\s*(?:> ?)*(`{3,}|~{3,})\s*([^`]*)")
_RUST_TAG = re.compile(
    r"rust|ignore(?:-.*)?|no_run|compile_fail|should_panic|edition\d+|test_harness|standalone_crate|E\d{4}"
)
_HIDDEN = re.compile(r"^\s*#(?: |$)")


class Doctest(NamedTuple):
    line: int  # of the opening fence
    tags: frozenset[str]
    code: str  # with its hidden lines shown

    @property
    def is_rust(self) -> bool:
        return "rust" in self.tags or all(map(_RUST_TAG.fullmatch, self.tags))


def origin_of(path: str, content: bytes, line: int) -> str:
    """The origin of the doctest that rustdoc reports at this line."""
    starts = ((node.start_point.row + 1, item) for item in items_of(content).walk() for node in docs_of(item))
    before = [each for each in starts if each[0] <= line] if path.endswith(".rs") else []
    return origin(path, max(before, key=lambda each: each[0])[1]) if before else f"{path}::doc"


def origin(path: str, item: Item) -> str:
    return "::".join((path, "doc", *item.path))


def docs_of(item: Item) -> list[Node]:
    nodes = (*item.lead, *item.inner)
    return [each for each in nodes if each.type in COMMENTS or re.match(r"doc\s*=", item.attributes[each])]


def blocks_of(item: Item) -> list[Doctest]:
    """Every fenced block, whatever its language."""
    found, fence, start, tags = [], "", 0, frozenset[str]()
    code: list[str] = []
    for number, line in _lines(item):
        match = _FENCE.fullmatch(line)
        if fence and match and match[1].startswith(fence) and not match[2].strip():
            found.append(Doctest(start, tags, "\n".join(code)))
            fence = ""
        elif fence:
            code.append(_HIDDEN.sub("", line))
        elif match:
            fence, start, tags, code = match[1], number, frozenset(re.findall(r"[\w+-]+", match[2])), []
    return [*found, Doctest(start, tags, "\n".join(code))] if fence else found


def doctests_of(item: Item) -> list[Doctest]:
    return [each for each in blocks_of(item) if each.is_rust]


def _lines(item: Item) -> Iterator[tuple[int, str]]:
    for node in docs_of(item):
        for at, line in enumerate(forms.text(node.child_by_field_name("doc")).splitlines()):
            bare = re.sub(r"^\s*\*(?= |$)", "", line) if node.type == "block_comment" else line
            yield node.start_point.row + 1 + at, bare.removeprefix(" ")
