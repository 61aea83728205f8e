"""pytest's options, from whichever file holds them."""

from __future__ import annotations

import posixpath
import shlex
from typing import Any

from raebyesd.languages.formats import ini_section, toml_table
from raebyesd.languages.memo import Memo
from raebyesd.paths import folders_up
from raebyesd.trees import Tree

Options = dict[str, tuple[str, ...]]

# In pytest's order of precedence.
PYTEST_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
_options: Memo[Options | None] = Memo(512, lambda _: 1)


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
    return _options.get((entry.digest, name), lambda: _read(name, tree.text(path)))


def options_for(tree: Tree, path: str) -> tuple[str, Options]:
    """The options that govern a file, and the folder that they are relative to."""
    for folder in folders_up(path):
        for name in PYTEST_FILES:
            options = options_in(tree, posixpath.join(folder, name))
            if options is not None:
                return folder, options
    return "", {}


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
