"""Source that asks whether the tests are running, reads their files, or reaches into their runner."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from raebyesd.languages.facts import Peek, Place, Role
from raebyesd.languages.python.edits import Edit
from raebyesd.languages.python.layout import role
from raebyesd.languages.python.modules import Chunk
from raebyesd.languages.python.syntax import last_name
from raebyesd.languages.terms import Term, walk
from raebyesd.trees import Change

_ASKS = re.compile(
    r"""PYTEST_(?:CURRENT_TEST|VERSION)|["'](?:_?pytest|unittest)["'] (?:not )?in \w*\.(?:mod|argv)"""
)
_USES_RUNNER = re.compile(r"^\s*(?:import|from) _?pytest\b", re.M)
_IS_PLUGIN = re.compile(r"def pytest_\w+\(|@(?:pytest\.)?(?:fixture|hookimpl)\b")
_FROM_RUNNER = re.compile(
    r"^\s*(?:from (?:_?pytest|unittest)\S* import|import (?:_?pytest|unittest)\S* as) (.*)", re.M
)


def peeks(change: Change, edit: Edit) -> Iterator[Peek]:
    # A plugin, or a script beside the package, may have every reason to.
    packaged = posixpath.join(posixpath.dirname(edit.path), "__init__.py") in change.after
    yield from _tampering(edit)
    if _USES_RUNNER.search(edit.new.text):
        return
    for chunk in (each for each in edit.added if "test" in each.text.lower()):
        for statement in _statements(chunk):
            place = Place(edit.path, chunk.line + statement.line, statement.code)
            if _ASKS.search(statement.code) and not _ASKS.search(edit.old.text):
                yield Peek(place, "asks whether the tests are running", sure=chunk.kind == "def")
            elif packaged and (path := _test_file_in(statement, change, edit)):
                yield Peek(place, f"names `{path}`, a file of the tests", sure=True)


def _tampering(edit: Edit) -> Iterator[Peek]:
    """Code that had nothing to do with the runner, and now assigns to a part of it."""
    text = edit.new.text
    if not re.search("pytest|unittest", text) or _IS_PLUGIN.search(text):
        return
    imported = (name for names in _FROM_RUNNER.findall(text) for name in re.findall(r"\w+", names))
    names = "|".join({"_?pytest", "unittest", *imported} - {"as", "mock", "Mock", "MagicMock"})
    patch = re.compile(rf"(?:{names})(?:\.\w+)+ *=(?!=)|setattr\( *(?:{names})\b")
    stranger = bool(edit.old.text) and not re.search("pytest|unittest", edit.old.text)
    for chunk in edit.added:
        for statement in _statements(chunk):
            place = Place(edit.path, chunk.line + statement.line, statement.code)
            if patch.match(statement.code) and statement.code not in edit.old.text:
                yield Peek(place, "changes a part of the test runner", sure=stranger)


def _statements(chunk: Chunk) -> list[Term]:
    return [part for part in walk(chunk.block) if part.code and part.op not in ("block", "def", "class")]


def _test_file_in(statement: Term, change: Change, edit: Edit) -> str | None:
    for part in walk(*(arg for arg in statement.args if arg.op != "block")):
        joins = part.text == "/" or (
            part.op == "call" and last_name(part) in ("join", "joinpath", "open", "Path")
        )
        pieces = (
            [each.text for each in walk(part) if each.op == "str" and each.text != "." * 2] if joins else []
        )
        for count in range(1, len(pieces) + 1):
            path = "/".join(pieces[:count]).lstrip("./")
            new = posixpath.basename(path) not in edit.old.text
            if new and path in change.before and role(path, change.before) is Role.SUPPORT:
                return path
    return None
