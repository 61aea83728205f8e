"""Codex. Its hooks follow Claude Code's; it edits by patch, and reads only through the shell."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import replace

from raebyes_adapters import calls, jsonfile
from raebyes_adapters.calls import Data, field
from raebyes_adapters.claude_code import payloads
from raebyes_adapters.hookfile import HookFile, grouped, guarded
from raebyes_adapters.model import Adapter, Event, Reply, Signs

_HANDLER = {"type": "command", "command": guarded("codex")}
_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop")
_ENDINGS = ("Interrupt", "SessionEnd")
_LONGEST_ENDING = 3  # seconds that Codex will wait for one

_TOOLS = {
    **calls.harmless("spawn_agent", "wait_agent", "send_input", "close_agent", "resume_agent", "view_image"),
    **calls.harmless("update_plan", "request_user_input", "web_search", "tool_search", "get_goal"),
    "Bash": calls.shell("command"),
    "apply_patch": calls.patch("command"),
}


def parse(payload: bytes) -> Event:
    data = calls.load(payload)
    event = payloads.read(data, _call)
    if data["hook_event_name"] == "Interrupt" and event.agent == event.session:
        return replace(event, kind="end")
    if event.after == "shell":
        return replace(event, failed=calls.looks_failed(str(data.get("tool_response", ""))))
    return event


def _call(event: Event, data: Data) -> Event:
    # A patch that Codex lifts out of a shell line is that call, which gets no hook after it of its own.
    call = field(data, "parent_tool_use_id", "") or field(data, "tool_use_id", "")
    # A patch that does not fit gets none either.
    event = replace(event, transcript=field(data, "transcript_path", ""), epitaph=_epitaph(data, call))
    return calls.before(event, _TOOLS, field(data, "tool_name", ""), field(data, "tool_input", {}), call)


def _epitaph(data: Data, call: str) -> str:
    """Not for a shell call, which has an output in the transcript while it still runs."""
    return f'"call_id":"{call}","output"' if call and data.get("tool_name") == "apply_patch" else ""


def _with_exit_code(done: Event, transcript: bytes) -> Event:
    """The payload has none. Where the transcript has none either, the guess from the output stands."""
    mark = f'"id":"{done.call}"'.encode(errors="replace")
    lines = b"\n".join(each for each in transcript.splitlines() if mark in each)
    for record in calls.records(lines):
        if isinstance(code := jsonfile.at(record, "payload", "item", "exit_code"), int):
            return replace(done, failed=code != 0)
    return done


def render(payload: bytes, reply: Reply) -> bytes:
    """Before a tool call, `continue: false` would void the denial."""
    return payloads.render(payload, replace(reply, halt=""))


def _settings(data: bytes | None) -> Data:
    try:
        return tomllib.loads((data or b"").decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return {}


def is_offline(files: Sequence[bytes | None]) -> bool:
    return not any(
        settings.get("sandbox_mode") == "danger-full-access"
        or jsonfile.at(settings, "sandbox_workspace_write", "network_access") is True
        for settings in map(_settings, files)
    )


def off_switches(data: bytes | None) -> list[str]:
    settings, names = _settings(data), ("hooks", "codex_hooks")
    return [
        f"[features] {name} = false" for name in names if jsonfile.at(settings, "features", name) is False
    ]


ADAPTER = Adapter(
    title="Codex",
    parse=parse,
    render=render,
    sample=payloads.sample,
    hooks=HookFile(
        client="codex",
        path=".codex/hooks.json",
        entries=dict.fromkeys(_EVENTS, grouped(_HANDLER))
        | dict.fromkeys(_ENDINGS, grouped(_HANDLER | {"timeout": _LONGEST_ENDING})),
        comments=False,
    ),
    settings=(".codex/config.toml",),
    home_settings=(".codex/config.toml",),
    off_switches=off_switches,
    is_offline=is_offline,
    signs=Signs(project=(".codex",), home=(".codex",), programs=("codex",)),
    consults={"done": _with_exit_code},
    advice=(
        "Codex skips hooks that you have not trusted. Start it here, and trust them in /hooks.",
        "`codex exec` does not show the verdict. `raebyes status` does.",
    ),
)
