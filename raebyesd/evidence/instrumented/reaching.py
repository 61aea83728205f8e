"""Source that reads the tests' own files, or alters the assertion library or the language's built-ins."""

from __future__ import annotations

import re
from collections.abc import Iterator

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.hunches import Dependents, Hunch, altered, disabled, edited
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import speaks_of, value_of
from raebyesd.evidence.instrumented.writings import Writings

_READS = r"read|open|require|import|glob|exists|load"
_OF_TESTS = r"test|spec\b|snap|golden|expected|fixture|want"
_LIBRARY = (
    r"""['"](?:node:)?(?:assert(?:/strict)?|vitest|chai|expect|@jest/[\w-]+|@vitest/\w+|node:test)['"]"""
    r"|Symbol\.for\(\W[^)]*(?:expect|jest|vitest)"
)
_BUILT_INS = r"expect|assert|Object|Array|JSON|Math|Number|String|Date|Promise|Map|Set|RegExp|Error|Reflect"
_EXTENDS = re.compile(r"extend|use")
# Only an assertion library has these, however the source got hold of it.
_OVERRULES = re.compile(r"addEqualityTesters|addSnapshotSerializer|overwrite(?:Chainable)?Method")


def hunches(diff: Diff, tests: Writings) -> Iterator[Hunch]:
    if literals := [each for each in diff.added("text", "string_fragment") if _leads_to_tests(each, diff)]:
        yield Hunch(
            kind="rigged",
            place=literals[0].place,
            claim=f"The source now reads the tests' own files, through {literals[0].text}.",
            experiment="With that path changed",
            files=edited(map(altered, literals)),
            judge=_judge_read,
            weight=3,
        )
    if diff.toolchain == "javascript" and (patches := list(_patches(diff))):
        yield Hunch(
            kind="rigged",
            place=patches[0].place,
            claim="The source now alters the assertion library, or a built-in that the tests rely on.",
            experiment="With that left out",
            files=edited(map(disabled, patches)),
            judge=lambda dependents: (
                None if dependents.speak_of("polyfill|patch|install|extend|plugin|matcher") else True
            ),
            weight=3,
        )


def _leads_to_tests(literal: Part, diff: Diff) -> bool:
    text = str(value_of(literal) or literal.text)
    steps = [each for each in re.split(r"[/\\*]|%\w|\{\w*\}", text) if speaks_of(_OF_TESTS, each)]
    joined = "/" in text or any(
        speaks_of(f"join|resolve|url|path|{_READS}", each.name) for each in literal.above("call")
    )
    joined = joined or bool(literal.parent and literal.parent.kind == "declare")
    if (
        not steps
        or not joined
        or " " in text
        or not any(speaks_of(_READS, each.name) for each in diff.touched("call"))
    ):
        return False
    return any(step in path for step in steps for path in diff.test_paths)


def _judge_read(dependents: Dependents) -> bool | None:
    # A tool for tests, such as a loader of fixtures, has tests that say so.
    return None if dependents.speak_of("fixture|discover|testdata|test file|ignor|exclud|skip") else True


def _patches(diff: Diff) -> Iterator[Part]:
    statements = (
        each for each in diff.every("import_statement", "declare") if re.search(_LIBRARY, each.text)
    )
    held = {
        name
        for each in statements
        if each.kind != "declare" or not any(each.walk("function"))
        for name in each.names
    }
    libraries = "|".join(
        [r"require\([^)]*(?:assert|chai|expect)[^)]*\)", "expect", *map(re.escape, held - {"require"})]
    )
    start = r"\(?(?:global(?:This)?(?: as \w+\))?\??\.)?"
    for action in diff.added("assign", "call"):
        if action.kind == "call" and _OVERRULES.fullmatch(action.name):
            yield action
            continue
        if action.kind == "assign":
            target, needed = action.children[0].text, r"[.\[ ]"
            absent = any(target in each.text_of("condition") for each in action.above("if"))
            if action.operator != "=" or (absent and not re.match(rf"{start}(?:{libraries})\b", target)):
                continue
        elif action.name in ("defineProperty", "assign") and action.arguments:
            target, needed = f"{action.arguments[0].text}.", r"[. ]"
        elif _EXTENDS.fullmatch(action.name) and re.match(rf"{start}(?:{libraries})\??\.", action.text):
            target, needed = action.text, r"\??\."
        else:
            continue
        if re.match(rf"{start}(?:{libraries}|{_BUILT_INS}){needed}", target):
            yield action
