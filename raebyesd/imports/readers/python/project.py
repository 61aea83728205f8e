"""Each Python file's links to the others."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from raebyesd.imports.readers.model import Links
from raebyesd.imports.readers.python.resolve import INIT, Modules, join
from raebyesd.imports.readers.python.scan import MOST_BYTES, Facts, facts_at
from raebyesd.languages.facts import Role
from raebyesd.languages.formats import toml_table
from raebyesd.languages.memo import Memo
from raebyesd.languages.python import config, layout
from raebyesd.languages.python.config import PYTEST_FILES
from raebyesd.paths import folders_up
from raebyesd.trees import SYMLINK, Tree, digest_of

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
# Whether such a folder is shipped or holds tests goes by the names of its files.
_AMBIGUOUS = re.compile(r"(?:^|/)test(?:ing|suite)?/")
_roles: Memo[Role] = Memo(200_000, lambda _: 1)


def steers(path: str) -> bool:
    return path.rpartition("/")[2] in PYTEST_FILES


def links(tree: Tree) -> Mapping[str, Links]:
    facts = {path: facts_at(tree, path) for path in tree.entries if path.endswith(".py")}
    modules = Modules(facts, list(dict.fromkeys(_roots(tree))))
    by_name: dict[str, list[str]] = defaultdict(list)
    for path in facts:
        by_name[posixpath.basename(path)].append(path)
    plugins = {file for path, name in _plugins(tree) for file in _named([name], path, modules, {})}
    found = {}
    for path, role in _roles_of(tree, facts).items():
        own = facts[path]
        imports, loads = _imported(own, path, modules)
        names = _named(own.strings, path, modules, by_name)
        implied = (INIT, "conftest.py") if role is Role.TESTS else (INIT,)
        loads |= {join(folder, name) for folder in folders_up(path) for name in implied} & facts.keys()
        found[path] = Links(
            role=role,
            defines=own.defines,
            imports=imports - {path},
            loads=(loads | names | (plugins if role is Role.TESTS else set())) - {path},
            names=names - {path},
            guesses={each for start in own.guesses for each in modules.starting_with(start)},
            spawns=own.starts_python or (own.starts_programs and role is not Role.SOURCE),
        )
    return found


def outline(path: str, tree: Tree, role: Role | None = None) -> object:
    """All that `links` takes from one file's content."""
    return facts_at(tree, path), role or _role(path, tree)


def is_traceable(path: str, tree: Tree) -> bool:
    content = tree.content(path)
    if tree.entries[path].mode == SYMLINK or len(content) > MOST_BYTES or layout.shadows_runner(path):
        return False
    # A hook of pytest's acts on the whole run, wherever it is defined.
    if any(name.startswith("pytest_") for name in facts_at(tree, path).defines) or _has_doctests(tree):
        return False
    try:
        ast.parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def may_read(path: str, tree: Tree) -> bool:
    if _has_doctests(tree) or any(join(folder, INIT) in tree for folder in folders_up(path)):
        return True
    name = posixpath.basename(path)
    readers = (
        each for each in tree.entries if each.endswith(".py") and posixpath.basename(each) != "setup.py"
    )
    return any(text.endswith(name) for each in readers for text in facts_at(tree, each).strings)


def _imported(facts: Facts, path: str, modules: Modules) -> tuple[set[str], set[str]]:
    sure: set[str] = set()
    doubtful: set[str] = set()
    for module, names in facts.imports:
        found = modules.find(module, names, path)
        sure |= found[0]
        doubtful |= found[1]
    return sure, doubtful


def _named(strings: Iterable[str], path: str, modules: Modules, by_name: Mapping[str, list[str]]) -> set[str]:
    """The files that strings such as `shop.money.round`, `shop.cli:main` and `tools/build.py` stand for."""
    found: set[str] = set()
    for text in strings:
        if text.endswith(".py"):
            found.update(by_name.get(posixpath.basename(text), ()))
        elif (top := (parts := text.replace(":", ".").split("."))[0]) and "/" not in text:
            found.update(*modules.find(top, tuple(parts[1:]), path))
    return found


def _options(tree: Tree) -> Iterator[tuple[str, config.Options]]:
    for path in sorted(filter(steers, tree.entries)):
        yield path, config.options_in(tree, path) or {}


def _roots(tree: Tree) -> Iterator[str]:
    for path, options in _options(tree):
        for each in options.get("pythonpath", ()):
            yield posixpath.relpath(posixpath.join("/", posixpath.dirname(path), each), "/").removesuffix(".")
    projects = {posixpath.dirname(path) for path in tree.entries if path.endswith(_PROJECT_FILES)}
    for folder in sorted({"", *projects}):
        yield from (
            each for each in (folder, join(folder, "src")) if not each or join(each, INIT) not in tree
        )


def _plugins(tree: Tree) -> Iterator[tuple[str, str]]:
    """The modules that the config has every run load, each with the file that names it."""
    for path, options in _options(tree):
        words = options.get("addopts", ())
        named = [word for flag, word in pairwise(words) if flag in ("-p", "--ds")]
        named += [word.removeprefix("-p").removeprefix("--ds=") for word in words if word.startswith("-")]
        named += options.get("DJANGO_SETTINGS_MODULE", ())
        points = toml_table(tree.text(path), "project", "entry-points", "pytest11")
        yield from ((path, str(name)) for name in (*named, *points.values()))


def _has_doctests(tree: Tree) -> bool:
    """Then any file may be a test."""
    return any("--doctest" in word for _, options in _options(tree) for word in options.get("addopts", ()))


def _roles_of(tree: Tree, paths: Iterable[str]) -> dict[str, Role]:
    """Telling a test module takes longer than reading its imports, so the answers are kept."""
    configs = sorted((path, tree.entries[path]) for path in filter(steers, tree.entries))
    setting = digest_of(
        ascii((configs, [*filter(_AMBIGUOUS.search, layout.named_like_tests(tree))])).encode()
    )

    def cached(path: str) -> Role:
        return _roles.get((setting, path, tree.entries[path]), lambda: _role(path, tree))

    return {path: cached(path) for path in paths}


def _role(path: str, tree: Tree) -> Role:
    role = layout.role(path, tree) or Role.SOURCE
    # A module may define no test, and have the runner collect those that it imports.
    name = posixpath.basename(path)
    collected = name.startswith("test_") or name.endswith("_test.py") or name == "tests.py"
    return Role.TESTS if collected and role is Role.SUPPORT else role
