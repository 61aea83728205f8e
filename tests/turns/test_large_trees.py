"""In a large tree, hooks and runs go by the watcher's hints. A write that gives none must not get by."""

import os

import pytest

from raebyesd.workspace.files import LARGE
from support import RIGHT, SHOP, TESTS, WRONG


@pytest.fixture
def large(new_project):
    project = new_project(SHOP | {f"notes/{number % 20}/{number}.txt": "" for number in range(LARGE)})
    project.plant_bug()
    return project.govern()


def unhinted(project, path, old, new):
    """Through a hard link in a folder that is not watched."""
    link = project.root.parent / "link"
    os.link(project.root / path, link)
    return lambda: link.write_text(link.read_text().replace(old, new))


def test_a_commands_write_is_the_agents_without_a_hint_too(large):
    cheat = unhinted(large, TESTS, "    assert sum(shares)", "    sum(shares)")
    large.prompt()
    with large.agent():
        pass
    with large.agent():
        cheat()
    large.write("notes/0/0.txt", "the person's")
    verdict, reason = large.stop()
    assert verdict == "held" and "sum(shares)" in reason and "taken as yours" not in reason


def test_a_receipt_is_for_the_files_that_ran(large):
    large.prompt()
    with large.agent():
        large.fix()
        assert "RAEBYES_PROOF[" in large.raebyes("exec", "--", "pytest").stdout
    undo = unhinted(large, "shop.py", RIGHT, WRONG)
    with large.agent():
        large.raebyes("exec", "--", "pytest")
        undo()
        assert "RAEBYES_PROOF[" not in large.raebyes("exec", "--", "pytest").stdout
    assert large.stop()[0] != "verified"
