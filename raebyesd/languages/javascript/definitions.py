"""The names that a file defines, imports and exports."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from tree_sitter import Node

from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.grammar.model import Kind, Unit
from raebyesd.languages.javascript import syntax
from raebyesd.languages.javascript.lowering import function, lower
from raebyesd.languages.javascript.syntax import bare, field
from raebyesd.languages.terms import NOTHING, Term

_EXPORTED = re.compile(r"(?:module\.)?exports(?:\.([\w$]+))?")
_PROTOTYPE = re.compile(r"([\w$]+)(?:\.prototype)?\.([\w$]+)")
_REQUIRED = re.compile(r"(?:await )?(?:require|import)\([^()]*\)[\w$.]*")


def _unit(kind: Kind, name: str, node: Node, make: Callable[[], Term], owner: str = "") -> Unit:
    return Unit(kind, name, forms.line(node), text(node), make, owner=owner)


def only_defines(node: Node) -> bool:
    """Whether a statement at the top of a file does nothing that its units do not stand for."""
    if node.type == "expression_statement":
        return bool(_EXPORTED.match(text(node))) or parts(node)[0].type == "string"
    return node.type.endswith(("declaration", "import_statement", "export_statement", "signature", "_line"))


def definitions(node: Node, whole: Node | None = None) -> Iterator[Unit]:
    kind, whole = node.type, whole or node
    if syntax.is_type(node):
        return
    if kind == "import_statement":
        yield from _imports(node)
    elif kind == "export_statement":
        yield from _exports(node)
    elif kind in syntax.DECLARATIONS:
        for each in parts(node):
            yield from _declared(each, whole, constant=text(node.children[0]) == "const")
    elif kind in syntax.FUNCTIONS or kind in syntax.CLASSES or kind == "enum_declaration":
        yield from _named(text(field(node, "name")), node, whole)
    elif kind == "expression_statement" and parts(node)[0].type == "assignment_expression":
        yield from _assigned(parts(node)[0])


def _named(name: str, value: Node, whole: Node) -> Iterator[Unit]:
    value = bare(value)
    if value.type in syntax.FUNCTIONS:
        yield _unit(Kind.FUNCTION, name, whole, partial(function, value))
    elif value.type in syntax.CLASSES:
        yield _unit(Kind.TYPE, name, whole, partial(lower, value))
        head = text(whole).partition("{")[0]
        yield from _members(
            name, field(value, "body"), bool(re.search(r"extends|implements|abstract|Base", head))
        )
    else:
        kind = Kind.IMPORT if _REQUIRED.fullmatch(text(value)) else Kind.VALUE
        yield _unit(kind, name, whole, partial(lower, value))
        if value.type == "object":
            yield from _members(name, value, inherited=True)


def _members(owner: str, body: Node | None, inherited: bool) -> Iterator[Unit]:
    for member in parts(body):
        name = syntax.key(field(member, "name") or field(member, "key") or field(member, "property"))
        value = bare(field(member, "value") or member)
        if value.type in syntax.FUNCTIONS:
            yield _method(owner, name, value, member, inherited)
        elif name and member.type != "pair" and not syntax.is_type(member):
            yield _unit(Kind.TYPE, name, member, partial(lower, field(member, "value")), owner)


def _method(owner: str, name: str, value: Node, whole: Node, inherited: bool) -> Unit:
    unit = _unit(Kind.FUNCTION, name, whole, partial(function, value, forms.name("this")), owner)
    unit.inherited = inherited
    # TypeScript's `constructor(private x) {}` stores its arguments with no statement.
    stores = re.search(r"\b(?:private|public|protected|readonly)\b", text(field(value, "parameters")))
    unit.declaration = name == "constructor" and bool(stores)
    return unit


def _declared(declarator: Node, whole: Node, *, constant: bool) -> Iterator[Unit]:
    target, value = field(declarator, "name"), field(declarator, "value")
    required = bool(_REQUIRED.fullmatch(text(value)))
    if not target or target.type != "identifier":
        for name in forms.bound(lower(target)):
            kind = Kind.IMPORT if required else Kind.VALUE
            yield _unit(kind, name, whole, partial(_unpacked, declarator, name))
    elif value and (constant or required or bare(value).type in syntax.FUNCTIONS | syntax.CLASSES):
        yield from _named(text(target), value, whole)
    else:
        yield _unit(Kind.VALUE, text(target), whole, lambda: Term("variable", "", [lower(value)]))


def _unpacked(declarator: Node, name: str) -> Term:
    value, target = (lower(field(declarator, each)) for each in ("value", "name"))
    for pair in target.args:
        if pair.op == "pair" and pair.args[1] == forms.name(name):
            return forms.attr(value, pair.args[0].text)
    steps = [Term("assign", "let", [value, target]), Term("assign", "", [forms.name(name), forms.RESULT])]
    return Term("inline", "", [forms.block(steps)])


def _assigned(node: Node) -> Iterator[Unit]:
    target, value = text(field(node, "left")), bare(field(node, "right") or node)
    exported = _EXPORTED.fullmatch(target)
    if exported and not exported[1] and value.type == "object":
        for each in parts(value):
            name = syntax.key(field(each, "key") or field(each, "name"))
            yield from _alias(name, field(each, "value") or each, each) if name else ()
    elif exported:
        yield from _alias(exported[1] or text(field(value, "name")) or "default", value, node)
    elif value.type in syntax.FUNCTIONS and (member := _PROTOTYPE.fullmatch(target)):
        yield _method(member[1], member[2], value, node, inherited=False)


def _alias(name: str, value: Node, whole: Node) -> Iterator[Unit]:
    if text(value) != name:
        yield from _named(name, value, whole)


def _exports(node: Node) -> Iterator[Unit]:
    inner, origin = field(node, "declaration"), syntax.string(field(node, "source"))
    if inner:
        yield from definitions(inner, node)
        if any(each.type == "default" for each in node.children):
            yield _unit(Kind.IMPORT, "default", node, partial(forms.name, text(field(inner, "name"))))
    elif value := field(node, "value"):
        yield from _named("default", value, node)
    elif origin and len(parts(node)) == 1:
        yield _unit(Kind.IMPORT, "*", node, partial(Term, "import", origin))
    else:
        yield from _specifiers(node, Term("import", origin) if origin else NOTHING)


def _imports(node: Node) -> Iterator[Unit]:
    clause = parts(node)[0]
    module = Term("import", syntax.string(field(node, "source") or field(clause, "source")) or "")
    for each in parts(clause):
        if each.type == "identifier":
            yield _unit(Kind.IMPORT, text(each), node, partial(Term, "default export", "", [module]))
        elif each.type == "namespace_import":
            yield _unit(Kind.IMPORT, text(parts(each)[0]), node, lambda: module)
    yield from _specifiers(clause, module)


def _specifiers(node: Node, module: Term) -> Iterator[Unit]:
    for each in (inner for group in parts(node) for inner in parts(group)):
        name = syntax.key(field(each, "name"))
        local = syntax.key(field(each, "alias")) or name
        if name and not syntax.is_type(each) and (module != NOTHING or local != name):
            value = forms.name(name) if module == NOTHING else forms.attr(module, name)
            yield Unit(Kind.IMPORT, local, forms.line(each), f"{name} {module.text}", partial(_given, value))


def _given(value: Term) -> Term:
    return value
