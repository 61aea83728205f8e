"""Go's imports. A file depends on those that define the names it uses, and a package is built as one."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from raebyesd.imports.readers import texts
from raebyesd.imports.readers.model import Links
from raebyesd.languages.facts import Role
from raebyesd.languages.go.layout import MANIFEST, folders_of, is_vendored, modules_in, role
from raebyesd.languages.memo import Memo
from raebyesd.trees import Tree

_QUOTED = r'"(?:[^"\\\n]|\\.)*"|`[^`]*`|\'(?:[^\'\\\n]|\\.)*\''
_COMMENT_OR_TEXT = re.compile(rf"//.*|/\*[\s\S]*?(?:\*/|\Z)|({_QUOTED})")
_IMPORTS = re.compile(r"\bimport\b\s*(\([^)]*|[^\n;]*)")
_SPEC = re.compile(r"""(?:([\w.]+)[ \t]*)?["`]([^"`]*)["`]""")
_NAMES = r"(\w+(?:, *\w+)*)"
_DECLARED = re.compile(rf"^(?:func|type|var|const) +{_NAMES}", re.M)
_GROUP = re.compile(r"^(?:type|var|const) *\(\n((?:[ \t].*\n|\n)*)", re.M)
_METHOD = re.compile(r"^func *\([^)\n]*?(\w+)(?:\[[^\]\n]*\])?\) *(\w+)", re.M)
# Through these, code can run or read any file of the project.
_LOADERS = re.compile(
    r"os/exec|plugin|go/(?:parser|build)|golang\.org/x/tools/.*|.*/(?:testscript|gexec|icmd)"
)


class _Facts(NamedTuple):
    package: str
    imports: tuple[tuple[str, str], ...]  # each with its alias, if it has one
    defines: frozenset[str]
    methods: frozenset[tuple[str, str]]  # each after its receiver's type
    words: frozenset[str]
    members: frozenset[tuple[str, str]]  # each name that follows a dot, after the word before it
    spawns: bool


_facts: Memo[_Facts] = Memo(3_000_000, lambda facts: len(facts.words) + len(facts.members) + 20)


def _scan(text: str | None) -> _Facts:
    code = _COMMENT_OR_TEXT.sub(lambda found: found[1] or " ", text or "")
    bare = re.sub(_QUOTED, '""', code)
    header = re.split(r"^(?:func|type|var|const)\b", code, maxsplit=1, flags=re.M)[0]
    imports = tuple(each for group in _IMPORTS.findall(header) for each in _SPEC.findall(group))
    grouped = (each for group in _GROUP.findall(bare) for each in re.findall(rf"^\t{_NAMES}", group, re.M))
    names = {name for each in (*_DECLARED.findall(bare), *grouped) for name in re.findall(r"\w+", each)}
    return _Facts(
        package="".join(re.findall(r"\bpackage\s+(\w+)", header)[:1]),
        imports=imports,
        defines=frozenset(names - {"_", "init", "main"}),
        methods=frozenset(_METHOD.findall(bare)),
        words=frozenset(re.findall(r"(?<![.\w])[^\W\d]\w*", bare.replace("...", " "))),
        members=frozenset(re.findall(r"(?<!\w)(\w*)\.\s*(?=([^\W\d]\w*))", bare)),
        spawns=text is None or any(_LOADERS.fullmatch(path) for _, path in imports),
    )


def steers(path: str) -> bool:
    return posixpath.basename(path) == MANIFEST


def is_traceable(path: str, tree: Tree) -> bool:
    if not texts.is_readable(path, tree) or is_vendored(path) or "/testdata/" in f"/{path}":
        return False
    bypasses = re.search(rb'//go:linkname|import "C"', tree.content(path))
    return not (bypasses or texts.is_named(path, tree, texts.GO) or texts.is_data_elsewhere(path, tree))


def may_read(path: str, tree: Tree) -> bool:
    return texts.is_embedded(path, tree) or texts.is_named(path, tree, texts.GO)


def links(tree: Tree) -> Mapping[str, Links]:
    paths = sorted(path for path in tree.entries if path.endswith(texts.GO))
    project = _Project({path: texts.scanned(_facts, _scan, path, tree) for path in paths}, modules_in(tree))
    # A ring among the files that are built together takes one edge a file, where all pairs would take many.
    rings = {path: files[at - 1] for files in project.units.values() for at, path in enumerate(files)}
    found = {}
    for path, facts in project.facts.items():
        folders = [
            posixpath.dirname(path),
            *(each for _, name in facts.imports for each in project.folders(name)),
        ]
        built = {file for folder in folders for file in project.units.get((folder, False), ())[:1]}
        found[path] = Links(
            role=role(path, tree) or Role.SUPPORT,
            defines=facts.defines | {name for _, name in facts.methods},
            imports=set(project.needs(path)) - {path},
            loads={rings[path], *built} - {path},
            names=frozenset(),
            guesses=frozenset(),
            spawns=facts.spawns,
        )
    return found


class _Project:
    def __init__(self, facts: Mapping[str, _Facts], modules: Sequence[tuple[str, str]]) -> None:
        self.facts = facts
        self._modules = modules
        self.units: dict[tuple[str, bool], list[str]] = defaultdict(list)
        self._definers: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._methods: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        for path, each in facts.items():
            folder, is_test = posixpath.dirname(path), path.endswith("_test.go")
            self.units[folder, is_test].append(path)
            for name in () if is_test else each.defines:
                self._definers[folder, name].append(path)
            for owner, name in () if is_test else each.methods:
                self._methods[folder, name].append((owner, path))

    def folders(self, name: str) -> Iterator[str]:
        return folders_of(name, self._modules)

    def needs(self, path: str) -> Iterator[str]:
        facts, home = self.facts[path], posixpath.dirname(path)
        for name in facts.words - facts.defines:
            yield from self._definers.get((home, name), ())
        for name in {name for _, name in facts.members}:
            yield from (file for owner, file in self._methods.get((home, name), ()) if owner in facts.words)
        for alias, folder in ((alias, each) for alias, name in facts.imports for each in self.folders(name)):
            files = self.units.get((folder, False), ())
            prefixes = {alias} if alias else {self.facts[each].package for each in files}
            used = facts.words if alias == "." else {name for word, name in facts.members if word in prefixes}
            yield from (
                files
                if alias == "_"
                else (f for name in used for f in self._definers.get((folder, name), ()))
            )
