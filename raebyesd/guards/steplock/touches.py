"""Which symbols a change touches. Imports, comments, layout and moves touch none."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from raebyes.link import RaebyesError
from raebyesd.cortex.outlines import outline
from raebyesd.cortex.outlines.model import Definition, Name, Outline
from raebyesd.languages.python.lines import logical_lines
from raebyesd.trees import Change, Tree, digest_of

_TOKEN = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[^\s,;\ufeff]"""
_PYTHON = re.compile(rf"#.*|({_TOKEN})")
_BRACED = re.compile(rf"//.*|/\*.*?(?:\*/|$)|^\s*\*(?:/|\s.*)|({_TOKEN})")


class Line(NamedTuple):
    number: int
    gist: str
    indent: str  # where that has a meaning
    text: str
    # It is part of a bare statement, or only frames other definitions, as an `impl` does.
    loose: bool


@dataclass(frozen=True)
class Touch:
    path: str
    name: Name
    line: int  # 0 if it is gone
    digest: str
    # It is new. Or it only gained loose lines.
    added: bool
    old: str

    @property
    def key(self) -> str:
        return key_of(self.path, self.name)

    @property
    def title(self) -> str:
        return f"`{'.'.join(self.name)}`" if self.name else "the top level"


def key_of(path: str, name: Name) -> str:
    return "::".join([path, *name])


def touches(change: Change, paths: Collection[str]) -> dict[str, Touch]:
    before, after = ({path: _owned(tree, path) for path in paths} for tree in (change.before, change.after))
    had, has = (
        {line.gist for file in side.values() for lines in file.values() for line in lines}
        for side in (before, after)
    )
    found = []
    for path in sorted(paths):
        for name in {**after[path], **before[path]}:
            old, new = before[path].get(name, []), after[path].get(name, [])
            # It came from elsewhere or went there, if only because a bracket was closed or left open.
            moved = not (old and new) and {line.gist for line in old or new} <= (has if old else had)
            if _gist(old) != _gist(new) and not moved:
                added = not old or _only_gained(old, new)
                line = next((each for each in new if each.gist not in had), new[0]).number if new else 0
                digest = digest_of(ascii(_gist(new)).encode())[:16]
                found.append(Touch(path, name, line, digest, added, "".join(each.text for each in old)))
    return {each.key: each for each in found}


def _gist(lines: list[Line]) -> str:
    return "".join(line.indent + line.gist for line in lines)


def _only_gained(old: list[Line], new: list[Line]) -> bool:
    was, now = (_gist([line for line in lines if not line.loose]) for lines in (old, new))
    rest = (line.indent + line.gist for line in new)
    return was == now and all(line.indent + line.gist in rest for line in old)


def _owned(tree: Tree, path: str) -> Mapping[Name, list[Line]]:
    """A file that cannot be sliced has nothing to lock."""
    with suppress(RaebyesError):
        return _by_owner(outline(path, tree.read(path) or b"\n"), path.endswith(".py"))
    return {}


def _by_owner(file: Outline, python: bool) -> Mapping[Name, list[Line]]:
    """Each line belongs to the innermost definition on it. One that is in none could not be sliced."""
    owners: list[Definition | None] = [None] * len(file.lines)
    for each in file.definitions:
        owners[each.first - 1 : each.last] = [each] * (each.last - each.first + 1)
    plain = "".join(text.rstrip("\r\n") + "\n" for text in file.lines)
    indents = {line.number: f"{len(line.indent)}>" for line in logical_lines(plain)} if python else {}
    found = defaultdict(list)
    for number, (text, owner) in enumerate(zip(file.lines, owners, strict=True), 1):
        words = filter(None, (_PYTHON if python else _BRACED).findall(text))
        gist = "".join(f"{word} " for word in words).replace("'", '"')
        if gist and owner and owner.kind != "import":
            loose = owner.kind in ("block", "statement")
            found[owner.name].append(Line(number, gist, indents.get(number, ""), text, loose))
    return found
