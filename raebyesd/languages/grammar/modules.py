"""A parsed file, cached by its content."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node, Parser

from raebyesd.languages.grammar.model import MAX_FILE_BYTES, Dialect, Kind, Unit
from raebyesd.languages.memo import Memo
from raebyesd.trees import SYMLINK, Tree


@dataclass(frozen=True, eq=False)
class Module:
    content: bytes = b""
    root: Node | None = None
    units: tuple[Unit, ...] = ()
    limit: str = ""  # why it was not read

    @cached_property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    @cached_property
    def named(self) -> dict[tuple[tuple[str, ...], str, str], list[Unit]]:
        found = defaultdict(list)
        for unit in self.units:
            if unit.kind is not Kind.TEST:
                found[unit.key].append(unit)
        return dict(found)

    @cached_property
    def tests(self) -> list[Unit]:
        return [unit for unit in self.units if unit.kind is Kind.TEST]

    @cached_property
    def errors(self) -> list[Node]:
        found, stack = [], [self.root] if self.root else []
        while stack:
            node = stack.pop()
            inner = [each for each in node.children if each.has_error]
            if node.is_error or node.is_missing:
                found.append(node)
            else:
                stack += reversed(inner)
        return found


ABSENT = Module()
_modules: Memo[Module] = Memo(6_000_000, lambda module: len(module.content) + 500)


def module_at(dialect: Dialect, tree: Tree, path: str) -> Module:
    entry = tree.entries.get(path)
    if not entry or entry.mode == SYMLINK:
        return ABSENT
    return _modules.get(
        (path, entry.digest), lambda: parse(dialect, path, tree.head(path, MAX_FILE_BYTES + 1))
    )


def parse(dialect: Dialect, path: str, content: bytes) -> Module:
    if len(content) > MAX_FILE_BYTES:
        return Module(limit=f"it is larger than {MAX_FILE_BYTES:,} bytes")
    content = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    root = Parser(dialect.grammar(path)).parse(content).root_node
    try:
        return Module(content, root, tuple(dialect.units(path, root)))
    except RecursionError:
        return Module(content, limit="it is too deeply nested")
