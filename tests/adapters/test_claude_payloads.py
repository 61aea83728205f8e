from __future__ import annotations

import json
from typing import Any

import pytest

from raebyes_adapters import ADAPTERS
from raebyes_adapters.model import Event, Reply

CLAUDE = ADAPTERS["claude-code"]


def payload(name: str, **fields: Any) -> bytes:
    return json.dumps({"session_id": "s1", "cwd": "/repo", "hook_event_name": name} | fields).encode()


def tool(name: str, **given: Any) -> bytes:
    return payload("PreToolUse", tool_name=name, tool_input=given)


@pytest.mark.parametrize(
    ("sent", "kind"),
    [
        (payload("SessionStart", source="startup"), "start"),
        (payload("SessionStart", source="resume"), "start"),
        (payload("SessionStart", source="compact"), "wake"),
        (payload("UserPromptSubmit", prompt="What is a <task-notification>?"), "prompt"),
        (payload("UserPromptSubmit", prompt="<task-notification>\n<task-id>b</task-id>"), "wake"),
        (payload("Stop"), "stop"),
        (payload("SubagentStop", agent_id="a1"), "other"),
        (payload("SessionEnd"), "end"),
        (payload("AnEventOfNextYear"), "other"),
        (tool("Read", file_path="/repo/a.py"), "read"),
        (tool("mcp__files__write"), "tool"),
        (payload("PermissionRequest", tool_name="Bash"), "asking"),
        (payload("PostToolUseFailure", tool_name="Bash"), "done"),
        (tool("Monitor", command="tail -f log"), "shell"),
    ],
)
def test_kinds(sent: bytes, kind: str) -> None:
    assert CLAUDE.parse(sent).kind == kind


def test_a_shell_command() -> None:
    assert CLAUDE.parse(tool("Bash", command="ls")) == Event(
        kind="shell",
        session="s1",
        agent="s1",
        cwd="/repo",
        tool="Bash",
        arguments='{"command": "ls"}',
        text="ls",
    )


def test_changed_settings_are_named() -> None:
    event = CLAUDE.parse(payload("ConfigChange", file_path="/repo/.claude/settings.json"))
    assert (event.kind, event.text) == ("config", "/repo/.claude/settings.json")


@pytest.mark.parametrize(("status", "background"), [("running", True), ("completed", False)])
def test_a_stop(status: str, background: bool) -> None:
    event = CLAUDE.parse(
        payload("Stop", last_assistant_message="Done.", background_tasks=[{"status": status}])
    )
    assert (event.text, event.background) == ("Done.", background)


def test_an_edit_is_simulated_under_its_absolute_path() -> None:
    event = CLAUDE.parse(
        tool("Edit", file_path="sub/../a.py", old_string="a\n", new_string="", replace_all=True)
    )
    assert event.edits["/repo/a.py"](b"a\r\nb\r\na\r\n") == b"b\r\n"


@pytest.mark.parametrize(
    "junk",
    [b"", b"\xff", b"[]", b"{}", b"[" * 100_000, payload("Stop", cwd=1), tool("Bash", command=["ls"])],
    ids=range(7),
)
def test_junk_is_refused(junk: bytes) -> None:
    with pytest.raises(ValueError, match="payload"):
        CLAUDE.parse(junk)


def test_an_empty_reply_prints_nothing() -> None:
    assert CLAUDE.render(payload("Stop"), Reply()) == b""


def test_a_tool_call_is_denied() -> None:
    assert json.loads(CLAUDE.render(tool("Bash", command="ls"), Reply(refuse="No."))) == {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": "No.",
        }
    }


@pytest.mark.parametrize("name", ["Stop", "ConfigChange"])
def test_a_block(name: str) -> None:
    answer = json.loads(CLAUDE.render(payload(name), Reply(refuse="No.", tell_person="Held.")))
    assert answer == {"decision": "block", "reason": "No.", "systemMessage": "Held."}


def test_a_word_to_the_agent_grants_no_permission() -> None:
    answer = json.loads(CLAUDE.render(tool("Bash", command="ls"), Reply(tell_agent="Mind this.")))
    assert answer == {
        "hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": "Mind this."}
    }
