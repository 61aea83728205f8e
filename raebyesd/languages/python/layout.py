"""Which files are tests, which support them, and which are shipped."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from weakref import WeakKeyDictionary

from raebyesd.languages.facts import Role
from raebyesd.languages.python.config import PYTEST_FILES, options_for
from raebyesd.languages.python.modules import module_at
from raebyesd.paths import folders_up
from raebyesd.trees import Tree

_TEST_FOLDER = re.compile(r"(?:\w+[_-])?tests|tests[_-]\w+|unittests")
# Django and NumPy ship packages with these names.
_MAYBE_TEST_FOLDER = frozenset({"test", "testing", "testsuite"})
_TESTLIKE = re.compile(r"test|spec|check|e2e|integration|functional|unit|acceptance|^t$")
_SHADOW = re.compile(
    r"(?:src/)?(?:(?:_?pytest|unittest|pluggy|doctest)(?:\.py|/__(?:init|main)__\.py)"
    r"|(?:site|user)customize(?:\.py|/__init__\.py))"
)
_discoveries: WeakKeyDictionary[Tree, dict[str, Discovery]] = WeakKeyDictionary()
_test_files: WeakKeyDictionary[Tree, list[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Discovery:
    files: tuple[str, ...]
    classes: tuple[str, ...]
    functions: tuple[str, ...]
    folders: tuple[str, ...]

    def takes_file(self, path: str) -> bool:
        name = posixpath.basename(path)
        return any(fnmatchcase(path, f"*{p}") if "/" in p else fnmatchcase(name, p) for p in self.files)

    def takes_class(self, name: str) -> bool:
        return _named(name, self.classes)

    def takes_function(self, name: str) -> bool:
        return _named(name, self.functions)


def _named(name: str, patterns: tuple[str, ...]) -> bool:
    return name.startswith(patterns) or any(fnmatchcase(name, pattern) for pattern in patterns)


def discovery(path: str, tree: Tree) -> Discovery:
    known, folder = _discoveries.setdefault(tree, {}), posixpath.dirname(path)
    return known.get(folder) or known.setdefault(folder, _discovery(path, tree))


def _discovery(path: str, tree: Tree) -> Discovery:
    root, options = options_for(tree, path)
    return Discovery(
        files=(*options.get("python_files", ("*_test.py",)), "test*.py"),
        classes=options.get("python_classes", ("Test",)),
        functions=options.get("python_functions", ("test",)),
        folders=tuple(
            posixpath.normpath(posixpath.join(root, each)) for each in options.get("testpaths", ())
        ),
    )


def shadows_runner(path: str) -> bool:
    return _SHADOW.fullmatch(path) is not None


def role(path: str, tree: Tree) -> Role | None:
    name = posixpath.basename(path)
    if name == "conftest.py" or name in PYTEST_FILES[:4] or (shadows_runner(path) and "/" not in path):
        return Role.SUPPORT
    rules = discovery(path, tree)
    if path.endswith(".py") and rules.takes_file(path) and _holds_tests(path, tree, rules):
        return Role.TESTS
    if any(_is_test_folder(folder, tree, rules) for folder in folders_up(path) if folder):
        return Role.SUPPORT
    return Role.SOURCE if path.endswith(".py") else None


def _holds_tests(path: str, tree: Tree, rules: Discovery) -> bool:
    folder, name = posixpath.split(path)
    if name.startswith("test_") and _TEST_FOLDER.fullmatch(posixpath.basename(folder)):
        return True
    module = module_at(tree, path)
    if name in ("testing.py", "test.py") and not re.search(r"\bassert|\.assert|raises", module.text):
        return False
    conventional = name.startswith("test_") or name.endswith("_test.py")
    for chunk in module.flat:
        if chunk.kind == "def" and rules.takes_function(chunk.name):
            if (
                conventional
                or not chunk.owner
                or "TestCase" in module.text
                or rules.takes_class(chunk.owner[-1])
            ):
                return True
        elif conventional and chunk.kind == "class" and "Test" in chunk.text:
            return True
    return conventional and not module.text and bool(module.chunks)


def _is_test_folder(folder: str, tree: Tree, rules: Discovery) -> bool:
    name = posixpath.basename(folder)
    if (
        _TEST_FOLDER.fullmatch(name)
        or folder == "test"
        or (folder in rules.folders and _TESTLIKE.search(name))
    ):
        return True
    if name not in _MAYBE_TEST_FOLDER:
        return False
    inside = (path[len(folder) :] for path in named_like_tests(tree) if path.startswith(folder + "/"))
    return any("/test_" in path and "/tests/" not in path for path in inside)


def named_like_tests(tree: Tree) -> list[str]:
    """A quick superset of the test modules, from names alone."""
    if tree not in _test_files:
        _test_files[tree] = sorted(path for path in tree.entries if "test" in path and path.endswith(".py"))
    return _test_files[tree]
