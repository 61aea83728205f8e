"""Finds the file that holds a test, which libtest knows only by its path within a crate."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from raebyesd.checks.drivers.session import Row
from raebyesd.checks.model import Result
from raebyesd.checks.runners.driving import result_of
from raebyesd.languages.rust import origin_of
from raebyesd.languages.rust.items import Item, Module, items_of, modules_of
from raebyesd.languages.rust.layout import files_of
from raebyesd.trees import Entry, Tree

_DOCTEST = re.compile(r"(.+?) - .*\(line (\d+)\)")


class _Disk(Mapping[str, Entry]):
    """The files of a folder, looked up as they are asked for. A file's digest is its path."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def __getitem__(self, path: str) -> Entry:
        if not os.path.isfile(self._root / path):
            raise KeyError(path)
        return Entry(0, path)

    def __iter__(self) -> Iterator[str]:
        return (file.relative_to(self._root).as_posix() for file in self._root.rglob("*") if file.is_file())

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Names:
    def __init__(self, root: Path) -> None:
        self._tree = Tree(_Disk(root), cache(lambda path: (root / path).read_bytes()))
        self._items = cache(lambda path: items_of(self._tree.content(path)))

    def results(self, rows: list[Row]) -> Iterator[Result]:
        doctests: dict[str, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in rows:
            if not row.name:
                yield from (result_of(row, path, path) for path in self._files_with_tests(row.place))
            elif doctest := _DOCTEST.fullmatch(row.name):
                path, line = os.path.normpath(os.path.join(row.place, doctest[1])), int(doctest[2])
                doctests[origin_of(path, self._tree.content(path), line)][line].append(row)
            else:
                names = [name.removeprefix("r#") for name in row.name.split("::")]
                yield result_of(row, *self._find(row.place, self._items(row.place), names))
        for origin, lines in doctests.items():
            for number, line in enumerate(sorted(lines), 1):
                yield from (result_of(row, f"{origin}[{number}]", origin, line) for row in lines[line])

    def _find(self, path: str, holder: Item, names: list[str]) -> tuple[str, str, int]:
        """The id, the origin and the line. A test that a macro made has no line."""
        found = []
        for item in (child for child in holder.children if child.name == names[0]):
            if item.kind == "function" and (item.is_test or not names[1:]):
                # rstest and its like turn one function into a module of cases.
                origin, case = "::".join((path, *item.path)), "::".join(names[1:])
                return f"{origin}[{case}]" if case else origin, origin, item.node.start_point.row + 1
            if item.kind == "mod" and names[1:] and item.body:
                found.append(self._find(path, item, names[1:]))
            elif item.kind == "mod" and names[1:]:
                found += (self._find(each, self._items(each), names[1:]) for each in self._files(item, path))
        if not found and names[1:]:
            # A macro such as `cfg_if!` may hold the `mod`.
            files = files_of(Module((*holder.path, names[0]), ()), path, self._tree)
            found += (self._find(each, self._items(each), names[1:]) for each in files)
        origin = "::".join((path, *holder.path, *names))
        return max(found, key=lambda each: bool(each[2]), default=(origin, origin, 0))

    def _files(self, declaration: Item, path: str) -> list[str]:
        return files_of(Module.of(declaration), path, self._tree)

    def _files_with_tests(self, crate: str) -> list[str]:
        files = [crate]
        for path in files:
            declarations = modules_of(self._items(path)).values()
            files += {each for item in declarations for each in self._files(item, path)}.difference(files)
        tested = (path for path in files if re.search(rb"\btest\b|```", self._tree.content(path)))
        return sorted(tested) or [crate]
