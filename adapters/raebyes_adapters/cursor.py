"""Cursor, from its documentation."""

from __future__ import annotations

from dataclasses import replace

from raebyes_adapters import calls, jsonfile, texts
from raebyes_adapters.calls import Data, field
from raebyes_adapters.hookfile import PATIENCE, HookFile
from raebyes_adapters.model import PROBE, Adapter, Event, Reply, Signs

# Cursor goes on after exit code 1, a missing command's included, but may deny on 0 with no JSON.
_HANDLER = {"command": "raebyes hook cursor || exit 1", "timeout": PATIENCE}
_EVENTS = (
    *("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure"),
    *("afterAgentResponse", "stop", "sessionEnd"),
)
_MOST_HOLDS = 10  # above the daemon's own limit, so that it sees every turn end

_PATH = ("file_path", "path")
_CONTENT = calls.content("content", "contents")
_REPLACEMENT = calls.replacement("old_string", "new_string", "replace_all")
_TOOLS = {
    **calls.harmless("Grep", "Glob", "List", "LS", "ReadLints", "SemanticSearch", "WebSearch", "WebFetch"),
    **calls.harmless("Task", "TodoWrite", "AskQuestion"),
    "Shell": calls.shell("command", "working_directory"),
    "Read": calls.reads(*_PATH),
    "Delete": calls.edits(_PATH, lambda _: texts.delete),
    "ApplyPatch": calls.patch("patch", "input"),
    **dict.fromkeys(["Write", "StrReplace"], calls.edits(_PATH, lambda x: _REPLACEMENT(x) or _CONTENT(x))),
}


def parse(payload: bytes) -> Event:
    data = calls.load(payload)
    roots: list[object] = field(data, "workspace_roots", [])
    cwd = field(data, "cwd", "") or str(next(iter(roots), ""))
    event = replace(calls.origin(calls.required(data, "conversation_id"), cwd), mute=True)
    match _name(data):
        case "sessionStart":
            return replace(event, kind="start", unawaited=True)
        case "beforeSubmitPrompt" | "userPromptSubmit":
            return replace(event, kind="prompt", text=field(data, "prompt", ""))
        case "preToolUse":
            return _call(event, data)
        case "postToolUse":
            call = _call(event, data)
            return calls.after(call, failed=call.kind == "shell" and _failed(data.get("tool_output")))
        case "postToolUseFailure":
            return calls.after(
                _call(event, data), failed=True, interrupted=field(data, "is_interrupt", False)
            )
        case "afterAgentResponse":
            return replace(event, kind="said", text=field(data, "text", ""))
        case "stop" if data.get("status", "completed") == "completed":
            return replace(event, kind="stop")
        case "stop" | "sessionEnd":
            return replace(event, kind="end")
    return event


def _name(data: Data) -> str:
    name = calls.required(data, "hook_event_name")
    return name[0].lower() + name[1:]


def _call(event: Event, data: Data) -> Event:
    given = data.get("tool_input")
    given = given if isinstance(given, dict) else {"input": given}
    return calls.before(event, _TOOLS, field(data, "tool_name", ""), given, field(data, "tool_use_id", ""))


def _failed(output: object) -> bool:
    result = jsonfile.as_loaded(str(output).encode(errors="replace"), comments=False)
    if "exitCode" in result:
        return bool(result["exitCode"])
    return calls.looks_failed(str(result.get("output", output)))


def render(payload: bytes, reply: Reply) -> bytes:
    """Never `allow`, which could stand in for the person's own permission."""
    name, answer = _name(calls.load(payload)), {}
    if reply.refuse and name == "stop":
        answer = {"followup_message": reply.reason}
    elif reply.refuse:
        shown = reply.tell_person or reply.refuse
        answer = {"permission": "deny", "agent_message": reply.reason, "user_message": shown}
    elif reply.tell_agent and name in ("sessionStart", "postToolUse"):
        answer = {"additional_context": reply.tell_agent}
    return calls.dump({"continue": True} if name == "beforeSubmitPrompt" else answer) or b"{}\n"


def sample(cwd: str) -> bytes:
    call = {"tool_name": "Shell", "tool_input": {"command": "true"}}
    return calls.dump({"hook_event_name": "preToolUse", "conversation_id": PROBE, "cwd": cwd} | call)


ADAPTER = Adapter(
    title="Cursor",
    parse=parse,
    render=render,
    sample=sample,
    hooks=HookFile(
        client="cursor",
        path=".cursor/hooks.json",
        entries=dict.fromkeys(_EVENTS, _HANDLER) | {"stop": _HANDLER | {"loop_limit": _MOST_HOLDS}},
        default_timeout=0,
        versioned=True,
    ),
    signs=Signs(project=(".cursor", ".cursorrules"), home=(".cursor",), programs=("cursor", "cursor-agent")),
    advice=(
        "Cursor runs a project's hooks only in a workspace that you have trusted.",
        "Cursor cannot show the verdict. `raebyes status` does.",
    ),
    hides_parents=True,
    borrows=lambda payload: b'"cursor_version"' in payload and "cursor_version" in calls.load(payload),
)
