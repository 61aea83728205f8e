"""The screen, and what its keys and commands do."""

from __future__ import annotations

import asyncio
import signal
from concurrent.futures import InvalidStateError
from contextlib import suppress
from typing import ClassVar

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static, TextArea

from raebyes.link import RaebyesError
from raebyes_agent import plain
from raebyes_agent.terminal.approval import Approval
from raebyes_agent.terminal.blocks import drawn, split
from raebyes_agent.terminal.composer import Composer
from raebyes_agent.terminal.driver import Asking, Diffed, Driver, Finished, Happened, Listed, Opener, Started
from raebyes_agent.terminal.status import StatusBar
from raebyes_agent.terminal.transcript import Transcript

COMMANDS = {
    "/diff": "shows all that has changed",
    "/keep": "applies a verified or review result to your tree",
    "/revert": "takes it out again",
    "/help": "shows this",
    "/quit": "leaves, as Ctrl-D does; the run stays, to apply or resume",
}
KEYS = {
    "Enter": "sends; Ctrl-J, or a backslash before Enter, starts a new line",
    "Up, Down": "go through earlier tasks",
    "@path": "opens that file for the model; Tab completes it",
    "Tab": "goes to the folds: Up and Down choose one, Enter turns it, Esc returns",
    "Ctrl-O": "opens or closes every fold",
    "PgUp, PgDn": "scroll",
    "Ctrl-C": "stops the turn and keeps the conversation",
}
_WELCOME = "The agent works in a copy of your tree. Yours changes only when you say /keep."
_AT_REST = "Enter sends · Ctrl-J new line · @path · Ctrl-O folds · /help · Ctrl-D leaves"
_AT_WORK = "Ctrl-C stops this turn and keeps the conversation"


class Conversation(App[Exception]):
    """It exits with the error that ended it, if one did."""

    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "interrupt", priority=True),
        Binding("ctrl+d", "leave", priority=True),
        Binding("ctrl+o", "turn_folds", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("escape", "compose"),
    ]

    def __init__(self, opener: Opener) -> None:
        super().__init__()
        self.driver = Driver(self.post_message)
        self._opener = opener
        self._transcript, self._status = Transcript(), StatusBar()
        self._composer, self._hint = Composer([*COMMANDS], self._take), Static(id="hint", markup=False)
        self._open = False
        self._early = False  # Enter came before the session was open
        self._jobs = 1

    def compose(self) -> ComposeResult:
        yield from (self._transcript, self._status, self._composer, self._hint)

    def on_mount(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        self._transcript.tell(split(_WELCOME))
        self._composer.focus()
        self.driver.open(self._opener)

    def on_happened(self, message: Happened) -> None:
        self._transcript.follow(message.event)
        self._status.follow(message.event)

    def on_ready(self) -> None:
        self._show_hint()

    def on_started(self, message: Started) -> None:
        self._open = True
        self._composer.remember(*message.tasks)

    def on_listed(self, message: Listed) -> None:
        self._composer.paths = message.paths

    def on_diffed(self, message: Diffed) -> None:
        self._transcript.tell([*plain.diff_lines(message.diff)] or split("Nothing has changed."), "diff")

    def on_asking(self, message: Asking) -> None:
        def answer(allowed: bool | None) -> None:
            with suppress(InvalidStateError):  # the turn was stopped meanwhile
                message.answer.set_result(bool(allowed))

        if not message.answer.done():
            self.push_screen(Approval(message.command), answer)

    def on_finished(self, message: Finished) -> None:
        self._jobs -= 1
        if message.error and not (self._open and isinstance(message.error, RaebyesError | OSError)):
            self.exit(message.error)
        elif message.error:
            self._transcript.tell(split(str(message.error), "old"))
        elif message.waiting:
            self._transcript.tell(
                split("This is not in your tree yet. /keep applies it, and /diff shows it.")
            )
        if not self._jobs:
            self._status.rest()
        self._show_hint()
        if self._early and self._open:
            self._early = False
            self._composer.enter()

    def _take(self, text: str) -> bool:
        if text == "/quit":
            self.exit()
        elif not self._open:
            self._early = True
        elif self._jobs:
            self.notify("Not sent: the agent is at work.", timeout=2)
        else:
            self._transcript.anchor()
            self._obey(text)
            return True
        return False

    def _obey(self, text: str) -> None:
        jobs = {"/diff": self.driver.diff, "/keep": self.driver.keep, "/revert": self.driver.revert}
        if text not in jobs and text.startswith("/") and text[1:].isalpha():
            self._transcript.tell(("", f"{key:<12}{does}") for key, does in (COMMANDS | KEYS).items())
            return
        self._jobs += 1
        self._status.work()
        if text in jobs:
            jobs[text]()
        else:
            self.driver.send(text)

    @on(TextArea.Changed)
    @on(TextArea.SelectionChanged)
    def _show_hint(self) -> None:
        choices = "  ".join(self._composer.choices[:20])
        self._hint.update(
            drawn(split(f"Tab: {choices}" if choices else _AT_WORK if self._jobs else _AT_REST))
        )

    def action_interrupt(self) -> None:
        if self._jobs:
            self._early = False
            self.driver.interrupt()
            if isinstance(self.screen, Approval):
                self.screen.dismiss(False)
        elif selected := self.screen.get_selected_text():
            self.copy_to_clipboard(selected)
            self.clear_selection()
        else:
            self._composer.clear()

    def action_leave(self) -> None:
        if self._composer.text:
            self._composer.action_delete_right()
        else:
            self.exit()

    def action_turn_folds(self) -> None:
        self._transcript.turn_all()

    def action_page(self, direction: int) -> None:
        view = self.screen.query(VerticalScroll).first()
        (view.scroll_page_up if direction < 0 else view.scroll_page_down)(animate=False)

    def action_compose(self) -> None:
        self._composer.focus()
