"""`new Raebyes(...).enforced(fn, {...})` in JavaScript or TypeScript, followed through names and imports."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tree_sitter import Node, Parser

from raebyesd.languages.contracts.model import MOST_DEPTH, Body, Code, Contract, Reading
from raebyesd.languages.facts import Place
from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.javascript import syntax
from raebyesd.languages.javascript.layout import SUFFIXES
from raebyesd.languages.javascript.syntax import FUNCTIONS, bare, descendants, field, key
from raebyesd.trees import Tree

_SETTINGS = {"minVariance": "min_variance", "minExecutionTimeMs": "min_execution_time_ms"}


class _Module(NamedTuple):
    name: str


class _Guard(NamedTuple):
    """The class, or with `settings` an instance of it."""

    settings: dict[str, object] | None = None
    shadowed: bool = False


def read(path: str, tree: Tree) -> Reading | None:
    """None for a file that does not parse."""
    file = _File(path, tree, {})
    return None if file.root.has_error and not file.calls else file.reading()


class _File:
    def __init__(self, path: str, tree: Tree, files: dict[str, _File]) -> None:
        self._path, self._tree, self._files = path, tree, files
        self.root = Parser(syntax.grammar(path)).parse(tree.content(path)).root_node
        self._names: dict[str, list[Node]] = defaultdict(list)
        self._used: set[Node] = set()
        self._options: set[Node] = set()
        self.calls: list[Node] = []
        for node in descendants(self.root):
            if name := _bound_name(node):
                self._names[name].append(node)
            elif (
                node.type == "call_expression"
                and text(field(field(node, "function"), "property")) == "enforced"
            ):
                self.calls.append(node)

    def reading(self) -> Reading:
        reading = Reading()
        for name, nodes in self._names.items():
            value = bare(field(nodes[-1], "value") or field(nodes[-1], "right") or nodes[-1])
            if value.type in FUNCTIONS:
                reading.functions[name] = _body(value)
        for call in self.calls:
            self._contract(call, reading)
        statements = (each for each in parts(self.root) if each.type != "import_statement")
        reading.statements = {self._less_options(each) for each in statements}
        files = self, *self._files.values()
        reading.settings = {file._less_options(_top(each)) for file in files for each in file._used}
        return reading

    def _contract(self, call: Node, reading: Reading) -> None:
        owner, given = field(field(call, "function"), "object"), syntax.arguments(call)
        guard = self._value(owner, 0) if owner else None
        options = self._value(given[1], 0) if len(given) > 1 else None
        if not isinstance(guard, _Guard):
            # An instance that is handed in is known by its method and its options.
            guard = _Guard({"mode": guard}) if isinstance(options, dict) and "id" in options else None
        if not guard or not given:
            return
        self._options.update(given[1:])
        settings = options if isinstance(options, dict) else {"**": options}
        settings = {_SETTINGS.get(name, name): value for name, value in settings.items() if name != "mode"}
        settings |= {name: value for name, value in (guard.settings or {}).items() if name in ("mode", "**")}
        function = text(given[0])
        if given[0].type in FUNCTIONS:
            function = (call.parent and _bound_name(call.parent)) or str(settings.get("id"))
            reading.functions[function] = _body(given[0])
        place = Place(self._path, call.start_point.row + 1, text(call))
        dropped = bool(call.parent and call.parent.type == "expression_statement")
        replaced = f"{text(owner)}.enforced" in self._names
        reading.contracts.append(Contract(function, place, settings, guard.shadowed or dropped or replaced))

    def _less_options(self, statement: Node) -> str:
        stack, words = [statement], []
        while stack:
            if (node := stack.pop()) not in self._options:
                stack += reversed(parts(node))
                words.append(text(field(node, "operator")) if node.named_child_count else text(node))
        return repr(words)

    def _value(self, node: Node, depth: int) -> Any:
        node, depth = bare(node), depth + 1
        if (string := syntax.string(node)) is not None:
            return string
        match node.type if depth < MOST_DEPTH else "":
            case "number":
                with suppress(ValueError):
                    return float(text(node))
            case "identifier" | "shorthand_property_identifier" if text(node) in self._names:
                return self._named(text(node), depth, node)
            case "array":
                return tuple(each for item in parts(node) for each in self._items(item, depth))
            case "object":
                return {name: value for item in parts(node) for name, value in self._entries(item, depth)}
            case "member_expression" if owner := field(node, "object"):
                if text(node) in self._names:
                    return self._named(text(node), depth)
                return self._member(self._value(owner, depth), text(field(node, "property")), depth)
            case "call_expression" if text(field(node, "function")) == "require" and syntax.arguments(node):
                return _Module(key(syntax.arguments(node)[0]))
            case "new_expression" if kind := field(node, "constructor"):
                return self._instance(self._value(kind, depth), node, depth)
        return Code(_shape(node))

    def _instance(self, kind: object, node: Node, depth: int) -> object:
        if not isinstance(kind, _Guard):
            return _Guard({}, True) if text(field(node, "constructor")) == "Raebyes" else Code(_shape(node))
        options: object = next((self._value(each, depth) for each in syntax.arguments(node)), {})
        return kind._replace(settings=options if isinstance(options, dict) else {"**": options})

    def _items(self, node: Node, depth: int) -> tuple[object, ...]:
        spread = node.type == "spread_element"
        value = self._value(parts(node)[0] if spread else node, depth)
        return value if spread and type(value) is tuple else (value,)

    def _entries(self, node: Node, depth: int) -> list[tuple[str, object]]:
        if node.type == "spread_element":
            value = self._value(parts(node)[0], depth)
            return list(value.items()) if isinstance(value, dict) else [("**", value)]
        return [(key(field(node, "key") or node), self._value(field(node, "value") or node, depth))]

    def _named(self, name: str, depth: int, use: Node | None = None) -> Any:
        scopes = _scopes(use) if use else [self.root]
        bound = ([each for each in self._names[name] if next(_scopes(each)) == scope] for scope in scopes)
        if not (nodes := next(filter(None, bound), None)):
            return Code(name)
        self._used.update(each for each in nodes if next(_scopes(each)) == self.root)
        values = [self._bound(each, depth + len(nodes) - 1) for each in nodes]
        if all(each == values[0] for each in values):
            return values[0]
        real = next((each for each in values if isinstance(each, _Guard)), None)
        return real._replace(shadowed=True) if real else Code(repr(values))

    def _bound(self, node: Node, depth: int) -> Any:
        if value := field(node, "value") or field(node, "right"):
            return self._value(value, depth)
        outer = node
        while outer.parent and outer.type not in ("import_statement", "variable_declarator"):
            outer = outer.parent
        source = field(outer, "source") or field(outer, "value")
        if node.type in FUNCTIONS or not source:
            return Code(_shape(node))
        whole = _Module(key(source)) if outer.type == "import_statement" else self._value(source, depth)
        if node.type in ("namespace_import", "import_clause"):
            return whole
        return self._member(whole, text(field(node, "name") or node), depth)

    def _member(self, owner: object, name: str, depth: int) -> Any:
        if isinstance(owner, dict) and name in owner:
            return owner[name]
        if (owner, name) == (_Module("raebyes"), "Raebyes"):
            return _Guard()
        file = self._imported(owner.name) if isinstance(owner, _Module) else None
        known = (
            each
            for each in (name, f"exports.{name}", f"module.exports.{name}")
            if file and each in file._names
        )
        found = next(known, "")
        return file._named(found, depth + 1) if file and found and depth < MOST_DEPTH else Code(name)

    def _imported(self, module: str) -> _File | None:
        stem = posixpath.normpath(posixpath.join(posixpath.dirname(self._path), module))
        stem = re.sub(r"\.[cm]?[jt]sx?$", "", stem)
        paths = (stem + index + suffix for index in ("", "/index") for suffix in SUFFIXES)
        path = next((each for each in paths if module.startswith(".") and each in self._tree), "")
        if path and path not in self._files:
            self._files[path] = _File(path, self._tree, self._files)
        return self._files.get(path)


def _scopes(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        if node.type == "statement_block" or not node.parent:
            yield node


def _top(node: Node) -> Node:
    while node.parent and node.parent.parent:
        node = node.parent
    return node


def _bound_name(node: Node) -> str:
    match node.type:
        case "variable_declarator" | "function_declaration" | "class_declaration":
            return text(field(node, "name"))
        case "assignment_expression":
            return text(field(node, "left"))
        case "import_specifier":
            return text(field(node, "alias") or field(node, "name"))
        case "namespace_import" | "import_clause" if parts(node)[0].type == "identifier":
            return text(parts(node)[0])
    return text(node) if node.type == "shorthand_property_identifier_pattern" else ""


def _body(function: Node) -> Body:
    shape = _shape(function)
    return Body(shape, frozenset(re.findall(r"b'([\w$]+)'", shape)))


def _shape(node: Node) -> str:
    """A function's is the same under any names for itself and its parameters, and as an arrow."""
    body = field(node, "body") if node.type in FUNCTIONS else None
    if not body:
        return repr(list(syntax.behaviour(node)))
    if [each.type for each in parts(body)] == ["return_statement"]:
        body = next(iter(parts(parts(body)[0])), body)
    declared = parts(field(node, "parameters")) or [field(node, "parameter") or node]
    places = {text(field(each, "pattern") or each).encode(): place for place, each in enumerate(declared)}
    return repr(
        [places.get(each, each) if isinstance(each, bytes) else each for each in syntax.behaviour(body)]
    )
