"""What matching and detection need to know about a test runner."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from raebyesd.checks.interpreters import VENVS

Extent = Literal["whole", "narrowed", "unknown"]

_FOREIGN = frozenset({"..", ".git", "site-packages", "node_modules", "__pycache__"})


class Runner(Protocol):
    # Names of its own programs. `python -m <its name>` starts it too.
    PROGRAMS: tuple[str, ...]

    def combine(
        self, own: Sequence[str], asked: Sequence[str], cwd: str, root: Path
    ) -> tuple[list[str], Extent] | None:
        """The arguments to run in the root, from the check's and the caller's. None refuses the caller's."""

    def detect(self, root: Path, tests: Mapping[str, str]) -> list[str] | None:
        """The arguments that run these test files, given by path with their text, if they are its kind."""


@dataclass(frozen=True)
class Arguments:
    # Each is an option's name, then its value if it has one.
    options: list[tuple[str, ...]]
    operands: list[str]


def parse(words: Sequence[str], valued: frozenset[str]) -> Arguments:
    """Split a command line as argparse does, given the options that take a value."""
    parsed, rest = Arguments([], []), list(words)
    while rest:
        word = rest.pop(0)
        if not word.startswith("-") or word == "-":
            parsed.operands.append(word)
            continue
        name, joined, value = word.partition("=") if word.startswith("--") else (word[:2], word[2:], word[2:])
        if joined and (name in valued or word.startswith("--")):
            parsed.options.append((name, value))
        elif name in valued and rest and not rest[0].startswith("-"):
            parsed.options.append((name, rest.pop(0)))
        else:
            parsed.options.append((name,))
            rest[:0] = [f"-{value}"] if joined else []
    return parsed


def spelled(options: Sequence[tuple[str, ...]]) -> list[str]:
    """A value is joined to its option wherever it could be read as something else."""
    words: list[str] = []
    for name, *value in options:
        if value and name.startswith("--"):
            words.append(f"{name}={value[0]}")
        else:
            words += [name + value[0]] if value and value[0].startswith(("-", "@")) else [name, *value]
    return words


def project_path(path: str, cwd: str, root: Path) -> str | None:
    """The path from the root, if it is in the project and not among what is merely installed there."""
    inner = os.path.relpath(os.path.realpath(root / cwd / path), os.path.realpath(root))
    parts = inner.split("/")
    return None if _FOREIGN.intersection(parts) or parts[0] in VENVS or inner[0] in "-@" else inner
