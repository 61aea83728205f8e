"""What Claude Code's Edit and Write tools would leave in a file."""

from __future__ import annotations

import codecs

_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def write(content: str, current: bytes | None) -> bytes | None:
    return content.encode(errors="replace")


def edit(old: str, new: str, replace_all: bool, current: bytes | None) -> bytes | None:
    encoding = "utf-16-le" if (current or b"").startswith(codecs.BOM_UTF16_LE) else "utf-8"
    raw = (current or b"").decode(encoding, errors="replace")
    text = _replaced(raw.replace("\r\n", "\n"), old, new, replace_all)
    if text is None:
        return current
    if _mostly_crlf(raw):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text.encode(encoding, errors="replace")


def _replaced(text: str, old: str, new: str, replace_all: bool) -> str | None:
    """None where the client refuses the edit."""
    if old == new:
        return None
    if not old:
        return None if text.strip() else new
    found = _find(text, old)
    if found is None or (text.count(found) > 1 and not replace_all):
        return None
    if not new and not found.endswith("\n") and found + "\n" in text:
        found += "\n"
    return text.replace(found, new)


def _find(text: str, old: str) -> str | None:
    if old in text:
        return old
    start = text.translate(_STRAIGHT_QUOTES).find(old.translate(_STRAIGHT_QUOTES))
    return text[start : start + len(old)] if start >= 0 else None


def _mostly_crlf(raw: str) -> bool:
    head = raw[:4096]
    return 2 * head.count("\r\n") > head.count("\n")
