"""The tests in a file. Loops and helpers that make them are followed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from tree_sitter import Node

from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.grammar.model import Kind, Unit
from raebyesd.languages.javascript import lowering, programs, syntax
from raebyesd.languages.javascript.definitions import only_defines
from raebyesd.languages.javascript.lowering import body_of
from raebyesd.languages.javascript.programs import Level
from raebyesd.languages.javascript.syntax import arguments, bare, field

MAX_TESTS = 20_000
MAX_NESTING = 40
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
ASSERTS = re.compile(r"\b(?!expectTypeOf)(?:expect|assert)(?:[A-Z]\w*)?[(.]|\.should\b")


def _acts(node: Node) -> bool:
    return not only_defines(node) or (node.type in syntax.DECLARATIONS and bool(_PATCHES.match(text(node))))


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
                inner = level.inner("", partial(programs.bound, maker, None))
                used = len(re.findall(rf"(?<![\w$]){re.escape(name)}(?![\w$])", self._text)) > 1
                inner.hidden = (
                    "" if used or f"export function {name}" in self._text else "nothing calls its function"
                )
                self._enter(maker, inner)
        for node, level in self._found:
            muted = self._focus if not level.focused else None
            context = (*level.context, "only") if muted else level.context
            unit = Unit(
                Kind.TEST,
                level.scope[-1],
                forms.line(node),
                text(node),
                partial(programs.program, node, level, muted),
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
                guard = level.inner(text(inner.children[0]), partial(programs.only_if, inner, "left", True))
                return parts(inner)[-1].type == "call_expression" and self._call(parts(inner)[-1], guard)
            if inner.type in syntax.FUNCTIONS and self._holds_tests(inner):
                return self._enter(inner, level.inner("", partial(programs.bound, inner, None)))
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
                wrap = partial(programs.only_if, node, "condition", name == "consequence")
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
                self._makers[first][0],
                level.inner(text(node), partial(programs.bound, self._makers[first][0], node)),
            )
        elif ours and first in SUITES | TESTS and given and _MODIFIERS.issuperset(words[1:]):
            self._declare(node, callee, function, level, suite=first in SUITES)
        elif callee.type in syntax.FUNCTIONS and self._holds_tests(callee):
            self._enter(callee, level.inner("", partial(programs.bound, callee, node)))
        elif not function or not self._holds_tests(function):
            # A wrapper from elsewhere, which is given a title and assertions.
            titled = callee.type == "identifier" and given and "string" in given[0].type
            if not (titled and ASSERTS.search(text(function))):
                return False
            self._declare(node, callee, function, level, suite=False)
        elif words[-1] in ("forEach", "map") and callee.type == "member_expression":
            self._enter(
                function, level.inner(_header(node, function), partial(programs.for_each, callee, function))
            )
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
            wrap = partial(programs.declared, node, function)
            self._enter(function, level.inner(_header(node, function), wrap, *title, focused=focused))
        elif len(self._found) < MAX_TESTS:
            name = title or [text(field(function, "name")) or "<anonymous>"]
            self._found.append(
                (node, level.inner("", partial(programs.declared, node, None), *name, focused=focused))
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
