"""A pattern, as a test on a value and the names that it binds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from tree_sitter import Node

from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.terms import NONE, TRUE, Term, conjunction, number

_WRAPPERS = ("reference_pattern", "ref_pattern", "mut_pattern", "match_pattern", "parameter")
_WILD = ("_", "remaining_field_pattern", "mutable_specifier")


def succeeds(value: Term) -> Term:
    """That it is an `Ok` or a `Some`."""
    return Term("is_ok", "", [value])


@dataclass
class Pattern:
    lower: Callable[[Node], Term]
    names: dict[str, Term] = field(default_factory=dict)

    def test(self, node: Node, value: Term) -> Term:
        inner = [each for each in node.children if (each.is_named and not each.is_extra) or each.type == "_"]
        if node.type in _WILD:
            return TRUE
        if node.type in _WRAPPERS:
            return self.test(next(each for each in inner if each.type != "mutable_specifier"), value)
        if node.type == "identifier" and not text(node)[:1].isupper():
            self.names[text(node)] = value
            return TRUE
        if node.type == "captured_pattern":
            return conjunction(self.test(each, value) for each in inner)
        if node.type == "or_pattern":
            return Term("or", "", [self.test(each, value) for each in inner])
        if node.type in ("tuple_pattern", "slice_pattern"):
            sized = Term("cmp", "==", [Term("size", "", [value]), number(len(inner))])
            exact = node.type == "slice_pattern" and ".." not in text(node)
            return conjunction([sized if exact else TRUE, *self._each(inner, value)])
        if node.type in ("tuple_struct_pattern", "struct_pattern"):
            return self._variant(node, inner[1:], value)
        if node.type == "range_pattern":
            return Term("within", " ".join(text(node).split()), [value])
        return Term("cmp", "==", [value, NONE if text(node) == "None" else self.lower(node)])

    def _each(self, nodes: list[Node], value: Term) -> list[Term]:
        return [self.test(each, Term("index", "", [value, number(at)])) for at, each in enumerate(nodes)]

    def _variant(self, node: Node, fields: list[Node], value: Term) -> Term:
        kind = parts(node)[0]
        name = text(kind).rpartition("::")[2]
        if name in ("Ok", "Some", "Err") and len(fields) == 1:
            inside = self.test(fields[0], Term("err" if name == "Err" else "ok", "", [value]))
            return conjunction(
                [Term("not", "", [succeeds(value)]) if name == "Err" else succeeds(value), inside]
            )
        # A variant has a path. A bare name is more likely a struct, which always fits.
        certain = node.type == "struct_pattern" and "::" not in text(kind)
        fits = TRUE if certain else Term("cmp", "==", [Term("variant", "", [value]), self.lower(kind)])
        if node.type == "tuple_struct_pattern":
            return conjunction([fits, *self._each(fields, value)])
        return conjunction(
            [fits, *(self._field(each, value) for each in fields if each.type == "field_pattern")]
        )

    def _field(self, node: Node, value: Term) -> Term:
        name = text(node.child_by_field_name("name"))
        if pattern := node.child_by_field_name("pattern"):
            return self.test(pattern, forms.attr(value, name))
        self.names[name] = forms.attr(value, name)
        return TRUE
