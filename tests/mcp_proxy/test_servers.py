"""What each known tool is taken to do."""

import unicodedata

import pytest

from raebyes import RaebyesError
from raebyes_adapters.model import Event
from raebyesd.conf import McpTool, parse_conf
from raebyesd.proxied import servers

MAPPED = [
    McpTool(name="swap", kind="edit", old="a", new="b"),
    McpTool(name="rename", kind="move"),
    McpTool(name="drop", kind="delete"),
    McpTool(name="sh", kind="shell", command="line"),
    McpTool(name="show", kind="read", path="files"),
    McpTool(name="start_process", kind="other"),
]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "d").mkdir()
    for name in ("f", "d/g", "é"):
        (tmp_path / name).write_text("x x")
    origin, table = Event(kind="other", cwd=str(tmp_path)), servers.readers(MAPPED)
    return lambda tool, given: servers.event_of(origin, table, tool, given, "1")


@pytest.mark.parametrize(
    ("tool", "given", "after"),
    [
        ("write_file", {"path": "~/f", "content": "y", "mode": "append"}, {"f": b"x xy"}),
        ("write_file", {"path": unicodedata.normalize("NFD", "é"), "content": ""}, {"é": b""}),
        ("edit_block", {"file_path": "f", "old_string": "x", "new_string": "y"}, {"f": b"x x"}),
        ("edit_block", {"file_path": "f", "old_string": "x", "expected_replacements": 2}, {"f": b" "}),
        ("modify_file", {"path": "f", "find": "x", "replace": "y"}, {"f": b"y y"}),
        ("modify_file", {"path": "f", "find": "x", "replace": "y", "all_occurrences": False}, {"f": b"y x"}),
        ("move_file", {"source": "d/", "destination": "e"}, {"d/g": None, "e/g": b"x x"}),
        ("copy_file", {"source": "f", "destination": "h"}, {"h": b"x x"}),
        ("delete_file", {"path": "d"}, {"d/g": None}),
        ("create_text_file", {"relative_path": "f", "content": "y"}, {"f": b"y"}),
        ("replace_content", {"relative_path": "f", "needle": " x", "mode": "literal"}, {"f": b"x"}),
        ("create_new_file", {"pathInProject": "f", "text": "y"}, {"f": b"x x"}),
        ("create_new_file", {"pathInProject": "f", "text": "y", "overwrite": True}, {"f": b"y"}),
        ("replace_text_in_file", {"pathInProject": "f", "oldText": "x", "newText": "y"}, {"f": b"y y"}),
        ("swap", {"path": "f", "a": "x", "b": "y"}, {"f": b"y x"}),
        ("rename", {"path": "f", "to": "h"}, {"f": None, "h": b"x x"}),
        ("drop", {"path": "f"}, {"f": None}),
    ],
)
def test_edits(read, tmp_path, tool, given, after):
    event = read(tool, given)
    results = {path.removeprefix(f"{tmp_path}/"): each(b"x x") for path, each in event.edits.items()}
    assert (event.kind, results) == ("edit", after)


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("modify_file", {"path": "f", "find": "x", "regex": True}),
        ("replace_content", {"relative_path": "f", "needle": "x", "mode": "regex"}),
        ("replace_symbol_body", {"relative_path": "f"}),
        ("delete_file", {"owner": "o", "repo": "r", "path": "f"}),
        ("edit_file", {"path": "f", "edits": [{"oldText": 1}]}),
        ("write_file", {"path": "f\0", "content": ""}),
        ("write_file", {"path": ["f"], "content": ""}),
        ("move_file", {"source": "f"}),
        ("start_process", {"command": "ls"}),
    ],
)
def test_what_cannot_be_foreseen_may_write_anything(read, tool, given):
    assert read(tool, given).kind == "tool"


def test_reads_and_shell_lines(read, tmp_path):
    assert read("show", {"files": ["f", 1]}).reads == (str(tmp_path / "f"),)
    assert read("read_file", {"relative_path": "f"}).reads == ("f",)
    assert read("sh", {"line": "ls"}).text == "ls"
    script = read("run_command", {"command": "python", "args": ["-"], "stdin": "1 / 0", "workdir": "d"})
    assert (script.text, script.cwd) == ("python - <<< '1 / 0'", str(tmp_path / "d"))
    event = read("shell_execute", {"command": ["cat", "a b"], "directory": "d"})
    assert (event.kind, event.text, event.cwd) == ("shell", "cat 'a b'", str(tmp_path / "d"))


def test_the_conf_refuses_an_unknown_kind():
    with pytest.raises(RaebyesError, match="kind"):
        parse_conf(b'[[mcp_tool]]\nname = "a"\nkind = "erase"\n')
