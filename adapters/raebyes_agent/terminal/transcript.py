"""Events as blocks that scroll."""

from __future__ import annotations

from collections.abc import Iterable

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from raebyes import account
from raebyes.account import Line
from raebyes_agent import events, plain
from raebyes_agent.events import Event
from raebyes_agent.models.model import Channel
from raebyes_agent.terminal.blocks import Block, Fold, drawn, split

# Characters at the end of each channel that show while a reply streams.
_TAILS: dict[Channel, int] = {"reasoning": 400, "content": 4000, "call": 400}


class Transcript(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self._live = Static(classes="said", markup=False)
        self._streamed: dict[Channel, str] = {}
        self._stale = False
        self._call: tuple[Fold, str] | None = None

    def compose(self) -> ComposeResult:
        yield self._live

    def on_mount(self) -> None:
        self._live.display = False
        self.anchor()
        # Tokens come faster than a terminal draws.
        self.set_interval(1 / 15, self._draw_stream)

    def add(self, widget: Widget) -> None:
        self.mount(widget, before=self._live)

    def tell(self, lines: Iterable[Line], kind: str = "note") -> None:
        if found := list(lines):
            self.add(Block(found, kind))

    def turn_all(self) -> None:
        folds = list(self.query(Fold))
        opened = not all(each.opened for each in folds)
        for each in folds:
            each.unfold(opened)

    def follow(self, event: Event) -> None:
        match event:
            case events.Delta(channel="restart"):
                self._end_stream()
            case events.Delta():
                text = self._streamed.get(event.channel, "") + event.text
                self._streamed[event.channel], self._stale = text[-_TAILS[event.channel] :], True
            case events.Asked():
                self.tell(split(event.text), "asked")
            case events.Replied():
                self._replied(event)
            case events.Called():
                heading = plain.call_line(event)
                self._call = Fold(("", heading)), heading
                self.add(self._call[0])
            case events.Returned():
                self._returned(event)
            case events.Told():
                self.add(
                    Fold(
                        ("review", f"told the model: {event.gate}"),
                        split(event.text),
                        opened=event.gate == "held",
                    )
                )
            case events.Ended():
                self._end_stream()
                self.tell(account.report_lines(event.report), f"verdict {event.report.verdict}")
            case events.Noted() | events.Compacted() | events.Applied() | events.Reverted():
                self.tell((style, text.strip()) for style, text in plain.lines(event))

    def _replied(self, reply: events.Replied) -> None:
        self._end_stream()
        self.tell(split("\n".join(reply.repairs)))
        if thought := reply.message.reasoning.strip():
            self.add(Fold(("note", f"thought: {' '.join(thought[:60].split())}"), split(thought, "note")))
        self.tell(split(reply.message.content.strip()), "said")

    def _returned(self, result: events.Returned) -> None:
        if not self._call:  # a resumed run retells results without their calls
            self._call = Fold(("", result.tool)), result.tool
            self.add(self._call[0])
        (fold, heading), self._call = self._call, None
        body = [*plain.diff_lines(result.diff)] or [
            each for each in split(result.text) if not _is_label(each)
        ]
        head = ("", heading) if result.outcome == "done" else ("review", f"{heading}: {result.outcome}")
        fold.fill(head, body, opened=bool(result.diff) or result.outcome == "refused")

    def _end_stream(self) -> None:
        self._streamed, self._live.display = {}, False

    def _draw_stream(self) -> None:
        if self._stale and self._streamed:
            styled = (
                split(text, "" if channel == "content" else "note")
                for channel, text in self._streamed.items()
            )
            self._live.update(drawn(line for lines in styled for line in lines))
            self._live.display = True
        self._stale = False


def _is_label(line: Line) -> bool:
    """The labels round the repository's text are for the model."""
    return line[1].startswith(("<untrusted-", "</untrusted-")) and " " not in line[1]
