"""From what the model wrote to a valid action. Repair comes first, and never guesses; the schema follows."""

from __future__ import annotations

import inspect
import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

import msgspec

from raebyes.sanitizer import sanitize
from raebyes_agent.models.model import Tool, ToolCall
from raebyes_agent.tools import Action
from raebyes_agent.wall import Refused, from_model

MOST_ARGUMENTS = 1_000_000  # characters

Offered = Mapping[str, type[Action]]

# Names that GPT-OSS knows from its training.
_TOOLS = {"exec": "shell", "bash": "shell", "list_files": "print_tree", "read_file": "open_file"}
_FIELDS = {"input": "patch", "cmd": "command", "file_path": "path"}
# GPT-OSS also knows `apply_patch` as a program. This is a command that does nothing else.
_PATCH_COMMAND = re.compile(
    r"""\s*(?:(?:ba|z)?sh -l?c )?apply_?patch\s+(?:<<-? *['"]?(?P<end>\w+)['"]?\s+)?"""
    r"(?P<patch>\*\*\* Begin Patch\n.*?\n\*\*\* End Patch)(?(end)\s+(?P=end))\s*",
    re.DOTALL,
)


def declared(offered: Offered) -> list[Tool]:
    def schema(action: type[Action]) -> dict[str, Any]:
        _, parts = msgspec.json.schema_components([action])
        found = parts[action.__name__]
        # Bounds are the wall's to enforce, and some servers fail to turn them into a grammar.
        fields = {name: {"type": each["type"]} for name, each in found["properties"].items()}
        return {"type": "object", "properties": fields, "required": found["required"]}

    return [Tool(name, inspect.getdoc(each) or "", schema(each)) for name, each in offered.items()]


def canonical(name: str) -> str:
    name = name.rpartition(".")[2]
    return _TOOLS.get(name, name)


def read(call: ToolCall) -> tuple[str, dict[str, Any]]:
    """The tool that is meant, and its arguments."""
    name, given = canonical(call.name), _arguments(call)
    command = given.get("command")
    words = [str(each) for each in command] if isinstance(command, list) else [str(command)]
    if name == "shell" and (found := _PATCH_COMMAND.fullmatch(" ".join(words))):
        return "apply_patch", {"patch": from_model(found["patch"])}
    if isinstance(command, list):
        given["command"] = shlex.join(words)
    return name, {key: from_model(value) if isinstance(value, str) else value for key, value in given.items()}


def _arguments(call: ToolCall) -> dict[str, Any]:
    text = call.arguments.strip() or "{}"
    if len(text) > MOST_ARGUMENTS:
        raise Refused(f"The arguments are over {MOST_ARGUMENTS:,} characters. Send less at a time.")
    if text.startswith("*** Begin Patch"):
        return {"patch": text}
    try:
        given = json.loads(sanitize(text))
    except (ValueError, RecursionError) as error:
        raise Refused(f"The arguments cannot be read. {error}") from error
    if not isinstance(given, dict):
        raise Refused("The arguments must be one JSON object.")
    return {_FIELDS.get(name, str(name)): value for name, value in given.items() if value is not None}


def action(name: str, given: dict[str, Any], offered: Offered) -> Action:
    if name not in offered:
        instead = " To edit a file, call apply_patch." if name == "shell" else ""
        raise Refused(f"There is no tool {name[:80]!r}.{instead} The tools are: {', '.join(offered)}.")
    try:
        return msgspec.convert(given, offered[name], strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        fields = ", ".join(offered[name].__struct_fields__) or "no arguments"
        raise Refused(f"The arguments of {name} are not valid: {error}. It takes {fields}.") from error
