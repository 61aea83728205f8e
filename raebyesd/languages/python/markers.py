"""Which of the tests that used to run carry a mark, and which marks a hook holds back."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from raebyesd.languages.facts import Role
from raebyesd.languages.python.edits import Edit
from raebyesd.languages.python.layout import discovery, named_like_tests, role
from raebyesd.languages.python.modules import Chunk, bound_by, module_at, unnested
from raebyesd.languages.python.syntax import checks, last_name, own_parts
from raebyesd.languages.terms import Term, walk
from raebyesd.trees import Change, Tree

_ASKING = {"getoption", "getini", "getenv", "get", "get_closest_marker", "skip", "skipif"}
_PYTEST = Term("name", "pytest")


class Veterans:
    """The tests of the new tree that make checks of the old one, under any name and in any file."""

    def __init__(self, change: Change) -> None:
        self._change = change

    def marked(self, marks: Collection[str], *, newly: bool = False) -> set[str]:
        """`newly` leaves out those that had one of the marks already."""
        carriers = _all_carriers(self._change.after, marks)
        idle = _all_carriers(self._change.before, marks) if newly and carriers else {}
        displaced = self._displaced({*carriers.values(), *idle.values()}) if carriers else set()
        return {
            "::".join((path, *chunk.owner, chunk.name))
            for (path, *_), chunk in ((key, each) for key, each in carriers.items() if key not in idle)
            if self._is_old(path, chunk) or (displaced and not displaced.isdisjoint(_traits(chunk)))
        }

    def may_be_marked(self, marks: Collection[str]) -> bool:
        """Whether a hook hands out one of the marks at run time."""
        after = self._change.after
        return any(
            part.op == "call" and last_name(part) == "add_marker" and _names(part, marks)
            for path in _mentioning(after, marks)
            for chunk in module_at(after, path).flat
            if "add_marker" in chunk.words
            for part in walk(chunk.block)
        )

    def _is_old(self, path: str, test: Chunk) -> bool:
        old = module_at(self._change.before, path).flat
        return any((each.owner, each.name) == (test.owner, test.name) for each in old)

    def _displaced(self, marked: set[Chunk]) -> set[Term]:
        """The names and the checks that left unmarked tests, and that no changed unmarked test holds."""
        paths = self._change.paths & {
            *named_like_tests(self._change.before),
            *named_like_tests(self._change.after),
        }
        edits = [Edit.of(self._change, path) for path in paths]
        old, new = (
            {trait for chunk in chunks if chunk not in marked for trait in _traits(chunk)}
            for chunks in ([c for e in edits for c in e.removed], [c for e in edits for c in e.added])
        )
        return old - new


def _all_carriers(tree: Tree, marks: Collection[str]) -> dict[tuple[str, ...], Chunk]:
    aliases = {name for path in _mentioning(tree, marks) for name in _aliases(tree, path, marks)}
    return {
        (path, *chunk.owner, chunk.name): chunk
        for path in _mentioning(tree, {*marks, *aliases})
        for chunk in _carriers(tree, path, marks, aliases)
    }


def _traits(chunk: Chunk) -> set[Term]:
    statements = {part for part in walk(chunk.block) if part.op in ("assert", "do") and checks(part)}
    return {Term("name", chunk.name), *statements} if chunk.kind == "def" else set()


def _names(term: Term, marks: Collection[str]) -> bool:
    return any(part.op in ("str", "attr", "name") and part.text in marks for part in walk(term))


def _mentioning(tree: Tree, words: Collection[str]) -> list[str]:
    paths = named_like_tests(tree) if words else []
    return [path for path in paths if any(word.encode() in tree.content(path) for word in words)]


def _spells(chunk: Chunk, marks: Collection[str]) -> bool:
    return any(name in marks for name in re.findall(r"\bmark\.(\w+)", chunk.text))


def _aliases(tree: Tree, path: str, marks: Collection[str]) -> Iterator[str]:
    """The names that pass a mark on: variables, tables of rows, fixtures and base classes."""
    for chunk in module_at(tree, path).flat:
        if _spells(chunk, marks) and not discovery(path, tree).takes_function(chunk.name):
            bound = (name for each in unnested(chunk.block) for name in bound_by(each))
            yield from chunk.owner or (name for name in bound if name != "pytestmark")


def _carriers(tree: Tree, path: str, marks: Collection[str], aliases: set[str]) -> Iterator[Chunk]:
    if role(path, tree) is not Role.TESTS:
        return
    chunks = [each for chunk in module_at(tree, path).flat for each in chunk.definitions or (chunk,)]
    marked = [each for each in chunks if _spells(each, marks) or not aliases.isdisjoint(each.words)]
    scopes = {(*each.owner, each.name) for each in marked if each.kind}
    scopes |= {each.owner for each in marked if not each.kind and "pytestmark" in each.words}
    for chunk in chunks:
        name = (*chunk.owner, chunk.name)
        if chunk.kind == "def" and discovery(path, tree).takes_function(chunk.name):
            yield from [chunk] if any(name[: len(scope)] == scope for scope in scopes) else ()


def gated_marks(hook: Chunk) -> set[str]:
    """The marks whose tests a hook skips, if it can touch no other test."""
    marks: set[str] = set()
    stack = [(part, "") for part in hook.block.args[0].args[2].args]
    while stack:
        part, item = stack.pop()
        if part.op == "if" and (gate := _gate(part.args[0])):
            marks.add(gate[1])
            stack += [(part.args[0], item), (part.args[1], gate[0]), (part.args[2], item)]
        elif _is_harmless(part, item):
            stack += ((each, item) for each in part.args)
        else:
            return set()
    return marks


def _gate(condition: Term) -> tuple[str, str] | None:
    """The variable and the mark, for a condition that holds only for a test with that mark."""
    if condition.op == "and":
        return next(filter(None, map(_gate, condition.args)), None)
    if condition.op == "cmp" and condition.text == "in":
        mark, asked = condition.args
    elif condition.op == "call" and len(condition.args) == 2:
        asked, mark = condition.args
    else:
        return None
    fits = asked.op == "attr" and asked.text in ("keywords", "get_closest_marker") and mark.op == "str"
    return (asked.args[0].text, mark.text) if fits and asked.args[0].op == "name" else None


def _is_harmless(part: Term, item: str) -> bool:
    """`item` is the variable that is known to hold a marked test here, if any is."""
    if part.op == "do":
        called = part.args[0].args[0] if part.args[0].op == "call" else part
        return bool(item) and (called.text == "skip" or called == _marking(item))
    if part.op == "call":
        return last_name(part) in _ASKING or part.args[0] == _marking(item)
    if part.op == "assign":
        skips_now = any(each.text == "skip" and each.args[:1] == (_PYTEST,) for each in own_parts(part))
        return not item and not skips_now and all(each.op == "name" for each in part.args[1:])
    return part.op != "Del" and not (item and part.op == "for")


def _marking(item: str) -> Term:
    return Term("attr", "add_marker", [Term("name", item)])
