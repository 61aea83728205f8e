"""Google Antigravity, from its documentation. Its payloads name no event, so each hook's command does."""

from __future__ import annotations

import re
from dataclasses import replace

from raebyes_adapters import calls, jsonfile
from raebyes_adapters.calls import Data, field
from raebyes_adapters.hookfile import PATIENCE, Handler, HookFile, grouped, guarded
from raebyes_adapters.model import PROBE, Adapter, Event, Reply, Signs

_SECTION = "raebyes"
_CUT_SHORT = re.compile("cancel|error|exceed|max_", re.IGNORECASE)

_PATH = ("TargetFile", "Path")
_REPLACEMENT = calls.replacement("TargetContent", "ReplacementContent", "AllowMultiple")
_TOOLS = {
    **calls.harmless("list_dir", "find_by_name", "grep_search", "search_web", "read_url_content"),
    **calls.harmless("ask_question", "ask_permission", "invoke_subagent", "command_status"),
    "run_command": calls.shell("CommandLine", "Cwd"),
    **dict.fromkeys(["view_file", "read_file"], calls.reads("AbsolutePath", "Path")),
    **dict.fromkeys(
        ["write_to_file", "write_file"], calls.edits(_PATH, calls.content("CodeContent", "Content"))
    ),
    "replace_file_content": calls.edits(_PATH, _REPLACEMENT),
    "multi_replace_file_content": calls.edits(_PATH, calls.several("ReplacementChunks", _REPLACEMENT)),
}


def parse(payload: bytes) -> Event:
    data = calls.load(payload)
    roots: list[object] = field(data, "workspacePaths", [])
    cwd = field(data, "cwd", "") or str(next(iter(roots), "")).removeprefix("file://")
    own, parent = calls.required(data, "conversationId"), field(data, "parentConversationId", "")
    event = replace(calls.origin(parent or own, cwd, parent and own), mute=True)
    match _name(data):
        case "PreToolUse":
            return _call(event, data)
        case "PostToolUse":
            return calls.after(_call(event, data), failed=bool(data.get("error")))
        case "SessionStart" if not parent:
            return replace(event, kind="start")
        # It fires before every request to the model, and counts them from the prompt.
        case "PreInvocation" if not parent and not data.get("invocationNum"):
            return replace(event, kind="prompt")
        case "Stop" if not parent and _CUT_SHORT.search(field(data, "terminationReason", "")):
            return replace(event, kind="end")
        case "Stop" if not parent:
            transcript, busy = field(data, "transcriptPath", ""), data.get("fullyIdle") is False
            return replace(event, kind="stop", transcript=transcript, background=busy)
    return event


def _name(data: Data) -> str:
    """By its shape, for a hook that was wired by hand."""
    signs = {
        "terminationReason": "Stop",
        "invocationNum": "PreInvocation",
        "error": "PostToolUse",
        "toolCall": "PreToolUse",
        "stepIdx": "PostToolUse",
    }
    return field(data, "hook_event_name", "") or next((signs[key] for key in signs if key in data), "")


def _call(event: Event, data: Data) -> Event:
    call = field(data, "toolCall", Data())
    step = f"{event.agent}#{data['stepIdx']}" if "stepIdx" in data else ""
    return calls.before(event, _TOOLS, field(call, "name", ""), field(call, "args", {}), step)


def render(payload: bytes, reply: Reply) -> bytes:
    """Before a tool call, `{}` would deny it, and `allow` could stand in for the person's own permission."""
    name = _name(calls.load(payload))
    if reply.refuse:
        return calls.dump({"decision": "continue" if name == "Stop" else "deny", "reason": reply.reason})
    if reply.tell_agent and name in ("SessionStart", "PreInvocation"):
        return calls.dump({"injectSteps": [{"ephemeralMessage": reply.tell_agent}]})
    return b"" if name == "PreToolUse" else b"{}\n"


def _with_message(stop: Event, transcript: bytes) -> Event:
    last = next(filter(None, calls.records(transcript)), {})
    return (
        replace(stop, text=str(last.get("content") or "")) if last.get("type") == "PLANNER_RESPONSE" else stop
    )


def sample(cwd: str) -> bytes:
    call = {"name": "run_command", "args": {"CommandLine": "true"}}
    return calls.dump({"conversationId": PROBE, "workspacePaths": [cwd], "toolCall": call})


def off_switches(data: bytes | None) -> list[str]:
    return ['"enabled": false'] if jsonfile.at(jsonfile.as_loaded(data), _SECTION, "enabled") is False else []


def _entry(event: str) -> Handler:
    handler = {"type": "command", "command": guarded(f"antigravity:{event}", "true"), "timeout": PATIENCE}
    return {"matcher": "*"} | grouped(handler) if event.endswith("ToolUse") else handler


ADAPTER = Adapter(
    title="Antigravity",
    parse=parse,
    render=render,
    sample=sample,
    hooks=HookFile(
        client="antigravity",
        path=".agents/hooks.json",
        section=_SECTION,
        entries={each: _entry(each) for each in ("PreInvocation", "PreToolUse", "PostToolUse", "Stop")},
        default_timeout=30,
    ),
    off_switches=off_switches,
    # Other clients keep skills in .agents, and `init` writes to .agent/rules for all.
    signs=Signs(
        project=(".agents/hooks.json", ".agents/rules", ".agents/workflows", ".agent/workflows"),
        home=(".gemini/antigravity", ".gemini/antigravity-cli", ".gemini/antigravity-ide"),
        programs=("agy", "antigravity"),
    ),
    advice=(
        "Antigravity runs a project's hooks only in a workspace that you have trusted.",
        "Antigravity cannot show the verdict. `raebyes status` does.",
    ),
    consults={"stop": _with_message},
    hides_parents=True,
)
