"""Windsurf's Cascade, from its documentation."""

from __future__ import annotations

from dataclasses import replace

from raebyes_adapters import calls, texts
from raebyes_adapters.calls import field
from raebyes_adapters.hookfile import HookFile, guarded
from raebyes_adapters.model import PROBE, Adapter, Event, Reply, Signs

# The relay writes what follows this to stderr, and exits 2.
EXIT_2 = b"exit 2\n"

_HANDLER = {"command": guarded("windsurf", on_failure=""), "show_output": True}
_TOOLS = {
    "read_code": calls.reads("file_path"),
    "write_code": calls.edits(
        ["file_path"], calls.several("edits", calls.replacement("old_string", "new_string"))
    ),
    "run_command": calls.shell("command_line"),
}
_CALLS = (*_TOOLS, "mcp_tool_use")
_EVENTS = (
    "pre_user_prompt",
    *(f"{at}_{each}" for each in _CALLS for at in ("pre", "post")),
    "post_cascade_response",
)
# Only the hook after a call has the rest.
_NAMING = ("file_path", "command_line", "mcp_server_name", "mcp_tool_name", "mcp_tool_arguments")


def parse(payload: bytes) -> Event:
    data = calls.load(payload)
    name, given = calls.required(data, "agent_action_name"), field(data, "tool_info", calls.Data())
    event = calls.origin(field(data, "trajectory_id", ""), field(given, "cwd", ""))
    moment, _, tool = name.partition("_")
    if name == "pre_user_prompt":
        return replace(event, kind="prompt", text=field(given, "user_prompt", ""), mute=True)
    if name == "post_cascade_response":
        return replace(event, kind="stop", text=field(given, "response", ""), final=True, mute=True)
    if tool not in _CALLS:
        return event
    tool = field(given, "mcp_tool_name", "") or tool
    identity = calls.before(event, {}, tool, {key: given.get(key) for key in _NAMING}).call
    call = calls.before(event, _TOOLS, tool, given, identity)
    return calls.after(call, failed=False) if moment == "post" else call


def render(_: bytes, reply: Reply) -> bytes:
    """The agent hears nothing but a refusal. The person sees stdout."""
    if reply.refuse:
        return EXIT_2 + texts.encoded(f"{reply.reason}\n{reply.tell_person}".strip() + "\n")
    return texts.encoded(reply.tell_person and f"{reply.tell_person}\n")


def sample(cwd: str) -> bytes:
    given = {"command_line": "true", "cwd": cwd}
    return calls.dump({"agent_action_name": "pre_run_command", "trajectory_id": PROBE, "tool_info": given})


ADAPTER = Adapter(
    title="Windsurf",
    parse=parse,
    render=render,
    sample=sample,
    hooks=HookFile(client="windsurf", path=".windsurf/hooks.json", entries=dict.fromkeys(_EVENTS, _HANDLER)),
    signs=Signs(project=(".windsurf", ".windsurfrules"), home=(".codeium/windsurf",), programs=("windsurf",)),
    advice=(
        "Windsurf cannot hold a turn or show the verdict when it ends. `raebyes status` has the verdict, "
        "and the commit gate stops a shortcut from being committed.",
    ),
)
