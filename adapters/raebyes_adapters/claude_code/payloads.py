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

_TAKE_CONTEXT = {"SessionStart", "UserPromptSubmit", "PreToolUse"}


def parse(payload: bytes) -> Event:
    data = jsonfile.load("the hook's payload", payload)
    event = Event(kind="other", session=_field(data, "session_id", ""), cwd=_field(data, "cwd", ""))
    match _field(data, "hook_event_name", ""):
        case "":
            raise ValueError("the hook's payload has no hook_event_name")
        case "SessionStart":
            return replace(event, kind="wake" if data.get("source") == "compact" else "start")
        case "UserPromptSubmit":
            notified = _field(data, "prompt", "").lstrip().startswith("<task-notification>")
            return replace(event, kind="wake" if notified or data.get("agent_id") else "prompt")
        case "PreToolUse":
            return _before_tool(event, _field(data, "tool_name", ""), _field(data, "tool_input", {}))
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


def _before_tool(event: Event, tool: str, given: dict[str, Any]) -> Event:
    if tool in ("Bash", "Monitor"):
        return replace(event, kind="shell", text=_field(given, "command", ""))
    if tool not in ("Edit", "Write") or not (path := _field(given, "file_path", "")):
        return event
    absolute = os.path.normpath(os.path.join(event.cwd, path))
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
