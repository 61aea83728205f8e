"""Syntax to the form that `grammar.model` describes, with types left out.

Operators of this language's own: `object`, `new`, `await`, `regex`, and `loose` around a comparison that
coerces. An async function is a `def` with the text `async`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.claims import plain
from raebyesd.languages.grammar.forms import EMPTY, RESULT, at, parts, text
from raebyesd.languages.javascript import syntax
from raebyesd.languages.javascript.syntax import arguments, bare, field
from raebyesd.languages.terms import FALSE, NONE, NOTHING, TRUE, Term, call, compare, negate, number
from raebyesd.languages.values import lib

NULL = Term("const", "null")
CONSTANTS = {"true": TRUE, "false": FALSE, "null": NULL, "undefined": NONE}
_NAMES = {"identifier", "this", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
_RELATIONS = {"===": "==", "!==": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}


def lower(node: Node | None) -> Term:
    if not node:
        return NONE
    node = bare(node)
    kind = node.type
    if kind in _NAMES:
        return forms.name(text(node))
    if kind in CONSTANTS:
        return CONSTANTS[kind]
    if form := _EXPRESSIONS.get(kind):
        return form(node)
    inner = [lower(each) for each in parts(node) if not syntax.is_type(each)]
    return Term(kind, "" if inner else " ".join(text(node).split()), inner)


def _of(node: Node, *names: str) -> list[Term]:
    return [lower(field(node, name)) for name in names]


def _number(node: Node) -> Term:
    written = text(node).replace("_", "").removesuffix("n")
    for read in (lambda: int(written, 0), lambda: float(written)):
        try:
            return plain(number(read()))
        except ValueError:
            continue
    return Term("bytes", written)


def _template(node: Node) -> Term:
    return Term("format", "", map(_piece, parts(node))) if parts(node) else Term("str")


def _piece(node: Node) -> Term:
    if node.type == "template_substitution":
        return Term("field", "", map(lower, parts(node)))
    return Term("str", syntax.unescaped(text(node)))


def _key(node: Node | None) -> Term:
    if node and node.type == "computed_property_name":
        return lower(parts(node)[0])
    return _number(node) if node and node.type == "number" else Term("str", syntax.key(node))


def _entry(node: Node) -> Term:
    if node.type in ("pair", "pair_pattern"):
        return Term("pair", "", [_key(field(node, "key")), lower(field(node, "value"))])
    if node.type in ("spread_element", "rest_pattern"):
        return lower(node)
    return Term("pair", "", [_key(field(node, "name") or field(node, "left") or node), lower(node)])


def _array(node: Node) -> Term:
    items, empty = [], True
    for each in node.children[1:-1]:
        if each.type == ",":
            items += [NOTHING] if empty else []
            empty = True
        elif not each.is_extra:
            items.append(lower(each))
            empty = False
    return Term("list", "", items)


def _call(node: Node) -> Term:
    callee, given = field(node, "function"), arguments(node)
    if callee and callee.type == "await_expression":  # the grammar's reading of `await f<T>()`
        return Term("await", "", [call(lower(parts(callee)[0]), *map(lower, given))])
    if text(callee) in ("require", "import") and given and (specifier := syntax.string(given[0])):
        return Term("import", specifier)
    return Term("call", "", [lower(callee), *map(lower, given)])


def _binary(node: Node) -> Term:
    sign, (left, right) = text(field(node, "operator")), _of(node, "left", "right")
    if sign in _RELATIONS:
        return compare(_RELATIONS[sign], left, right)
    if sign in ("==", "!="):
        return Term("loose", "", [compare(sign, left, right)])
    if sign == "in":
        return Term("cmp", "in", [left, right])
    if sign == "instanceof":
        return call(lib("isinstance"), left, right)
    if sign in ("&&", "||"):
        return Term("and" if sign == "&&" else "or", "", [left, right])
    return Term("bin", sign, [left, right])


def _unary(node: Node) -> Term:
    sign, value = text(field(node, "operator")), lower(field(node, "argument"))
    if sign == "!":
        return negate(value)
    if sign == "-" and value.op == "num":
        return Term("num", f"-{value.text}".removeprefix("--"))
    if sign == "void":
        return NONE if value.op == "num" else Term("inline", "", [forms.block([at(node, "do", value)])])
    return call(lib(sign), value) if sign in ("typeof", "delete") else Term("unary", sign, [value])


def _store(node: Node) -> Term:
    target = lower(field(node, "left") or field(node, "argument"))
    value = lower(field(node, "right")) if field(node, "right") else number(1)
    if sign := text(field(node, "operator")):
        value = Term("bin", sign[:-1], [target, value])
    return at(node, "assign", value, target)


def _stored(node: Node) -> Term:
    store = _store(node)
    return Term("inline", "", [forms.block([store, at(node, "assign", store.args[1], RESULT)])])


def parameters(function: Node) -> list[Term]:
    single = field(function, "parameter")
    found = []
    for each in [single] if single else parts(field(function, "parameters")):
        target = lower(field(each, "pattern") or each)
        default = field(each, "value")
        if target != forms.name("this"):
            found.append(Term("default", "", [target, lower(default)]) if default else target)
    return found


def function(node: Node, *receiver: Term) -> Term:
    body = field(node, "body")
    plain_body = body and body.type != "statement_block"
    block = forms.block([at(body, "return", lower(body))]) if body and plain_body else statements(parts(body))
    params = (
        forms.param(*each.args) if each.op == "default" else forms.param(each)
        for each in (*receiver, *parameters(node))
    )
    promises = any(each.type == "async" for each in node.children)
    return forms.function(node, params, block, "async" if promises else "")


def _class(node: Node) -> Term:
    shape = str(hash(tuple(syntax.behaviour(node))))
    return Term("double", text(field(node, "name")), [Term("code", shape)])


def _markup_text(node: Node) -> Term:
    return Term("str", " ".join(text(node).split()))


_EXPRESSIONS: dict[str, Callable[[Node], Term]] = {
    "number": _number,
    "string": lambda node: Term("str", syntax.key(node)),
    "template_string": _template,
    "regex": lambda node: Term("regex", text(node)),
    "jsx_text": _markup_text,
    "member_expression": lambda node: forms.attr(lower(field(node, "object")), text(field(node, "property"))),
    "subscript_expression": lambda node: Term("index", "", _of(node, "object", "index")),
    "call_expression": _call,
    "new_expression": lambda node: Term("new", "", [*_of(node, "constructor"), *map(lower, arguments(node))]),
    "await_expression": lambda node: Term("await", "", map(lower, parts(node))),
    "binary_expression": _binary,
    "unary_expression": _unary,
    "ternary_expression": lambda node: Term(
        "choice", "", _of(node, "condition", "consequence", "alternative")
    ),
    **dict.fromkeys(["array", "array_pattern"], _array),
    "object": lambda node: Term("object" if parts(node) else "dict", "", map(_entry, parts(node))),
    "object_pattern": lambda node: Term("dict", "", map(_entry, parts(node))),
    **dict.fromkeys(
        ["spread_element", "rest_pattern"], lambda node: Term("star", "", map(lower, parts(node)))
    ),
    **dict.fromkeys(
        ["assignment_pattern", "object_assignment_pattern"],
        lambda node: Term("default", "", _of(node, "left", "right")),
    ),
    **dict.fromkeys(
        ["assignment_expression", "augmented_assignment_expression", "update_expression"], _stored
    ),
    **dict.fromkeys(syntax.FUNCTIONS, function),
    **dict.fromkeys(syntax.CLASSES, _class),
}


def statements(nodes: Iterable[Node], *, scoped: bool = False) -> Term:
    """Declared functions come first, as they are hoisted."""
    ordered = sorted(nodes, key=lambda node: node.type != "function_declaration")
    return forms.block((each for node in ordered for each in statement(node)), scoped=scoped)


def body_of(node: Node | None) -> list[Node]:
    if node and node.type in ("else_clause", "finally_clause"):
        return body_of(parts(node)[0])
    return parts(node) if node and node.type == "statement_block" else [node] if node else []


def _block(node: Node | None) -> Term:
    return statements(body_of(node), scoped=True)


def statement(node: Node) -> Iterator[Term]:
    kind = node.type
    if kind == "expression_statement":
        yield from (_effect(each, node) for each in parts(node))
    elif kind in syntax.DECLARATIONS:
        for each in parts(node):
            yield at(node, "assign", *_of(each, "value", "name"), label="let")
    elif kind in syntax.FUNCTIONS or kind in syntax.CLASSES:
        yield at(node, "assign", lower(node), forms.name(text(field(node, "name"))), label="let")
    elif kind in ("return_statement", "throw_statement"):
        yield at(node, "return" if kind[0] == "r" else "raise", lower(next(iter(parts(node)), None)))
    elif kind in ("break_statement", "continue_statement"):
        yield at(node, "Break" if kind[0] == "b" else "Continue")
    elif kind == "if_statement":
        branches = (_block(field(node, name)) for name in ("consequence", "alternative"))
        yield at(node, "if", lower(field(node, "condition")), *branches)
    elif kind in LOOPS:
        yield from loop(node, _block(field(node, "body")))
    elif kind == "try_statement":
        handler = field(node, "handler")
        target = lower(field(handler, "parameter")) if field(handler, "parameter") else NOTHING
        caught = _block(field(handler, "body")) if handler else NOTHING
        yield at(node, "try", _block(field(node, "body")), target, caught, _block(field(node, "finalizer")))
    elif kind == "switch_statement":
        yield from _switch(node).args
    elif kind in ("statement_block", "labeled_statement"):
        yield _block(field(node, "body") or node)
    elif kind != "empty_statement" and not syntax.is_type(node):
        yield at(node, "do", lower(node))


def _effect(expression: Node, place: Node) -> Term:
    inner = bare(expression)
    return _store(inner) if _EXPRESSIONS.get(inner.type) is _stored else at(place, "do", lower(inner))


LOOPS = {"for_statement", "for_in_statement", "while_statement", "do_statement"}


def loop(node: Node, body: Term) -> Iterator[Term]:
    if node.type == "for_in_statement":
        target, items = _of(node, "left", "right")
        if text(field(node, "operator")) == "in":
            items = call(lib("Object.keys"), items)
        yield at(node, "for", target, items, body, EMPTY)
        return
    first, step = field(node, "initializer"), field(node, "increment")
    start = list(statement(first)) if first else []
    written = field(node, "condition")
    test = lower(written) if written and written.is_named and written.type != "empty_statement" else TRUE
    advance = [_effect(step, step)] if step else []
    if (
        len(start) == len(advance) == 1
        and start[0].op == "assign"
        and (test.op, test.text[:1]) == ("cmp", "<")
    ):
        low, counter = start[0].args
        if test.args[0] == counter and advance[0].args[0] == Term("bin", "+", [counter, number(1)]):
            high = test.args[1] if test.text == "<" else Term("bin", "+", [test.args[1], number(1)])
            yield at(node, "for", counter, call(lib("range"), low, high), body, EMPTY)
            return
    yield from start
    yield at(
        node, "while", TRUE if node.type == "do_statement" else test, forms.block([body, *advance]), EMPTY
    )


def _switch(node: Node) -> Term:
    subject, tests = lower(field(node, "value")), []
    arms: list[tuple[Node, Term, Term]] = []
    chain = EMPTY
    for case in parts(field(node, "body")):
        body = [inner for each in case.children_by_field_name("body") for inner in body_of(each)]
        block = statements(each for each in body if each.type != "break_statement" and not each.is_extra)
        if case.type == "switch_default":
            chain = block
            continue
        tests.append(compare("==", subject, lower(field(case, "value"))))
        if body:
            arms.append((case, Term("or", "", tests) if tests[1:] else tests[0], block))
            tests = []
    for case, test, block in reversed(arms):
        chain = forms.block([at(case, "if", test, block, chain)])
    return chain
