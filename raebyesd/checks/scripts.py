"""The files in a tree that say what a check's command does."""

from __future__ import annotations

import posixpath
import re
import shlex

from raebyesd.checks.model import Check
from raebyesd.trees import Tree

_RECIPES = {
    **dict.fromkeys(("make", "gmake"), ("GNUmakefile", "makefile", "Makefile")),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "rspec": (".rspec",),
    "tox": ("tox.ini", "tox.toml"),
    "nox": ("noxfile.py",),
}
_INTERPRETER = re.compile(r"(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl|php")
_WORD = re.compile(r"[\w./-]+")
_SHELL_SUFFIXES = (".sh", ".bash", ".mk")
_SHELL_START = re.compile(rb"#!.*sh\b")


def scripts_of(check: Check, tree: Tree) -> set[str]:
    """Its program or its recipes, and the shell scripts that those name. Other operands are what it tests."""
    argv = shlex.split(check.command)
    names = [argv[0]] if "/" in argv[0] else []
    if _INTERPRETER.fullmatch(posixpath.basename(argv[0])):
        names += [word for word in argv[1:] if not word.startswith("-")][:1]
    names += (name for word in argv for name in _RECIPES.get(posixpath.basename(word), ()))
    waiting = _paths(names, [check.folder], tree) | _called(check.command, [check.folder], tree)
    found: set[str] = set()
    while waiting:
        found.add(path := waiting.pop())
        text = tree.content(path).decode(errors="replace")
        waiting |= _called(text, [check.folder, posixpath.dirname(path)], tree) - found
    return found


def _called(text: str, folders: list[str], tree: Tree) -> set[str]:
    # `$(dirname $0)/run.sh` leaves a word that starts with a slash.
    named = _paths([word.lstrip("/") for word in set(_WORD.findall(text))], folders, tree)
    return {
        path for path in named if path.endswith(_SHELL_SUFFIXES) or _SHELL_START.match(tree.content(path))
    }


def _paths(names: list[str], folders: list[str], tree: Tree) -> set[str]:
    paths = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders for name in names)
    return {path for path in paths if path in tree}
