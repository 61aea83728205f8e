"""A person's JSON config, read and written back in the layout that it had."""

from __future__ import annotations

import codecs
import json
import re
from typing import Any


def load(name: str, data: bytes | None) -> dict[str, Any]:
    try:
        text = (data or b"").decode("utf-8-sig")
        value = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise ValueError(f"{name} does not hold a JSON object")
    return value


def dump(value: dict[str, Any], like: bytes | None) -> bytes:
    like = like or b""
    indent = re.search(rb'^([ \t]+)"', like, re.MULTILINE)
    text = json.dumps(value, indent=indent[1].decode() if indent else "  ", ensure_ascii=False) + "\n"
    if b"\r\n" in like:
        text = text.replace("\n", "\r\n")
    mark = codecs.BOM_UTF8 if like.startswith(codecs.BOM_UTF8) else b""
    # A lone surrogate can only have come from a \u escape, and goes back as one.
    return mark + text.encode(errors="backslashreplace")
