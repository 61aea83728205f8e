"""One line in a person's text file. `without` undoes `inserted` byte for byte."""

from __future__ import annotations

import codecs
import re


def newline(text: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in text else b"\n"


def start(text: bytes) -> int:
    return len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0


def inserted(text: bytes, line: bytes, place: int | None = None) -> bytes:
    """`place` begins a line, or is the end. A file with no final newline stays so."""
    head, tail = (text, b"") if place is None else (text[:place], text[place:])
    if len(head) == start(text) or head.endswith(b"\n"):
        return head + line + newline(text) + tail
    return head + newline(text) + line


def without(text: bytes, line: bytes) -> bytes:
    mark, escaped = text[: start(text)], re.escape(line)
    return mark + re.sub(rb"(?m)^%b\r?\n|\r?\n%b\Z|\A%b\Z" % ((escaped,) * 3), b"", text[len(mark) :])
