"""From a name or a line to one definition."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated

from msgspec import Meta

from raebyes.link import RaebyesError
from raebyesd.cortex.outlines.model import Definition, Outline
from raebyesd.words import first

MOST_CANDIDATES = 20


@dataclass(frozen=True)
class Wish:
    """What `slice` was asked for. With both a symbol and a line, the line picks among the candidates."""

    path: str
    symbol: str = ""
    line: Annotated[int, Meta(ge=0)] = 0
    page: Annotated[int, Meta(ge=1)] = 1

    def command(self) -> str:
        words = [self.path if self.path[:1] != "-" else f"./{self.path}", *filter(None, [self.symbol])]
        words += ["--line", str(self.line)] if self.line else []
        return shlex.join(["raebyes", "slice", *words, *(["--page", str(self.page)] * (self.page > 1))])


def find(outline: Outline, wish: Wish) -> Definition:
    if not wish.symbol:
        return _at_line(outline, wish)
    found = candidates(outline, wish.symbol)
    found = [each for each in found if each.first <= wish.line <= each.last] or found
    if len(found) == 1:
        return found[0]
    if not found:
        raise RaebyesError(f"{wish.path} defines no `{wish.symbol}`. {_instead(outline, wish.symbol)}")
    listed = [f"{each.title} (--line {each.first})" for each in found]
    raise RaebyesError(f"`{wish.symbol}` is ambiguous in {wish.path}. Choose one: {_some(listed)}.")


def candidates(outline: Outline, symbol: str) -> list[Definition]:
    """A whole name wins over the end of one, and a type over the blocks that hold its methods."""
    wanted = _dotted(symbol)
    found = [each for each in outline.definitions if each.named]
    found = [each for each in found if f".{_dotted(each.title)}".endswith(f".{wanted}")]
    found = [each for each in found if _dotted(each.title) == wanted] or found
    return [each for each in found if each.kind != "block"] or found


def wish_for(path: str, outline: Outline, definition: Definition) -> Wish:
    """By its name where that finds it, since lines move."""
    if definition.title[0] != "-" and candidates(outline, definition.title) == [definition]:
        return Wish(path, definition.title)
    return Wish(path, line=definition.first)


def _dotted(symbol: str) -> str:
    """`Cart::total`, `Cart.prototype.total` and `(*Cart).total` are all `Cart.total`."""
    return re.sub(r"^\(\*?(\w+)\)", r"\1", re.sub(r"::|\.prototype\.", ".", symbol)).removesuffix("()")


def _at_line(outline: Outline, wish: Wish) -> Definition:
    if not wish.line:
        raise RaebyesError(f"Name a symbol of {wish.path}, or a line. {_instead(outline, '')}")
    if wish.line > len(outline.lines):
        raise RaebyesError(f"{wish.path} ends at line {len(outline.lines)}.")
    around = outline.around(wish.line)
    if found := [each for each in around if each.named] or around[:1]:
        return found[-1]
    raise RaebyesError(f"Line {wish.line} of {wish.path} is in no definition. {_instead(outline, '')}")


def _instead(outline: Outline, symbol: str) -> str:
    named = {each.title: each.name[-1] for each in outline.definitions if each.named}
    close = get_close_matches(_dotted(symbol).rpartition(".")[2], set(named.values()))
    if similar := [title for title, name in named.items() if name in close]:
        return f"Did you mean {_some(similar)}?"
    return f"It has {_some(list(named))}." if named else "It has no definitions."


def _some(names: list[str]) -> str:
    return first(names, MOST_CANDIDATES)
