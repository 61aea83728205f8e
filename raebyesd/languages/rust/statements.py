"""Rust's functions and statements, in the lowered form."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import Enum, auto

from tree_sitter import Node

from raebyesd.languages.grammar import forms, native
from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.rust.expressions import Expressions, condition, field, macro_name, opaque, path
from raebyesd.languages.rust.items import uses_in
from raebyesd.languages.terms import NONE, NOTHING, Term, conjunction, negate

_PANICS = ("panic", "todo", "unimplemented", "unreachable")
_SUBJECT = forms.name("%subject")
_PLAIN_PARAMETERS = re.compile(r"[(\[{]\s*(?:\$\w+\s*:\s*\w+\s*,?\s*)*(?:\$\(,\)[?*])?\s*[)\]}]")


class Sink(Enum):
    """Where the value of a block's last expression goes."""

    NOWHERE = auto()
    CALLER = auto()
    RESULT = auto()


class Lowering(Expressions):
    """Of one item."""

    def at(self, node: Node, op: str, *args: Term, label: str = "") -> Term:
        made = forms.at(node, op, *args, label=label)
        made.line += self.offset
        return made

    def function(self, node: Node) -> Term:
        given = [each for each in parts(field(node, "parameters")) if each.type != "attribute_item"]
        params, unpacked = [], []
        for place, each in enumerate(given):
            pattern = field(each, "pattern") or each
            word = (
                "self"
                if each.type == "self_parameter"
                else text(pattern)
                if pattern.type in ("identifier", "self")
                else ""
            )
            params.append(forms.param(forms.name(word or f"%{place}")))
            unpacked += [] if word else self._bind(each, self.fits(pattern, forms.name(f"%{place}"))[1])
        if node.type == "function_item" and self.owner and forms.param(forms.name("self")) not in params:
            params.insert(0, forms.param(NOTHING))
        gives = node.type == "closure_expression" or field(node, "return_type")
        body = self.block(field(node, "body"), Sink.CALLER if gives else Sink.NOWHERE)
        return self.at(node, "def", Term("params", "", params), forms.block([*unpacked, *body.args]))

    def macro(self, node: Node) -> Term:
        """One with a single rule of plain parameters is a function. Any other is known by its text alone."""
        rules = parts(node)[1:]
        left, right = (field(rules[0], side) if rules else None for side in ("left", "right"))
        if len(rules) == 1 and right and _PLAIN_PARAMETERS.fullmatch(text(left)):
            line = forms.line(right) + self.offset
            if body := self.apart(text(right)[1:-1], line, lambda each: self.block(each, Sink.CALLER)):
                params = (forms.param(forms.name(word)) for word in re.findall(r"\$\w+", text(left)))
                return self.at(node, "def", Term("params", "", params), body, label="macro")
        return Term(
            "rules",
            "asserts" if re.search("assert|panic!", text(node).partition("{")[2]) else "",
            [opaque(text(node))],
        )

    def inline(self, node: Node) -> Term:
        return Term("inline", "", [self.block(node, Sink.RESULT)])

    def block(self, node: Node | None, sink: Sink = Sink.NOWHERE) -> Term:
        if node and node.type in ("unsafe_block", "async_block", "const_block", "else_clause"):
            return self.block(parts(node)[-1], sink)
        nodes = parts(node) if node and node.type == "block" else [node] if node else []
        found: list[Term] = []
        cfg = None
        # Items are in sight from the start of their block.
        for each in sorted(nodes, key=lambda each: each.type not in ("function_item", "const_item")):
            if each.type == "attribute_item":
                cfg = re.fullmatch(r"#\[cfg\((.*)\)\]", text(each), re.S) or cfg
                continue
            made = self.statement(
                each, sink if each is nodes[-1] and not text(each).endswith(";") else Sink.NOWHERE
            )
            found.append(
                self.at(each, "if", condition(cfg[1]), forms.block([made]), forms.EMPTY) if cfg else made
            )
            cfg = None
        return forms.block(found, scoped=True)

    def statement(self, node: Node, sink: Sink) -> Term:
        if form := _FORMS.get(node.type):
            return form(self, node, sink)
        if node.type.endswith(("_item", "_declaration", "_statement")) or node.type == "label":
            return forms.EMPTY
        if node.type == "macro_invocation" and macro_name(node) in _PANICS:
            return self.at(node, "raise", Term("str", macro_name(node)))
        value = self.value(node)
        if sink is Sink.RESULT:
            return self.at(node, "assign", value, forms.RESULT)
        return self.at(node, "return" if sink is Sink.CALLER else "do", value)

    def _bind(self, node: Node, names: dict[str, Term]) -> list[Term]:
        return [
            self.at(node, "assign", value, forms.name(word), label="let") for word, value in names.items()
        ]

    def _let(self, node: Node, _: Sink) -> Term:
        pattern, otherwise = field(node, "pattern"), field(node, "alternative")
        value = self.value(field(node, "value")) if field(node, "value") else Term("unset")
        if pattern and pattern.type in ("identifier", "_"):
            target = NOTHING if pattern.type == "_" else forms.name(text(pattern))
            return self.at(node, "assign", value, target, label="let")
        test, names = self.fits(pattern, _SUBJECT)
        check = [self._branch(node, negate(test), self.block(otherwise), forms.EMPTY)] if otherwise else []
        return forms.block(
            [self.at(node, "assign", value, _SUBJECT, label="let"), *check, *self._bind(node, names)]
        )

    def _assign(self, node: Node, _: Sink) -> Term:
        left, value = field(node, "left"), self.value(field(node, "right"))
        if sign := text(field(node, "operator")):
            value = Term("bin", sign[:-1], [self.value(left), value])
        target = forms.name(text(left)) if left and left.type == "identifier" else self.value(left)
        return self.at(node, "assign", value, forms.attr(target, "*") if text(left)[0] == "*" else target)

    def _item(self, node: Node, _: Sink) -> Term:
        name = text(field(node, "name"))
        if node.type == "struct_item":
            return self._bind(node, {name: Term("double", name)})[0]
        if node.type == "macro_definition":
            return self._bind(node, {f"{name}!": self.macro(node)})[0]
        value = self.function(node) if node.type == "function_item" else self.value(field(node, "value"))
        return self._bind(node, {name: value})[0]

    def _use(self, node: Node, _: Sink) -> Term:
        names = {
            name: path(source) for name, source in uses_in(text(node)) if name != "*" and len(source) > 1
        }
        return forms.block(self._bind(node, names) if self.testing else ())

    def _branch(self, node: Node, test: Term, taken: Term, other: Term) -> Term:
        made = self.at(node, "if", test, taken, other)
        return native.unbranched(made, lambda each: each.op == "raise") if self.testing else made

    def _condition(self, node: Node | None) -> tuple[Term, dict[str, Term]]:
        tests: list[Term] = []
        names: dict[str, Term] = {}
        for each in parts(node) if node and node.type == "let_chain" else [node] if node else []:
            is_let = each.type == "let_condition"
            value = self.given(self.value(field(each, "value") if is_let else each), names)
            test, bound = self.fits(field(each, "pattern"), value) if is_let else (value, {})
            tests.append(test)
            names |= bound
        return conjunction(tests), names

    def _with(self, node: Node, names: dict[str, Term], body: Term) -> Term:
        return forms.block([*self._bind(node, names), *body.args], scoped=True)

    def _if(self, node: Node, sink: Sink) -> Term:
        test, names = self._condition(field(node, "condition"))
        taken = self._with(node, names, self.block(field(node, "consequence"), sink))
        return self._branch(node, test, taken, self.block(field(node, "alternative"), sink))

    def _match(self, node: Node, sink: Sink) -> Term:
        value = self.value(field(node, "value"))
        subject = value if value.op in ("name", "tuple") else _SUBJECT
        chain = None
        for arm in reversed([each for each in parts(field(node, "body")) if each.type == "match_arm"]):
            pattern = field(arm, "pattern")
            test, names = self.fits(pattern, subject, pattern and field(pattern, "condition"))
            body = self._with(arm, names, self.block(field(arm, "value"), sink))
            # The compiler makes sure that the last arm takes all that is left.
            chain = forms.block([self._branch(arm, test, body, chain)]) if chain else body
        start = [self.at(node, "assign", value, _SUBJECT, label="let")] if subject is _SUBJECT else []
        return forms.block([*start, chain or forms.EMPTY], scoped=True)

    def _for(self, node: Node, _: Sink) -> Term:
        row = forms.name("%row")
        body = self._with(node, self.fits(field(node, "pattern"), row)[1], self.block(field(node, "body")))
        return self.at(node, "for", row, self.value(field(node, "value")), body, forms.EMPTY)

    def _while(self, node: Node, _: Sink) -> Term:
        test, names = self._condition(field(node, "condition"))
        return self.at(
            node, "while", test, self._with(node, names, self.block(field(node, "body"))), forms.EMPTY
        )

    def _return(self, node: Node, _: Sink) -> Term:
        return self.statement(parts(node)[0], Sink.CALLER) if parts(node) else self.at(node, "return", NONE)


_FORMS: dict[str, Callable[[Lowering, Node, Sink], Term]] = {
    **dict.fromkeys(["block", "unsafe_block", "async_block", "const_block"], Lowering.block),
    **dict.fromkeys(["assignment_expression", "compound_assignment_expr"], Lowering._assign),
    **dict.fromkeys(
        ["function_item", "const_item", "static_item", "struct_item", "macro_definition"], Lowering._item
    ),
    **dict.fromkeys(["while_expression", "loop_expression"], Lowering._while),
    "expression_statement": lambda self, node, sink: self.statement(parts(node)[0], sink),
    "let_declaration": Lowering._let,
    "use_declaration": Lowering._use,
    "if_expression": Lowering._if,
    "match_expression": Lowering._match,
    "for_expression": Lowering._for,
    "return_expression": Lowering._return,
    "break_expression": lambda self, node, _: self.at(node, "Break"),
    "continue_expression": lambda self, node, _: self.at(node, "Continue"),
}
