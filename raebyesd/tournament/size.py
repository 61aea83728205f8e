"""How much a change does to the syntax trees. Comments and layout count for nothing."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from rapidfuzz.distance import Levenshtein
from tree_sitter import Language, Parser

from raebyesd.languages.javascript.syntax import grammar
from raebyesd.languages.suffixes import CODE
from raebyesd.trees import Change, Tree

_GRAMMARS = {"go": "tree_sitter_go", "rs": "tree_sitter_rust"}
# The nodes above these already say what they do.
_LAYOUT = frozenset({*"(),;\"'\n", "parenthesized_expression", "formal_parameters", "empty_statement"})
_BLOCKS = ("body", "orelse", "finalbody")


def size(change: Change) -> int:
    """The nodes to add, drop or replace, with each tree read in order. A move or a new mode costs one."""
    before, after = change.before, change.after
    gone = {path: _nodes(before, path) for path in sorted(change.paths) if path not in after}
    total = 0
    for path in sorted(change.paths & after.entries.keys()):
        new = _nodes(after, path)
        if path in before:
            total += Levenshtein.distance(_nodes(before, path), new)
            total += before.entries[path].mode != after.entries[path].mode
            continue
        distance, source = min(
            ((Levenshtein.distance(gone[each], new), each) for each in gone), default=(0, "")
        )
        if source:
            del gone[source]
        total += 1 + (distance if source else len(new))
    return total + sum(1 + len(nodes) for nodes in gone.values())


def _nodes(tree: Tree, path: str) -> list[str]:
    """A file with no grammar, or that does not parse, counts by its words."""
    content = tree.content(path)
    if path.endswith((".py", ".pyi")):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return list(_python(ast.parse(content)))
    elif path.endswith(CODE):
        return list(_braced(path, content))
    return content.decode("utf-8-sig", errors="replace").split()


def _python(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Constant):
        yield hex(node.value) if type(node.value) is int else repr(node.value)
    elif not isinstance(node, ast.expr_context):
        names = [value for _, value in ast.iter_fields(node) if isinstance(value, str | int)]
        names += getattr(node, "names", []) if isinstance(node, ast.Global | ast.Nonlocal) else []
        yield from [] if isinstance(node, ast.Module) else [f"{type(node).__name__}{names}"]
        for field, value in ast.iter_fields(node):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from _python(child)
            if field in _BLOCKS and value and isinstance(node, ast.stmt | ast.ExceptHandler):
                yield "end"


def _braced(path: str, content: bytes) -> Iterator[str]:
    package = _GRAMMARS.get(path.rpartition(".")[2])
    language = Language(import_module(package).language()) if package else grammar(path)
    pending = Parser(language).parse(content.replace(b"\r\n", b"\n")).root_node.children[::-1]
    while pending:
        node = pending.pop()
        if node.type.endswith("comment"):
            continue
        if node.type not in _LAYOUT and node.end_byte > node.start_byte:
            yield node.type if node.child_count else (node.text or b"").decode(errors="replace")
        pending += node.children[::-1]
