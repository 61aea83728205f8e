"""pytest's options, from whichever file holds them."""

from __future__ import annotations

import configparser
import posixpath
import shlex
import tomllib
from collections.abc import Iterator
from typing import Any

from raebyesd.languages.memo import Memo
from raebyesd.trees import Tree

Options = dict[str, tuple[str, ...]]

# In pytest's order of precedence.
PYTEST_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
_options: Memo[Options | None] = Memo(512, lambda _: 1)


def text_at(tree: Tree, path: str) -> str:
    return (tree.read(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")


def folders_above(path: str) -> Iterator[str]:
    """From the nearest up to the root, which is the empty string."""
    while path:
        path = posixpath.dirname(path)
        yield path


def words_of(line: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        return line.split()


def options_in(tree: Tree, path: str) -> Options | None:
    """None where the file does not configure pytest."""
    entry, name = tree.entries.get(path), posixpath.basename(path)
    if entry is None or name not in PYTEST_FILES:
        return None
    return _options.get((entry.digest, name), lambda: _read(name, text_at(tree, path)))


def options_for(tree: Tree, path: str) -> tuple[str, Options]:
    """The options that govern a file, and the folder that they are relative to."""
    for folder in folders_above(path):
        for name in PYTEST_FILES:
            options = options_in(tree, posixpath.join(folder, name))
            if options is not None:
                return folder, options
    return "", {}


def toml_table(text: str, *keys: str) -> dict[str, Any]:
    try:
        table: Any = tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def ini_section(text: str, name: str) -> dict[str, str] | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return None
    return dict(parser[name]) if parser.has_section(name) else None


def _read(name: str, text: str) -> Options | None:
    table: dict[str, Any] | None
    if name == "pyproject.toml":
        table = toml_table(text, "tool", "pytest") or None
        table = table and table.get("ini_options", table)
    elif name.endswith(".toml"):
        table = toml_table(text, "pytest")
    else:
        table = ini_section(text, "tool:pytest" if name == "setup.cfg" else "pytest")
    if not isinstance(table, dict):
        return {} if "pytest" in name else None
    return {key: _values(key, value) for key, value in table.items()}


def _values(key: str, value: object) -> tuple[str, ...]:
    if key in ("filterwarnings", "markers"):
        lines = value if isinstance(value, list) else str(value).splitlines()
        return tuple(filter(None, (str(line).strip() for line in lines)))
    return tuple(map(str, value) if isinstance(value, list) else words_of(str(value)))
