"""Paths of a tree: relative, with forward slashes. The root is the empty string."""

from __future__ import annotations

import os.path
from collections.abc import Container, Iterator
from pathlib import Path


def folders_up(path: str) -> Iterator[str]:
    """From the nearest to the root."""
    while path:
        path = os.path.dirname(path)
        yield path


def nearest_with(name: str, path: str, files: Container[str]) -> str | None:
    """The nearest folder above a path that has a file of this name."""
    return next((each for each in folders_up(path) if os.path.join(each, name) in files), None)


def is_within(path: str, place: str) -> bool:
    return not place or path == place or path.startswith(f"{place}/")


def in_workspace(root: Path, location: str) -> str | None:
    """Where an absolute location leads, through any links. None if that is outside."""
    real = Path(os.path.realpath(location))
    return real.relative_to(root).as_posix() if real.is_relative_to(root) else None
