"""The tests in a file. Each lowers to a program that holds all that its suites do before and after it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from dataclasses import field as attribute
from functools import cached_property, partial

from tree_sitter import Node

from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.forms import EMPTY, at, parts, text
from raebyesd.languages.grammar.model import Kind, Unit
from raebyesd.languages.javascript import lowering, syntax
from raebyesd.languages.javascript.definitions import only_defines
from raebyesd.languages.javascript.lowering import body_of, lower
from raebyesd.languages.javascript.syntax import arguments, bare, field
from raebyesd.languages.javascript.tables import from_template
from raebyesd.languages.terms import TRUE, Term, call, negate
from raebyesd.languages.values import lib

MAX_TESTS = 20_000
MAX_NESTING = 40
CONTEXT = lib("t")  # what a runner passes to a test, and Mocha's `this`
SUITES = {"describe", "suite", "context", "xdescribe", "fdescribe", "xcontext"}
TESTS = {"it", "test", "specify", "xit", "xtest", "fit", "xspecify"}
_HOOKS = {"before", "beforeEach", "beforeAll", "setup", "suiteSetup"}
_LATE_HOOKS = {"after", "afterEach", "afterAll", "teardown", "suiteTeardown"}
_MODIFIERS = {
    *("skip", "only", "todo", "each", "for", "skipIf", "runIf", "if", "fails", "failing", "concurrent"),
    *("sequential", "serial", "shuffle", "ignore"),
}
_RUNNER_WORD = "|".join(sorted(SUITES | TESTS))
_ALIAS = re.compile(
    rf"\b(?:const|let|var) +([\w$]+) *=[^;\n]*?(?<![\w$.'\"/-])"
    rf"({_RUNNER_WORD})(?:\.(?:skip|only|extend)\b|;?$| :)"
    rf"|\b({_RUNNER_WORD})(?: as |: )([\w$]+)(?=[^{{}}]*\}} *(?:from|= *require))"
    r"|\bimport +([\w$]+)[^;\n]* from ['\"]node:(test)['\"]",
    re.M,
)
_FOCUS = re.compile(r"\.only\b|^f(?:it|describe)\b|\bonly['\"]?: *true")
_PATCHES = re.compile(r"[^=]*=\s*(?:vi|jest|sinon|mock)\s*\.(?:spyOn|stub|method|replace)")
ASSERTS = re.compile(r"\b(?:expect|assert(?:[A-Z]\w*)?)[(.]|\.should\b")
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
        program = self.wrap(forms.block([*before, *hooks, *inner]))
        return self.outer.around(program, start) if self.outer else program


def _acts(node: Node) -> bool:
    return not only_defines(node) or (node.type in syntax.DECLARATIONS and bool(_PATCHES.match(text(node))))


def _leaves(node: Node) -> bool:
    return node.type == "return_statement" or (node.type == "if_statement" and "return" in text(node))


def _run(function: Term, *args: Term) -> Term:
    return Term("await", "", [call(function, *(args or [CONTEXT]))])


def _title(node: Node) -> str:
    """As it is written. One that is worked out reads as a template."""
    if (found := syntax.string(node)) is not None:
        return found
    if node.type == "binary_expression" and text(field(node, "operator")) == "+":
        return "".join(_title(bare(each)) for each in parts(node))
    if node.type == "template_string":
        return syntax.unescaped(text(node)[1:-1])
    return f"${{{' '.join(text(node).split())}}}"


def _chain(node: Node) -> list[str]:
    """The words of a callee such as `it.skip.each(rows)`."""
    node = bare(node)
    if node.type == "ternary_expression":
        return _chain(field(node, "consequence") or node.children[0])
    if inner := field(node, "function") or field(node, "object"):
        return _chain(inner) + ([text(field(node, "property"))] if node.type == "member_expression" else [])
    return [text(node) if node.type == "identifier" else ""]


class Finder:
    def __init__(self, root: Node) -> None:
        self._root, self._text = root, text(root)
        self._aliases: dict[str, str] = {}
        for found in _ALIAS.findall(self._text):
            self._aliases[found[0] or found[3] or found[4]] = found[1] or found[2] or found[5]
        self._names = {*SUITES, *TESTS, *self._aliases}
        self._makers: dict[str, tuple[Node, Level]] = {}
        self._called: set[str] = set()
        self._open: list[Node] = []
        self._found: list[tuple[Node, Level]] = []
        self._focus: Node | None = None

    def units(self) -> Iterator[Unit]:
        self._visit(parts(self._root), Level(None))
        for name, (maker, level) in list(self._makers.items()):
            if name not in self._called:
                inner = level.inner("", partial(_bound, maker, None))
                used = len(re.findall(rf"(?<![\w$]){re.escape(name)}(?![\w$])", self._text)) > 1
                inner.hidden = (
                    "" if used or f"export function {name}" in self._text else "nothing calls its function"
                )
                self._enter(maker, inner)
        for node, level in self._found:
            muted = self._focus if not level.focused else None
            context = (*level.context, "only") if muted else level.context
            unit = Unit(
                Kind.TEST, level.scope[-1], forms.line(node), text(node), partial(_test, node, level, muted)
            )
            unit.scope, unit.context, unit.hidden = level.scope[:-1], context, level.hidden
            yield unit

    def _holds_tests(self, node: Node) -> bool:
        names = "|".join(map(re.escape, sorted(self._names)))
        return bool(re.search(rf"(?:(?<![\w$.])|Deno\.)(?:{names})(?:\.\w+)*\)?[(`<]", text(node)))

    def _visit(self, nodes: Sequence[Node], level: Level) -> None:
        rest = [node for node in nodes if not self._note_maker(node, level)]
        for node in rest:
            if not self._statement(node, level) and (level.outer or _acts(node)):
                level.steps.append(node)

    def _note_maker(self, node: Node, level: Level) -> bool:
        """A function that declares tests is read where it is called."""
        node = field(node, "declaration") or node
        named = parts(node)[0] if node.type in syntax.DECLARATIONS else node
        function = bare(field(named, "value") or named)
        if function.type not in syntax.FUNCTIONS or not self._holds_tests(function):
            return False
        name = text(field(named, "name"))
        if name in self._aliases or name in TESTS | SUITES:
            return False
        self._makers[name] = function, level
        self._names.add(name)
        return True

    def _statement(self, node: Node, level: Level) -> bool:
        """Whether it declares tests or hooks."""
        if node.type in ("expression_statement", "return_statement") and parts(node):
            inner = bare(parts(node)[0])
            while inner.type in ("await_expression", "unary_expression", "assignment_expression"):
                inner = bare(parts(inner)[-1])
            if inner.type == "binary_expression" and text(field(inner, "operator")) == "&&":
                guard = level.inner(text(inner.children[0]), partial(_only_if, inner, "left", True))
                return parts(inner)[-1].type == "call_expression" and self._call(parts(inner)[-1], guard)
            if inner.type in syntax.FUNCTIONS and self._holds_tests(inner):
                return self._enter(inner, level.inner("", partial(_bound, inner, None)))
            return inner.type == "call_expression" and self._call(inner, level)
        if (
            not node.type.endswith(("_statement", "_block"))
            or only_defines(node)
            or not self._holds_tests(node)
        ):
            return False
        header = text(node).partition("{\n")[0]
        if node.type == "if_statement":
            for name in ("consequence", "alternative"):
                wrap = partial(_only_if, node, "condition", name == "consequence")
                self._visit(body_of(field(node, name)), level.inner(f"{name} {header}", wrap))
        elif node.type in lowering.LOOPS:
            body = field(node, "body") or node
            header = (node.text or b"")[: body.start_byte - node.start_byte].decode(errors="replace")
            self._visit(body_of(body), level.inner(header, lambda inner: list(lowering.loop(node, inner))))
        elif node.type in ("statement_block", "try_statement"):
            self._visit(parts(field(node, "body") or node), level.inner("", lambda inner: [inner]))
        else:
            return False
        return True

    def _call(self, node: Node, level: Level) -> bool:
        callee, given = bare(field(node, "function") or node), arguments(node)
        words = _chain(callee)
        words = words[1:] if words[1:] and (words[0] == "Deno" or words[1] not in _MODIFIERS) else words
        first = self._aliases.get(words[0], words[0])
        function = next((each for each in reversed(given) if each.type in syntax.FUNCTIONS), None)
        ours = _chain(callee)[0] in self._names | _HOOKS | _LATE_HOOKS | {"Deno"}
        if ours and first in _HOOKS | _LATE_HOOKS and given:
            level.hooks.append((function or given[0], first in _LATE_HOOKS))
        elif first in self._makers and callee.type == "identifier":
            self._called.add(first)
            self._enter(
                self._makers[first][0], level.inner(text(node), partial(_bound, self._makers[first][0], node))
            )
        elif ours and first in SUITES | TESTS and given and _MODIFIERS.issuperset(words[1:]):
            self._declare(node, callee, function, level, suite=first in SUITES)
        elif callee.type in syntax.FUNCTIONS and self._holds_tests(callee):
            self._enter(callee, level.inner("", partial(_bound, callee, node)))
        elif not function or not self._holds_tests(function):
            # A wrapper from elsewhere, which is given a title and assertions.
            titled = callee.type == "identifier" and given and "string" in given[0].type
            if not (titled and ASSERTS.search(text(function))):
                return False
            self._declare(node, callee, function, level, suite=False)
        elif words[-1] in ("forEach", "map") and callee.type == "member_expression":
            self._enter(function, level.inner(_header(node, function), partial(_for_each, callee, function)))
        else:
            self._declare(node, callee, function, level, suite=True)
        return True

    def _declare(self, node: Node, callee: Node, function: Node | None, level: Level, *, suite: bool) -> None:
        given = arguments(node)
        title = [] if given[0] == function else [_title(given[0])]
        focused = any(
            _FOCUS.search(text(each)) for each in (callee, *given) if each.type == "object" or each == callee
        )
        self._focus = self._focus or (node if focused else None)
        if suite:
            wrap = partial(_declared, node, function)
            self._enter(function, level.inner(_header(node, function), wrap, *title, focused=focused))
        elif len(self._found) < MAX_TESTS:
            name = title or [text(field(function, "name")) or "<anonymous>"]
            self._found.append(
                (node, level.inner("", partial(_declared, node, None), *name, focused=focused))
            )

    def _enter(self, function: Node | None, level: Level) -> bool:
        body = field(function, "body")
        if len(self._open) > MAX_NESTING or len(self._found) >= MAX_TESTS:
            raise RecursionError
        if function and body and function not in self._open:
            self._open.append(function)
            if body.type == "statement_block":
                self._visit(parts(body), level)
            elif bare(body).type == "call_expression":
                self._call(bare(body), level)
            self._open.pop()
        return True


def _header(node: Node, function: Node | None) -> str:
    end = (field(function, "body") or node).start_byte - node.start_byte
    return (node.text or b"")[: end or None].decode(errors="replace")


def _only_if(node: Node, name: str, holds: bool, inner: Term) -> list[Term]:
    test = lower(field(node, name))
    return [
        at(node, "part", Term("str"), forms.block([at(node, "skip", negate(test) if holds else test), inner]))
    ]


def _targets(function: Node | None) -> Term:
    return Term("list", "", lowering.parameters(function) if function else ())


def _bound(function: Node, caller: Node | None, inner: Term) -> list[Term]:
    given = Term("list", "", map(lower, arguments(caller))) if caller else Term("given", "arguments")
    return [at(function, "assign", given, _targets(function), label="let"), inner]


def _for_each(callee: Node, function: Node, inner: Term) -> list[Term]:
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


def _declared(node: Node, suite: Node | None, inner: Term) -> list[Term]:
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


def _test(node: Node, level: Level, muted_by: Node | None) -> Term:
    given = arguments(node)
    bodies = [each for each in given if each.type in syntax.FUNCTIONS]
    bodies += (each for each in given[1:] if each.type not in ("object", "number"))
    row = [Term("star", "", [_ROW]), CONTEXT] if _table(bare(field(node, "function") or node)) else []
    run = at(node, "do", _run(lower(bodies[0]), *row)) if bodies else at(node, "skip", TRUE)
    start = [at(node, "do", Term("titles", "\n".join(level.scope), [TRUE]))]
    if muted_by:
        start.append(at(muted_by, "skip", TRUE))
        start[-1].code = start[-1].code.partition("\n")[0]
    program = level.around(
        [at(node, "part", Term("str"), forms.block([at(node, "begin"), run]))], node.start_byte
    )
    return forms.function(node, [], forms.block([*start, *program]))
