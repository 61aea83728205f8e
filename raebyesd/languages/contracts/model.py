"""What a file says of the functions that it puts under `enforced`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from raebyesd.languages.facts import Place

# How many names or expressions deep a setting is followed. It also ends a cycle of names.
MOST_DEPTH = 24


@dataclass(frozen=True)
class Code:
    """A value that only running would give. Two that have one shape are the same."""

    shape: str


class Body(NamedTuple):
    shape: str
    words: frozenset[str]


@dataclass(frozen=True)
class Contract:
    function: str
    place: Place
    # Under Python's names. A value is a number, a string, None, a `Code` or a tuple of those.
    settings: Mapping[str, object]
    # The guard's name, or the function's, may stand for something else.
    shadowed: bool = False


@dataclass
class Reading:
    contracts: list[Contract] = field(default_factory=list)
    functions: dict[str, Body] = field(default_factory=dict)
    # The shapes of the file's statements, less their contracts.
    statements: set[str] = field(default_factory=set)
    # The shapes of the statements that give those contracts their settings, in whichever file.
    settings: set[str] = field(default_factory=set)
