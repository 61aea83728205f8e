"""Each JavaScript or TypeScript file's links to the others."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from raebyesd.imports.readers import texts
from raebyesd.imports.readers.javascript.resolve import Resolver, steers
from raebyesd.imports.readers.javascript.scan import Facts, scan
from raebyesd.imports.readers.model import Links
from raebyesd.languages.facts import Role
from raebyesd.languages.memo import Memo
from raebyesd.paths import folders_up
from raebyesd.rules.roles import role_of
from raebyesd.trees import Tree

_CONFIG = re.compile(
    r"(?:^|/)(?:[\w.-]+\.(?:config|conf|workspace|setup)(?:\.\w+)?|\.\w+rc|setupTests)\.\w+$"
)
_LOADED_UNASKED = re.compile(r"(?:^|/)(?:__mocks__|node_modules)/|\.d\.[cm]?ts$")
_ASSET = re.compile(r"\.(?:json|s?css|less|svg|png|jpe?g|gif|webp|woff2?|txt|ya?ml|wasm)(?:\?.*)?$")
# A runner's config may send an import anywhere.
_REDIRECTS = re.compile(r"moduleNameMapper|moduleDirectories|modulePaths|\balias\b|\bresolver\b")
_facts: Memo[Facts] = Memo(3_000_000, lambda facts: len(facts.imports) + len(facts.strings) + 20)


def _all_facts(tree: Tree) -> dict[str, Facts]:
    paths = (path for path in tree.entries if path.endswith(texts.JAVASCRIPT))
    return {path: texts.scanned(_facts, scan, path, tree) for path in paths}


def is_traceable(path: str, tree: Tree) -> bool:
    if not texts.is_readable(path, tree) or _CONFIG.search(path) or _LOADED_UNASKED.search(path):
        return False
    configs = (each for each in tree.entries if steers(each) or _CONFIG.search(each))
    if any(_REDIRECTS.search(tree.text(each)) for each in configs):
        return False
    return not (
        any(each.tests_itself for each in _all_facts(tree).values()) or texts.is_data_elsewhere(path, tree)
    )


def may_read(path: str, tree: Tree) -> bool:
    return texts.is_named(path, tree, texts.JAVASCRIPT)


def links(tree: Tree) -> Mapping[str, Links]:
    project = _Project(tree)
    return {path: project.links(path) for path in project.facts}


class _Project:
    def __init__(self, tree: Tree) -> None:
        self.facts = _all_facts(tree)
        self._tree = tree
        self._resolver = Resolver(tree)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._set_up: dict[str, set[str]] = defaultdict(set)  # what a run in a folder loads before any test
        for path in self.facts:
            self._by_name[posixpath.basename(path)].append(path)
            self._set_up[posixpath.dirname(path)].update([path] if _CONFIG.search(path) else ())
        for path in filter(steers, tree.entries):
            self._set_up[posixpath.dirname(path)].update(self._preloaded(path))

    def _preloaded(self, config: str) -> Iterator[str]:
        text = self._tree.text(config)
        flags = re.findall(r"(?:-r|--(?:require|import|file|loader))[ =]([^\s\"']+)", text)
        lists = re.findall(r'"(?:setupFiles\w*|globalSetup|testEnvironment)": *(\[[^\]]*|"[^"]*)', text)
        named = [text] if ".mocharc" in config else [*lists, *re.findall(r'"mocha": *(\{[^}]*)', text)]
        for word in (*flags, *(word for each in named for word in re.findall(r"[\w./-]+", each))):
            yield from self._resolver.at(texts.beside(config, word.lstrip("/")))

    def links(self, path: str) -> Links:
        own, role = self.facts[path], self._role(path)
        imports: set[str] = set()
        guesses = {self._start(each, path) for each in own.guesses}
        for specifier, names, _ in own.imports:
            files = self._resolver.files(specifier, path)
            imports.update(files, *(self._origins(name, file, set()) for file in files for name, _ in names))
            if not (files or _ASSET.search(specifier) or self._resolver.is_external(specifier)):
                guesses.add("")  # a build's output, a component, or an alias that only a bundler knows
        named = {file for text in own.strings for file in self._named(text, path)} - imports - {path}
        set_up = (self._set_up[folder] for folder in folders_up(path) if role is Role.TESTS)
        return Links(
            role=role,
            defines=own.defines,
            imports=imports - {path},
            loads=named.union(*set_up) - {path},
            names=named,
            guesses=guesses,
            spawns=own.spawns,
        )

    def _role(self, path: str) -> Role:
        # A runner's config may collect any file, so one that declares tests counts, whatever its name.
        if self.facts[path].declares_tests:
            return Role.TESTS
        return Role.SUPPORT if _CONFIG.search(path) else role_of(path, self._tree) or Role.SOURCE

    def _start(self, written: str, path: str) -> str:
        folder = texts.beside(path, posixpath.dirname(written)) if written.startswith(".") else "."
        return "" if folder.startswith(".") else f"{folder}/"

    def _named(self, text: str, path: str) -> list[str]:
        if text.startswith(("./", "../", "<rootDir>/")) and (
            found := self._resolver.files(text.replace("<rootDir>", "."), path)
        ):
            return found
        return self._by_name.get(posixpath.basename(text), []) or (
            self._resolver.files(text, path) if "/" in text else []
        )

    def _origins(self, name: str, file: str, seen: set[str]) -> Iterator[str]:
        """The files that define a name which `file` only passes on."""
        if file in seen or name in self.facts[file].defines or len(seen) > 200:
            return
        seen.add(file)
        for specifier, names, passes_on in self.facts[file].imports:
            for taken, given in names if passes_on else ():
                for source in self._resolver.files(specifier, file) if given in (name, "*") else ():
                    yield from [source] if given == name or name in self.facts[source].defines else ()
                    yield from self._origins(name if given == "*" else taken, source, seen)
