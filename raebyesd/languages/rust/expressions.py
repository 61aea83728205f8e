"""Rust's expressions, in the lowered form."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from tree_sitter import Node

from raebyesd.languages.grammar import forms, native
from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.rust.items import parse
from raebyesd.languages.rust.patterns import Pattern
from raebyesd.languages.terms import FALSE, NONE, NOTHING, TRUE, Term, conjunction, number, rewrite

_GENERICS = re.compile(r"(?:::)?<[^<>]*>")
_STATEMENTS = (
    *("block", "unsafe_block", "async_block", "const_block", "if_expression", "match_expression"),
    *("loop_expression", "return_expression", "assignment_expression", "compound_assignment_expr"),
    *("for_expression", "while_expression", "break_expression", "continue_expression"),
)
_PRINTS = ("print", "println", "eprint", "eprintln", "debug", "info", "warn", "trace")
_MAX_MACRO_BYTES = 200_000


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def path(segments: Sequence[str]) -> Term:
    """The core resolves its first word, and the dialect the rest."""
    if len(segments) == 1:
        return NONE if segments[0] == "None" else forms.name(segments[0])
    return Term("path", "::".join(segments), [NOTHING])


def condition(predicate: str) -> Term:
    """Of a `cfg`. What it comes to depends on the package's features."""
    return Term("cfg", re.sub(r"\s|,\s*(?=\))", "", predicate), [NOTHING])


def macro_name(node: Node) -> str:
    return text(field(node, "macro")).rpartition("::")[2]


def pieces(tree: Node, separator: str) -> list[str]:
    """The text between the separators of a macro's own brackets."""
    found, source, start = [], tree.text or b"", 1
    for each in tree.children:
        if each.type == separator:
            found.append(source[start : each.start_byte - tree.start_byte])
            start = each.end_byte - tree.start_byte
    return [each.decode(errors="replace") for each in (*found, source[start:-1]) if each.strip()]


def opaque(code: str) -> Term:
    """Code that only a macro understands, less its layout."""
    words = re.findall(r'"(?:[^"\\]|\\.)*"|//.*|\w+|\S', code)
    return Term("str", re.sub(r" ,(?= [])}]|$)", "", " ".join(each for each in words if each[:2] != "//")))


class Expressions(ABC):
    def __init__(self, code: str, *, testing: bool) -> None:
        self.testing = testing
        self.owner = ""  # what `Self` stands for
        self.offset = 0  # the lines above code that was parsed apart from its file
        self._mutable = set(re.findall(r"\blet mut (\w+)", code)) if testing else set()

    @abstractmethod
    def function(self, node: Node) -> Term: ...

    @abstractmethod
    def inline(self, node: Node) -> Term: ...

    def value(self, node: Node | None) -> Term:
        if not node:
            return NOTHING
        if form := _FORMS.get(node.type):
            return form(self, node)
        if node.type in _STATEMENTS:
            return self.inline(node)
        inner = parts(node)
        return Term(node.type, "" if inner else text(node), map(self.value, inner))

    def fits(
        self, pattern: Node | None, value: Term, guard: Node | None = None
    ) -> tuple[Term, dict[str, Term]]:
        """Whether a value fits a pattern, and what the pattern's names then hold."""
        reading = Pattern(self.value)
        test = reading.test(pattern, value) if pattern else TRUE
        return conjunction(
            [test, self.given(self.value(guard), reading.names) if guard else TRUE]
        ), reading.names

    def given(self, term: Term, names: dict[str, Term]) -> Term:
        return rewrite(term, lambda part: part, {forms.name(word): value for word, value in names.items()})

    def apart(self, code: str, line: int, lower: Callable[[Node], Term]) -> Term | None:
        """Lower code that the grammar left as tokens, or in a comment. None if it is no Rust."""
        root = (
            parse(f"fn f() {{{code}\n}}".encode(errors="replace")) if len(code) < _MAX_MACRO_BYTES else None
        )
        body = root and not root.has_error and field(root.children[0], "body")
        outside, self.offset = self.offset, line - 1
        found = lower(body) if body else None
        self.offset = outside
        return found

    def _name(self, node: Node) -> Term:
        word = text(node)
        return Term("held", word, [forms.name(word)]) if word in self._mutable else self._path(node)

    def _path(self, node: Node) -> Term:
        written = text(node)
        while (shorter := _GENERICS.sub("", written)) != written:
            written = shorter
        words = re.findall(r"[$\w]+", written.replace("r#", "")) or [written]
        return path([self.owner if each == "Self" and self.owner else each for each in words])

    def _inner(self, node: Node) -> Term:
        return self.value(field(node, "value") or field(node, "function") or parts(node)[0])

    def _string(self, node: Node) -> Term:
        if node.type == "raw_string_literal":
            return Term("str", "".join(map(text, parts(node))))
        return native.string(text(node).lstrip("bc")[1:-1])

    def _call(self, node: Node) -> Term:
        return Term(
            "call",
            "",
            [self.value(field(node, "function")), *map(self.value, parts(field(node, "arguments")))],
        )

    def _field(self, node: Node) -> Term:
        owner, name = self.value(field(node, "value")), text(field(node, "field"))
        return Term("index", "", [owner, number(int(name))]) if name.isdecimal() else forms.attr(owner, name)

    def _unary(self, node: Node) -> Term:
        sign, operand = text(node)[0], self.value(parts(node)[-1])
        return (
            operand
            if sign == "*"
            else native.negative(operand)
            if sign == "-"
            else Term("not", "", [operand])
        )

    def _binary(self, node: Node) -> Term:
        return native.operation(
            text(field(node, "operator")), self.value(field(node, "left")), self.value(field(node, "right"))
        )

    def _range(self, node: Node) -> Term:
        sign = next(each for each in node.children if each.type.startswith(".."))
        low, high = (self.value(each) for each in (sign.prev_named_sibling, sign.next_named_sibling))
        return Term("range", "", [low, Term("bin", "+", [high, number(1)]) if sign.type == "..=" else high])

    def _struct(self, node: Node) -> Term:
        found = []
        for each in parts(field(node, "body")):
            name = text(field(each, "field") or each) if each.type != "base_field_initializer" else ".."
            found.append(Term("kw", name, [self.value(parts(each)[-1])]))
        return Term("new", "", [self.value(field(node, "name")), *found])

    def _items(self, node: Node) -> Term:
        op = "tuple" if node.type == "tuple_expression" else "repeat" if field(node, "length") else "list"
        return Term(op, "", (self.value(each) for each in parts(node) if each.type != "attribute_item"))

    def _macro(self, node: Node) -> Term:
        name, tree, line = macro_name(node), parts(node)[-1], forms.line(node) + self.offset
        if name == "cfg":
            return condition(text(tree)[1:-1])
        if name in _PRINTS:
            shown = map(forms.name, re.findall(r"\w+", text(tree)))
            return NONE if self.testing else Term("call", "", [Term("lib", "print"), *shown])
        if name in ("matches", "assert_matches") and len(given := pieces(tree, ",")) > 1:
            found = self.apart(f"match {given[0]}\n{{ {given[1]}\n=> 0 }}", line, self._matches)
            if found:
                return found if name == "matches" else Term("macro", "assert", [found])
        listed = self.apart(
            f"[{text(tree)[1:-1]}\n];", line, lambda body: self.value(parts(parts(body)[0])[0])
        )
        if name == "vec" and listed:
            return listed
        args = listed.args if listed else [opaque(each) for each in pieces(tree, ",")]
        return Term("macro", name, args or [NOTHING])

    def _matches(self, body: Node) -> Term:
        match = parts(body)[0] if parts(body)[0].type == "match_expression" else parts(parts(body)[0])[0]
        pattern = field(parts(field(match, "body"))[0], "pattern")
        return self.fits(pattern, self.value(field(match, "value")), pattern and field(pattern, "condition"))[
            0
        ]


_FORMS: dict[str, Callable[[Expressions, Node], Term]] = {
    **dict.fromkeys(["identifier", "self", "metavariable"], Expressions._name),
    **dict.fromkeys(
        ["scoped_identifier", "scoped_type_identifier", "type_identifier", "generic_type_with_turbofish"],
        Expressions._path,
    ),
    **dict.fromkeys(
        [
            "parenthesized_expression",
            "reference_expression",
            "type_cast_expression",
            "await_expression",
            "generic_function",
        ],
        Expressions._inner,
    ),
    **dict.fromkeys(["integer_literal", "float_literal"], lambda _, node: native.numeral(text(node))),
    **dict.fromkeys(["string_literal", "raw_string_literal", "char_literal"], Expressions._string),
    **dict.fromkeys(["array_expression", "tuple_expression"], Expressions._items),
    "negative_literal": lambda self, node: native.negative(self._inner(node)),
    "boolean_literal": lambda _, node: TRUE if text(node) == "true" else FALSE,
    "unit_expression": lambda *_: NONE,
    "try_expression": lambda self, node: Term("unwrap", "", [self._inner(node)]),
    "index_expression": lambda self, node: Term("index", "", map(self.value, parts(node))),
    "closure_expression": lambda self, node: self.function(node),
    "call_expression": Expressions._call,
    "field_expression": Expressions._field,
    "unary_expression": Expressions._unary,
    "binary_expression": Expressions._binary,
    "range_expression": Expressions._range,
    "struct_expression": Expressions._struct,
    "macro_invocation": Expressions._macro,
}
