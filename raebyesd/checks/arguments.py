"""Reads and writes the arguments of a runner's command line."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

VENVS = (".venv", "venv", "env", ".env")
_FOREIGN = frozenset({"..", ".git", "site-packages", "node_modules", "__pycache__"})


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


def is_program(word: str, name: str, own: str) -> bool:
    """Whether a caller means the program that PATH or the check does, and no other of that name."""
    return os.path.basename(word) == name and word in (name, own, shutil.which(name))


def project_path(path: str, cwd: str, root: Path) -> str | None:
    """The path from the root, if it is in the project and not among what is merely installed there."""
    inner = os.path.relpath(os.path.realpath(root / cwd / path), os.path.realpath(root))
    parts = inner.split("/")
    return None if _FOREIGN.intersection(parts) or parts[0] in VENVS or inner[0] in "-@" else inner
