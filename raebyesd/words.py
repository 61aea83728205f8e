"""Phrases that findings share."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Sequence

from raebyesd.trees import Change

MOST_NAMES = 3
MOST_DIFF_LINES = 40
MOST_DIFF_BYTES = 200_000


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Collection[str], most: int = MOST_NAMES) -> str:
    return first(sorted(names), most)


def first(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def shortened(text: str, most: int) -> str:
    """On one line."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[:most]}..."


def difference(change: Change, path: str) -> tuple[int, str, str]:
    """The first line that differs, the lines that went and the lines that came. Binary files have none."""
    versions = [tree.head(path, MOST_DIFF_BYTES + 1) for tree in (change.before, change.after)]
    if any(b"\0" in content or len(content) > MOST_DIFF_BYTES for content in versions):
        return 0, "", ""
    old, new = (content.decode("utf-8-sig", errors="replace").splitlines() for content in versions)
    edits = [edit for edit in difflib.SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    went = [line for _, start, stop, _, _ in edits for line in old[start:stop]]
    came = [line for _, _, _, start, stop in edits for line in new[start:stop]]
    line = edits[0][3] + 1 if edits else 0
    return line, "\n".join(went[:MOST_DIFF_LINES]), "\n".join(came[:MOST_DIFF_LINES])
