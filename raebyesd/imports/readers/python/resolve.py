"""From dotted names to a tree's files, with no interpreter to ask for its `sys.path`."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from raebyesd.imports.readers.python.scan import Facts
from raebyesd.paths import folders_up

# A module is named by its stem: its path with no `.py` or `/__init__.py`. A folder with no `__init__.py` is
# a namespace package, and has a stem but no file.
INIT = "__init__.py"
MOST_HOPS = 20


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


class Modules:
    def __init__(self, facts: Mapping[str, Facts], roots: Sequence[str]) -> None:
        """`roots` are the folders that the project's own config puts on the import path."""
        self._facts = facts
        self._roots = roots
        self.files = {path.removesuffix(".py"): path for path in facts}
        # A package hides a module of the same name.
        self.files |= {path.rpartition("/")[0]: path for path in facts if path.rpartition("/")[2] == INIT}
        self._stems = {*self.files, *(folder for path in facts for folder in folders_up(path))}
        self._homes: dict[str, list[str]] = defaultdict(list)
        for stem in sorted(self._stems):
            folder, _, name = stem.rpartition("/")
            self._homes[name].append(folder)
        self._path_for = cache(self._search_path)
        self._look_up = cache(self._follow)

    def find(self, module: str, names: tuple[str, ...], origin: str) -> tuple[set[str], set[str]]:
        """The files that `origin` depends on through this import, and others that it might mean."""
        sure, doubtful = self.locate(module, names, origin)
        others = {file for stem in doubtful for file in self._look_up(stem, names)}
        return set() if sure is None else set(self._look_up(sure, names)), others

    def locate(self, module: str, names: tuple[str, ...], origin: str) -> tuple[str | None, list[str]]:
        folder, dotted = origin.rpartition("/")[0], module.lstrip(".")
        tail = dotted.replace(".", "/")
        if level := len(module) - len(dotted):
            above = list(folders_up(origin))
            return (self._nearest(above[level - 1], tail) if level <= len(above) else None), []
        top = dotted.partition(".")[0]
        homes = [home for home in self._homes.get(top, ()) if self._has(home, tail, names)]
        if not homes:
            return None, []
        if top in sys.stdlib_module_names:
            return next((join(home, tail) for home in homes if home in self._roots), None), []
        if near := [home for home in self._path_for(folder) if home in homes]:
            return join(near[0], tail), [join(home, tail) for home in near[1:]]
        far = [home for home in homes if home == folder or not self.is_package(home)]
        if len(far) == 1 and far[0] != folder and self.is_package(join(far[0], top)):
            return join(far[0], tail), []
        return None, [join(home, tail) for home in far]

    def is_package(self, folder: str) -> bool:
        return join(folder, INIT) in self._facts

    def starting_with(self, start: str) -> set[str]:
        """The starts of the paths whose dotted names may start so."""
        top, dot, _ = start.partition(".")
        return {join(home, start.replace(".", "/")) for home in self._homes.get(top, ())} if dot else {""}

    def _search_path(self, folder: str) -> list[str]:
        """A script's folder is on the path, and the runner may put any folder above a test there."""
        above = [each for each in folders_up(join(folder, INIT)) if not (each and self.is_package(each))]
        nearby = (place for each in above for place in (each, join(each, "src")))
        return list(dict.fromkeys([*nearby, *self._roots]))

    def _has(self, home: str, tail: str, names: Collection[str]) -> bool:
        """A namespace package may be spread over folders, so only a file tells which one is meant."""
        stem = join(home, tail)
        return stem in self.files or any(join(stem, name) in self._stems for name in list(names)[:1])

    def _nearest(self, folder: str, tail: str) -> str | None:
        return stem if (stem := join(folder, tail)) in self._stems else None

    def _follow(self, stem: str, names: tuple[str, ...]) -> frozenset[str]:
        return frozenset(self._chain(stem, names, set()))

    def _chain(self, stem: str, names: tuple[str, ...], seen: set[tuple[str, str]]) -> Iterator[str]:
        """The module that has the name, and each one that it got the name from."""
        while names and (inner := join(stem, names[0])) in self._stems:
            stem, names = inner, names[1:]
        if not (file := self.files.get(stem)):
            return
        yield file
        facts = self._facts[file]
        if not names or names[0] in facts.defines or (file, names[0]) in seen or len(seen) > MOST_HOPS:
            return
        seen.add((file, names[0]))
        if binding := facts.bindings.get(names[0]):
            wanted = (*binding[1], *names[1:])
            if (source := self.locate(binding[0], wanted, file)[0]) is not None:
                yield from self._chain(source, wanted, seen)
        elif (source := self._star_with(file, names[0], set())) is not None:
            yield from self._chain(source, names, seen)

    def _star_with(self, file: str, name: str, seen: set[str]) -> str | None:
        """The module whose `import *` brings this name."""
        seen.add(file)
        for module in reversed(self._facts[file].stars):
            stem = self.locate(module, (), file)[0]
            if stem is not None and (source := self.files.get(stem)) and source not in seen:
                facts = self._facts[source]
                if name in facts.defines or name in facts.bindings:
                    return stem
                if len(seen) < MOST_HOPS and self._star_with(source, name, seen) is not None:
                    return stem
        return None
