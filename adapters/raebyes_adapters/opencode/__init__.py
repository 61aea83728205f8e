"""OpenCode. It has plugins where others have hooks, so `plugin.js` makes the payloads."""

from __future__ import annotations

from dataclasses import replace
from importlib.resources import files

from raebyes_adapters import calls, jsonfile, loose, universal
from raebyes_adapters.calls import Data, field
from raebyes_adapters.model import PROBE, Adapter, Event, Kind, Signs

_COMMAND = "raebyes hook opencode"
_SOURCE = files(__name__).joinpath("plugin.js").read_bytes()

_TOOLS = {
    **calls.harmless("glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch", "question"),
    **calls.harmless("task", "skill", "todowrite", "todoread"),
    "bash": calls.shell("command", "workdir"),
    "read": calls.reads("filePath"),
    "write": calls.edits(["filePath"], calls.content("content")),
    "edit": calls.edits(
        ["filePath"], calls.replacement("oldString", "newString", "replaceAll", loose.as_opencode)
    ),
    "apply_patch": calls.patch("patchText"),
}


class Plugin:
    """The whole file is ours. One that a person has changed stays as it is."""

    path = ".opencode/plugins/raebyes.js"

    def install(self, current: bytes | None) -> bytes:
        if current is not None and not self._is_ours(current):
            raise ValueError(f"{self.path} is there already, and is not RAEBYES's plugin")
        return current or _SOURCE

    def remove(self, current: bytes | None) -> bytes | None:
        return None if self._is_ours(current) else current

    def commands(self, current: bytes | None) -> dict[str, list[str]]:
        return {"tool.execute.before": [_COMMAND] if self._is_ours(current) else []}

    def weakens(self, before: bytes | None, after: bytes | None) -> bool:
        """Any change to code could, beyond what a formatter does."""
        return self._is_ours(before) and _bare(before) != _bare(after)

    def _is_ours(self, current: bytes | None) -> bool:
        return _COMMAND.encode() in (current or b"")


def _bare(source: bytes | None) -> list[bytes]:
    """A comment ends with its line, so each stays apart from the code."""
    lines = (line.strip() for line in (source or b"").splitlines())
    code = b"".join(line + b"\0" * (b"//" in line) for line in lines)
    return code.translate(bytes.maketrans(b"'", b'"'), b" \t;,").split(b"\0")


def parse(payload: bytes) -> Event:
    data = calls.load(payload)
    given, output = field(data, "input", Data()), field(data, "output", Data())
    own, parent = calls.required(given, "sessionID"), field(data, "parent", "")
    event = calls.origin(parent or own, field(data, "cwd", ""), parent and own)
    match calls.required(data, "hook"):
        case "tool.execute.before":
            return _call(event, given, field(output, "args", {}))
        case "tool.execute.after":
            failed = bool(output.get("error") or jsonfile.at(output, "metadata", "exit"))
            return calls.after(_call(event, given, field(given, "args", {})), failed=failed)
        case _ if parent:
            return event
        case "session.created":
            return replace(event, kind="start")
        case "chat.message":
            parts = jsonfile.objects(output.get("parts"))
            kind: Kind = "wake" if parts and all(part.get("synthetic") for part in parts) else "prompt"
            return replace(event, kind=kind, text="\n".join(field(part, "text", "") for part in parts))
        case "session.idle":
            return replace(
                event, kind="stop", text=field(output, "text", ""), final=field(data, "final", False)
            )
        case "session.error":
            return replace(event, kind="end")
    return event


def _call(event: Event, given: Data, arguments: Data) -> Event:
    return calls.before(event, _TOOLS, field(given, "tool", ""), arguments, field(given, "callID", ""))


def sample(cwd: str) -> bytes:
    call = {"input": {"tool": "bash", "sessionID": PROBE}, "output": {"args": {"command": "true"}}}
    return calls.dump({"hook": "tool.execute.before", "cwd": cwd} | call)


ADAPTER = Adapter(
    title="OpenCode",
    parse=parse,
    render=universal.render,
    sample=sample,
    hooks=Plugin(),
    signs=Signs(
        project=(".opencode", "opencode.json", "opencode.jsonc"),
        home=(".config/opencode",),
        programs=("opencode",),
    ),
    advice=(
        "`opencode run` cannot hold a turn. `raebyes status` has the verdict, and the commit gate stops a "
        "shortcut from being committed.",
    ),
)
