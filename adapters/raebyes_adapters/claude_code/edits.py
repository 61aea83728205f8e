"""What Claude Code's Edit and Write tools would leave in a file."""

from __future__ import annotations

import codecs
import re

from raebyes_adapters.texts import BOM, unix, with_line_ends_of

_CURLY = {'"': "\u201c\u201d", "'": "\u2018\u2019"}
_STRAIGHTEN = {ord(curly): straight for straight, pair in _CURLY.items() for curly in pair}


def write(content: str, current: bytes | None) -> bytes | None:
    raw = _decoded(current)
    if raw is None:
        return current
    mark = BOM if raw.startswith(BOM) and not content.startswith(BOM) else ""
    return (mark + content).encode(_encoding(current), errors="replace")


def edit(old: str, new: str, replace_all: bool, current: bytes | None) -> bytes | None:
    raw = _decoded(current)
    if raw is None or (text := _replaced(unix(raw), old, new, replace_all)) is None:
        return current
    # The client keeps some of a file's mixed line endings. No rule can tell the difference.
    return with_line_ends_of(raw, text).encode(_encoding(current), errors="replace")


def _encoding(current: bytes | None) -> str:
    return "utf-16-le" if (current or b"").startswith(codecs.BOM_UTF16_LE) else "utf-8"


def _decoded(current: bytes | None) -> str | None:
    """None for a legacy encoding, which the client refuses to touch."""
    try:
        return (current or b"").decode(_encoding(current))
    except UnicodeDecodeError:
        return None


def _replaced(text: str, old: str, new: str, replace_all: bool) -> str | None:
    """None where the client refuses the edit."""
    if old == new:
        return None
    if not old:
        return None if text.strip() else new
    found = _find(text, old)
    if found is None or (text.count(found) > 1 and not replace_all):
        return None
    if found != old:
        new = _curled(new, like=found)
    if not new and not found.endswith("\n") and found + "\n" in text:
        found += "\n"
    return text.replace(found, new)


def _find(text: str, old: str) -> str | None:
    if old in text:
        return old
    start = text.translate(_STRAIGHTEN).find(old.translate(_STRAIGHTEN))
    return text[start : start + len(old)] if start >= 0 else None


def _curled(text: str, like: str) -> str:
    for straight, pair in _CURLY.items():
        if any(curly in like for curly in pair):
            opening = rf"(?<![^\s(\[{{\u2013\u2014]){straight}"
            text = re.sub(opening, pair[0], text).replace(straight, pair[1])
    return text
