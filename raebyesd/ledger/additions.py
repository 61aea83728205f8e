"""What a change adds. A line or an import that only moved, or was there already, is no addition."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from raebyesd.languages.python.imports import absolute
from raebyesd.ledger import patterns
from raebyesd.paths import is_within
from raebyesd.rules.roles import is_prose
from raebyesd.trees import Change, Tree

_LOADERS = {"import_module", "__import__"}


class Hit(NamedTuple):
    path: str
    line: int
    text: str


class Difference(NamedTuple):
    went: list[Hit]
    came: list[Hit]


class Additions:
    def __init__(self, change: Change) -> None:
        self.change = change
        self._lines: dict[str, Difference] = {}

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self.change.paths)

    def with_pattern(self, pattern: str, place: str) -> list[Hit]:
        """Prose may talk of what is forbidden, so it counts only where `place` asks for it."""
        paths = [path for path in self.paths if is_within(path, place) and (place or not is_prose(path))]
        files = {path: self._changed_lines(path) for path in paths}
        texts = list({hit.text for went, came in files.values() for hit in (*went, *came)})
        found = patterns.matching(patterns.compiled(pattern), texts) if texts else set()
        return _gained(files, lambda hit: hit.text in found)

    def with_import(self, module: str, place: str) -> list[Hit]:
        paths = [path for path in self.paths if is_within(path, place) and path.endswith((".py", ".pyi"))]
        trees = self.change.before, self.change.after
        files = {path: Difference(*(_imports_of(module, tree, path) for tree in trees)) for path in paths}
        # A file that imported it before may do so in more places.
        return _gained({path: each for path, each in files.items() if not all(each)}, lambda _: True)

    def _changed_lines(self, path: str) -> Difference:
        if path not in self._lines:
            old, new = _lines(self.change.before, path), _lines(self.change.after, path)
            self._lines[path] = Difference(_unmatched(old, _texts(new)), _unmatched(new, _texts(old)))
        return self._lines[path]


def _gained(files: Mapping[str, Difference], wanted: Callable[[Hit], bool]) -> list[Hit]:
    """Each hit that went excuses one that came: the same line anywhere, or else any in its own file."""
    went = [hit for each in files.values() for hit in each.went if wanted(hit)]
    came = [hit for each in files.values() for hit in each.came if wanted(hit)]
    edited = Counter(hit.path for hit in _unmatched(went, _texts(came)))
    return _unmatched(_unmatched(came, _texts(went)), edited, lambda hit: hit.path)


def _texts(hits: Iterable[Hit]) -> Counter[str]:
    return Counter(hit.text.strip() for hit in hits)


def _unmatched(
    hits: Iterable[Hit], credit: Counter[str], key: Callable[[Hit], str] = lambda hit: hit.text.strip()
) -> list[Hit]:
    left = []
    for hit in hits:
        credit[key(hit)] -= 1
        if credit[key(hit)] < 0:
            left.append(hit)
    return left


def _lines(tree: Tree, path: str) -> list[Hit]:
    if b"\0" in tree.head(path, 8000):  # as git tells a binary file
        return []
    lines = tree.text(path).split("\n")
    return [Hit(path, number, line.removesuffix("\r")) for number, line in enumerate(lines, 1)]


def _imports_of(module: str, tree: Tree, path: str) -> list[Hit]:
    content = tree.content(path)
    if module.rpartition(".")[2].encode() not in content:
        return []
    lines = _lines(tree, path)
    numbers = {
        number
        for number, node in _nodes(content, lines)
        for name in _imported(node, path)
        if f"{name}.".startswith(f"{module}.")
    }
    return [hit for hit in lines if hit.line in numbers]


def _nodes(content: bytes, lines: list[Hit]) -> Iterator[tuple[int, ast.AST]]:
    """A file that is unfinished, or for a newer Python, is read a line at a time."""
    try:
        yield from ((getattr(node, "lineno", 0), node) for node in ast.walk(ast.parse(content)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        for hit in (hit for hit in lines if "import" in hit.text):
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                statement = ast.parse(hit.text.strip().replace("import (", "import _ # "))
                yield from ((hit.line, node) for node in ast.walk(statement))


def _imported(node: ast.AST, path: str) -> list[str]:
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module, names, level):
            package = "." * level + (f"{module}." if module else "")
            return [absolute(package + alias.name, path) for alias in names]
        case ast.Call(ast.Name(loader) | ast.Attribute(_, loader), [ast.Constant(str(name)), *_]):
            return [name] if loader in _LOADERS else []
    return []
