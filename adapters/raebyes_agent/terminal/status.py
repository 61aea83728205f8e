"""The status bar."""

from __future__ import annotations

import time

from textual.content import Content
from textual.widgets import Static

from raebyes.account import printable
from raebyes_agent import events
from raebyes_agent.events import Event
from raebyes_agent.terminal.blocks import drawn


class StatusBar(Static):
    def __init__(self) -> None:
        super().__init__(markup=False)
        self._opened: events.Opened | None = None
        self._state, self._doing = "starting", ""
        self._since: float | None = time.monotonic()
        self._used = self._written = self._files = 0

    def on_mount(self) -> None:
        self.set_interval(1, self._draw)

    def work(self) -> None:
        self._since = time.monotonic()

    def rest(self) -> None:
        self._since, self._doing = None, ""
        if self._state == "starting":
            self._state = "ready"
        self._draw()

    def follow(self, event: Event) -> None:
        match event:
            case events.Opened():
                self._opened = event
            case events.Moved():
                self._state = event.phase
            case events.Progress():
                self._doing = event.text
            case events.Replied():
                self._used = event.usage.prompt + event.usage.completion or self._used
                self._written += event.usage.completion
            case events.Changed():
                self._files = len(event.files)
            case events.Ended():
                self._state = event.report.verdict
            case events.Returned() | events.Judged() | events.Compacted():
                self._doing = ""
            case _:
                return
        self._draw()

    def _draw(self) -> None:
        """What matters most comes first, since a narrow terminal cuts the end."""
        parts = [f"{time.monotonic() - self._since:.0f} s"] if self._since else []
        parts += [self._doing] if self._doing else []
        if opened := self._opened:
            parts += [
                f"{self._files} changed",
                f"context {self._used / opened.context:.0%} of {opened.context:,}",
            ]
            parts += [f"{self._written:,} written", opened.run, f"{opened.model} on {opened.server}"]
        rest = "".join(f" · {printable(part)}" for part in parts)
        self.update(drawn([(self._state, self._state)]) + Content(rest))
