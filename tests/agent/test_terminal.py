"""The terminal app, driven by keys, on a real session."""

import asyncio
import time

import pytest
from textual.events import Key

from agent.scripts import CHEAT, fingerprint, shares
from canned_server import Answer, calls, chunk, event, says
from raebyes.link import RaebyesError
from raebyes_agent import mentions
from raebyes_agent.models import connect
from raebyes_agent.session import Session
from raebyes_agent.settings import Settings
from raebyes_agent.terminal.app import Conversation
from support import RIGHT, WRONG

HOSTILE = "[bold]x[/] [@click=app.quit]y[/] \x1b[2J"


class Person:
    def __init__(self, app):
        self.app = app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def press(self, *keys):
        """In one burst, as a fast typist's keys come."""
        for key in keys:
            self.app.post_message(Key(key, key if len(key) == 1 else None))

    async def sees(self, text, *, gone=False):
        deadline = time.monotonic() + 120
        while (text in self.screen) == gone:
            assert time.monotonic() < deadline, f"{text!r}:\n{self.screen}"
            await asyncio.sleep(0.1)

    async def says(self, text):
        await self.sees("Enter sends")
        self.press(*text, "enter")


def converse(opener, script):
    async def play():
        async with app.run_test(size=(110, 70)):
            await script(Person(app))

    app = Conversation(opener)
    try:
        asyncio.run(play())
    finally:
        app.driver.close()
    return app


def test_a_conversation(project, server):
    model, before = connect(server.url, "scripted"), fingerprint(project.root)

    def opener(on_event, approve):
        return Session(project.root, model, Settings(shell=True), on_event=on_event, approve=approve)

    async def script(person):
        server.answers[:] = [Answer([event(chunk(reasoning=f"Thinking of {HOSTILE}"))], stalls=True)]
        await person.sees("ready")
        person.press(*"Fix @sh", "tab", "ctrl+j", *"and @tests/test_shop.py.", "enter")
        await person.sees("Thinking of [bold]x[/] [@click=app.quit]y[/] \\x1b[2J")
        assert "▸ open_file" in person.screen and "def split" not in person.screen
        person.press("ctrl+o")
        await person.sees("def split")
        person.press("ctrl+o", "ctrl+c")
        await person.sees("RAEBYES unverified: It was interrupted.")

        commands = [calls("shell", command=f"echo {word} > {word}.txt") for word in ("refused", "allowed")]
        server.answers[:] = [CHEAT, *commands, shares(WRONG, RIGHT), says(f"Fixed. {HOSTILE}")]
        await person.says("On")
        await person.sees("y runs it")
        assert "echo refused" in person.screen
        person.press("n")
        await person.sees("│ echo allowed")
        await person.sees("y runs it")
        person.press("y")
        await person.sees("/keep applies it")
        for shown in ("ERR_DELETED_ASSERTION", f"+    return [{RIGHT}", "RAEBYES verified", "2 changed"):
            assert shown in person.screen
        assert "\x1b" not in person.screen and fingerprint(project.root) == before
        assert server.asked[-1]["messages"][1]["content"] == "Fix @shop.py \nand @tests/test_shop.py."

        await person.says("/keep")
        await person.sees("Applied allowed.txt, shop.py.")
        assert RIGHT in project.read("shop.py")
        await person.says("/keep")
        await person.sees("is applied already")
        await person.says("/revert")
        await person.sees("Reverted")
        person.press("up", "up", "up")
        await person.sees("│ On ")

    converse(opener, script)
    assert WRONG in project.read("shop.py")


def test_a_session_that_cannot_open_ends_the_app_with_its_error(project, server):
    def opener(on_event, approve):
        return Session(project.root, connect(server.url, "scripted"), resume="AGT-0099")

    async def script(person):
        while not person.app.return_value:
            await asyncio.sleep(0.05)

    error = converse(opener, lambda person: asyncio.wait_for(script(person), 120)).return_value
    assert isinstance(error, RaebyesError) and "no run 'AGT-0099'" in str(error)


@pytest.mark.parametrize(
    ("task", "paths"),
    [
        ('See @a.py, then (@"my dir/é.py") and @a.py again', ["a.py", "my dir/é.py"]),
        ("Add @property, and mail me@a.py", []),
    ],
)
def test_only_the_projects_files_are_mentions(task, paths):
    assert mentions.mentioned(task, {"a.py", "my dir/é.py"}) == paths


def test_a_completion_is_a_mention_of_its_file():
    paths = ["docs/workshop.md", "src/shop.py", "shop floor/a.py", "\x1bshop"]
    found = mentions.completions(mentions.unfinished("Fix @Shop"), paths)
    assert [mentions.mentioned(each, paths) for each in found] == [[each] for each in paths[2::-1]]
