from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes_adapters import ADAPTERS, calls
from raebyes_adapters.model import PROBE, Event, Reply

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch"
CHUNK = {"TargetContent": "old", "ReplacementContent": "new"}
COMMON: dict[str, dict[str, Any]] = {
    "codex": {"session_id": "s", "cwd": "/r"},
    "gemini-cli": {"session_id": "s", "cwd": "/r", "timestamp": "2026-01-01T00:00:00Z"},
    "copilot-cli": {"sessionId": "s", "cwd": "/r", "timestamp": 1},
    "opencode": {"input": {"sessionID": "s"}, "cwd": "/r"},
    "cursor": {"conversation_id": "s", "workspace_roots": ["/r"], "cursor_version": "3"},
    "windsurf": {"trajectory_id": "s"},
    "antigravity": {"conversationId": "s", "workspacePaths": ["/r"]},
    "universal": {"version": 1, "session": "s", "cwd": "/r"},
}


def payload(client: str, fields: dict[str, Any]) -> bytes:
    return json.dumps(COMMON[client] | fields).encode()


def parse(client: str, fields: dict[str, Any]) -> Event:
    return ADAPTERS[client].parse(payload(client, fields))


def named(event: str, tool: str = "", **given: Any) -> dict[str, Any]:
    return {"hook_event_name": event} | ({"tool_name": tool, "tool_input": given} if tool else {})


def opencode(tool: str, **given: Any) -> dict[str, Any]:
    return {
        "hook": "tool.execute.before",
        "input": {"sessionID": "s", "tool": tool},
        "output": {"args": given},
    }


def windsurf(action: str, **given: Any) -> dict[str, Any]:
    return {"agent_action_name": action, "tool_info": given}


def antigravity(tool: str, **given: Any) -> dict[str, Any]:
    return {"toolCall": {"name": tool, "args": given}, "stepIdx": 4}


EDITS = [
    ("codex", named("PreToolUse", "apply_patch", command=PATCH)),
    ("gemini-cli", named("BeforeTool", "replace", file_path="a.py", old_string="old", new_string="new")),
    ("gemini-cli", named("BeforeTool", "write_file", file_path="/r/a.py", content="new\n")),
    (
        "copilot-cli",
        {"toolName": "edit", "toolArgs": {"path": "/r/a.py", "old_str": "old", "new_str": "new"}},
    ),
    ("copilot-cli", {"toolName": "create", "toolArgs": '{"path": "/r/a.py", "file_text": "new\\n"}'}),
    ("copilot-cli", {"toolName": "apply_patch", "toolArgs": PATCH}),
    ("copilot-cli", named("PreToolUse", "Write", path="/r/a.py", file_text="new\n")),
    ("opencode", opencode("edit", filePath="/r/a.py", oldString="old", newString="new")),
    ("opencode", opencode("apply_patch", patchText=PATCH)),
    ("cursor", named("preToolUse", "Write", file_path="/r/a.py", content="new\n")),
    ("cursor", named("preToolUse", "StrReplace", path="/r/a.py", old_string="old", new_string="new")),
    (
        "windsurf",
        windsurf("pre_write_code", file_path="/r/a.py", edits=[{"old_string": "old", "new_string": "new"}]),
    ),
    ("antigravity", antigravity("replace_file_content", TargetFile="/r/a.py", **CHUNK)),
    (
        "antigravity",
        antigravity("multi_replace_file_content", TargetFile="/r/a.py", ReplacementChunks=[CHUNK]),
    ),
    ("antigravity", antigravity("write_to_file", TargetFile="/r/a.py", CodeContent="new\n")),
    ("universal", {"event": "before", "patch": PATCH}),
    (
        "universal",
        {
            "event": "before",
            "edits": [{"path": "a.py", "content": "x\n"}, {"path": "a.py", "old": "x", "new": "new"}],
        },
    ),
]


@pytest.mark.parametrize(("client", "fields"), EDITS, ids=[client for client, _ in EDITS])
def test_an_edit_is_simulated(client: str, fields: dict[str, Any]) -> None:
    event = parse(client, fields)
    assert (event.kind, event.session) == ("edit", "s")
    assert {path: each(b"old\n") for path, each in event.edits.items()} == {"/r/a.py": b"new\n"}


STOPS = {
    "codex": named("Stop"),
    "gemini-cli": named("AfterAgent"),
    "copilot-cli": {"stopReason": "end_turn"},
    "opencode": {"hook": "session.idle"},
    "cursor": named("stop") | {"status": "completed", "session_id": "s"},
    "windsurf": windsurf("post_cascade_response"),
    "antigravity": {"terminationReason": "model_stop", "error": ""},
    "universal": {"event": "stop"},
}
CHILD = {"sessionId": "c", "agentId": "c", "parentAgentId": "s"}


@pytest.mark.parametrize(
    ("client", "fields", "kind"),
    [
        ("codex", named("UserPromptSubmit") | {"agent_id": "c"}, "wake"),
        ("codex", named("Interrupt"), "end"),
        ("codex", named("PreToolUse", "apply_patch", command="a format of next year"), "tool"),
        ("codex", named("PreToolUse", "spawn_agent"), "read"),
        ("copilot-cli", CHILD | {"prompt": "Do it."}, "wake"),
        ("copilot-cli", CHILD | {"stopReason": "end_turn"}, "other"),
        ("copilot-cli", {"hookName": "permissionRequest", "toolName": "bash"}, "other"),
        ("copilot-cli", {"reason": "complete"}, "end"),
        ("opencode", {"hook": "session.idle", "input": {"sessionID": "c"}, "parent": "s"}, "other"),
        ("opencode", {"hook": "chat.message", "output": {"parts": [{"synthetic": True}]}}, "wake"),
        ("cursor", named("stop") | {"status": "aborted"}, "end"),
        ("cursor", named("preToolUse", "Write", file_path="/r/a.py"), "tool"),
        ("windsurf", windsurf("pre_write_code", file_path="/r/a.py"), "tool"),
        ("antigravity", {"invocationNum": 0}, "prompt"),
        ("antigravity", {"invocationNum": 1}, "other"),
        ("antigravity", {"terminationReason": "USER_CANCELED"}, "end"),
        ("universal", {"event": "stop", "agent": "c"}, "other"),
        ("universal", {"event": "before", "reads": []}, "read"),
        ("universal", {"event": "before", "tool": "deploy"}, "tool"),
    ],
)
def test_kinds(client: str, fields: dict[str, Any], kind: str) -> None:
    event = parse(client, fields)
    assert (event.kind, event.session) == (kind, "s")


@pytest.mark.parametrize("client", STOPS)
def test_the_first_adapter_to_see_a_stop_answers_as_its_client_would(client: str) -> None:
    """That is how `verify-turn` chooses, when it is wired as a stop hook."""
    sent, held = payload(client, STOPS[client]), Reply(refuse="No.")
    answers = []
    for adapter in ADAPTERS.values():
        with suppress(ValueError):
            answers += [adapter.render(sent, held)] if adapter.parse(sent).kind == "stop" else []
    assert answers[0] == ADAPTERS[client].render(sent, held)
    assert b"No." in answers[0]


def shell_result(client: str, code: int) -> dict[str, Any]:
    shown = {"llmContent": "Output: x\n" + f"Exit Code: {code}\n" * bool(code) + "Process Group PGID: 9"}
    result = {"resultType": "success", "textResultForLlm": f"<shellId: 1 completed with exit code {code}>"}
    return {
        "gemini-cli": named("AfterTool", "run_shell_command", command="x") | {"tool_response": shown},
        "copilot-cli": {"toolName": "bash", "toolArgs": {"command": "x"}, "toolResult": result},
        "opencode": opencode("bash") | {"hook": "tool.execute.after", "output": {"metadata": {"exit": code}}},
        "cursor": named("postToolUse", "Shell", command="x")
        | {"tool_output": json.dumps({"exitCode": code})},
        "antigravity": named("PostToolUse") | antigravity("run_command") | {"error": "exit" * bool(code)},
    }[client]


@pytest.mark.parametrize("client", ["gemini-cli", "copilot-cli", "opencode", "cursor", "antigravity"])
def test_a_commands_failure_is_known(client: str) -> None:
    events = [parse(client, shell_result(client, code)) for code in (0, 10)]
    assert [(each.after, each.failed) for each in events] == [("shell", False), ("shell", True)]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("\x1b[31m=== 1 failed, 2 passed in 0.1s ===\x1b[0m\r\n", True),
        ("ok 1\nFAIL\tshop\t0.002s\n", True),
        ("bash: line 1: pytset: command not found\n", True),
        ("3 passed, 1 xfailed in 0.1s\n", False),
        ("test result: ok. 3 passed; 0 failed\n", False),
        ("    raise ValueError(name)\n", False),
        ("ValueError: early\n" + "fine\n" * 20, False),
    ],
)
def test_failure_is_guessed_where_no_exit_code_comes(output: str, failed: bool) -> None:
    assert calls.looks_failed(output) == failed


def test_a_patch_that_codex_lifts_out_of_a_shell_line_ends_that_call() -> None:
    lifted = named("PostToolUse", "apply_patch", command=PATCH) | {
        "tool_use_id": "b",
        "parent_tool_use_id": "a",
    }
    assert parse("codex", lifted).call == "a"


def test_copilots_transcript_counts_once_it_has_caught_up() -> None:
    def stopped(message: str, time: int) -> bytes:
        said, hook = {"content": message}, {"input": {"timestamp": time}}
        records = [{"type": "assistant.message", "data": said}, {"type": "hook.start", "data": hook}]
        return b"".join(json.dumps(each, separators=(",", ":")).encode() + b"\n" for each in records)

    stop = parse("copilot-cli", STOPS["copilot-cli"] | {"timestamp": "1970-01-01T00:00:02.5Z"})
    consult = ADAPTERS["copilot-cli"].consults["stop"]
    assert consult(stop, stopped("First.", 1000)) is None
    found = consult(stop, b'cut"}\n' + stopped("First.", 1000) + stopped("Second.", 2500))
    assert found and found.text == "Second."


@pytest.mark.parametrize("client", ADAPTERS)
def test_no_reply_grants_a_permission(client: str) -> None:
    adapter = ADAPTERS[client]
    sample = adapter.sample("/r")
    assert (adapter.parse(sample).kind, adapter.parse(sample).session) == ("shell", PROBE)
    assert b': "allow"' not in adapter.render(sample, Reply(tell_agent="Mind.", tell_person="Look."))


def test_a_halt_does_not_void_codexs_denial() -> None:
    codex = ADAPTERS["codex"]
    assert json.loads(codex.render(codex.sample("/r"), Reply(refuse="No.", halt="End."))).keys() == {
        "hookSpecificOutput"
    }


def test_a_small_model_gets_whole_findings_and_the_way_out() -> None:
    finding = f"  [block] ERR_X a.py:1: {'x' * 300}\n    -> Mend it."
    refusal = Reply(refuse="\n".join(["Blocked.", *[finding] * 5, "Or concede."]))
    brief = json.loads(ADAPTERS["ollama-local-4b"].render(b"", refusal))["refuse"]
    assert brief.count(finding) == 2 and brief.endswith("mended.\nOr concede.")
    assert json.loads(ADAPTERS["universal"].render(b"", refusal))["refuse"] == refusal.refuse


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2, "event": "stop"}, '"version": 1'),
        ({"event": "halt"}, "The events are"),
        ({"event": "before", "command": "ls", "reads": []}, "both command and reads"),
        ({"event": "before", "edits": [{"path": "a.py"}]}, "a.py with no content"),
    ],
)
def test_a_bad_universal_payload_names_its_fault(fields: dict[str, Any], cause: str) -> None:
    with pytest.raises(ValueError, match=cause):
        parse("universal", fields)


def damaged(value: Any, key: str, junk: object) -> Any:
    if isinstance(value, dict):
        return {name: junk if name == key else damaged(each, key, junk) for name, each in value.items()}
    return [damaged(each, key, junk) for each in value] if isinstance(value, list) else value


@settings(derandomize=True, max_examples=400, database=None, deadline=None)
@given(
    st.sampled_from([*EDITS, *STOPS.items()]), st.sampled_from([None, 1, "", "\0", "\ud800", [1], {"a": 1}])
)
def test_a_damaged_payload_is_read_or_refused(case: tuple[str, dict[str, Any]], junk: object) -> None:
    client, fields = case
    whole = COMMON[client] | fields
    for key in json.dumps(whole).split('"'):
        try:
            event = ADAPTERS[client].parse(json.dumps(damaged(whole, key, junk)).encode())
        except ValueError:
            continue
        assert all(isinstance(each(b"old\n"), bytes | None) for each in event.edits.values())
