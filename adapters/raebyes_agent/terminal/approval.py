"""The question before a shell command."""

from __future__ import annotations

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from raebyes_agent.terminal.blocks import Block, split

# Seconds with no key before `y` counts. The question may come up in the middle of a word.
QUIET = 0.6


class Approval(ModalScreen[bool]):
    def __init__(self, command: str) -> None:
        super().__init__()
        self._lines = split(command)
        self._keys = Static(markup=False)
        self._armed = False

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(f"Run this in the staged copy? Lines: {len(self._lines)}.", classes="question")
            yield VerticalScroll(Block(self._lines, "command"))
            yield self._keys

    def on_mount(self) -> None:
        self._timer = self.set_interval(QUIET, self._arm)

    def _arm(self) -> None:
        self._timer.pause()
        self._armed = True
        self._keys.update("y runs it · n refuses · Ctrl-C stops the turn")

    def on_key(self, event: events.Key) -> None:
        if not self._armed:
            self._timer.reset()
        elif event.key in ("y", "n", "escape"):
            self.dismiss(event.key == "y")
