"""The items of a Rust file, its tests and its doctests, as the core's units."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from tree_sitter import Node

from raebyesd.languages import values
from raebyesd.languages.grammar import forms, native
from raebyesd.languages.grammar.forms import parts, text
from raebyesd.languages.grammar.model import Kind, Unit
from raebyesd.languages.rust.doctests import Doctest, blocks_of
from raebyesd.languages.rust.expressions import condition, field, macro_name, opaque, pieces
from raebyesd.languages.rust.grafts import is_twin
from raebyesd.languages.rust.items import Item, file_at, uses_in
from raebyesd.languages.rust.statements import Lowering
from raebyesd.languages.terms import NOTHING, TRUE, Term

_LAST = Term("last", "", [NOTHING])
_IDLE_TAGS = {"ignore", "no_run", "compile_fail"}


def units(file: str, root: Node) -> Iterator[Unit]:
    in_test_file = bool(re.search(r"(?:^|[/_])tests?(?:[/_]|\.rs$)", file))
    whole = text(root)
    for item in file_at(root).walk():
        yield from _doctests(item) if not (item.in_tests or in_test_file) else ()
        yield from _of_item(item, whole, in_test_file) if item.parent else ()


def _of_item(item: Item, whole: str, in_test_file: bool) -> Iterator[Unit]:
    *above, parent, _ = item.lineage
    owner = parent.name if parent.kind != "mod" else ""
    lead = [node for node in item.attributes if node in item.lead]
    code = "\n".join([*map(text, lead), text(item.node)])
    testing = any(each.for_tests and not is_twin(each) for each in item.lineage)
    unit = partial(
        Unit,
        line=forms.line(item.node) - code[: len(code) - len(text(item.node))].count("\n"),
        text=code,
        scope=tuple(each.name for each in (*above, parent) if each.kind == "mod"),
        owner=owner,
        testing=testing,
        context=tuple(cfg for each in item.lineage for cfg in each.cfgs.values()),
    )

    def lowering() -> Lowering:
        made = Lowering(code, testing=testing or in_test_file)
        made.owner = owner
        return made

    if item.is_test:
        yield unit(Kind.TEST, item.name, lower=lambda: _test(item, lowering()))
    elif item.kind == "function":
        # A trait's own body is a default, which may well do nothing.
        idle = parent.kind == "trait" and len(parts(item.body)) < 2
        yield unit(
            Kind.FUNCTION,
            item.name,
            lower=lambda: lowering().function(item.node),
            declaration=idle,
            inherited=bool(parent.trait),
        )
        if (testing or in_test_file) and not owner and _is_stray(item, whole):
            yield unit(
                Kind.TEST, item.name, lower=lambda: _test(item, lowering()), hidden="it has no `#[test]`"
            )
    elif item.kind in ("const", "static"):
        yield unit(Kind.VALUE, item.name, lower=lambda: lowering().value(field(item.node, "value")))
    elif item.kind == "macro_definition":
        yield unit(Kind.VALUE, item.name, lower=lambda: lowering().macro(item.node))
    elif item.kind == "use_declaration":
        for name, source in uses_in(text(item.node)):
            yield unit(
                Kind.IMPORT,
                name,
                text="::".join(source),
                lower=partial(Term, "path", "::".join(source), [NOTHING]),
            )
    elif item.kind == "mod":
        yield unit(
            Kind.IMPORT, item.name, text=item.name, lower=partial(Term, "import", "::".join(item.path))
        )
    elif (call := _invocation(item)) and (testing or in_test_file or "#[test]" in code):
        yield from _generated(item, call, whole, unit)
    elif item.kind != "impl":
        head = code.partition("{")[0] if item.children else code
        yield unit(Kind.TYPE if item.name else Kind.OTHER, item.name, text=head, lower=partial(opaque, head))


def _is_stray(item: Item, whole: str) -> bool:
    """It takes nothing, and nothing calls it."""
    if parts(field(item.node, "parameters")) or text(item.node).startswith("pub"):
        return False
    return len(re.findall(rf"^(?!\s*//).*\b{re.escape(item.name)}\b", whole, re.M)) == 1


def _invocation(item: Item) -> Node | None:
    node = parts(item.node)[0] if item.kind == "expression_statement" else item.node
    return node if node.type == "macro_invocation" else None


def _generated(item: Item, call: Node, whole: str, unit: Callable[..., Unit]) -> Iterator[Unit]:
    """Tests that a macro writes. Each row of its input is a demand, known by its text."""
    name, tree = macro_name(call), parts(call)[-1]
    if not re.search("test|case|check", name) and not re.search(
        rf"macro_rules! *{name}\b(?:(?!\n\}})[\s\S])*#\[test\]", whole
    ):
        return
    listed = re.match(r"\W*\w+\s*(?::(?!:)|=>)", text(tree)) and len(pieces(tree, ";")) < 2
    rows = pieces(tree, "," if listed else ";")
    if "fn " in text(tree):
        rows = re.split(r"\bfn ", re.sub(r"#\[test\]", "", text(tree)[1:-1]))[1:]
    for row in rows:
        title, rest = re.findall(r"^(?:\s|//.*)*(\w*)([\s\S]*)", row)[0]
        check = forms.at(call, "assert", Term("macro", name, [opaque(rest), Term("ref", name)]))
        lower = partial(forms.function, call, [], forms.block([*_skips(item), check]))
        yield unit(Kind.TEST, title or name, text=f"{name}!({row.strip()})", lower=lower)


def _skips(item: Item) -> Iterator[Term]:
    for node, predicate in (pair for each in item.lineage for pair in each.cfgs.items()):
        if predicate != "test":
            yield forms.at(node, "skip", Term("not", "", [condition(predicate)]))
    for node, attribute in item.attributes.items():
        if found := re.fullmatch(r"(?:cfg_attr\((.*?),\s*)?ignore\b(?:\s*=.*)?\W*", attribute, re.S):
            yield forms.at(node, "skip", condition(found[1]) if found[1] else TRUE)


def _test(item: Item, lowering: Lowering) -> Term:
    definition = lowering.function(item.node)
    params, body = definition.args
    for node, attribute in item.attributes.items():
        if re.match(r"(?:cfg_attr\(.*,\s*)?should_panic\b", attribute, re.S):
            expected = re.findall(r'"((?:[^"\\]|\\.)*)"', attribute.partition("should_panic")[2])
            body = _expecting_panic(forms.at(node, "try"), body, expected)
    if rows := [row for node in item.attributes if (row := _case(node, lowering))]:
        target = Term("tuple", "", [each.args[0] for each in params.args])
        body = forms.block([forms.at(item.node, "for", target, Term("list", "", rows), body, forms.EMPTY)])
    return native.placed(definition, "def", params, forms.block([*_skips(item), body]))


def _case(attribute: Node, lowering: Lowering) -> Term | None:
    """A row that rstest or test-case gives to the function."""
    found = re.fullmatch(
        r"#\[(?:test_)?case(?:::\w+)?\((.*?)(?:;\s*\"[^\"]*\"\s*)?\)\]", text(attribute), re.S
    )
    row = found and f"[{found[1].replace('=>', ',')}\n];"
    return (
        lowering.apart(row, forms.line(attribute), lambda body: lowering.value(parts(parts(body)[0])[0]))
        if row
        else None
    )


def _expecting_panic(cause: Term, body: Term, expected: list[str]) -> Term:
    """A failed assertion is a panic too, so none inside can fail such a test."""
    claims = [Term("raises", "", [_LAST, values.ANY_ERROR])]
    claims += (Term("cmp", "in", [native.string(each), Term("error", "", [_LAST])]) for each in expected)
    attempt = native.placed(cause, "try", forms.block([body]), NOTHING, forms.EMPTY, forms.EMPTY)
    return forms.block([attempt, *(native.placed(cause, "assert", each) for each in claims)])


def _doctests(item: Item) -> Iterator[Unit]:
    """An example that asserts nothing is prose to the rules."""
    *scope, name = "doc", *item.path
    for block in (each for each in blocks_of(item) if "assert" in each.code or "should_panic" in each.tags):
        fence = "```" + ",".join(sorted(block.tags))
        yield Unit(
            Kind.TEST,
            name,
            block.line,
            f"{fence}\n{block.code}",
            partial(_doctest, block, fence),
            scope=tuple(scope),
            testing=True,
            hidden="" if block.is_rust else "its block is not marked as Rust",
        )


def _doctest(block: Doctest, fence: str) -> Term:
    cause, lowering = Term("fence"), Lowering(block.code, testing=True)
    cause.line, cause.code = block.line, fence
    code = block.code + ("\n;main();" if re.search(r"\bfn main\(", block.code) else "")
    body = lowering.apart(code, block.line + 1, lowering.block)
    body = body or forms.block([native.placed(cause, "assert", Term("example", "", [opaque(block.code)]))])
    if "should_panic" in block.tags:
        body = _expecting_panic(cause, body, [])
    skips = [native.placed(cause, "skip", TRUE)] if block.tags & _IDLE_TAGS else []
    return native.placed(cause, "def", Term("params"), forms.block([*skips, body]))
