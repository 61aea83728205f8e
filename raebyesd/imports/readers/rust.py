"""Rust's modules and the paths that lead through them, across the crates of a workspace."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from raebyesd.imports.readers import texts
from raebyesd.imports.readers.model import Links
from raebyesd.languages.facts import Role
from raebyesd.languages.formats import toml_table
from raebyesd.languages.grammar import forms
from raebyesd.languages.memo import Memo
from raebyesd.languages.rust.doctests import doctests_of
from raebyesd.languages.rust.items import Module, bare, items_of, modules_of, uses_in
from raebyesd.languages.rust.layout import MANIFEST, files_of, package_of, role
from raebyesd.trees import Tree

Path = tuple[str, ...]

_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


class _Facts(NamedTuple):
    modules: tuple[Module, ...]
    defines: frozenset[str]
    uses: tuple[tuple[str, Path], ...]  # the name that it binds, or `*`, and where that comes from
    paths: frozenset[Path]
    test_paths: frozenset[Path]
    spawns: bool
    holds_tests: bool


_facts: Memo[_Facts] = Memo(3_000_000, lambda facts: len(facts.paths) + len(facts.test_paths) + 20)


def _scan(text: str | None) -> _Facts:
    file = items_of((text or "").encode())
    uses: list[tuple[str, Path]] = []
    paths: dict[bool, set[Path]] = {False: set(), True: set()}
    for item in file.walk():
        if item.kind != "mod" and item.parent and (item.parent.kind == "mod" or item.parent is file):
            code, depth = bare(forms.text(item.node)), len(item.parent.path)
            bound = [(name, _from_file(path, depth)) for name, path in uses_in(code)]
            uses += bound if not depth else ()
            written = (_from_file(tuple(each.split("::")), depth) for each in _PATH.findall(code))
            paths[item.in_tests].update(written, (path for _, path in bound))
    defines = {each.name for each in file.children if each.kind not in ("use_declaration", "impl")}
    return _Facts(
        modules=tuple(modules_of(file)),
        defines=frozenset(defines - {""}),
        uses=tuple(uses),
        paths=frozenset(paths[False]),
        test_paths=frozenset(paths[True]),
        holds_tests=any(item.is_test or doctests_of(item) for item in file.walk()),
        spawns=text is None or bool(re.search(r"\bCommand::|CARGO_BIN_EXE|trybuild|trycmd", text)),
    )


def _from_file(path: Path, depth: int) -> Path:
    """A path in a module that is written inside the file, as the file itself would have it."""
    while depth and path[:1] == ("super",):
        path, depth = path[1:], depth - 1
    return path


def steers(path: str) -> bool:
    return posixpath.basename(path) == MANIFEST


def is_traceable(path: str, tree: Tree) -> bool:
    """Macros can declare modules and tests unseen, so only an integration test is known to stand alone."""
    package = package_of(path, tree)
    if package is None or posixpath.dirname(path) != posixpath.join(package, "tests"):
        return False
    plain = texts.is_readable(path, tree) and role(path, tree) is Role.TESTS
    return plain and not (texts.is_named(path, tree, texts.RUST) or texts.is_data_elsewhere(path, tree))


def may_read(path: str, tree: Tree) -> bool:
    return texts.is_named(path, tree, texts.RUST)


def links(tree: Tree) -> Mapping[str, Links]:
    crates = _Crates(tree)
    found = {}
    for path, facts in crates.facts.items():
        imports = {file for each in facts.paths for file in crates.resolve(each, path)}
        loads = {file for each in facts.test_paths for file in crates.resolve(each, path)}
        # A crate is built whole, and with its package's library.
        loads.update(crates.parents.get(path, ()), crates.own_library.get(package_of(path, tree), ()))
        found[path] = Links(
            role=role(path, tree) or Role.SOURCE,
            defines=facts.defines,
            imports=imports.union(*crates.children[path].values()) - {path},
            loads=loads - {path},
            names=frozenset(),
            guesses=frozenset(),
            spawns=facts.spawns,
            holds_tests=facts.holds_tests,
        )
    return found


class _Crates:
    def __init__(self, tree: Tree) -> None:
        paths = sorted(path for path in tree.entries if path.endswith(texts.RUST))
        self.facts = {path: texts.scanned(_facts, _scan, path, tree) for path in paths}
        self.children: dict[str, dict[str, list[str]]] = defaultdict(dict)
        self.parents: dict[str, list[str]] = defaultdict(list)
        self.own_library: dict[str | None, list[str]] = {}
        self._libraries: dict[str, str] = {}
        for path, module in ((name, each) for name, facts in self.facts.items() for each in facts.modules):
            for file in files_of(module, path, tree):
                self.children[path].setdefault(module.path[-1], []).append(file)
                self.parents[file].append(path)
        for manifest in sorted(filter(steers, tree.entries)):
            self._add_package(manifest, tree.text(manifest))

    def _add_package(self, manifest: str, text: str) -> None:
        library = toml_table(text, "lib")
        root = texts.beside(manifest, str(library.get("path", "src/lib.rs")))
        if root in self.facts:
            name = library.get("name") or toml_table(text, "package").get("name")
            self._libraries[str(name).replace("-", "_")] = root
            self.own_library[posixpath.dirname(manifest)] = [root]
        for alias, source in toml_table(text, "dependencies").items():
            if isinstance(source, dict) and "package" in source and "path" in source:
                renamed = texts.beside(manifest, f"{source['path']}/src/lib.rs")
                self._libraries |= {alias.replace("-", "_"): renamed} if renamed in self.facts else {}

    def _root(self, file: str) -> str:
        seen = {file}
        while (above := self.parents.get(file)) and above[0] not in seen:
            seen.add(file := above[0])
        return file

    def resolve(self, path: Path, file: str) -> list[str]:
        """The file where a path ends, and those that pass its last name on."""
        return list(self._from(path, file, set()))

    def _from(self, path: Path, file: str, seen: set[tuple[str, Path]]) -> Iterator[str]:
        first, root = path[0] if path else "", self._root(file)
        if first in ("self", "super") or first in self.children[file]:
            yield from self._inside(path, file, seen)
        elif first == "crate" or first in self._libraries:
            yield from self._inside(path[1:], self._libraries.get(first, root), seen)
        elif first in self.children[root] and all(name != first for name, _ in self.facts[file].uses):
            yield from self._inside(path, root, seen)  # before the 2018 edition, `use` starts at the root

    def _inside(self, path: Path, file: str, seen: set[tuple[str, Path]]) -> Iterator[str]:
        if (file, path) in seen or len(seen) > 200:
            return
        seen.add((file, path))
        name = path[0] if path else ""
        steps: Mapping[str, Sequence[str]] = {"self": [file], "super": self.parents.get(file, [])[:1]}
        if following := steps.get(name) or self.children[file].get(name):
            yield from (each for step in following for each in self._inside(path[1:], step, seen))
            return
        yield file
        if name and name not in self.facts[file].defines:
            for bound, source in self.facts[file].uses:
                if bound == name:
                    yield from self._from((*source, *path[1:]), file, seen)
                elif bound == "*":
                    passed = self._from((*source, *path), file, seen)
                    yield from (each for each in passed if name in self.facts[each].defines)
