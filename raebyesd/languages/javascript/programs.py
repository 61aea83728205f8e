"""A test as one program, which holds all that its suites do before and after it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import field as attribute
from functools import cached_property

from tree_sitter import Node

from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.forms import EMPTY, at, text
from raebyesd.languages.javascript import lowering, syntax
from raebyesd.languages.javascript.lowering import lower
from raebyesd.languages.javascript.syntax import arguments, bare, field
from raebyesd.languages.javascript.tables import from_template
from raebyesd.languages.terms import TRUE, Term, call, negate
from raebyesd.languages.values import lib

CONTEXT = lib("t")  # what a runner passes to a test, and Mocha's `this`
_ROW = forms.name("%row")

Wrap = Callable[[Term], list[Term]]


@dataclass(eq=False)
class Level:
    """A file, a suite, a loop or a branch: what runs around the tests inside it."""

    outer: Level | None
    header: str = ""
    wrap: Wrap = lambda inner: [inner]
    scope: tuple[str, ...] = ()
    focused: bool = False
    hidden: str = ""
    steps: list[Node] = attribute(default_factory=list)
    hooks: list[tuple[Node, bool]] = attribute(default_factory=list)

    def inner(self, header: str, wrap: Wrap, *title: str, focused: bool = False) -> Level:
        return Level(self, header, wrap, (*self.scope, *title), self.focused or focused, self.hidden)

    @cached_property
    def context(self) -> tuple[str, ...]:
        own = "\n".join([self.header, *map(text, self.steps), *(text(node) for node, _ in self.hooks)])
        return (*self.outer.context, own) if self.outer else (own,)

    @cached_property
    def _lowered(self) -> tuple[list[tuple[bool, int, Term]], list[Term]]:
        ordered = sorted(self.steps, key=lambda node: node.type != "function_declaration")
        steps = [(_leaves(node), node.start_byte, s) for node in ordered for s in lowering.statement(node)]
        return steps, [at(node, "defer" if late else "do", _run(lower(node))) for node, late in self.hooks]

    def around(self, inner: list[Term], start: int) -> list[Term]:
        steps, hooks = self._lowered
        before = (step for leaves, place, step in steps if not (leaves and place > start))
        whole = self.wrap(forms.block([*before, *hooks, *inner]))
        return self.outer.around(whole, start) if self.outer else whole


def _leaves(node: Node) -> bool:
    return node.type == "return_statement" or (node.type == "if_statement" and "return" in text(node))


def _run(function: Term, *args: Term) -> Term:
    return Term("await", "", [call(function, *(args or [CONTEXT]))])


def only_if(node: Node, name: str, holds: bool, inner: Term) -> list[Term]:
    test = lower(field(node, name))
    return [
        at(node, "part", Term("str"), forms.block([at(node, "skip", negate(test) if holds else test), inner]))
    ]


def _targets(function: Node | None) -> Term:
    return Term("list", "", lowering.parameters(function) if function else ())


def bound(function: Node, caller: Node | None, inner: Term) -> list[Term]:
    given = Term("list", "", map(lower, arguments(caller))) if caller else Term("given", "arguments")
    return [at(function, "assign", given, _targets(function), label="let"), inner]


def for_each(callee: Node, function: Node, inner: Term) -> list[Term]:
    item, *rest = (*lowering.parameters(function), forms.name("_"))
    table = lower(field(callee, "object"))
    if rest[1:]:
        item, table = Term("list", "", [rest[0], item]), Term("entries", "", [table])
    return [at(callee, "for", item, table, inner, EMPTY)]


def _table(callee: Node) -> Term | None:
    """The argument lists of `.each` or `.for`."""
    how = text(field(field(callee, "function"), "property"))
    if callee.type != "call_expression" or how not in ("each", "for") or not arguments(callee):
        return None
    table = lower(arguments(callee)[0])
    return Term("rows", how, [from_template(table) if table.op == "format" else table])


def declared(node: Node, suite: Node | None, inner: Term) -> list[Term]:
    """What the call of `describe` or `it` itself adds: its modifiers, its options and its rows."""
    callee = bare(field(node, "function") or node)
    table = _table(callee)
    options = [lower(each) for each in arguments(node)[1:] if each.type in ("object", "identifier")]
    declare = at(
        node, "do", Term("declare", "", [lower(field(callee, "function") if table else callee), *options])
    )
    declare.code = declare.code.partition("\n")[0]
    if not table:
        return [declare, inner]
    unpack = at(node, "assign", _ROW, _targets(suite), label="let")
    return [declare, at(node, "for", _ROW, table, forms.block([unpack, inner]), EMPTY)]


def program(node: Node, level: Level, muted_by: Node | None) -> Term:
    given = arguments(node)
    bodies = [each for each in given if each.type in syntax.FUNCTIONS]
    bodies += (each for each in given[1:] if each.type not in ("object", "number"))
    row = [Term("star", "", [_ROW]), CONTEXT] if _table(bare(field(node, "function") or node)) else []
    run = at(node, "do", _run(lower(bodies[0]), *row)) if bodies else at(node, "skip", TRUE)
    start = [at(node, "do", Term("titles", "\n".join(level.scope), [TRUE]))]
    if muted_by:
        start.append(at(muted_by, "skip", TRUE))
        start[-1].code = start[-1].code.partition("\n")[0]
    whole = level.around(
        [at(node, "part", Term("str"), forms.block([at(node, "begin"), run]))], node.start_byte
    )
    return forms.function(node, [], forms.block([*start, *whole]))
