"""Reading JSON, with the comments and trailing commas that some clients allow."""

from __future__ import annotations

import json
import re
from typing import Any

STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"


def load(name: str, data: bytes | None, *, comments: bool = False) -> dict[str, Any]:
    try:
        text = (data or b"").decode("utf-8-sig")
        if comments:
            text = _blanked(r",(?=\s*[\]}])", _blanked(COMMENT, text))
        value = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise ValueError(f"{name} does not hold a JSON object")
    return value


def as_loaded(data: bytes | None, *, comments: bool = True) -> dict[str, Any]:
    """A client passes over a file that it cannot read."""
    try:
        return load("", data, comments=comments)
    except ValueError:
        return {}


def objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def at(value: object, *keys: str) -> Any:
    """None where the path leads nowhere."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _blanked(pattern: str, text: str) -> str:
    """Outside strings. Lines and columns stay, for the sake of error messages."""
    return re.sub(f"({STRING})|{pattern}", lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)
