"""The declarations of a Go file, and which of them `go test` runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from raebyesd.languages.go.expressions import field
from raebyesd.languages.go.layout import is_test_code
from raebyesd.languages.go.statements import Lowering, specs
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.forms import line, parts, text
from raebyesd.languages.grammar.model import Kind, Unit
from raebyesd.languages.terms import NOTHING, Term

_COLLECTED = re.compile(r"(?:Test|Fuzz|Example)(?![a-z])")
_OUTPUT = re.compile(r"^\s*// *((?:unordered )?output):(.*(?:\n\s*//.*)*)\s*\}$", re.I | re.M)
_ONLY_T = re.compile(r"\(\s*\w+ \*testing\.T\s*\)")


def package_name(specifier: str) -> str:
    """What an import goes by if it has no alias, as far as its path tells."""
    return re.sub(r"^go-|[.-]go$|\.v\d+$", "", re.sub(r"/v\d+$", "", specifier).rpartition("/")[2])


def units(path: str, root: Node) -> Iterator[Unit]:
    whole, testing = text(root), is_test_code(path)
    for node in parts(root):
        if node.type == "import_declaration":
            yield from _imports(node)
        elif node.type in ("function_declaration", "method_declaration"):
            yield from _function(node, path, whole)
        elif node.type.endswith("_declaration"):
            for spec, place, name in specs(node):
                is_type = node.type == "type_declaration"
                lower = partial(_declared, spec, place, testing)
                yield Unit(
                    Kind.TYPE if is_type and not testing else Kind.VALUE, name, line(spec), text(spec), lower
                )
                yield from _members(spec, name) if is_type and not testing else ()


def _declared(spec: Node, place: int, testing: bool) -> Term:
    value = Lowering(spec, testing=testing).declared(spec, place)
    # One that starts empty is there to be set.
    return Term("held", "", [value]) if spec.type == "var_spec" and not field(spec, "value") else value


def _imports(node: Node) -> Iterator[Unit]:
    for each in parts(node):
        if each.type == "import_spec_list":
            yield from _imports(each)
        elif specifier := text(field(each, "path"))[1:-1]:
            name = text(field(each, "name")).replace(".", "*") or package_name(specifier)
            yield Unit(Kind.IMPORT, name, line(each), text(each), partial(Term, "import", specifier))


def _members(spec: Node, owner: str) -> Iterator[Unit]:
    inside = parts(field(spec, "type"))
    for member in (*inside, *(each for group in inside for each in parts(group))):
        if member.type in ("field_declaration", "method_elem"):
            for name in map(text, member.children_by_field_name("name")):
                yield Unit(Kind.TYPE, name, line(member), name, partial(Term, "slot", name), owner=owner)


def _function(node: Node, path: str, whole: str) -> Iterator[Unit]:
    name, code = text(field(node, "name")), text(node)
    receiver = re.sub(r"\[.*\]", "", text(field(node, "receiver")))
    owner = "".join(re.findall(r"\w+", receiver)[-1:])
    given = Term("given", f"suite:{owner}") if owner and is_test_code(path) else NOTHING

    def lower() -> Term:
        return Lowering(node, testing=is_test_code(path)).function(node, given)

    test = partial(Unit, Kind.TEST, line=line(node), text=code, lower=lower)
    if path.endswith("_test.go") and _COLLECTED.match(name) and name != "TestMain":
        if name.startswith("Example") and not owner:
            output = _OUTPUT.search(code)
            hidden = "" if output else "it has no output comment"
            yield test(name=name, lower=lambda: _example(node, lower(), output), hidden=hidden)
            return
        if runner := _suite_runner(owner, whole) if owner else name:
            yield test(name=runner)
            return
    elif path.endswith("_test.go") and not owner and _is_stray(node, name, whole):
        yield test(name=name, hidden="its name does not start with `Test`")
    # A method that leaves its receiver unnamed, or that an interface lists, is there to fit that interface.
    inherited = bool(owner) and (" " not in receiver or f"\n\t{name}(" in whole)
    declaration = not field(node, "body") or whole.startswith("// Code generated")
    yield Unit(
        Kind.FUNCTION,
        name,
        line(node),
        code,
        lower,
        owner=owner,
        inherited=inherited,
        declaration=declaration,
    )


def _is_stray(node: Node, name: str, whole: str) -> bool:
    """It has a test's signature, and nothing in its file calls it."""
    fits = _ONLY_T.fullmatch(text(field(node, "parameters"))) and not field(node, "result")
    return bool(fits) and len(re.findall(rf"(?<!// )\b{name}\b", whole)) == 1


def _suite_runner(owner: str, whole: str) -> str:
    """The test that hands a suite to testify: to `go test`, the suite's methods are its sub-tests."""
    tests = re.findall(r"^func (Test\w*)\((.*\n(?:[ \t].*\n|\n)*)", whole, re.M)
    return next((name for name, body in tests if "Run(" in body and re.search(rf"\b{owner}\b", body)), "")


def _example(node: Node, definition: Term, output: re.Match[str] | None) -> Term:
    if not output:
        return definition
    lines = [each.strip().removeprefix("//").strip() for each in output[2].strip().split("\n")]
    ordered = output[1].lower() == "output"
    expected = Term("str", "\n".join(lines if ordered else sorted(lines)).strip())
    check = Term("assert", "", [Term("cmp", "==", [Term("printed", output[1].lower(), [NOTHING]), expected])])
    check.line = line(node) + output.string.count("\n", 0, output.start(1))
    check.code = forms.quote(output[0].strip().removesuffix("}").strip())
    return forms.function(node, [], forms.block([*definition.args[1].args, check]))
