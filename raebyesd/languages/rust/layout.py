"""Which files of a Cargo project are tests, which support them, and which module a file is."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from raebyesd.languages.facts import Role
from raebyesd.languages.rust.items import Item, Module, items_of, modules_of
from raebyesd.paths import nearest_with
from raebyesd.trees import Tree

MANIFEST = "Cargo.toml"
CONFIGS = (".cargo/config.toml", ".cargo/config")
_ROOTS = ("lib.rs", "main.rs", "mod.rs")
_HAS_TESTS = re.compile(rb"#\[\s*(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b|^\w+!\s*[({]", re.M)
_DATA = re.compile(r"(?:^|/)(?:testdata|test[_-]data|fixtures|proptest-regressions)/|\.snap$")


def package_of(path: str, tree: Tree) -> str | None:
    """The folder of the nearest manifest."""
    return nearest_with(MANIFEST, path, tree.entries)


def role(path: str, tree: Tree) -> Role | None:
    if not (path.endswith(".rs") or _DATA.search(path)):
        return None
    package = package_of(path, tree)
    inside = path[len(package) :].lstrip("/") if package is not None else path
    if not path.endswith(".rs"):
        return Role.SUPPORT if package is not None and _DATA.search(inside) else None
    if inside.startswith("tests/") or _DATA.search(inside) or _is_test_module(path, tree):
        return Role.TESTS if _HAS_TESTS.search(tree.content(path)) else Role.SUPPORT
    return Role.SOURCE


def _is_test_module(path: str, tree: Tree) -> bool:
    """Only a name that speaks of tests is worth a look at the modules above."""
    if not re.search(r"test|mock|spec|fixture", path):
        return False
    declared = list(declarations(path, tree))
    if any(item.in_tests for _, item in declared) or items_of(tree.content(path)).for_tests:
        return True
    return posixpath.basename(path) == "tests.rs" or "/tests/" in path


def is_root(path: str, tree: Tree) -> bool:
    """Whether Cargo builds the file as a crate of its own, by where it lies."""
    inside = path[len(package_of(path, tree) or "") :].lstrip("/")
    return bool(
        re.fullmatch(
            r"src/(?:lib|main)\.rs|build\.rs|(?:src/bin|tests|examples|benches)/[^/]+(?:/main)?\.rs", inside
        )
    )


def files_of(module: Module, path: str, tree: Tree) -> list[str]:
    """The file behind a `mod name;` in `path`, if the tree has it."""
    folder, name = posixpath.split(path)
    below = folder if name in _ROOTS or is_root(path, tree) else path.removesuffix(".rs")
    start = posixpath.join(below, *module.path[:-1]) if len(module.path) > 1 else folder
    given = [posixpath.normpath(posixpath.join(start, each)) for each in module.files]
    # A file that `#[path]` brought in keeps its own modules beside it.
    usual = [
        posixpath.join(each, *module.path) + end for each in (below, folder) for end in (".rs", "/mod.rs")
    ]
    return [each for each in given if each in tree] or [
        each for each in usual if each in tree and each != path
    ][:1]


def declarations(path: str, tree: Tree) -> Iterator[tuple[str, Item]]:
    """The `mod name;` that brings a file in, then the one that brings in that file, and so on."""
    seen = {path}
    while not is_root(path, tree) and (found := _declaration(path, tree)) and found[0] not in seen:
        yield found
        seen.add(path := found[0])


def _declaration(path: str, tree: Tree) -> tuple[str, Item] | None:
    module = path.removesuffix("/mod.rs").removesuffix(".rs")
    folder, name = posixpath.split(module)
    usual = [f"{folder}.rs", *(posixpath.join(folder, each) for each in _ROOTS)]
    for parent in _with_neighbours(usual, folder, tree):
        if parent != path and name.encode() in (content := tree.content(parent)):
            for declared, item in modules_of(items_of(content)).items():
                if path in files_of(declared, parent, tree):
                    return parent, item
    return None


def _with_neighbours(usual: list[str], folder: str, tree: Tree) -> Iterator[str]:
    yield from usual
    near = folder, posixpath.dirname(folder)
    yield from sorted(
        each for each in tree.entries if each.endswith(".rs") and posixpath.dirname(each) in near
    )
