"""The definitions of JavaScript, TypeScript, Go and Rust, from the units and items that the rules read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from raebyes.link import RaebyesError
from raebyesd.cortex.outlines.model import MOST_DEPTH, WORD, Definition, Kind, Name, one_line
from raebyesd.languages.go.dialect import GO
from raebyesd.languages.grammar import model, modules
from raebyesd.languages.grammar.forms import line, parts, text
from raebyesd.languages.grammar.model import Dialect, Unit
from raebyesd.languages.javascript import syntax
from raebyesd.languages.javascript.definitions import definitions
from raebyesd.languages.javascript.dialect import DIALECT
from raebyesd.languages.javascript.syntax import field
from raebyesd.languages.rust.items import Item, file_at, items_of, uses_in

_KINDS: dict[model.Kind, Kind] = {
    model.Kind.TEST: "test",
    model.Kind.FUNCTION: "function",
    model.Kind.TYPE: "type",
}
_RUST_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["function", "function_signature", "macro_definition"], "function"),
    **dict.fromkeys(["struct", "enum", "union", "trait", "type"], "type"),
    **dict.fromkeys(["impl", "mod"], "block"),
}
_SIGNATURES = {"function_signature", "method_signature", "abstract_method_signature"}
_COMMENT = re.compile(r"(?:^|(?<=\s))(?://.*|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/|#\[.*\])")
_MOST_HEAD = 4000  # characters that are searched for a signature


def _parsed(dialect: Dialect, path: str, content: bytes) -> tuple[Node, tuple[Unit, ...]]:
    module = modules.parse(dialect, path, content)
    if module.root is None:
        raise RaebyesError(f"{path} cannot be sliced: {module.limit}.")
    return module.root, module.units


def _head(kind: Kind, code: str) -> str:
    """A function's ends where its body begins. Any other's is all of it."""
    code, depth = one_line(_COMMENT.sub("", code[:_MOST_HEAD])), 0
    for found in re.finditer(r"(?:interface|struct)\{\}|[()\[\]{]", code if kind == "function" else ""):
        depth += (found[0] in "([") - (found[0] in ")]")
        if found[0] == "{" and not depth and not code[: found.start()].endswith(": "):
            return code[: found.start()].rstrip()
    return code


def _spanning(kind: Kind, name: Name, first: int, code: str) -> Definition:
    return Definition(kind, name, first, first + code.rstrip().count("\n"), _head(kind, code))


def _at(kind: Kind, name: Name, node: Node) -> Definition:
    return _spanning(kind, name, line(node), text(node))


def _of_unit(unit: Unit, scope: Name = ()) -> Definition:
    name = (*scope, *unit.scope, *filter(None, [unit.owner]), unit.name)
    return _spanning(_KINDS.get(unit.kind, "value"), name, unit.line, unit.text)


def go(path: str, content: bytes) -> Iterator[Definition]:
    root, units = _parsed(GO, path, content)
    for node in parts(root):
        yield _at(
            "import" if node.type in ("import_declaration", "package_clause") else "statement", (), node
        )
    for unit in units:
        found = _of_unit(unit)
        if unit.kind is model.Kind.IMPORT:
            yield replace(
                found, kind="import", name=(), head=f"import {unit.text}", binds=frozenset([unit.name])
            )
        elif method := unit.kind is model.Kind.TEST and re.match(r"func \([^)]*?(\w+)\) (\w+)", unit.text):
            yield replace(found, name=method.groups())  # the unit is named for the test that runs its suite
        elif not (unit.owner and unit.kind is model.Kind.TYPE):
            yield found


def rust(path: str, content: bytes) -> Iterator[Definition]:
    return _items(items_of(content.removeprefix(b"\xef\xbb\xbf")), (), local=False, depth=0)


def _items(holder: Item, scope: Name, local: bool, depth: int) -> Iterator[Definition]:
    for item in holder.children if depth < MOST_DEPTH else ():
        if item.kind in ("use_declaration", "extern_crate_declaration") or (
            item.kind == "mod" and not item.body
        ):
            names = [name for name, _ in uses_in(text(item.node))] or [item.name]
            found = replace(_at("import", scope, item.node), binds=frozenset(names))
        elif item.name and item.kind in _RUST_KINDS | {"const": "value", "static": "value"}:
            found = _at(_RUST_KINDS.get(item.kind, "value"), (*scope, item.name), item.node)
        elif local or holder.kind in ("struct", "enum"):
            continue
        else:
            found = _at("statement", scope, item.node)
        first = min(map(line, [item.node, *(each for each in item.lead if each in item.attributes)]))
        yield replace(found, first=first, kind="test" if item.is_test else found.kind)
        inner = file_at(item.body) if item.kind == "function" and item.body else item
        yield from _items(inner, found.name, inner is not item, depth + 1)


def javascript(path: str, content: bytes) -> Iterator[Definition]:
    root, units = _parsed(DIALECT, path, content)
    tests = [_of_unit(unit) for unit in units if unit.kind is model.Kind.TEST]
    holders = {number: test for test in tests for number in range(test.first + 1, test.last)}
    for each in _block(root, (), local=False, depth=0):
        test = holders.get(each.first)
        yield replace(each, name=(*test.name, *each.name)) if test else each
    yield from tests


def _block(block: Node, scope: Name, local: bool, depth: int) -> Iterator[Definition]:
    for node in parts(block) if depth < MOST_DEPTH else ():
        found = [each for each in _statement(node, scope) if not local or each.kind in ("function", "type")]
        yield from found or ([] if depth else [_at("statement", scope, node)])
        for inner in _blocks_in(node):
            here = _at("statement", scope, inner)
            holders = [each for each in found if each.named and each.holds(here)]
            spaced = inner.parent is not None and inner.parent.type in ("internal_module", "module")
            yield from _block(inner, holders[-1].name if holders else scope, not spaced, depth + 1)


def _blocks_in(statement: Node) -> Iterator[Node]:
    pending = [statement]
    while pending:
        if (node := pending.pop()).type == "statement_block":
            yield node
        else:
            pending += reversed(node.named_children)


def _statement(node: Node, scope: Name) -> Iterator[Definition]:
    units = list(definitions(node))
    named = [unit for unit in units if unit.kind is not model.Kind.IMPORT]
    inner = field(node, "declaration") or node
    while inner.type in ("expression_statement", "ambient_declaration") and parts(inner):
        inner = parts(inner)[0]
    if node.type == "import_statement" or field(node, "source") or (units and not named):
        found = _at("import", scope, node)
        clause = re.split(r"\bfrom\b|=", text(node))[0]
        yield replace(found, binds=frozenset(WORD.findall(clause)) - {"import", "type", "const", "as"})
    elif named:
        members = parts(field(inner, "body")) if inner.type in syntax.CLASSES else []
        yield from _with_members(named, members, scope)
    elif name := syntax.key(field(inner, "name")):
        kind: Kind = "function" if inner.type in _SIGNATURES else "type" if syntax.is_type(inner) else "block"
        yield replace(_at(kind, (*scope, name), node), overload=kind == "function")


def _with_members(units: list[Unit], members: list[Node], scope: Name) -> Iterator[Definition]:
    """TypeScript's grammar puts a method's decorators and overloads beside it, where no unit covers them."""
    starts, first = {}, 0
    for member in members:
        if member.type == "decorator":
            first = first or line(member)
        else:
            starts[line(member)], first = first or line(member), 0
    for unit in units:
        found = _of_unit(unit, scope)
        if unit.owner:
            kind: Kind = "value" if found.kind == "type" else found.kind
            yield replace(found, kind=kind, first=starts.get(found.first, found.first))
        else:
            yield replace(found, head=_head("function", unit.text)) if members else found
    for member in (each for each in members if each.type in _SIGNATURES):
        name = (*scope, units[0].name, syntax.key(field(member, "name")))
        yield replace(_at("function", name, member), overload=True)
