"""From a dotted name to the file that defines it."""

from __future__ import annotations

import builtins
import posixpath
import re
import sys

from raebyesd.languages.python.modules import module_at
from raebyesd.languages.terms import Term
from raebyesd.paths import folders_up
from raebyesd.trees import Tree

_LIBRARIES = sys.stdlib_module_names | {
    *("pytest", "_pytest", "mock", "hypothesis", "parameterized", "freezegun", "nose", "numpy", "pandas"),
}
_ALIASES = re.compile(r"^(?:(mock)|unittest\.case|builtins)(?:\.|$)")
_MAX_HOPS = 6


def dotted_name(path: str) -> str:
    return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def absolute(dotted: str, origin: str) -> str:
    name = dotted.lstrip(".")
    if name == dotted:
        return name
    folders = list(folders_up(origin))
    package = folders[min(len(dotted) - len(name), len(folders)) - 1]
    return f"{dotted_name(package)}.{name}".lstrip(".")


def locate(module: str, origin: str, tree: Tree) -> str | None:
    """The runner may put any folder above a test on the import path."""
    stem = module.replace(".", "/")
    for root in (*folders_up(origin), "src", "tests"):
        for ending in (".py", "/__init__.py"):
            if (path := posixpath.join(root, stem + ending)) in tree:
                return path
    return None


def library(dotted: str) -> Term | None:
    if dotted.partition(".")[0] not in _LIBRARIES:
        return None
    if found := _ALIASES.match(dotted):
        prefix = "unittest.mock" if found[1] else "unittest" if dotted.startswith("unittest") else ""
        dotted = f"{prefix}.{dotted[found.end() :]}".strip(".") or dotted
    return Term("lib", dotted)


def ancestors(error: Term, origin: str, tree: Tree) -> list[str]:
    """The names of an exception's base classes, as far as they can be found."""
    found = ["BaseException"]
    dotted = error.text
    for _ in range(_MAX_HOPS):
        module, _, name = dotted.rpartition(".")
        if not module and isinstance(kind := getattr(builtins, name, None), type):
            return [*found, *(base.__name__ for base in kind.__mro__[1:-1])]
        path = locate(module, origin, tree) if module else None
        bindings = module_at(tree, path).scope.bindings(name) if path else []
        if not path or not bindings:
            break
        statement = bindings[-1][1]
        if statement.op == "import":
            dotted = absolute(statement.text, path)
        elif statement.op == "class" and statement.args[1].args:
            base = statement.args[1].args[0].text
            found.append(base)
            dotted = base if hasattr(builtins, base) else f"{module}.{base}"
    return [*found, "Exception"]
