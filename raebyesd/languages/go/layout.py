"""Which files of a Go module are tests, which support them, and which `go test ./...` leaves out."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from raebyesd.languages.facts import Role
from raebyesd.paths import nearest_with
from raebyesd.trees import Tree

MANIFEST = "go.mod"
_DATA = re.compile(r"(?:^|/)(?:testdata|__snapshots__|\.snapshots)/|\.golden(?:\.\w+)?$")
_HELPERS = re.compile(r"(?:^|/)(?:test_?(?:utils?|helpers?|support|kit|lib)|tests?)/")
_modules: WeakKeyDictionary[Tree, list[tuple[str, str]]] = WeakKeyDictionary()


def modules_in(tree: Tree) -> Sequence[tuple[str, str]]:
    """Each import path that stands for a folder of the tree, with that folder."""
    if tree not in _modules:
        found = []
        for path in (each for each in tree.entries if f"/{each}".endswith(f"/{MANIFEST}")):
            text, home = tree.text(path), posixpath.dirname(path)
            found += [(name, home) for name in re.findall(r'^\s*module\s+"?([^\s"]+)', text, re.M)]
            found += [
                (name, f"{home}/{target}") for name, target in replacements(text) if target.startswith(".")
            ]
        _modules[tree] = found
    return _modules[tree]


def replacements(manifest: str) -> list[tuple[str, str]]:
    return re.findall(r"(?<!\S)(?!replace )(\S+)(?: +v\S+)? +=> +(\S+)", manifest)


def folders_of(specifier: str, modules: Sequence[tuple[str, str]]) -> Iterator[str]:
    for module, folder in modules:
        if f"{specifier}/".startswith(f"{module}/"):
            yield posixpath.normpath(f"/{folder}/{specifier[len(module) :]}").strip("/")


def module_of(path: str, tree: Tree) -> str | None:
    """The folder of the nearest `go.mod`."""
    return nearest_with(MANIFEST, path, tree.entries)


def is_vendored(path: str) -> bool:
    return "/vendor/" in f"/{path}"


def role(path: str, tree: Tree) -> Role | None:
    if is_vendored(path):
        return None
    if _DATA.search(path) and (path.endswith(".go") or module_of(path, tree) is not None):
        return Role.SUPPORT
    if path.endswith("_test.go"):
        holds_tests = re.search(
            rb"^\s*func +(?:\(.*\) *)?(?:Test(?!Main\b)|Example|Fuzz)", tree.content(path), re.M
        )
        return Role.TESTS if holds_tests else Role.SUPPORT
    if not path.endswith(".go"):
        return None
    return Role.SUPPORT if _HELPERS.search(path) else Role.SOURCE


def is_test_code(path: str) -> bool:
    return path.endswith("_test.go") or bool(_HELPERS.search(path))
