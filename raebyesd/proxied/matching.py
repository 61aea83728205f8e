"""How MCP servers find the piece of text that an edit replaces."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from raebyes_adapters import texts


def as_filesystem(pairs: Sequence[tuple[str, str]], current: bytes | None) -> bytes | None:
    """The reference filesystem server applies all of the edits or none, and writes LF."""
    if current is None:
        return None
    text: str | None = texts.unix(current.decode(errors="replace"))
    for old, new in pairs:
        text = None if text is None else _first_or_trimmed(text, texts.unix(old), texts.unix(new))
    return current if text is None else texts.encoded(text)


def _first_or_trimmed(text: str, old: str, new: str) -> str | None:
    if old in text:
        return text.replace(old, new, 1)
    lines, wanted = text.split("\n"), old.split("\n")
    start = next(texts.places(lines, wanted, lambda line: _unindented(line).rstrip()), None)
    if start is None:
        return None
    place = partial(_placed, _indent(lines[start]), wanted)
    lines[start : start + len(wanted)] = [place(*each) for each in enumerate(new.split("\n"))]
    return "\n".join(lines)


def _placed(base: str, old: Sequence[str], index: int, line: str) -> str:
    """A later line is indented anew only if both it and the old line of its number are indented."""
    was, own = _indent(old[index]) if index < len(old) else "", _indent(line)
    if index and not (was and own):
        return line
    return base + " " * (len(own) - len(was) if index else 0) + _unindented(line)


def _unindented(line: str) -> str:
    """To JavaScript, a byte order mark is white space."""
    return line.removeprefix(texts.BOM).lstrip()


def _indent(line: str) -> str:
    return line.removesuffix(_unindented(line))


def first_or_every(text: str, old: str, new: str, every: bool) -> str | None:
    return text.replace(old, new, -1 if every else 1) if old in text else None
