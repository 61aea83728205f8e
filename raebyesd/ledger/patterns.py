"""Users' regular expressions and globs. Any of them may backtrack without end, so each has a time limit."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Sequence
from functools import lru_cache

import regex
from pathspec import GitIgnoreSpec

from raebyes.link import RaebyesError

MOST_LENGTH = 300
MOST_COPIES = 200_000
PATIENCE = 0.25  # seconds of processor time for one pattern
PER_LINE = 20e-6


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> regex.Pattern[str]:
    if len(pattern) > MOST_LENGTH or "\n" in pattern:
        raise RaebyesError(f"A pattern is one line of at most {MOST_LENGTH} characters.")
    # Compiling has no time limit, and writes out each repeat as often as it must match.
    counts = re.findall(r"\{(\d+)", "".join(pattern.split()))
    if math.prod(int(count) + 1 for count in counts) * 2 ** pattern.count("+") > MOST_COPIES:
        raise RaebyesError(f"The pattern {pattern!r} has too many or too large repeats. Use `*` for some.")
    try:
        re.compile(pattern)
        found = regex.compile(pattern)
    except (re.error, regex.error, ValueError, OverflowError, RecursionError) as error:
        raise RaebyesError(f"The pattern {pattern!r} is not a regular expression: {error}.") from error
    if found.search("", timeout=PATIENCE):
        raise RaebyesError(f"The pattern {pattern!r} matches an empty line, so it tells nothing apart.")
    return found


@lru_cache(maxsize=1024)
def glob(text: str) -> regex.Pattern[str]:
    """As a line of `.gitignore`."""
    try:
        lines = GitIgnoreSpec.from_lines([text], backend="simple").patterns
    except (ValueError, re.error):
        lines = []
    if len(text) > MOST_LENGTH or not (lines and lines[0].regex and lines[0].include):
        raise RaebyesError(f"{text!r} names no path. Write it as a line of .gitignore, without `!` or `#`.")
    return regex.compile(lines[0].regex.pattern)


def matching(pattern: regex.Pattern[str], lines: Sequence[str]) -> set[str]:
    """Raises TimeoutError."""
    deadline = time.thread_time() + PATIENCE + PER_LINE * len(lines)
    found = set()
    for line in lines:
        if (left := deadline - time.thread_time()) <= 0:
            raise TimeoutError
        if pattern.search(line, timeout=left):
            found.add(line)
    return found
