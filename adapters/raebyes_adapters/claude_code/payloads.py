"""Claude Code's hook payloads in, and its replies out."""

from __future__ import annotations

import json
import os.path
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from raebyes_adapters import jsonfile
from raebyes_adapters.claude_code import edits
from raebyes_adapters.model import Event, Reply, Simulation

T = TypeVar("T")

_TAKE_CONTEXT = {"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"}
# A sub-agent's own calls have hooks of their own.
_WRITE_NOTHING = {
    *("Read", "Grep", "Glob", "LSP", "WebFetch", "WebSearch", "ToolSearch", "Agent", "Task", "TodoWrite"),
    *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
    *("TaskOutput", "TaskStop", "SendMessage"),
}


def parse(payload: bytes) -> Event:
    data = jsonfile.load("the hook's payload", payload)
    session = _field(data, "session_id", "")
    agent = "/".join(filter(None, [session, _field(data, "agent_id", "")]))
    event = Event(kind="other", session=session, agent=agent, cwd=_field(data, "cwd", ""))
    match _field(data, "hook_event_name", ""):
        case "":
            raise ValueError("the hook's payload has no hook_event_name")
        case "SessionStart":
            return replace(event, kind="wake" if data.get("source") == "compact" else "start")
        case "UserPromptSubmit":
            notified = _field(data, "prompt", "").lstrip().startswith("<task-notification>")
            return replace(event, kind="wake" if notified or data.get("agent_id") else "prompt")
        case "PreToolUse":
            return _call(event, data)
        case "PermissionRequest":
            call = _call(event, data)
            return replace(call, kind="asking", after=call.kind)
        case "PostToolUse" | "PostToolUseFailure" as name:
            call, interrupted = _call(event, data), _field(data, "is_interrupt", False)
            failed = name == "PostToolUseFailure"
            return replace(call, kind="done", after=call.kind, failed=failed, interrupted=interrupted)
        case "ConfigChange":
            return replace(event, kind="config", text=_field(data, "file_path", ""))
        case "Stop" if not data.get("agent_id"):
            text = _field(data, "last_assistant_message", "")
            return replace(event, kind="stop", text=text, background=_busy(data))
        case "SessionEnd":
            return replace(event, kind="end")
    return event


def _field(data: dict[str, Any], name: str, default: T) -> T:
    value = data.get(name)
    if value is None:
        return default
    if not isinstance(value, type(default)):
        raise ValueError(f"the hook's payload has a {type(value).__name__} for {name}")
    return value


def _busy(data: dict[str, Any]) -> bool:
    tasks: list[Any] = _field(data, "background_tasks", [])
    return any(isinstance(task, dict) and task.get("status") == "running" for task in tasks)


def _call(event: Event, data: dict[str, Any]) -> Event:
    tool, call = _field(data, "tool_name", ""), _field(data, "tool_use_id", "")
    given: dict[str, Any] = _field(data, "tool_input", {})
    event = replace(
        event,
        kind="read" if tool in _WRITE_NOTHING else "tool",
        call=call,
        tool=tool,
        arguments=json.dumps(given, sort_keys=True),
        transcript=_field(data, "transcript_path", ""),
        epitaph=f'"tool_use_id":"{call}"' if call else "",
    )
    if tool in ("Bash", "Monitor"):
        return replace(event, kind="shell", text=_field(given, "command", ""))
    if tool not in ("Edit", "Write", "Read") or not (path := _field(given, "file_path", "")):
        return event
    absolute = os.path.normpath(os.path.join(event.cwd, path))
    if tool == "Read":
        return replace(event, reads=(absolute,))
    return replace(event, kind="edit", edits={absolute: _simulation(tool, given)})


def _simulation(tool: str, given: dict[str, Any]) -> Simulation:
    if tool == "Write":
        return partial(edits.write, _field(given, "content", ""))
    old, new = _field(given, "old_string", ""), _field(given, "new_string", "")
    return partial(edits.edit, old, new, _field(given, "replace_all", False))


def render(payload: bytes, reply: Reply) -> bytes:
    if reply == Reply():
        return b""
    data = jsonfile.load("the hook's payload", payload)
    name = _field(data, "hook_event_name", "")
    answer: dict[str, Any] = {"systemMessage": reply.tell_person} if reply.tell_person else {}
    if reply.halt:
        answer |= {"continue": False, "stopReason": reply.halt}
    specific = _tool_decision(data, reply) if name == "PreToolUse" else {}
    if reply.refuse and name != "PreToolUse":
        answer |= {"decision": "block", "reason": f"{reply.refuse}\n\n{reply.tell_agent}".rstrip()}
    elif reply.tell_agent and name in _TAKE_CONTEXT:
        specific["additionalContext"] = reply.tell_agent
    if specific:
        answer["hookSpecificOutput"] = {"hookEventName": name} | specific
    return json.dumps(answer).encode() + b"\n" if answer else b""


def _tool_decision(data: dict[str, Any], reply: Reply) -> dict[str, Any]:
    if reply.refuse:
        return {"permissionDecision": "deny", "permissionDecisionReason": reply.refuse}
    if reply.rewrite:
        given: dict[str, Any] = _field(data, "tool_input", {})
        return {"updatedInput": given | {"command": reply.rewrite}}
    return {}
