"""GitHub Copilot CLI. Its own payloads name no event. Those for Claude's hooks do, in snake case."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime

from raebyes_adapters import calls, hookfile, jsonfile
from raebyes_adapters.calls import Data, field
from raebyes_adapters.model import PROBE, Adapter, Event, Reply, Signs

_HANDLER = {
    "type": "command",
    "bash": hookfile.guarded("copilot-cli", "true"),
    "timeoutSec": hookfile.PATIENCE,
}
_EVENTS = (
    *("sessionStart", "userPromptSubmitted", "preToolUse", "postToolUse", "postToolUseFailure"),
    *("agentStop", "sessionEnd"),
)
_FAILED = re.compile(r"exit code -?[1-9]\d*>\s*\Z")

_CREATION = calls.content("file_text")
_REPLACEMENT = calls.replacement("old_str", "new_str")


def _edit(event: Event, given: Data) -> Event:
    """Under Claude's names, a patch is an `Edit` too."""
    if "path" not in given:
        return calls.patch("input", "patch")(event, given)
    return calls.edits(["path"], lambda each: _REPLACEMENT(each) or _CREATION(each))(event, given)


_TOOLS = {
    **calls.harmless("grep", "rg", "glob", "web_fetch", "web_search", "task", "read_agent", "list_agents"),
    **calls.harmless("report_intent", "update_todo", "ask_user", "skill", "read_bash", "list_bash", "sql"),
    **calls.harmless("task_complete", "Grep", "Glob", "WebFetch", "WebSearch", "Agent", "Task", "TodoWrite"),
    **dict.fromkeys(["bash", "Bash"], calls.shell("command")),
    **dict.fromkeys(["view", "Read"], calls.reads("path")),
    **dict.fromkeys(["edit", "create", "apply_patch", "Edit", "Write"], _edit),
}


def parse(payload: bytes) -> Event:
    data = _camel(calls.load(payload))
    # A sub-agent has a session id of its own.
    child, own = field(data, "agentId", ""), calls.required(data, "sessionId")
    event = calls.origin(field(data, "parentAgentId", "") or own, field(data, "cwd", ""), child)
    if "hookName" in data:  # a permission request, which it also sends for what is allowed
        return event
    if "toolName" in data:
        return _call(event, data)
    if "prompt" in data:
        notified = (prompt := field(data, "prompt", "")).lstrip().startswith("<system_notification>")
        return replace(event, kind="wake" if child or notified else "prompt", text=prompt)
    if child:
        return event
    if "stopReason" in data:
        mark = f'"timestamp":{_milliseconds(data.get("timestamp"))}'
        return replace(event, kind="stop", transcript=field(data, "transcriptPath", ""), epitaph=mark)
    if "source" in data:
        return replace(event, kind="start", unawaited=True)
    return replace(event, kind="end") if "reason" in data else event


def _camel(data: Data) -> Data:
    data = {re.sub(r"_(\w)", lambda found: found[1].upper(), key): value for key, value in data.items()}
    return {"toolArgs": data.get("toolInput")} | data


def _call(event: Event, data: Data) -> Event:
    given = data["toolArgs"] or {}
    if isinstance(given, str):  # a patch, or JSON from an older version
        given = jsonfile.as_loaded(given.encode(errors="replace"), comments=False) or {"input": given}
    call = calls.before(
        event, _TOOLS, field(data, "toolName", ""), field({"toolArgs": given}, "toolArgs", {})
    )
    if "toolResult" not in data and "error" not in data:
        return call
    result = _camel(field(data, "toolResult", {}))
    exited = call.kind == "shell" and _FAILED.search(field(result, "textResultForLlm", "")[-100:])
    return calls.after(call, failed=bool(exited) or result.get("resultType") != "success")


def render(payload: bytes, reply: Reply) -> bytes:
    answer: Data = {"additionalContext": reply.tell_agent} if reply.tell_agent else {}
    if reply.refuse and "toolName" in _camel(calls.load(payload)):
        answer = {"permissionDecision": "deny", "permissionDecisionReason": reply.reason}
    elif reply.refuse:
        answer = {"decision": "block", "reason": reply.reason}
    shown = {"type": "progress", "message": reply.tell_person} if reply.tell_person else {}
    return calls.dump(shown) + calls.dump(answer)


def _milliseconds(time: object) -> int:
    if isinstance(time, str):
        return round(datetime.fromisoformat(time).timestamp() * 1000)
    return time if isinstance(time, int) else 0


def _with_message(stop: Event, transcript: bytes) -> Event | None:
    """The transcript is written a moment late, and has caught up once it records this very hook."""
    began = [line for line in transcript.splitlines() if b'"hook.start"' in line]
    if began and not any(stop.epitaph.encode() in line for line in began):
        return None
    for record in calls.records(transcript):
        if record.get("type") in ("assistant.message", "user.message"):
            said = record["type"] == "assistant.message" and jsonfile.at(record, "data", "content")
            return replace(stop, text=str(said or ""))
    return stop


def sample(cwd: str) -> bytes:
    return calls.dump({"sessionId": PROBE, "cwd": cwd, "toolName": "bash", "toolArgs": {"command": "true"}})


def borrows(payload: bytes) -> bool:
    """Claude Code sends no time."""
    return b'"timestamp"' in payload and "timestamp" in calls.load(payload)


ADAPTER = Adapter(
    title="Copilot CLI",
    parse=parse,
    render=render,
    sample=sample,
    hooks=hookfile.HookFile(
        client="copilot-cli",
        path=".github/hooks/raebyes.json",
        entries=dict.fromkeys(_EVENTS, _HANDLER),
        command="bash",
        timeout="timeoutSec",
        default_timeout=30,
        versioned=True,
        comments=False,
    ),
    settings=(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
    home_settings=(".copilot/settings.json", ".copilot/config.json"),
    off_switches=hookfile.all_disabled,
    signs=Signs(
        project=(".github/copilot-instructions.md", ".github/copilot", ".github/hooks"),
        home=(".copilot",),
        programs=("copilot",),
    ),
    instructions=".github/copilot-instructions.md",
    advice=("Copilot CLI runs a project's hooks only in a folder that you have trusted.",),
    consults={"stop": _with_message},
    hides_parents=True,
    borrows=borrows,
)
