"""Where the person types: several lines, history, and completion."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from textual import events
from textual.widgets import TextArea

from raebyes.account import printable
from raebyes_agent import mentions


class Composer(TextArea):
    def __init__(self, commands: Sequence[str], take: Callable[[str], bool]) -> None:
        """`take` gets the text at Enter. If it says no, the text stays."""
        super().__init__(placeholder="Describe a task", highlight_cursor_line=False)
        self.cursor_blink = False
        self.paths: Sequence[str] = ()
        self._commands, self._take = commands, take
        self._past: list[str] = []
        self._back = 0  # how far up the history the text is from
        self._draft = ""

    def remember(self, *tasks: str) -> None:
        # Another agent may have written one.
        tasks = tuple("\n".join(map(printable, task.splitlines())) for task in tasks)
        self._past = [*reversed(dict.fromkeys(reversed([*self._past, *tasks])))]
        self._back = 0

    @property
    def choices(self) -> list[str]:
        """What the word before the cursor may become."""
        word = self._word
        if word.startswith("/"):
            return [each for each in self._commands if each.startswith(word)]
        return mentions.completions(word, self.paths) if word else []

    @property
    def _word(self) -> str:
        before = self.get_text_range((0, 0), self.cursor_location)
        return before if before.startswith("/") else mentions.unfinished(before)

    def on_key(self, event: events.Key) -> None:
        """Not by bindings: those run later, out of order with letters that come in the same burst."""
        keys = dict.fromkeys(["ctrl+j", "shift+enter", "alt+enter"], self._break_line)
        if act := (keys | {"enter": self.enter, "tab": self._complete}).get(event.key):
            event.stop()
            event.prevent_default()
            act()

    def enter(self) -> None:
        if self.get_text_range((0, 0), self.cursor_location).endswith("\\"):
            self.action_delete_left()
            self._break_line()
        elif (text := self.text.strip()) and self._take(text):
            self.remember(text)
            self.clear()

    def _break_line(self) -> None:
        self.insert("\n")

    def _complete(self) -> None:
        if not (choices := self.choices):
            self.screen.focus_previous()
            return
        row, column = self.cursor_location
        self.move_cursor(
            self.replace(f"{choices[0]} ", (row, column - len(self._word)), (row, column)).end_location
        )

    def action_cursor_up(self, select: bool = False) -> None:
        if select or not self.navigator.is_first_wrapped_line(self.cursor_location):
            super().action_cursor_up(select)
        elif self._back < len(self._past):
            self._recall(self._back + 1)

    def action_cursor_down(self, select: bool = False) -> None:
        if select or not self.navigator.is_last_wrapped_line(self.cursor_location):
            super().action_cursor_down(select)
        elif self._back:
            self._recall(self._back - 1)

    def _recall(self, back: int) -> None:
        self._draft = self._draft if self._back else self.text
        self._back = back
        self.text = self._past[-back] if back else self._draft
        self.move_cursor(self.document.end)
