"""The grammars, and what the nodes of their trees say when read directly."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Language, Node

from raebyesd.languages.grammar.forms import parts, text

FUNCTIONS = {
    *("arrow_function", "function_expression", "function_declaration", "method_definition"),
    *("generator_function", "generator_function_declaration"),
}
CLASSES = {"class", "class_declaration", "abstract_class_declaration"}
DECLARATIONS = {"lexical_declaration", "variable_declaration"}
_WRAPPERS = {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}
_WRAPPERS |= {"type_assertion", "instantiation_expression"}
TYPES = {
    *("type_annotation", "type_arguments", "type_parameters", "type_alias_declaration", "function_signature"),
    *("interface_declaration", "ambient_declaration", "implements_clause", "method_signature"),
    *("abstract_method_signature", "index_signature", "type_predicate_annotation", "asserts_annotation"),
}
_PUNCTUATION = {";", ",", "(", ")", "formal_parameters", "required_parameter", "optional_parameter", "?"}
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.S)
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "b": "\b", "f": "\f", "v": "\v", "\n": ""}


def grammar(path: str) -> Language:
    return _grammar("tsx" if path.endswith(".tsx") else "ts" if path.endswith("ts") else "js")


@cache
def _grammar(kind: str) -> Language:
    if kind == "js":
        import tree_sitter_javascript

        return Language(tree_sitter_javascript.language())
    import tree_sitter_typescript as typescript

    return Language(typescript.language_tsx() if kind == "tsx" else typescript.language_typescript())


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def bare(node: Node) -> Node:
    """An expression, less its brackets and casts."""
    while node.type in _WRAPPERS and (inner := parts(node)):
        node = inner[-1 if node.type == "type_assertion" else 0]
    return node


def arguments(call: Node) -> list[Node]:
    given = field(call, "arguments")
    return [given] if given and given.type == "template_string" else list(map(bare, parts(given)))


def unescaped(written: str) -> str:
    def letter(found: re.Match[str]) -> str:
        code = found[1] or found[2] or found[3]
        return chr(int(code, 16)) if code else _CONTROLS.get(found[4], found[4])

    if "\\" not in written:
        return written
    return _ESCAPE.sub(letter, written).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def string(node: Node | None) -> str | None:
    """The value of a string that is written out."""
    if not node or node.type not in ("string", "template_string"):
        return None
    filled = any(each.type == "template_substitution" for each in node.named_children)
    return None if filled else unescaped(text(node)[1:-1])


def key(node: Node | None) -> str:
    found = string(node)
    return text(node) if found is None else found


def descendants(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(node.named_children)


def is_type(node: Node) -> bool:
    if node.type not in ("import_statement", "export_statement", "import_specifier", "export_specifier"):
        return node.type in TYPES
    return any(each.type == "type" or each.type in TYPES for each in node.children)


def behaviour(root: Node) -> Iterator[object]:
    """The shape and the words of a file, less what a formatter or a type checker cares about."""
    stack = [root]
    while stack:
        node = bare(stack.pop())
        if node.type == "comment":
            yield from re.findall(r"@(?:jsx\w*|\w+-environment) +\S+", text(node))
        elif node.type == "string":
            yield "string", string(node)
        elif node.child_count and not is_type(node):
            inner = [each for each in node.children if not is_type(each)]
            # A constructor's parameter with a modifier is a field as well.
            if node.type not in _PUNCTUATION:
                yield node.type, sum(each.is_named and not each.is_extra for each in inner)
            stack += reversed(inner)
        elif node.type not in _PUNCTUATION and not is_type(node):
            yield node.text
