"""A file as its lines, and the definitions that lie on them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Name = tuple[str, ...]
# A `block` only holds others, as a Rust `impl` does. A `statement` has the name of what holds it.
Kind = Literal["function", "test", "type", "value", "block", "import", "statement"]

MOST_DEPTH = 40
WORD = re.compile(r"[\w$]+")


@dataclass(frozen=True)
class Definition:
    kind: Kind
    name: Name
    first: int
    last: int
    # Its signature, or an import's statement.
    head: str = ""
    # The names that an import brings in.
    binds: frozenset[str] = frozenset()
    # It is only a signature, of the next definition of its name.
    overload: bool = False

    @property
    def title(self) -> str:
        return ".".join(self.name) or "the top level"

    @property
    def named(self) -> bool:
        return self.kind not in ("import", "statement")

    def holds(self, other: Definition) -> bool:
        return self.first <= other.first and other.last <= self.last


@dataclass(frozen=True)
class Outline:
    # With their endings. A byte that is not UTF-8 is a surrogate.
    lines: Sequence[str]
    # Each before those inside it.
    definitions: Sequence[Definition]

    def text(self, definition: Definition) -> str:
        return "".join(self.lines[definition.first - 1 : definition.last])

    def around(self, line: int) -> list[Definition]:
        """The outermost first."""
        return [each for each in self.definitions if each.first <= line <= each.last]


def one_line(code: str) -> str:
    return re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", " ".join(code.split()))
