"""Claude Code's hook payloads in, and its replies out. Other clients have taken up much of this format."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from raebyes_adapters import calls, jsonfile
from raebyes_adapters.calls import Data, field
from raebyes_adapters.claude_code import edits
from raebyes_adapters.model import PROBE, Event, Reply, Simulation

_TAKE_CONTEXT = {"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"}


def _edit(given: Data) -> Simulation:
    old, new = field(given, "old_string", ""), field(given, "new_string", "")
    return partial(edits.edit, old, new, field(given, "replace_all", False))


_TOOLS = {
    **calls.harmless("Grep", "Glob", "LSP", "WebFetch", "WebSearch", "ToolSearch", "Agent", "Task"),
    **calls.harmless("TodoWrite", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "SendMessage"),
    **calls.harmless("TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop"),
    **dict.fromkeys(["Bash", "Monitor"], calls.shell("command")),
    "Read": calls.reads("file_path"),
    "Edit": calls.edits(["file_path"], _edit),
    "Write": calls.edits(["file_path"], lambda given: partial(edits.write, field(given, "content", ""))),
}


def parse(payload: bytes) -> Event:
    return read(calls.load(payload), _call)


def read(data: Data, call_of: Callable[[Event, Data], Event]) -> Event:
    event = calls.origin(field(data, "session_id", ""), field(data, "cwd", ""), field(data, "agent_id", ""))
    match calls.required(data, "hook_event_name"):
        case "SessionStart":
            return replace(event, kind="wake" if data.get("source") == "compact" else "start")
        case "UserPromptSubmit":
            prompt = field(data, "prompt", "")
            notified = prompt.lstrip().startswith("<task-notification>")
            return replace(event, kind="wake" if notified or data.get("agent_id") else "prompt", text=prompt)
        case "PreToolUse":
            return call_of(event, data)
        case "PermissionRequest":
            return calls.asking(call_of(event, data))
        case "PostToolUse" | "PostToolUseFailure" as name:
            failed, interrupted = name == "PostToolUseFailure", field(data, "is_interrupt", False)
            return calls.after(call_of(event, data), failed=failed, interrupted=interrupted)
        case "ConfigChange":
            return replace(event, kind="config", text=field(data, "file_path", ""))
        case "Stop" if not data.get("agent_id"):
            text = field(data, "last_assistant_message", "")
            tasks = jsonfile.objects(data.get("background_tasks"))
            busy = any(task.get("status") == "running" for task in tasks)
            return replace(event, kind="stop", text=text, background=busy)
        case "SessionEnd":
            return replace(event, kind="end")
    return event


def _call(event: Event, data: Data) -> Event:
    call = field(data, "tool_use_id", "")
    epitaph = f'"tool_use_id":"{call}"' if call else ""
    event = replace(event, transcript=field(data, "transcript_path", ""), epitaph=epitaph)
    found = calls.before(event, _TOOLS, field(data, "tool_name", ""), field(data, "tool_input", {}))
    return replace(found, call=call)  # a permission request has none


def render(payload: bytes, reply: Reply) -> bytes:
    if reply == Reply():
        return b""
    name = field(calls.load(payload), "hook_event_name", "")
    answer: Data = {"systemMessage": reply.tell_person} if reply.tell_person else {}
    specific = {}
    if reply.halt:
        answer |= {"continue": False, "stopReason": reply.halt}
    if reply.refuse and name == "PreToolUse":
        specific = {"permissionDecision": "deny", "permissionDecisionReason": reply.refuse}
    if reply.refuse and not specific:
        answer |= {"decision": "block", "reason": reply.reason}
    elif reply.tell_agent and name in _TAKE_CONTEXT:
        specific["additionalContext"] = reply.tell_agent
    if specific:
        answer["hookSpecificOutput"] = {"hookEventName": name} | specific
    return calls.dump(answer)


def sample(cwd: str, event: str = "PreToolUse", tool: str = "Bash") -> bytes:
    call = {"tool_name": tool, "tool_input": {"command": "true"}}
    return calls.dump({"hook_event_name": event, "session_id": PROBE, "cwd": cwd} | call)
