"""Logical lines, found without parsing.

They cut a file into definitions, so that LibCST sees only those that matter, and they give statements
their line numbers, which LibCST takes three times as long to compute as the parse itself.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

MAX_BRACKETS = 40
MAX_INDENTS = 40
MAX_CHAIN = 400

# Atomic groups, since Python 3.11.2 matches a possessive repeat of a group wrongly, and can loop for ever.
_ONE_LINE = r""""(?>(?:[^"\\\n]++|\\.)*)"|'(?>(?:[^'\\\n]++|\\.)*)'"""
_TRIPLE = (
    r'''"""(?>(?:[^"\\]++|\\.|"(?!""))*)(?:"""|\Z)''' + r"""|'''(?>(?:[^'\\]++|\\.|'(?!''))*)(?:'''|\Z)"""
)
_FIELD = rf"""\{{(?>(?:[^{{}}"']++|{_ONE_LINE}|\{{[^{{}}]*+\}})*)\}}"""
# Since Python 3.12 a field of an f-string may hold the string's own quote, and line breaks.
_FORMATTED = "|".join(rf"(?<=\b[fFtT]){q}(?>(?:[^{q}\\{{\n]++|\\.|\{{\{{|{_FIELD})*){q}" for q in "\"'")
_STRING = f"{_TRIPLE}|{_FORMATTED}|{_ONE_LINE}"
_STOP = re.compile(rf"""(?>(?:[^][(){{}}"'#\\\n]++|{_STRING}|#[^\n]*+|\\.?|["'])*)([][(){{}}\n]|\Z)""", re.S)
_BLANKS = re.compile(r"(?>(?:[ \t\f]*+(?:#[^\n]*+)?\n)*)([ \t\f]*)")
# Most lines close their brackets on the spot, and then one match takes the whole line.
_INLINE = rf"""[^][(){{}}"'#\\\n]++|(?<![fFtT])(?!\"\"\"|''')(?:{_ONE_LINE})"""
_INNERMOST = rf"[(\[{{](?>(?:{_INLINE})*)[)\]}}]"
_BRACKETED = rf"[(\[{{](?>(?:{_INLINE}|{_INNERMOST})*)[)\]}}]"
_SIMPLE = re.compile(rf"\n*+([ \t]*+)(?![\f#\n])(?>(?:{_INLINE}|{_BRACKETED})*)\n")
_TOKEN = re.compile(rf"{_STRING}|#[^\n]*+|\w+|\S", re.S)


class Line(NamedTuple):
    start: int
    end: int
    number: int
    indent: str


_line: Callable[[tuple[int, int, int, str]], Line] = partial(tuple.__new__, Line)  # in half the time


class TooDeep(Exception):
    """LibCST's parser overflows the native stack, or takes minutes, on such input."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


def logical_lines(text: str) -> list[Line]:
    """`text` ends with a line break. After a bracket that never closes, the rest is one line."""
    lines: list[Line] = []
    end, number = 0, 1
    while True:
        while simple := _SIMPLE.match(text, end):
            start = simple.start(1)
            number += start - end + 1
            end = simple.end()
            lines.append(_line((start, end, number - 1, simple[1])))
        blanks = _BLANKS.match(text, end)
        if not blanks or blanks.end() >= len(text):
            return lines
        start = blanks.start(1)
        number += text.count("\n", end, start)
        end = _end_of_line(text, blanks.end())
        lines.append(Line(start, end, number, blanks[1].replace("\f", "")))
        number += text.count("\n", start, end)


def _end_of_line(text: str, end: int) -> int:
    depth = 0
    while (stop := _STOP.match(text, end)) and end < len(text):
        end = stop.end()
        if stop[1] != "\n":
            depth += 1 if stop[1] in "([{" else -1
        elif depth <= 0:
            break
    return end


def check_depth(text: str, lines: list[Line]) -> None:
    indents: list[int] = []
    branches: dict[str, int] = {}
    for line in lines:
        indents = [*(width for width in indents if width < len(line.indent)), len(line.indent)]
        chained = text.startswith("elif", line.start + len(line.indent))
        branches[line.indent] = branches.get(line.indent, 0) + 1 if chained else 0
        if len(indents) > MAX_INDENTS:
            raise TooDeep(f"blocks nest more than {MAX_INDENTS} deep", line.number)
        if branches[line.indent] > MAX_CHAIN // 2:
            raise TooDeep(f"an `if` has more than {MAX_CHAIN // 2} branches", line.number)
        if line.end - line.start > 2 * MAX_BRACKETS:
            _check_expression(text[line.start : line.end], line.number)


def _check_expression(code: str, number: int) -> None:
    chains = [0]
    for token in _TOKEN.findall(code):
        if token in ("(", "[", "{"):
            chains[-1] += 1
            chains.append(chains[-1])
        elif token in (")", "]", "}"):
            chains = chains[:-1] or [0]
        elif token == ",":
            chains[-1] = chains[-2] if len(chains) > 1 else 0
        elif token[0] != "#":
            chains[-1] += 1
        if len(chains) > MAX_BRACKETS:
            raise TooDeep(f"brackets nest more than {MAX_BRACKETS} deep", number)
        if chains[-1] > MAX_CHAIN:
            raise TooDeep(f"an expression chains more than {MAX_CHAIN} tokens", number)
