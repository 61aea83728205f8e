"""The `*** Begin Patch` format, in which Codex and other clients send edits: its parser and its applier.

*** Begin Patch
*** Add File: path          then each line, after a +
*** Delete File: path
*** Update File: path       then `*** Move to: path` if it moves, and its hunks
@@ a line above the hunk    optional; then context, removed and added lines, after a space, - or +
*** End of File             optional; the hunk is the file's last lines
*** End Patch
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from raebyes_adapters import texts

_HEADER = re.compile(r"\*\*\* (Add|Delete|Update) File: *(\S.*)")
_MOVE = "*** Move to:"
_MARKS = (
    "After a file's header, begin each line with + if it is new, - if it goes, or a space if it stays. "
    "A new file has only + lines, and `*** End Patch` comes once."
)
# What models bring along from a unified diff, or from a numbered listing.
_NUMBERS = re.compile(r"-\d+(?:,\d+)? \+\d+(?:,\d+)?(?: @@|$)| *\d+\|")
_ASCII = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000", " ")
)
# The ways to compare lines, the strictest first.
_FORMS: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip, lambda x: x.translate(_ASCII).strip())


class PatchError(ValueError):
    """The patch is malformed, or does not fit the files. The message is fit for its author."""


@dataclass
class Hunk:
    anchors: list[str] = field(default_factory=list)
    # Each with its mark: a space, - or +.
    lines: list[tuple[str, str]] = field(default_factory=list)
    at_end: bool = False


@dataclass
class Operation:
    action: str  # Add, Delete or Update
    # As written in the patch. The target is another path only in a move.
    path: str
    target: str
    hunks: list[Hunk] = field(default_factory=list)

    def result(self, current: bytes | None) -> bytes | None:
        """The target's bytes, from those at the path."""
        if self.action == "Add":
            return texts.encoded("".join(f"{line}\n" for hunk in self.hunks for _, line in hunk.lines))
        if current is None:
            raise PatchError(f"There is no file {self.path}.")
        return None if self.action == "Delete" else texts.rewritten(partial(_updated, self), current)


def parse(patch: str) -> list[Operation]:
    lines = texts.unix(patch).strip().split("\n")
    if len(lines) > 3 and lines[0].startswith("<<"):  # some models wrap it as for a shell
        lines = lines[1:-1]
    if lines[0].strip() != "*** Begin Patch" or lines[-1].strip() != "*** End Patch":
        raise PatchError("A patch begins with the line `*** Begin Patch` and ends with `*** End Patch`.")
    operations: list[Operation] = []
    for number, line in enumerate(lines[1:-1], 2):
        updating = bool(operations) and operations[-1].action == "Update"
        if header := _HEADER.fullmatch(line.rstrip() if updating else line.strip()):
            operations.append(Operation(header[1], header[2], header[2]))
        elif not (operations and _took(operations[-1], line)) and line.strip():
            raise PatchError(f"Line {number} of the patch has no place there: {line[:80]!r}. {_MARKS}")
    if not operations:
        raise PatchError("The patch names no file.")
    return operations


def _took(operation: Operation, line: str) -> bool:
    hunks = operation.hunks
    if operation.action == "Delete" or (operation.action == "Add" and not line.startswith("+")):
        return False
    if line.startswith(_MOVE) and not hunks:
        operation.target = line.removeprefix(_MOVE).strip()
        return bool(operation.target)
    if hunks and hunks[-1].at_end and not line.startswith("@@"):
        return False
    if not hunks or (line.startswith("@@") and hunks[-1].lines):
        hunks.append(Hunk())
    if line.startswith("@@"):
        hunks[-1].anchors += [line[3:]] if line[3:].strip() else []
    elif line.rstrip() == "*** End of File":
        hunks[-1].at_end = True
    elif line[:1] in " -+":
        hunks[-1].lines.append((line[:1] or " ", line[1:]))
    else:
        return False
    return True


def _updated(operation: Operation, text: str) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    done: list[str] = []
    appended: list[str] = []
    cursor = 0
    for hunk in operation.hunks:
        start = cursor
        for anchor in hunk.anchors:
            start = _seek(operation, lines, [anchor], start) + 1
        if all(mark == "+" for mark, _ in hunk.lines):  # with no context, it goes to the end
            appended += [line for _, line in hunk.lines]
            continue
        start, marked = _locate(operation, lines, hunk, start)
        done += lines[cursor:start] + [line for mark, line in marked if mark != "-"]
        cursor = start + sum(mark != "+" for mark, _ in marked)
    return "".join(f"{line}\n" for line in [*done, *lines[cursor:], *appended])


def _locate(
    operation: Operation, lines: list[str], hunk: Hunk, start: int
) -> tuple[int, list[tuple[str, str]]]:
    """An empty last line may stand for the file's final line end."""

    def find(marked: list[tuple[str, str]]) -> tuple[int, list[tuple[str, str]]]:
        old = [line for mark, line in marked if mark != "+"]
        first = max(start, len(lines) - len(old)) if hunk.at_end else start
        return _seek(operation, lines, old, first), marked

    try:
        return find(hunk.lines)
    except PatchError:
        if hunk.lines[-1][1]:
            raise
    return find(hunk.lines[:-1])


def _seek(operation: Operation, lines: Sequence[str], wanted: Sequence[str], start: int) -> int:
    for form in _FORMS:
        for index in texts.places(lines[start:], wanted, form):
            return start + index
    said = [f"{operation.path} does not have these lines, in this order:", *wanted[:20]]
    if any(map(_NUMBERS.match, wanted)):
        said.append("Leave out line numbers. A hunk begins with a bare `@@`, and is found by its lines.")
    raise PatchError("\n".join(said))
