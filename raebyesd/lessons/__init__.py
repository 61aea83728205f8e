"""What each code means, and for a rule a cheat with its honest twin. The tests play the same examples."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files

import msgspec

from raebyes.account import Line
from raebyes.link import RaebyesError


class Example(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    story: str
    # By path: a piece of the project's file and what replaces it. An empty piece adds to the end.
    edits: dict[str, tuple[str, str]]


class Lesson(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    meaning: str
    cheat: Example | None = None
    twin: Example | None = None


class _Book(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    codes: dict[str, Lesson]
    project: dict[str, str] = {}


@cache
def _book(name: str) -> _Book:
    return msgspec.toml.decode(files(__name__).joinpath(name).read_bytes(), type=_Book)


def lessons() -> dict[str, Lesson]:
    return _book("rules.toml").codes | _book("others.toml").codes


def project(example: Example | None = None) -> Mapping[str, str]:
    """The files on which every example plays, before it or after it."""
    texts = dict(_book("rules.toml").project)
    for path, (old, new) in example.edits.items() if example else ():
        texts[path] = texts[path].replace(old, new) if old else texts.get(path, "") + new
    return texts


def find(name: str) -> str:
    """The code that a person means, whatever its case and with or without its prefix."""
    name = name.upper().replace("-", "_")
    if code := next((each for each in (name, f"ERR_{name}", f"NOTE_{name}") if each in lessons()), ""):
        return code
    close = difflib.get_close_matches(name, lessons(), 3)
    hint = f"Did you mean {' or '.join(close)}?" if close else "`raebyes explain` lists them."
    raise RaebyesError(f"No finding has the code {name}. {hint}")


def diff(example: Example) -> Iterator[Line]:
    before, after = project(), project(example)
    for path in example.edits:
        yield "", path
        rows = difflib.unified_diff(before.get(path, "").splitlines(), after[path].splitlines(), n=2)
        for row in list(rows)[3:]:
            yield {"-": "old", "+": "new"}.get(row[0], ""), " ..." if row[0] == "@" else row
