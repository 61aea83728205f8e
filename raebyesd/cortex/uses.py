"""The imports and the other definitions that a definition uses. This goes by names, and infers no types."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from raebyes.link import RaebyesError
from raebyesd.cortex.outlines import outline
from raebyesd.cortex.outlines.model import WORD, Definition, Outline
from raebyesd.languages.python import imports as python
from raebyesd.trees import Tree

MOST_FILES = 16
MOST_NEIGHBOURS = 300

_PYTHON_PROSE = re.compile(r'''(?:^|(?<=\s))#.*|^[ \t]*r?"""[\s\S]*?"""''', re.M)
_PROSE = re.compile(r'''(?:^|(?<=\s))//.*|"(?:[^"\\\n{]|\\.)*"''', re.M)
_LISTED = re.compile(r"(?<=\{)[^{}]*(?=\})|(?<= import )[^{]*$")


class Words(NamedTuple):
    bare: Set[str]
    # Those after a dot or `::`, each with the word before.
    reached: Set[tuple[str, str]]
    members: Set[str]


class Use(NamedTuple):
    path: str
    definition: Definition


class Uses(NamedTuple):
    imports: list[str]
    definitions: list[Use]


def uses(tree: Tree, path: str, file: Outline, symbol: Definition) -> Uses:
    words = _words(path, file.text(symbol))
    imports = [
        each
        for each in file.definitions
        if each.kind == "import" and each.name == symbol.name[: len(each.name)]
        if not each.binds.isdisjoint({*words.bare, "*"})
    ]
    found = [Use(path, each) for each in file.definitions if _is_used(each, symbol, words)]
    known = {each.definition.name for each in found} | {symbol.name}
    modules = {name for each in imports for name in each.binds}
    for other in islice(_sources(tree, path, imports, words), MOST_FILES):
        with suppress(RaebyesError, OSError):
            found += [
                Use(other, each)
                for each in outline(other, tree.content(other)).definitions
                if each.name not in known and _is_borrowed(each, words, modules, path)
            ]
    lines = (_narrowed(each.head, words.bare) for each in imports if not symbol.holds(each))
    return Uses(list(dict.fromkeys(lines)), found)


def _words(path: str, code: str) -> Words:
    code = (_PYTHON_PROSE if path.endswith(".py") else _PROSE).sub("", code)
    reached = set(re.findall(r"(?<![\w$])([\w$]*)\??(?:\.|::)#?(?=([\w$]+))", code))
    bare = set(re.findall(r"(?:(?<![\w$.])(?<!::)|(?<=\.\.))[\w$]+", code))
    return Words(bare, reached, {name for _, name in reached})


def _is_used(other: Definition, symbol: Definition, words: Words) -> bool:
    if other.kind not in ("function", "type", "value") or symbol.holds(other) or other.holds(symbol):
        return False
    *owner, name = other.name
    if tuple(owner) == symbol.name[: len(owner)] and name in words.bare:
        return other.name != symbol.name
    return bool(owner) and name in words.members and owner[-1] in {*words.bare, *symbol.name}


def _is_borrowed(other: Definition, words: Words, modules: Set[str], user: str) -> bool:
    """Go sees its neighbours' names, and a star brings them all."""
    if other.kind not in ("function", "type", "value"):
        return False
    first, name = other.name[0], other.name[-1]
    in_sight = first in words.bare and (first in modules or "*" in modules or user.endswith(".go"))
    if not in_sight and not any((module, first) in words.reached for module in modules):
        return False
    return len(other.name) == 1 or (other.kind == "function" and name in words.members)


def _narrowed(statement: str, used: Set[str]) -> str:
    def keep(listed: re.Match[str]) -> str:
        items = [item.strip() for item in listed[0].split(",") if item.strip()]
        return ", ".join(item for item in items if (WORD.findall(item) or ["self"])[-1] in {*used, "self"})

    return _LISTED.sub(keep, statement)


def _sources(tree: Tree, path: str, imports: Sequence[Definition], words: Words) -> Iterator[str]:
    """The project's files that these imports name."""
    finder = {"py": _python, "go": _go, "rs": _rust}.get(path.rpartition(".")[2], _javascript)
    return (each for each in dict.fromkeys(finder(tree, path, imports, words)) if each and each != path)


def _python(tree: Tree, path: str, imports: Sequence[Definition], words: Words) -> Iterator[str | None]:
    for each in imports:
        source, _, listed = each.head.removeprefix("from ").partition("import ")
        names = [item.split()[0] for item in listed.split(",") if words.bare & {*WORD.findall(item)}]
        package = python.absolute(source.strip(), path)
        for module in (package, *(f"{package}.{name}".lstrip(".") for name in names)):
            yield python.locate(module, path, tree) if module else None


def _javascript(tree: Tree, path: str, imports: Sequence[Definition], _: Words) -> Iterator[str | None]:
    from raebyesd.languages.javascript.dialect import locate

    for each in imports:
        yield from (locate(name, path, tree) for name in re.findall(r"""["'](.+?)["']""", each.head))


def _go(tree: Tree, path: str, imports: Sequence[Definition], words: Words) -> Iterator[str]:
    from raebyesd.languages.go import layout
    from raebyesd.languages.go.dialect import GO

    specifiers = [name for each in imports for name in re.findall(r'"(.+)"', each.head)]
    modules = layout.modules_in(tree) if specifiers else ()
    folders = [folder for each in specifiers for folder in layout.folders_of(each, modules)]
    files = [*GO.neighbours(path, tree)]
    files += [each for folder in folders for each in GO.neighbours(posixpath.join(folder, "-"), tree)]
    for file in files[:MOST_NEIGHBOURS]:
        with suppress(OSError):
            code = tree.content(file).decode(errors="replace")
            declared = re.findall(r"^(?:func|type|const|var) (\w+)", code, re.M)
            if not (words.bare.isdisjoint(declared) and words.members.isdisjoint(declared)):
                yield file


def _rust(tree: Tree, path: str, imports: Sequence[Definition], _: Words) -> Iterator[str]:
    """A module goes by the name of its file or folder."""
    from raebyesd.languages.rust.layout import package_of

    paths = (each.head for each in imports if not re.search(r"\b(?:std|core|alloc)::", each.head))
    if names := {name for statement in paths for name in WORD.findall(statement)}:
        package = package_of(path, tree) or ""
        for file in sorted(
            each for each in tree.entries if each.startswith(package) and each.endswith(".rs")
        ):
            if posixpath.basename(file.removesuffix(".rs").removesuffix("/mod")) in {*names, "lib"}:
                yield file
