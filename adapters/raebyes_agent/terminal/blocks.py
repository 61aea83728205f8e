"""The pieces of a transcript. All text goes in as escaped `Content`, never as markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widgets import Static

from raebyes.account import Line, printable

MOST_FOLD_LINES = 400

_STYLES = {
    **dict.fromkeys(["verified", "unchanged"], "bold $text-success"),
    **dict.fromkeys(["blocked", "block"], "bold $text-error"),
    **dict.fromkeys(["review", "unverified"], "$text-warning"),
    "new": "$text-success",
    "old": "$text-error",
    "remedy": "$text-primary",
    "note": "dim",
}


def split(text: str, style: str = "") -> list[Line]:
    return (
        [(style, printable(line.removesuffix("\r"))) for line in text.strip("\n").split("\n")] if text else []
    )


def drawn(lines: Iterable[Line]) -> Content:
    return Content("\n").join(
        Content.styled(text.expandtabs(4), _STYLES.get(style, "")) for style, text in lines
    )


class Block(Static):
    def __init__(self, lines: Iterable[Line], kind: str) -> None:
        super().__init__(drawn(lines), classes=kind, markup=False)


class Fold(VerticalGroup, can_focus=True):
    """A heading, which a click or Enter opens."""

    FOCUS_ON_CLICK = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "turn"),
        Binding("up", "app.focus_previous"),
        Binding("down", "app.focus_next"),
    ]

    def __init__(self, heading: Line, body: Sequence[Line] = (), *, opened: bool = False) -> None:
        self._top, self._inside = Static(markup=False), Static(classes="inside", markup=False)
        super().__init__(self._top, self._inside)
        self.fill(heading, body, opened=opened)

    def fill(self, heading: Line, body: Sequence[Line], *, opened: bool) -> None:
        more = len(body) - MOST_FOLD_LINES
        rest = [("note", f"... and {more} more lines, which `raebyes agent replay` shows")] * (more > 0)
        self._heading, self._body = heading, [*body[:MOST_FOLD_LINES], *rest]
        self.unfold(opened)

    def unfold(self, opened: bool) -> None:
        self.opened = opened
        style, text = self._heading
        sign = "·" if not self._body else "▾" if opened else "▸"
        self._top.update(drawn([(style, f"{sign} {printable(text)}")]))
        self._inside.update(drawn(self._body if opened else ()))
        self._inside.display = opened and bool(self._body)

    def action_turn(self) -> None:
        self.unfold(not self.opened)

    def on_click(self) -> None:
        self.action_turn()
