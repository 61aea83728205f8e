"""LibCST expressions, lowered to terms."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

import libcst as cst

from raebyesd.languages.terms import NOTHING, Term, number

_OPERATORS = {
    "Add": "+",
    "Subtract": "-",
    "Multiply": "*",
    "Divide": "/",
    "FloorDivide": "//",
    "Power": "**",
    "Equal": "==",
    "NotEqual": "!=",
    "Is": "is",
    "IsNot": "is not",
    "In": "in",
    "NotIn": "not in",
    "LessThan": "<",
    "LessThanEqual": "<=",
    "GreaterThan": ">",
    "GreaterThanEqual": ">=",
}
_LAYOUT = re.compile("Whitespace|Paren$|Bracket$|Brace$|Comma$|Newline|EmptyLine|Semicolon|Comment")
_ESCAPE = re.compile(r"""\\(?:[\n\\'"abfnrtv]|[0-3]?[0-7]{1,2}|x\w\w|u\w{4}|U\w{8}|N\{[^}]+\})""")


def lower(node: cst.CSTNode | None) -> Term:
    if node is None:
        return NOTHING
    return _FORMS.get(type(node), _any_node)(node)


def operator(node: cst.CSTNode) -> str:
    name = type(node).__name__.removesuffix("Assign")
    return _OPERATORS.get(name, name)


def argument(node: cst.Arg) -> Term:
    if node.keyword:
        return Term("kw", node.keyword.value, [lower(node.value)])
    return Term("star", node.star, [lower(node.value)]) if node.star else lower(node.value)


def each_parameter(node: cst.Parameters) -> Iterator[tuple[str, cst.Param]]:
    """Each parameter with its kind: `param`, `rest`, `named` (keyword only) or `options`."""
    yield from (("param", each) for each in (*node.posonly_params, *node.params))
    if isinstance(node.star_arg, cst.Param):
        yield "rest", node.star_arg
    yield from (("named", each) for each in node.kwonly_params)
    if node.star_kwarg:
        yield "options", node.star_kwarg


def parameters(node: cst.Parameters) -> Term:
    lowered = (Term(kind, each.name.value, [lower(each.default)]) for kind, each in each_parameter(node))
    return Term("params", "", lowered)


def _any_node(node: cst.CSTNode) -> Term:
    children = (child for child in node.children if not _LAYOUT.search(type(child).__name__))
    return Term(type(node).__name__, "", map(lower, children))


def _name(node: cst.Name) -> Term:
    return Term("const" if node.value in ("True", "False", "None") else "name", node.value)


def _integer(node: cst.Integer) -> Term:
    return number(int(node.value, 0)) if len(node.value) < 1000 else Term("bytes", node.value)


def _string(node: cst.SimpleString) -> Term:
    kind = "bytes" if "b" in node.prefix else "str"
    if "r" in node.prefix or "\\" not in node.value:
        return Term(kind, node.raw_value)
    return Term(kind, _unescaped(node.raw_value, kind))


def _unescaped(raw: str, kind: str = "str") -> str:
    def decoded(escape: re.Match[str]) -> str:
        if kind == "bytes" and escape[0][1] in "NuU":
            return escape[0]
        return escape[0].encode("latin-1", "replace").decode("unicode_escape")

    return _ESCAPE.sub(decoded, raw)


def _formatted(node: cst.FormattedString) -> Term:
    def part(each: cst.BaseFormattedStringContent) -> Term:
        if not isinstance(each, cst.FormattedStringText):
            return lower(each)
        text = each.value if "r" in node.prefix else _unescaped(each.value)
        return Term("str", text.replace("{{", "{").replace("}}", "}"))

    return Term("format", "", map(part, node.parts))


def _concatenation(node: cst.ConcatenatedString) -> Term:
    left, right = lower(node.left), lower(node.right)
    if left.op == right.op != "format":
        return Term(left.op, left.text + right.text)
    parts = (part for side in (left, right) for part in (side.args if side.op == "format" else [side]))
    return Term("format", "", parts)


def _field(node: cst.FormattedStringExpression) -> Term:
    style = (node.conversion or "") + ("=" if node.equal else "")
    return Term("field", style, map(lower, (node.expression, *(node.format_spec or ()))))


def _unary(node: cst.UnaryOperation) -> Term:
    operand = lower(node.expression)
    if isinstance(node.operator, cst.Not):
        return Term("not", "", [operand])
    if isinstance(node.operator, cst.Minus) and operand.op == "num" and operand.text[0] != "-":
        return Term("num", "-" + operand.text)
    return Term("unary", operator(node.operator), [operand])


def _comparison(node: cst.Comparison) -> Term:
    operands = [lower(node.left), *(lower(each.comparator) for each in node.comparisons)]
    links = [Term("cmp", operator(c.operator), operands[i : i + 2]) for i, c in enumerate(node.comparisons)]
    return links[0] if len(links) == 1 else Term("and", "", links)


def _subscript(node: cst.Subscript) -> Term:
    keys = [lower(each.slice) for each in node.slice]
    return Term("index", "", [lower(node.value), keys[0] if len(keys) == 1 else Term("tuple", "", keys)])


def _comprehension(kind: str, element: Term, clause: cst.CompFor | None) -> Term:
    clauses = []
    while clause:
        nodes = (clause.target, clause.iter, *(each.test for each in clause.ifs))
        clauses.append(Term("clause", "", map(lower, nodes)))
        clause = clause.inner_for_in
    return Term("comprehension", kind, [element, *clauses])


def _pair(node: cst.DictElement | cst.DictComp) -> Term:
    return Term("pair", "", [lower(node.key), lower(node.value)])


_FORMS: dict[type, Callable[[Any], Term]] = {
    cst.Name: _name,
    cst.Integer: _integer,
    cst.Float: lambda node: number(float(node.value)),
    cst.Imaginary: lambda node: Term("bytes", repr(complex(node.value))),
    cst.Ellipsis: lambda node: Term("const", "..."),
    cst.SimpleString: _string,
    cst.ConcatenatedString: _concatenation,
    cst.FormattedString: _formatted,
    cst.FormattedStringText: lambda node: Term("str", node.value),
    cst.TemplatedStringText: lambda node: Term("str", node.value),
    cst.FormattedStringExpression: _field,
    cst.Attribute: lambda node: Term("attr", node.attr.value, [lower(node.value)]),
    cst.Call: lambda node: Term("call", "", [lower(node.func), *map(argument, node.args)]),
    cst.Subscript: _subscript,
    cst.Index: lambda node: lower(node.value),
    cst.Slice: lambda node: Term("slice", "", map(lower, (node.lower, node.upper, node.step))),
    cst.List: lambda node: Term("list", "", map(lower, node.elements)),
    cst.Tuple: lambda node: Term("tuple", "", map(lower, node.elements)),
    cst.Set: lambda node: Term("set", "", map(lower, node.elements)),
    cst.Dict: lambda node: Term("dict", "", map(lower, node.elements)),
    cst.Element: lambda node: lower(node.value),
    cst.DictElement: _pair,
    cst.StarredElement: lambda node: Term("star", "*", [lower(node.value)]),
    cst.StarredDictElement: lambda node: Term("star", "**", [lower(node.value)]),
    cst.UnaryOperation: _unary,
    cst.BinaryOperation: lambda n: Term("bin", operator(n.operator), [lower(n.left), lower(n.right)]),
    cst.BooleanOperation: lambda n: Term(operator(n.operator).lower(), "", [lower(n.left), lower(n.right)]),
    cst.Comparison: _comparison,
    cst.IfExp: lambda node: Term("choice", "", map(lower, (node.test, node.body, node.orelse))),
    cst.Lambda: lambda node: Term("lambda", "", [parameters(node.params), lower(node.body)]),
    cst.ListComp: lambda node: _comprehension("list", lower(node.elt), node.for_in),
    cst.GeneratorExp: lambda node: _comprehension("list", lower(node.elt), node.for_in),
    cst.SetComp: lambda node: _comprehension("set", lower(node.elt), node.for_in),
    cst.DictComp: lambda node: _comprehension("dict", _pair(node), node.for_in),
    cst.Await: lambda node: Term("await", "", [lower(node.expression)]),
    cst.Yield: lambda node: Term("yield", "", [lower(node.value)]),
    cst.NamedExpr: lambda node: Term("walrus", "", [lower(node.target), lower(node.value)]),
}
