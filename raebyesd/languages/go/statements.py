"""Go's functions and statements, in the lowered form."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from tree_sitter import Node

from raebyesd.languages.go.expressions import Expressions, field, zero
from raebyesd.languages.grammar import forms, native
from raebyesd.languages.grammar.forms import at, parts, text
from raebyesd.languages.terms import NONE, NOTHING, TRUE, Term, number, walk
from raebyesd.languages.values import lib

T = lib("testing.T")
FAILURES = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_TAKES_T = re.compile(r"\*?testing\.(?:[TBF]|TB)|\w*\.?TestingT")
_ADDRESSED = re.compile(r"(?<!&)&(\w+)\b(?![.\w]*[{\[])")
_STORED = re.compile(r"(?:^|[{;,])\s*(\w+)(?=(?:\[.*\]|\.\w+|, \w+)* *(?:[-+|]?=(?!=)|\+\+|--))", re.M)


def fails(statement: Term) -> bool:
    called = statement.args[0] if statement.op == "do" else NOTHING
    name = forms.dotted(called).rpartition(".")[2] if called.op == "call" else ""
    # `assert.Error(t, err)` and `log.Error(err)` fail nothing by themselves.
    direct = re.search(r"(?:^|\.)(?:t|tb|tt|b|f|T)\.\w+$", forms.dotted(called))
    return statement.op == "raise" or (name in FAILURES and bool(direct or name.startswith("Fa")))


class Lowering(Expressions):
    """Of one top-level declaration."""

    def __init__(self, node: Node, *, testing: bool) -> None:
        super().__init__()
        self._testing = testing
        self._ends_in_status = False
        self._results: list[Term] = []
        if testing:
            self.lent = {*_ADDRESSED.findall(text(node)), *_written_by_callbacks(node)}

    def function(self, node: Node, receiver: Term = NOTHING) -> Term:
        outside = self._ends_in_status, self._results
        results = (
            parts(result) if (result := field(node, "result")) and result.type == "parameter_list" else []
        )
        named = [(name, each) for each in results for name in each.children_by_field_name("name")]
        self._results = [forms.name(text(name)) for name, _ in named]
        self._ends_in_status = len(results) > 1 and text(field(results[-1], "type")) in ("error", "bool")
        start = [
            at(each, "assign", zero(field(each, "type")), forms.name(text(name)), label="let")
            for name, each in named
        ]
        params = [*self._params(field(node, "receiver"), receiver), *self._params(field(node, "parameters"))]
        body = forms.block([*(start if self._testing else ()), *self.block(field(node, "body")).args])
        self._ends_in_status, self._results = outside
        return forms.function(node, params, body)

    def _params(self, node: Node | None, default: Term = NOTHING) -> Iterator[Term]:
        for each in parts(node):
            given = T if _TAKES_T.fullmatch(text(field(each, "type"))) else default
            for target in [self._target(name) for name in each.children_by_field_name("name")] or [NOTHING]:
                yield forms.param(
                    Term("star", "", [target]) if each.type.startswith("variadic") else target, given
                )

    def block(self, node: Node | None) -> Term:
        lists = (each for each in parts(node) if each.type == "statement_list")
        found = [self.statement(each) for group in lists for each in parts(group)]
        for place in reversed(range(len(found) if self._testing else 0)):
            if _silences_panics(found[place]):
                rest = forms.block([forms.block(found[place + 1 :])])
                found[place:] = [native.placed(found[place], "try", rest, NOTHING, forms.EMPTY, forms.EMPTY)]
        return forms.block(found, scoped=True)

    def statement(self, node: Node | None) -> Term:
        if not node:
            return forms.EMPTY
        form = _FORMS.get(node.type)
        return form(self, node) if form else at(node, "do", self.value(node))

    def _target(self, node: Node | None) -> Term:
        if node and node.type == "expression_list":
            targets = [self._target(each) for each in parts(node)]
            return targets[0] if len(targets) == 1 else Term("tuple", "", targets)
        if node and node.type == "identifier":
            return NOTHING if text(node) == "_" else forms.name(text(node))
        # A store through a pointer leaves the pointer's own variable as it is.
        return (
            forms.attr(self.value(node), "*")
            if node and node.type == "unary_expression"
            else self.value(node)
        )

    def _do(self, node: Node) -> Term:
        value = self.value(parts(node)[0])
        panics = value.op == "call" and value.args[0] == forms.name("panic")
        return at(node, "raise", value.args[-1]) if panics else at(node, "do", value)

    def _assign(self, node: Node) -> Term:
        sign, value = text(field(node, "operator")), self.value(field(node, "right"))
        if sign not in ("", "="):
            value = Term("bin", sign[:-1], [self.value(field(node, "left")), value])
        target = self._target(field(node, "left"))
        if target.op == "tuple" and value.op == "index":
            value = Term("tuple", "", [value, Term("cmp", "in", value.args[::-1])])
        elif target.op == "tuple":
            value = Term("results", str(len(target.args)), [value])
        return at(node, "assign", value, target, label="" if sign else "let")

    def _step(self, node: Node) -> Term:
        variable = parts(node)[0]
        return at(
            node,
            "assign",
            Term("bin", text(node)[-1], [self.value(variable), number(1)]),
            self._target(variable),
        )

    def _declare(self, node: Node) -> Term:
        found = [
            at(spec, "assign", self.declared(spec, place), forms.name(name), label="let")
            for spec, place, name in specs(node)
        ]
        return found[0] if len(found) == 1 else forms.block(found)

    def declared(self, spec: Node, place: int) -> Term:
        """What the name at this place in a `var`, `const` or `type` stands for."""
        if spec.type.startswith("type"):
            kind = self.value(field(spec, "type"))
            return Term("struct", text(field(spec, "name")), kind.args) if kind.op == "struct" else kind
        given = parts(field(spec, "value"))
        if len(given) == 1 < len(spec.children_by_field_name("name")):
            return Term("index", "", [self.value(given[0]), number(place)])
        if spec.type == "const_spec" and (not given or "iota" in text(spec)):
            return Term("enumerated", text(field(spec, "name")))
        if place < len(given):
            return self.value(given[place])
        # Two empty buffers are still two.
        empty, name = zero(field(spec, "type")), text(spec.children_by_field_name("name")[place])
        return Term("after", name, [empty]) if empty.op == "zero" else empty

    def _return(self, node: Node) -> Term:
        given = [self.value(each) for group in parts(node) for each in parts(group)] or self._results
        # What a test expects of the source is the value, and not the `nil` or `true` that vouches for it.
        if not self._testing and self._ends_in_status and len(given) == 2 and given[1] in (NONE, TRUE):
            given = given[:1]
        return at(node, "return", Term("tuple", "", given) if len(given) > 1 else (*given, NONE)[0])

    def _branch(self, node: Node, test: Term, taken: Term, other: Term) -> Term:
        made = at(node, "if", test, taken, other if other.op == "block" else forms.block([other]))
        return native.unbranched(made, fails) if self._testing else made

    def _after_start(self, node: Node, *statements: Term) -> Term:
        start = field(node, "initializer")
        return (
            forms.block([self.statement(start), *statements], scoped=True)
            if start
            else forms.block(statements)
        )

    def _if(self, node: Node) -> Term:
        taken, other = self.block(field(node, "consequence")), self.statement(field(node, "alternative"))
        return self._after_start(node, self._branch(node, self.value(field(node, "condition")), taken, other))

    def _switch(self, node: Node) -> Term:
        subject = self.value(field(node, "value"))
        cases = [each for each in parts(node) if each.type.endswith("_case")]
        chain = next((self._case(each) for each in cases if each.type == "default_case"), forms.EMPTY)
        for case in reversed([each for each in cases if each.type != "default_case"]):
            chain = forms.block([self._branch(case, self._chosen(case, subject), self._case(case), chain)])
        alias = field(node, "alias")
        named = [at(node, "assign", subject, self._target(alias), label="let")] if alias else []
        return self._after_start(node, *named, chain)

    def _chosen(self, case: Node, subject: Term) -> Term:
        if case.type == "communication_case":
            event = field(case, "communication")
            return Term("ready", "", [self.value(event and (field(event, "right") or event))])
        if case.type == "type_case":
            return Term("cast", "", [subject, *map(self.value, case.children_by_field_name("type"))])
        options = [self.value(each) for each in parts(field(case, "value"))]
        tests = options if subject == NOTHING else [Term("cmp", "==", [subject, each]) for each in options]
        return tests[0] if len(tests) == 1 else Term("or", "", tests)

    def _case(self, case: Node) -> Term:
        """A `break` in it leaves no loop."""
        event = field(case, "communication")
        start = [self._assign(event)] if event and field(event, "left") else []
        return forms.block(
            [*start, *(each for each in self.block(case).args if each.op != "Break")], scoped=True
        )

    def _for(self, node: Node) -> Term:
        clause, body = parts(node)[0], self.block(field(node, "body"))
        if clause.type == "range_clause":
            target, table = self._target(field(clause, "left")), self.value(field(clause, "right"))
            if target.op == "tuple" and target.args[0] == NOTHING:
                return at(node, "for", target.args[1], Term("values", "", [table]), body, forms.EMPTY)
            items = Term("entries" if target.op == "tuple" else "keys", "", [table])
            return at(node, "for", target, items, body, forms.EMPTY)
        if clause.type != "for_clause":
            return at(
                node, "while", TRUE if clause.type == "block" else self.value(clause), body, forms.EMPTY
            )
        start, step = (self.statement(field(clause, name)) for name in ("initializer", "update"))
        test = self.value(field(clause, "condition"))
        if bounds := _bounds(start, test, text(field(clause, "update"))):
            return at(
                node, "for", start.args[1], Term("call", "", [lib("range"), *bounds]), body, forms.EMPTY
            )
        if start.op == "assign":
            start = at(node, "assign", Term("each", "", start.args[:1]), start.args[1], label=start.text)
        return forms.block(
            [
                start,
                at(node, "while", TRUE if test == NOTHING else test, forms.block([body, step]), forms.EMPTY),
            ]
        )


def specs(declaration: Node) -> Iterator[tuple[Node, int, str]]:
    """Each name that a declaration binds, with its line's node and its place in that line."""
    for each in parts(declaration):
        if each.type.endswith("_list"):
            yield from specs(each)
        else:
            names = (name for name in each.children_by_field_name("name") if name.is_named)
            yield from ((each, place, text(name)) for place, name in enumerate(names))


def _bounds(start: Term, test: Term, step: str) -> Sequence[Term]:
    """Of `for i := a; i < b; i++`."""
    if (
        start.op != "assign"
        or test.op != "cmp"
        or test.text not in ("<", "<=")
        or test.args[0] != start.args[1]
    ):
        return ()
    end = test.args[1] if test.text == "<" else Term("bin", "+", [test.args[1], number(1)])
    return (start.args[0], end) if step == f"{start.args[1].text}++" else ()


def _silences_panics(statement: Term) -> bool:
    """A deferred `recover` whose result decides nothing."""
    found = list(walk(statement)) if statement.op == "defer" else []
    decides = any(
        fails(each)
        or (each.op == "assign" and not each.text and each.args[1] != NOTHING)
        or re.search("assert|require", each.text, re.I)
        for each in found
    )
    return forms.name("recover") in found and not decides


def _written_by_callbacks(node: Node) -> Iterator[str]:
    """A sub-test is followed where it stands, so it is no callback."""
    stack = [node]
    while stack:
        each = stack.pop()
        call = each.parent.parent if each.type == "func_literal" and each.parent else None
        if each.type == "func_literal" and not (call and text(field(call, "function")).endswith(".Run")):
            code = text(each)
            yield from (
                word
                for word in _STORED.findall(code)
                if not re.search(rf"\b{word}(?:, \w+)* :=|var {word}\b", code)
            )
        elif b"func" in (each.text or b""):
            stack += each.named_children


_FORMS: dict[str, Callable[[Lowering, Node], Term]] = {
    **dict.fromkeys(["expression_statement", "go_statement"], Lowering._do),
    **dict.fromkeys(["short_var_declaration", "assignment_statement"], Lowering._assign),
    **dict.fromkeys(["inc_statement", "dec_statement"], Lowering._step),
    **dict.fromkeys(["var_declaration", "const_declaration", "type_declaration"], Lowering._declare),
    **dict.fromkeys(
        ["expression_switch_statement", "type_switch_statement", "select_statement"], Lowering._switch
    ),
    "block": Lowering.block,
    "return_statement": Lowering._return,
    "if_statement": Lowering._if,
    "for_statement": Lowering._for,
    "break_statement": lambda _, node: at(node, "Break"),
    "continue_statement": lambda _, node: at(node, "Continue"),
    "defer_statement": lambda self, node: at(node, "defer", self.value(parts(node)[0])),
    "labeled_statement": lambda self, node: forms.block(map(self.statement, parts(node)[1:])),
}
