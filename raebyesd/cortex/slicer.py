"""One definition and what it takes to change it, in pages that a small model can hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from raebyes.account import printable
from raebyes.link import RaebyesError
from raebyesd.cortex import records, symbols, tokens
from raebyesd.cortex.outlines import outline
from raebyesd.cortex.outlines.model import Definition, Outline
from raebyesd.cortex.symbols import Wish
from raebyesd.cortex.uses import Use, uses
from raebyesd.trees import Tree

BUDGET = 349
LEAST_ROOM = 60  # for a page's content, however long the file's name is
LONGEST_SIGNATURE = 160


@dataclass(frozen=True, kw_only=True)
class Slice:
    """One page. The field names are the JSON that `--json` prints."""

    path: str
    symbol: str
    kind: str
    first: int
    last: int
    page: int
    pages: int
    notes: list[str]
    imports: list[str]
    signatures: list[str]
    # This page's part of the file, from the line `line`. The pages' parts add up to `first` through `last`.
    line: int
    body: str
    # The command for the next page, if there is one.
    next: str
    text: str
    tokens: int


class Row(NamedTuple):
    section: Literal["notes", "imports", "signatures", "body"]
    content: str
    line: int = 0
    # It is the rest of the row before.
    continued: bool = False

    @property
    def shown(self) -> str:
        code = self.content.removesuffix("\n").removesuffix("\r") if self.line else self.content
        ending = self.content[len(code) :] if self.content.endswith("\n") and self.line else "\n"
        label = f"{self.line or ''}+" if self.continued else f"{self.line}|" if self.line else ""
        return label + printable(code) + ending


def cut(tree: Tree, path: str, wish: Wish) -> Slice:
    """`path` is in the tree, and `wish.path` is what the caller calls it."""
    file = outline(path, tree.content(path))
    found = pages(tree, path, file, symbols.find(file, wish), wish)
    if wish.page > len(found):
        raise RaebyesError(f"This slice ends at page {len(found)}.")
    return found[wish.page - 1]


def pages(tree: Tree, path: str, file: Outline, symbol: Definition, wish: Wish) -> list[Slice]:
    lines = file.lines[symbol.first - 1 : symbol.last]
    used = uses(tree, path, file, symbol)
    near, general = records.notes(tree, path, symbol, [*used.imports, *lines])
    notes = [Row("notes", each) for each in near]
    body = [Row("body", text, number) for number, text in enumerate(lines, symbol.first)]
    context = [Row("imports", each) for each in used.imports]
    context += [
        Row("signatures", each) for each in dict.fromkeys(_signature(use, path) for use in used.definitions)
    ]
    room = BUDGET - tokens.estimate(_heading(wish, symbol, 1, 1))
    parts = [[*notes, *context, *body]]
    if _cost(parts[0]) > room:
        most = len(file.text(symbol)) + len(parts[0])
        frame = _heading(wish, symbol, most, most) + _footer(replace(wish, page=most).command())
        room = max(BUDGET - tokens.estimate(frame), LEAST_ROOM)
        # A body that fits on one page stays on one.
        parts = _filled([*notes, *body, *context] if _cost(notes + body) <= room else parts[0], room)
    for note in (Row("notes", each) for each in general):
        if _cost([*parts[-1], note]) <= room:
            parts[-1].append(note)
    return [_page(path, symbol, replace(wish, page=at), len(parts), rows) for at, rows in enumerate(parts, 1)]


def _signature(use: Use, path: str) -> str:
    head, name = use.definition.head, use.definition.name
    head = head if len(head) <= LONGEST_SIGNATURE else f"{head[:LONGEST_SIGNATURE]} ..."
    owner = f"in {name[-2]}: " if len(name) > 1 and name[-2] not in head else ""
    return f"{use.path}: {owner}{head}" if use.path != path else owner + head


def _cost(rows: Sequence[Row]) -> int:
    return sum(tokens.estimate(row.shown) for row in rows)


def _filled(rows: Sequence[Row], room: int) -> list[list[Row]]:
    parts: list[list[Row]] = [[]]
    left = room
    for piece in (piece for row in rows for piece in _pieces(row, room)):
        if (cost := _cost([piece])) > left:
            parts.append([])
            left = room
        parts[-1].append(piece)
        left -= cost
    return parts


def _pieces(row: Row, room: int) -> Iterator[Row]:
    """A line that no page can hold goes on over several."""
    start = 0
    while start < len(row.content):
        size = 8 * room
        while (
            _cost([piece := row._replace(content=row.content[start : start + size], continued=start > 0)])
            > room
        ):
            size = len(piece.content) * 3 // 4
        yield piece
        start += size


def _heading(wish: Wish, symbol: Definition, page: int, count: int) -> str:
    place = f"{wish.path}:{symbol.first}-{symbol.last} {symbol.title}"
    return printable(place + (f", page {page} of {count}" if count > 1 else "")) + "\n"


def _footer(command: str) -> str:
    return printable(f"More: {command}") + "\n" if command else ""


def _page(path: str, symbol: Definition, wish: Wish, count: int, rows: Sequence[Row]) -> Slice:
    def of(section: str) -> list[Row]:
        return [row for row in rows if row.section == section]

    following = replace(wish, page=wish.page + 1).command() if wish.page < count else ""
    shown = (row.shown for section in ("notes", "imports", "signatures", "body") for row in of(section))
    text = _heading(wish, symbol, wish.page, count) + "".join(shown) + _footer(following)
    return Slice(
        path=path,
        symbol=".".join(symbol.name),
        kind=symbol.kind,
        first=symbol.first,
        last=symbol.last,
        page=wish.page,
        pages=count,
        notes=[row.content for row in of("notes")],
        imports=[row.content for row in of("imports")],
        signatures=[row.content for row in of("signatures")],
        line=next((row.line for row in of("body")), 0),
        body="".join(row.content for row in of("body")),
        next=following,
        text=text,
        tokens=tokens.estimate(text),
    )
