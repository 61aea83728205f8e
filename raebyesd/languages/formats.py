"""Settings files. One that does not parse holds nothing."""

from __future__ import annotations

import configparser
import tomllib
from typing import Any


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
