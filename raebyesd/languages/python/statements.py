"""A piece of Python, parsed by LibCST and lowered to a `block` term.

A statement's parts, in order:

    assign  value, targets...        if     test, block, else-block
    for     target, items, block, else-block
    while   test, block, else-block  with   block, item(manager, target)...
    try     block, else-block, finally-block, except(kind, target, block)...
    def     decorators, params, block, annotations
    class   decorators, bases, block
    import  (text: the dotted name that is bound) alias, module
"""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterable, Iterator

import libcst as cst
from libcst.helpers import get_full_name_for_node

from raebyesd.languages.python.expressions import argument, each_parameter, lower, operator, parameters
from raebyesd.languages.python.lines import Line, TooDeep, check_depth, logical_lines
from raebyesd.languages.terms import Term


def lowered(text: str, nested: bool) -> Term:
    return _placed(_parse(text, nested), None, text)


def _parse(text: str, nested: bool) -> Term:
    prefix = "if 1:\n" if nested else ""
    lines = logical_lines(text)
    try:
        check_depth(text, lines)
        body = cst.parse_module(prefix + text).body
        block = cst.ensure_type(body[0], cst.If).body if nested else cst.IndentedBlock(body)
        return _Lowering(text, lines).block(block)
    except TooDeep as error:
        return _placed(Term("limit", str(error)), error.line - 1, "")
    except RecursionError:
        return Term("limit", "a statement nests too deeply")
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError, ValueError):
        return _explain(prefix + text, first=1 + nested)


def _explain(text: str, first: int) -> Term:
    """The interpreter's own parser words an error best, and knows when LibCST is the one at fault."""
    try:
        ast.parse(text)
    except SyntaxError as error:
        reason = error.msg.partition(" (detected at")[0].partition(" on line")[0]
        return _placed(Term("error", reason), max((error.lineno or first) - first, 0), "")
    except (ValueError, RecursionError, MemoryError) as error:
        return Term("error", str(error))
    return Term("limit", "LibCST cannot read a statement")


def _placed(term: Term, line: int | None, code: str) -> Term:
    term.line, term.code = term.line if line is None else line, code
    return term


class _Lowering:
    """Each statement, clause header and decorator takes the next logical line."""

    def __init__(self, text: str, lines: list[Line]) -> None:
        self._text = text
        self._lines = iter(lines)
        self._line = lines[0]

    def _next(self) -> tuple[int, str]:
        self._line = next(self._lines, self._line)
        return self._here()

    def _here(self) -> tuple[int, str]:
        code = self._text[self._line.start : self._line.end]
        return self._line.number - 1, (textwrap.dedent(code) if code.count("\n") > 1 else code).strip()

    def block(self, suite: cst.BaseSuite) -> Term:
        if isinstance(suite, cst.SimpleStatementSuite):
            return Term("block", "", self._simple(suite.body, self._here()))
        statements: list[Term] = []
        for node in suite.body:
            if isinstance(node, cst.SimpleStatementLine):
                statements += self._simple(node.body, self._next())
            elif isinstance(node, cst.FunctionDef | cst.ClassDef):
                statements.append(self._definition(node))
            else:
                place = self._next()
                statements.append(_placed(self._compound(node), *place))
        return Term("block", "", statements)

    def _simple(self, nodes: Iterable[cst.BaseSmallStatement], place: tuple[int, str]) -> list[Term]:
        return [_placed(term, *place) for node in nodes for term in _small(node)]

    def _clause(self, clause: cst.If | cst.Else | cst.Finally | None) -> Term:
        if clause is None:
            return Term("block")
        place = self._next()
        if isinstance(clause, cst.If):
            return Term("block", "", [_placed(self._compound(clause), *place)])
        return self.block(clause.body)

    def _definition(self, node: cst.FunctionDef | cst.ClassDef) -> Term:
        marks = [_placed(Term("decorator", "", [lower(d.decorator)]), *self._next()) for d in node.decorators]
        decorators = Term("decorators", "", marks)
        place = self._next()
        if isinstance(node, cst.ClassDef):
            bases = Term("bases", "", map(argument, (*node.bases, *node.keywords)))
            return _placed(Term("class", node.name.value, [decorators, bases, self.block(node.body)]), *place)
        hints = (node.returns, *(each.annotation for _, each in each_parameter(node.params)))
        annotations = Term("annotations", "async" if node.asynchronous else "", map(lower, hints))
        parts = [decorators, parameters(node.params), self.block(node.body), annotations]
        return _placed(Term("def", node.name.value, parts), *place)

    def _compound(self, node: cst.CSTNode) -> Term:
        if isinstance(node, cst.If | cst.While):
            parts = [lower(node.test), self.block(node.body), self._clause(node.orelse)]
            return Term("if" if isinstance(node, cst.If) else "while", "", parts)
        if isinstance(node, cst.For):
            parts = [lower(node.target), lower(node.iter), self.block(node.body), self._clause(node.orelse)]
            return Term("for", "", parts)
        if isinstance(node, cst.With):
            items = [Term("item", "", [lower(each.item), _target(each.asname)]) for each in node.items]
            return Term("with", "", [self.block(node.body), *items])
        if isinstance(node, cst.Try | cst.TryStar):
            body = self.block(node.body)
            handlers = [self._branch("except", h.body, lower(h.type), _target(h.name)) for h in node.handlers]
            return Term("try", "", [body, self._clause(node.orelse), self._clause(node.finalbody), *handlers])
        match = cst.ensure_type(node, cst.Match)
        cases = [self._branch("case", c.body, lower(c.pattern), lower(c.guard)) for c in match.cases]
        return Term("match", "", [lower(match.subject), *cases])

    def _branch(self, op: str, body: cst.BaseSuite, *head: Term) -> Term:
        place = self._next()
        return _placed(Term(op, "", [*head, self.block(body)]), *place)


def _target(node: cst.AsName | None) -> Term:
    return lower(node.name if node else None)


def _small(node: cst.BaseSmallStatement) -> Iterator[Term]:
    if isinstance(node, cst.Expr):
        value = lower(node.value)
        if value.op != "str" and value != Term("const", "..."):
            yield Term("do", "", [value])
    elif isinstance(node, cst.Assert):
        yield Term("assert", "", [lower(node.test), lower(node.msg)])
    elif isinstance(node, cst.Assign):
        yield Term("assign", "", [lower(node.value), *(lower(each.target) for each in node.targets)])
    elif isinstance(node, cst.AnnAssign):
        yield Term("declare", "", [lower(node.target), lower(node.annotation)])
        if node.value:
            yield Term("assign", "", [lower(node.value), lower(node.target)])
    elif isinstance(node, cst.AugAssign):
        target = lower(node.target)
        yield Term("assign", "", [Term("bin", operator(node.operator), [target, lower(node.value)]), target])
    elif isinstance(node, cst.Return):
        yield Term("return", "", [lower(node.value)])
    elif isinstance(node, cst.Raise):
        yield Term("raise", "", [lower(node.exc), lower(node.cause)])
    elif isinstance(node, cst.Import | cst.ImportFrom):
        yield from _imports(node)
    elif not isinstance(node, cst.Pass):
        yield lower(node)


def _imports(node: cst.Import | cst.ImportFrom) -> Iterator[Term]:
    prefix = ""
    if isinstance(node, cst.ImportFrom):
        prefix = "." * len(node.relative) + (f"{get_full_name_for_node(node.module)}." if node.module else "")
    if isinstance(node.names, cst.ImportStar):
        yield Term("import", prefix, [Term("name", "*"), Term("str", prefix)])
        return
    for each in node.names:
        name = each.evaluated_name
        bound = name if each.evaluated_alias else name.partition(".")[0]
        yield Term("import", prefix + bound, [Term("name", each.evaluated_alias or bound), Term("str", name)])
