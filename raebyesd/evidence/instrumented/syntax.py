"""One shape of syntax tree for JavaScript, TypeScript, Go and Rust, with each part's place in its file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module

from tree_sitter import Language, Node, Parser

from raebyesd.languages.facts import Place

_KINDS = {
    "function": "function_declaration function_expression generator_function generator_function_declaration "
    "arrow_function method_definition method_declaration func_literal function_item closure_expression",
    "if": "if_statement if_expression ternary_expression",
    "binary": "binary_expression let_chain",
    "unary": "unary_expression",
    "call": "call_expression new_expression",
    "member": "member_expression selector_expression field_expression scoped_identifier",
    "index": "subscript_expression index_expression",
    "arm": "switch_case expression_case match_arm",
    "block": "block statement_block",
    "return": "return_statement return_expression",
    "list": "array array_expression tuple_expression literal_value object field_initializer_list "
    "tuple_pattern slice_pattern",
    "pair": "pair keyed_element field_initializer",
    "declare": "variable_declarator var_spec const_spec short_var_declaration let_declaration const_item "
    "static_item public_field_definition field_definition",
    "assign": "assignment_expression augmented_assignment_expression assignment_statement "
    "compound_assignment_expr update_expression inc_statement dec_statement",
    "name": "identifier property_identifier field_identifier private_property_identifier type_identifier "
    "shorthand_property_identifier shorthand_property_identifier_pattern this self",
    "number": "number int_literal integer_literal float_literal negative_literal",
    "text": "string template_string interpreted_string_literal raw_string_literal string_literal "
    "rune_literal char_literal",
    "flag": "true false boolean_literal",
    "range": "range_pattern range_expression",
}
_KIND = {each: kind for kind, types in _KINDS.items() for each in types.split()}
_WRAPPERS = re.compile(
    r"(?:parenthesized|as|satisfies|non_null|type_cast|reference|await)_expression"
    r"|expression_statement|else_clause|literal_element"
)
_GRAMMARS = {
    r"\.[cm]?ts$": ("typescript", "language_typescript"),
    r"\.tsx$": ("typescript", "language_tsx"),
    r"\.(?:[cm]?js|jsx|json)$": ("javascript", "language"),
    r"\.go$": ("go", "language"),
    r"\.rs$": ("rust", "language"),
}
_DEEPEST = 120
_LONG_FILE = 6000
_LONGEST_QUOTE = 600


def toolchain_of(path: str) -> str:
    """`javascript`, `go`, `rust`, or nothing."""
    grammar = next((name for suffix, (name, _) in _GRAMMARS.items() if re.search(suffix, path)), "")
    return "javascript" if grammar == "typescript" else grammar


@dataclass(eq=False)
class File:
    path: str
    content: bytes
    # The content with comments and inline tests blanked, so that offsets are the same in both.
    code: bytearray
    other: bytes

    comments: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)

    @cached_property
    def toolchain(self) -> str:
        return toolchain_of(self.path)

    def place(self, start: int, end: int) -> Place:
        first, last = self.content.rfind(b"\n", 0, start) + 1, self.content.find(b"\n", end)
        lines = self.content[first : last if last >= 0 else None].decode(errors="replace")
        return Place(self.path, self.content.count(b"\n", 0, start) + 1, lines.strip()[:_LONGEST_QUOTE])


@dataclass(eq=False)
class Part:
    """A node, less the brackets, casts and references around it."""

    file: File = field(repr=False)
    type: str
    start: int
    end: int
    parent: Part | None = field(repr=False)
    role: str  # the field of its parent that it fills
    operator: str = ""
    children: list[Part] = field(default_factory=list, repr=False)

    @cached_property
    def kind(self) -> str:
        """One of `_KINDS`, or else the grammar's own type."""
        return _KIND.get(self.type, self.type)

    @cached_property
    def text(self) -> str:
        return self.file.code[self.start : self.end].decode(errors="replace")

    @property
    def place(self) -> Place:
        return self.file.place(self.start, self.end)

    @property
    def preamble(self) -> str:
        """The comments on the lines just above it."""
        end = self.file.content.rfind(b"\n", 0, self.start) + 1
        start = len(self.file.code[:end].rstrip())
        return self.file.content[start:end].decode(errors="replace")

    @property
    def surroundings(self) -> tuple[bytes, bytes]:
        """The code on its line before it, and after it."""
        before = bytes(self.file.code[max(0, self.start - _LONGEST_QUOTE) : self.start]).rpartition(b"\n")[2]
        after = bytes(self.file.code[self.end : self.end + _LONGEST_QUOTE]).partition(b"\n")[0]
        return before.strip(), after.strip()

    def get(self, *roles: str) -> Part | None:
        return next((each for role in roles for each in self.children if each.role == role), None)

    def text_of(self, *roles: str) -> str:
        return found.text if (found := self.get(*roles)) else ""

    def walk(self, *kinds: str) -> Iterator[Part]:
        stack = [self]
        while stack:
            part = stack.pop()
            stack += reversed(part.children)
            if not kinds or part.kind in kinds:
                yield part

    def above(self, *kinds: str) -> Iterator[Part]:
        part = self.parent
        while part:
            if not kinds or part.kind in kinds:
                yield part
            part = part.parent

    def holds(self, other: Part) -> bool:
        return self.file is other.file and self.start <= other.start and other.end <= self.end

    @cached_property
    def name(self) -> str:
        """Of a function or a declaration; of what a call calls, an assignment sets or a member picks."""
        if self.kind == "name":
            return self.text
        if self.kind == "function" and not self.get("name"):
            named = self.parent and self.parent.kind in ("declare", "pair", "assign")
            return self.parent.name if named and self.parent else ""
        inner = self.get("name", "property", "field", "function", "constructor", "key", "pattern", "left")
        inner = inner or self.get("argument") or next(iter(self.children), None)
        return (inner.name or inner.text.strip("'\"")) if inner else ""

    @cached_property
    def function(self) -> Part | None:
        """The nearest function around it that has a name."""
        around = list(self.above("function"))
        return next((each for each in around if each.name), around[-1] if around else None)

    @cached_property
    def owner(self) -> str:
        """The type that a method belongs to."""
        if receiver := self.get("receiver"):
            return next((each.text for each in receiver.walk("name") if each.type == "type_identifier"), "")
        home = next(self.above("impl_item", "class_declaration", "class"), None)
        return home.text_of("type", "name") if home else ""

    @property
    def arguments(self) -> list[Part]:
        return given.children if (given := self.get("arguments")) else []

    @property
    def receiver(self) -> Part | None:
        """What a member is picked from, or a method is called on."""
        member = self.get("function") if self.kind == "call" else self
        return member.children[0] if member and member.kind == "member" else None

    @cached_property
    def first_uses(self) -> dict[str, Part]:
        return {each.text: each for each in reversed(list(self.walk("name")))}

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(each.text for each in self.walk("name"))


def read(path: str, content: bytes, other: bytes = b"") -> File:
    """In a long file, the bodies of functions that its `other` version has too are left without parts."""
    file = File(path, content, bytearray(content), other if len(content) > _LONG_FILE else b"")
    parsed = _without_macros(_without_tests(file)) if file.toolchain == "rust" else content
    grammar = next(each for suffix, each in _GRAMMARS.items() if re.search(suffix, path))
    _add(Parser(_language(*grammar)).parse(parsed).root_node, "", None, file, 0)
    return file


@cache
def _language(package: str, function: str) -> Language:
    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())


def _blank(file: File, start: int, end: int) -> str:
    file.code[start:end] = re.sub(rb"[^\n]", b" ", file.content[start:end])
    return file.content[start:end].decode(errors="replace")


def _without_tests(file: File) -> bytes:
    from raebyesd.languages.rust.items import items_of

    for item in items_of(file.content).walk():
        if item.for_tests and not (item.parent and item.parent.in_tests):
            file.tests.append(_blank(file, item.start, item.node.end_byte))
    return bytes(file.code)


def _without_macros(code: bytes) -> bytes:
    """The grammar leaves a macro's arguments unparsed. Each swap here keeps the length."""
    code = re.sub(rb"\b(thread_local|lazy_static)!", lambda found: b"mod " + found[1][3:], code)
    code = re.sub(rb"\bvec!(?=\[)", b"    ", code)
    return re.sub(rb"(?<=\w)!(?=\()", b"_", code)


def _add(node: Node, role: str, parent: Part | None, file: File, depth: int) -> None:
    if "comment" in node.type:
        file.comments.append(_blank(file, node.start_byte, node.end_byte))
        return
    children = [(each, node.field_name_for_child(index) or "") for index, each in enumerate(node.children)]
    inner = [(each, its) for each, its in children if each.is_named and each.type != "mutable_specifier"]
    single = node.type == "expression_list" and len(inner) == 1
    if parent and depth < _DEEPEST and (single or _WRAPPERS.fullmatch(node.type)):
        for each, _ in inner:
            _add(each, role, parent, file, depth + 1)
            if "comment" not in each.type:
                break
        return
    if node.type != "statement_list":
        signs = (each.type for each, _ in children if not each.is_named and not each.type.isalpha())
        operator = next((each.type for each, its in children if its == "operator"), None) or next(signs, "")
        part = Part(file, node.type, node.start_byte, node.end_byte, parent, role, operator)
        file.parts.append(part)
        if parent:
            parent.children.append(part)
        if any(each.type == "template_substitution" for each, _ in inner):
            part.type = "template"
        body = parent and parent.kind == "function" and role == "body"
        settled = body and parent and file.other and file.content[parent.start : part.end] in file.other
        if _KIND.get(part.type, part.type) in ("number", "text", "regex"):
            return
        if settled or depth >= _DEEPEST:
            # Whoever finds a sum or an index counts on its operands.
            part.type = "unread" if inner and _KIND.get(part.type) != "block" else part.type
            return
        parent = part
    for each, its in inner:
        _add(each, its, parent, file, depth + 1)
