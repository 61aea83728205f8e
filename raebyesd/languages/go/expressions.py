"""Go's expressions and types, in the lowered form."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from tree_sitter import Node

from raebyesd.languages.grammar import forms, native
from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.terms import FALSE, NONE, NOTHING, TRUE, Term, number

NUMBERS = re.compile(r"u?int(?:8|16|32|64|ptr)?|float(?:32|64)|byte|rune|time\.Duration")
_NILLABLE = ("pointer_type", "slice_type", "map_type", "function_type", "interface_type", "channel_type")
_WORDS = {"true": TRUE, "false": FALSE, "nil": NONE}


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def zero(kind: Node | None) -> Term:
    """What a variable of this type starts as."""
    written = text(kind)
    if not kind or kind.type in _NILLABLE or written in ("error", "any"):
        return NONE
    if NUMBERS.fullmatch(written):
        return number(0)
    return {"string": Term("str"), "bool": FALSE}.get(written) or Term("zero", written.rpartition(".")[2])


class Expressions(ABC):
    def __init__(self) -> None:
        self.lent: set[str] = set()  # the variables that a pointer or a callback may write

    @abstractmethod
    def function(self, node: Node) -> Term: ...

    def value(self, node: Node | None) -> Term:
        if not node:
            return NOTHING
        if form := _FORMS.get(node.type):
            return form(self, node)
        inner = parts(node)
        return _WORDS.get(node.type) or Term(node.type, "" if inner else text(node), map(self.value, inner))

    def _name(self, node: Node) -> Term:
        word = text(node)
        if word == "any":
            return Term("interface")
        return Term("held", word, [forms.name(word)]) if word in self.lent else forms.name(word)

    def _several(self, node: Node) -> Term:
        found = [self.value(each) for each in parts(node)]
        return found[0] if len(found) == 1 else Term("tuple", "", found)

    def _call(self, node: Node) -> Term:
        args = map(self.value, parts(field(node, "arguments")))
        return Term("call", "", [self.value(field(node, "function")), *args])

    def _conversion(self, node: Node) -> Term:
        """The grammar takes `f[T](x)` for one too."""
        kind, operand = field(node, "type"), self.value(field(node, "operand"))
        return (
            Term("call", "", [self.value(kind), operand]) if kind and kind.type == "generic_type" else operand
        )

    def _unary(self, node: Node) -> Term:
        sign, operand = text(field(node, "operator")), self.value(field(node, "operand"))
        if sign in ("&", "*", "+"):
            return operand
        if sign == "-":
            return native.negative(operand)
        return Term({"!": "not", "<-": "received"}.get(sign, "unary"), "", [operand])

    def _binary(self, node: Node) -> Term:
        sides = (self.value(field(node, side)) for side in ("left", "right"))
        return native.operation(text(field(node, "operator")), *sides)

    def _slice(self, node: Node) -> Term:
        bounds = Term(
            "slice", "", [self.value(field(node, "start")), self.value(field(node, "end")), NOTHING]
        )
        return Term("index", "", [self.value(field(node, "operand")), bounds])

    def _struct(self, node: Node) -> Term:
        fields = []
        for each in (each for group in parts(node) for each in parts(group)):
            kind = field(each, "type")
            names = [text(name) for name in each.children_by_field_name("name")] or [
                text(kind).rpartition(".")[2]
            ]
            fields += [Term("slot", name, [zero(kind)]) for name in names]
        return Term("struct", "", fields)

    def _literal(self, body: Node | None, kind: Term) -> Term:
        """The type comes first. A key that is a bare word is a `kw`, which also holds it as a variable."""
        inner = kind.args[-1] if kind.op in ("sequence", "map") else Term("element", "", [kind])
        found = []
        for each in parts(body):
            *keys, value = (
                self._element(part, inner)
                for part in (parts(each) if each.type == "keyed_element" else [each])
            )
            if keys and keys[0].op in ("name", "held") and kind.op != "map":
                found.append(Term("kw", keys[0].text, [value]))
            else:
                found.append(Term("pair", "", [keys[0], value]) if keys else value)
        return Term("new", "", [Term(kind.op) if kind.op in ("sequence", "map") else kind, *found])

    def _element(self, node: Node, kind: Term) -> Term:
        inner = parts(node)[0] if node.type == "literal_element" and parts(node) else node
        return self._literal(inner, kind) if inner.type == "literal_value" else self.value(inner)


def _of(op: str, *names: str) -> Callable[[Expressions, Node], Term]:
    return lambda self, node: Term(op, "", (self.value(field(node, name)) for name in names))


def _member(owner: str, name: str) -> Callable[[Expressions, Node], Term]:
    return lambda self, node: forms.attr(self.value(field(node, owner)), text(field(node, name)))


_FORMS: dict[str, Callable[[Expressions, Node], Term]] = {
    **dict.fromkeys(["identifier", "type_identifier", "package_identifier"], Expressions._name),
    **dict.fromkeys(["expression_list", "parenthesized_expression", "pointer_type"], Expressions._several),
    **dict.fromkeys(["int_literal", "float_literal"], lambda _, node: native.numeral(text(node))),
    **dict.fromkeys(
        ["interpreted_string_literal", "rune_literal"], lambda _, node: native.string(text(node)[1:-1])
    ),
    **dict.fromkeys(["slice_type", "array_type", "implicit_length_array_type"], _of("sequence", "element")),
    "raw_string_literal": lambda _, node: Term("str", text(node)[1:-1]),
    "selector_expression": _member("operand", "field"),
    "qualified_type": _member("package", "name"),
    "generic_type": lambda self, node: self.value(field(node, "type")),
    "call_expression": Expressions._call,
    "type_conversion_expression": Expressions._conversion,
    "type_assertion_expression": _of("cast", "operand", "type"),
    "variadic_argument": lambda self, node: Term("star", "", map(self.value, parts(node))),
    "unary_expression": Expressions._unary,
    "binary_expression": Expressions._binary,
    "index_expression": _of("index", "operand", "index"),
    "slice_expression": Expressions._slice,
    "map_type": _of("map", "value"),
    "struct_type": Expressions._struct,
    "interface_type": lambda _, node: Term(
        "interface", " ".join(text(node).split()).replace("interface{}", "")
    ),
    "composite_literal": lambda self, node: self._literal(
        field(node, "body"), self.value(field(node, "type"))
    ),
    "func_literal": lambda self, node: self.function(node),
}
