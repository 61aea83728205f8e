"""Where a file's definitions lie. `raebyesd.languages` finds them; this gives them all one shape."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from raebyes.link import RaebyesError
from raebyesd.cortex.outlines import python
from raebyesd.cortex.outlines.model import Definition, Outline
from raebyesd.languages.memo import Memo
from raebyesd.languages.python.modules import MAX_BYTES
from raebyesd.languages.suffixes import CODE
from raebyesd.trees import digest_of

_outlines: Memo[Outline] = Memo(200_000, lambda outline: len(outline.lines) + 10)


def outline(path: str, content: bytes) -> Outline:
    if not path.endswith(CODE):
        raise RaebyesError(f"{path} is not Python, JavaScript, TypeScript, Go or Rust. Read it as it is.")
    if len(content) > MAX_BYTES:
        raise RaebyesError(f"{path} cannot be sliced: it is larger than {MAX_BYTES:,} bytes.")
    return _outlines.get((path, digest_of(content)), lambda: _outline(path, content))


def _outline(path: str, content: bytes) -> Outline:
    if path.endswith(".py"):
        # Only for Python does a carriage return alone end a line.
        lines, found = content.splitlines(keepends=True), python.definitions(path, content)
    else:
        from raebyesd.cortex.outlines import braced

        reader = {"go": braced.go, "rs": braced.rust}.get(path.rpartition(".")[2], braced.javascript)
        lines, found = re.findall(rb"[^\n]*\n|[^\n]+", content), reader(path, content)
    try:
        definitions = _joined(replace(each, last=min(each.last, len(lines))) for each in found)
    except RecursionError as error:
        raise RaebyesError(f"{path} cannot be sliced: it is too deeply nested.") from error
    return Outline([line.decode(errors="surrogateescape") for line in lines], definitions)


def _joined(found: Iterable[Definition]) -> list[Definition]:
    """In order, and with overloads as part of the function that they precede."""
    joined: list[Definition] = []
    for each in sorted(found, key=lambda each: (each.first, -each.last)):
        if joined and joined[-1].overload and (joined[-1].name, "function") == (each.name, each.kind):
            each = replace(each, first=joined.pop().first)
        joined.append(each)
    return joined
