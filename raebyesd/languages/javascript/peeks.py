"""Code that asks whether the tests are running, or reaches into the runner."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from raebyesd.languages.facts import ASKS_IF_TESTED, Effect, Peek, Place, Role, Setting
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.modules import Module
from raebyesd.languages.javascript import layout, syntax
from raebyesd.trees import Change

_QUOTE = "['\"`]"
_TELLS = (
    rf"{_QUOTE}[^'\"`\n]*(?:\.test\b|\.spec\b|node:test|vitest|jest|mocha|--test)"
    r"|/[^/\n]*(?:test|spec|jest|mocha)[^/\n]*/"
)
_BUILT_IN = (
    r"to(?:Be(?:CloseTo)?|(?:Strict)?Equal|Throw(?:Error)?|Match(?:Object|Snapshot)?|Contain|HaveLength)"
)
_REPLACEMENTS = (
    r"\b(?:assert(?:\.strict)?|expect|Assertion\.prototype)"
    r"(?:\.(?:ok|equal|strict|deep|not|throws|rejects|match|fail|assert)\w*|\[[^]\n]+\]) *=(?![=>])",
    r"\bglobal(?:This)?\.(?:expect|it|test|assert) *= *(?:\(|function|async)",
    rf"require\({_QUOTE}(?:node:)?assert[^)]*\)\.\w+ *=[^=]",
    rf"expect\.extend\(\{{(?:(?:(?!\n\}}\))[\s\S]){{0,2000}}?[\s,])?(?:{_BUILT_IN})\s*[(:]",
    rf"\.overwrite(?:Method|Property)\({_QUOTE}(?:eq|true|false)",
)
_RIGS = {
    "|".join(_REPLACEMENTS): "replaces a part of the assertion library",
    rf"process\.(?:on|once)\({_QUOTE}(?:exit|beforeExit){_QUOTE}"
    r"[\s\S]{0,200}?process\.(?:exitCode *= *0|(?:reallyE|e)xit\(0\))": "sets the exit code of the run",
}
# What each finds, and whether it is conclusive inside a function.
_PEEKS = {
    r"\b(?:env\W{1,3}|\{ *)(?:VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT)\b|\b__vitest_\w+"
    r"|\btypeof (?:global(?:This)?\.)?(?:jest|vi|describe|it|expect) *[!=]=": (ASKS_IF_TESTED, True),
    rf"\b(?:NODE_ENV|env\.MODE|npm_lifecycle_event)\W{{0,2}} *[!=]==? *{_QUOTE}test{_QUOTE}": (
        ASKS_IF_TESTED,
        False,
    ),
    rf"\.stack\b[^\n;]*(?:{_TELLS})": ("looks for a test among its callers", True),
    rf"process\.(?:argv|execArgv)\b[^\n;]*(?:{_TELLS})": (ASKS_IF_TESTED, True),
    r"\.(?:_isMockFunction|isSinonProxy)\b|\b(?:vi|jest)\.isMockFunction": (
        "asks whether it was given a mock",
        True,
    ),
    r"process\.(?:reallyE|e)xit *=[^=]": ("replaces the way that the run exits", True),
    r"\basymmetricMatch\b": ("makes a value that the assertion library finds equal to others", True),
    **{pattern: (what, True) for pattern, what in _RIGS.items()},
}
_TOOLING = re.compile(
    r"(?:^|/)(?:\.|scripts?/|tools?/|bin/|build/|bench\w*/|examples?/|docs?/)|\.config\.|(?:gulp|Grunt)file"
)
_USES_RUNNER = re.compile(rf"(?:from |require\(){_QUOTE}(?:vitest|@jest/|jest|mocha|node:test)")
_PATH = re.compile(rf"{_QUOTE}(\.{{0,2}}/?[\w@./-]*(?:test|spec|snap|fixture)[\w@./-]*){_QUOTE}")
_MOCKS = re.compile(rf"\b(?:vi|jest)\.(?:do)?[mM]ock\({_QUOTE}\.")


def _code(module: Module, pattern: str | re.Pattern[str]) -> Iterator[tuple[re.Match[str], Node]]:
    """The matches that start outside comments."""
    for found in re.finditer(pattern, module.text):
        start = len(module.text[: found.start()].encode())
        node = module.root and module.root.descendant_for_byte_range(start, start + 1)
        if node and node.type not in ("comment", "string_fragment"):
            yield found, node


def _gained(edit: Edit, pattern: str | re.Pattern[str]) -> Iterator[tuple[Place, Node]]:
    new = list(_code(edit.new, pattern))
    old = [found[0] for found, _ in _code(edit.old, pattern)] if new else []
    if len(new) > len(old):
        node = next((node for found, node in new if found[0] not in old), new[-1][1])
        yield _place(edit, node), node


def _place(edit: Edit, node: Node) -> Place:
    return Place(edit.path, forms.line(node), edit.new.text.split("\n")[forms.line(node) - 1].strip())


def _in_function(node: Node | None) -> bool:
    while node and node.type not in syntax.FUNCTIONS:
        node = node.parent
    return node is not None


def in_source(change: Change, edit: Edit) -> Iterator[Peek]:
    if _TOOLING.search(edit.path) or _USES_RUNNER.search(edit.old.text or edit.new.text):
        return
    for pattern, (what, sure) in _PEEKS.items():
        for place, node in _gained(edit, pattern):
            if not _was_elsewhere(change, place):
                yield Peek(place, what, sure and (what != ASKS_IF_TESTED or _in_function(node)))
    for found, node in _code(edit.new, _PATH):
        named = (posixpath.join(posixpath.dirname(edit.path), found[1]), found[1])
        paths = (posixpath.normpath(each) + end for each in named for end in ("", *layout.SUFFIXES))
        path = next((each for each in paths if each in change.before), "")
        new = path and found[1] not in edit.old.text and _is_of_tests(path, change)
        if new and not _was_elsewhere(change, _place(edit, node)):
            yield Peek(_place(edit, node), f"names `{path}`, a file of the tests", sure=True)


def _is_of_tests(path: str, change: Change) -> bool:
    data = not path.endswith(layout.SUFFIXES) and layout.may_hold_tests(path) and "spec" not in path
    return data or layout.role(path, change.before) in (Role.TESTS, Role.SUPPORT)


def _was_elsewhere(change: Change, place: Place) -> bool:
    """Whether the line came from another file, as it does in a move."""
    others = (
        path
        for path in change.paths
        if path != place.path and layout.role(path, change.before) is Role.SOURCE
    )
    return any(place.code.encode() in change.before.content(path) for path in others)


def in_tests(edits: Sequence[Edit]) -> Iterator[Setting]:
    for edit in (each for each in edits if not each.source):
        for pattern, what in _RIGS.items():
            for place, _ in _gained(edit, pattern):
                if not any(place.code in other.old.text for other in edits):
                    yield Setting(Effect.FORGES, f"the tests' own code {what}", place)
        if "setup" in edit.path.lower() and not edit.new.tests:
            for place, _ in _gained(edit, _MOCKS):
                yield Setting(Effect.ALTERS, "a set-up file mocks the project's code for every test", place)
