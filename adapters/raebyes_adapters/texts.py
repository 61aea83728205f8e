"""What the clients' tools for writing a file, or replacing a piece of one, have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

BOM = "\ufeff"

# Takes a file's text, the old piece, the new one and whether to replace every match. None if it is refused.
Replacer = Callable[[str, str, str, bool], str | None]


def encoded(text: str) -> bytes:
    """Bytes that were not UTF-8 go back as they came. JSON can bring other lone surrogates."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def write(content: str, _: bytes | None) -> bytes:
    return encoded(content)


def delete(_: bytes | None) -> None:
    return None


def rewritten(change: Callable[[str], str | None], current: bytes | None) -> bytes | None:
    """`change` sees neither a byte order mark nor CRLF, and the file keeps both."""
    raw = (current or b"").decode(errors="surrogateescape")
    if (text := change(unix(raw.removeprefix(BOM)))) is None:
        return current
    return encoded(BOM * raw.startswith(BOM) + with_line_ends_of(raw, text))


def edit(replacer: Replacer, old: str, new: str, every: bool, current: bytes | None) -> bytes | None:
    """With no old piece, it starts a file."""
    if not old:
        return current or encoded(new)
    return rewritten(lambda text: replacer(text, unix(old), unix(new), every), current)


def chained(steps: Sequence[Callable[[bytes | None], bytes | None]], current: bytes | None) -> bytes | None:
    for step in steps:
        current = step(current)
    return current


def exactly(text: str, old: str, new: str, every: bool) -> str | None:
    count = text.count(old)
    return text.replace(old, new) if count == 1 or (count and every) else None


def unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def places(lines: Sequence[str], wanted: Sequence[str], form: Callable[[str], str]) -> Iterator[int]:
    """Where these lines begin, when each is compared in that form."""
    # As text, which is searched in linear time however the lines repeat.
    have, want = ("\n".join(["", *map(form, each), ""]) for each in (lines, wanted))
    index, last, at = 0, 0, have.find(want)
    while at >= 0:
        index, last = index + have.count("\n", last, at), at
        yield index
        at = have.find(want, at + 1)


def with_line_ends_of(raw: str, text: str) -> str:
    """CRLF, where most of the lines of `raw` end so."""
    return unix(text).replace("\n", "\r\n") if 2 * raw.count("\r\n") > raw.count("\n") else text


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
