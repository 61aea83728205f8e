"""Gemini CLI."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from raebyes_adapters import calls, jsonfile, loose
from raebyes_adapters.calls import Data, field
from raebyes_adapters.claude_code import payloads
from raebyes_adapters.hookfile import PATIENCE, HookFile, grouped, guarded
from raebyes_adapters.model import Adapter, Event, Reply, Signs

_NAME = "raebyes"
_HANDLER = {"name": _NAME, "type": "command", "command": guarded("gemini-cli"), "timeout": PATIENCE * 1000}
_TAKE_CONTEXT = ("SessionStart", "BeforeAgent", "AfterTool")
_EVENTS = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd")
_FAILED = re.compile(r"^(Exit Code: -?[1-9]\d*|Signal: \w+)$", re.MULTILINE)
_TRAILER = 300  # characters that may follow a command's own output


def _read_many(event: Event, given: Data) -> Event:
    names: list[object] = field(given, "include", [])
    return replace(event, kind="read", reads=tuple(calls.located(event, str(each)) for each in names))


_TOOLS = {
    **calls.harmless("list_directory", "glob", "grep_search", "google_web_search", "web_fetch", "ask_user"),
    **calls.harmless("invoke_agent", "complete_task", "write_todos", "activate_skill", "update_topic"),
    **calls.harmless("enter_plan_mode", "exit_plan_mode", "get_internal_docs"),
    **calls.harmless("list_background_processes", "read_background_output"),
    "run_shell_command": calls.shell("command", "dir_path"),
    "read_file": calls.reads("file_path"),
    "read_many_files": _read_many,
    "write_file": calls.edits(["file_path"], calls.content("content")),
    "replace": calls.edits(
        ["file_path"], calls.replacement("old_string", "new_string", "allow_multiple", loose.as_gemini)
    ),
}


def parse(payload: bytes) -> Event:
    data = calls.load(payload)
    event = calls.origin(field(data, "session_id", ""), field(data, "cwd", ""))
    match calls.required(data, "hook_event_name"):
        case "SessionStart":
            return replace(event, kind="start")
        case "BeforeAgent":
            return replace(event, kind="prompt", text=field(data, "prompt", ""))
        case "BeforeTool":
            return _call(event, data)
        case "AfterTool":
            call, response = _call(event, data), data.get("tool_response")
            shown = str(jsonfile.at(response, "llmContent"))
            exited = call.kind == "shell" and _FAILED.search(shown[-_TRAILER:])
            failed = bool(exited or jsonfile.at(response, "error"))
            return calls.after(call, failed=failed, interrupted="was cancelled by user" in shown[:_TRAILER])
        case "AfterAgent":
            return replace(event, kind="stop", text=field(data, "prompt_response", ""), cumulative=True)
        case "SessionEnd":
            return replace(event, kind="end")
    return event


def _call(event: Event, data: Data) -> Event:
    given = field(data, "tool_input", Data())
    call = calls.before(event, _TOOLS, field(data, "tool_name", ""), given)
    # It searches for a relative path, and decodes any as a URL.
    return replace(call, inexact=call.kind == "edit" and not re.fullmatch("/[^%]*", given["file_path"]))


def render(payload: bytes, reply: Reply) -> bytes:
    name = field(calls.load(payload), "hook_event_name", "")
    answer: Data = {"systemMessage": reply.tell_person} if reply.tell_person else {}
    if reply.halt:
        answer |= {"continue": False, "stopReason": reply.halt}
    if reply.refuse:
        answer |= {"decision": "block" if name == "AfterAgent" else "deny", "reason": reply.reason}
    elif reply.tell_agent and name in _TAKE_CONTEXT:
        answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": reply.tell_agent}
    return calls.dump(answer)


def off_switches(data: bytes | None) -> list[str]:
    settings = jsonfile.as_loaded(data).get("hooksConfig")
    found = ['"hooksConfig": {"enabled": false}'] if jsonfile.at(settings, "enabled") is False else []
    if _NAME in str(jsonfile.at(settings, "disabled")):
        found.append(f'"hooksConfig": {{"disabled": ["{_NAME}"]}}')
    return found


ADAPTER = Adapter(
    title="Gemini CLI",
    parse=parse,
    render=render,
    sample=partial(payloads.sample, event="BeforeTool", tool="run_shell_command"),
    hooks=HookFile(
        client="gemini-cli",
        path=".gemini/settings.json",
        entries=dict.fromkeys(_EVENTS, grouped(_HANDLER)),
        default_timeout=60_000,
        second=1000,
    ),
    home_settings=(".gemini/settings.json",),
    off_switches=off_switches,
    # Antigravity keeps its own files in ~/.gemini too.
    signs=Signs(project=(".gemini", "GEMINI.md"), home=(".gemini/settings.json",), programs=("gemini",)),
    instructions="GEMINI.md",
    advice=("Gemini CLI runs a project's hooks only in a folder that you have trusted.",),
)
