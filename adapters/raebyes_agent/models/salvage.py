"""A tool call out of text that the server did not take for one. It never guesses between two tools. Pure."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from raebyes.sanitizer import sanitize, tool_name
from raebyes_agent.models.model import Json, MalformedReply, Tool, ToolCall

_NAMESPACE = re.compile(r"^(?:functions|repo_browser|tools?)[./]")
_RECIPIENT = re.compile(
    r"(?:\A(?:(?:assistant|commentary|analysis) ?){0,2}|<\|(?:start|channel)\|>[^{<\n]{0,40}?)"
    r"\bto=(?P<name>[\w.-]+)[^{\n]{0,100}?(?=\{|\*\*\* Begin Patch)"
)
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_PATCH = re.compile(r"\*\*\* Begin Patch\n.*\n\*\*\* End Patch", re.DOTALL)
_NAMED = re.compile(r"""[{,]\s*["']?(?:name|tool)["']?\s*:\s*["']([\w.-]+)""")
_FINAL = re.compile(
    r"<\|channel\|>final[^\n]{0,40}?<\|message\|>(.*?)(?:<\|(?:return|end)\|>\s*)?\Z", re.DOTALL
)
_THOUGHT = re.compile(
    r"\A\s*(?:<think>(.*?)</think>|<\|channel\|>analysis<\|message\|>(.*?)<\|end\|>)", re.DOTALL
)
_ARGUMENTS = ("arguments", "parameters", "args", "input")


def bare_name(name: str) -> str:
    return _NAMESPACE.sub("", tool_name(name).strip())


def parted(content: str) -> tuple[str, str]:
    """The reasoning that a server left at the head of the content, and the rest."""
    thought = _THOUGHT.match(content)
    if not thought:
        return "", _answer(content)
    return (thought[1] or thought[2] or "").strip(), _answer(content[thought.end() :].lstrip())


def _answer(text: str) -> str:
    final = _FINAL.search(text) if text.startswith("<|") else None
    return final[1] if final else text


def call_in(text: str, tools: Sequence[Tool]) -> ToolCall | None:
    """None for prose, even prose that quotes a call. `MalformedReply` for a call that cannot be read."""
    text = text.strip()
    if header := _RECIPIENT.search(text):
        body = text[header.end() :].removesuffix("<|call|>")
        return _patch(body, tools) or ToolCall("", bare_name(header["name"]), body)
    whole = fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text
    if patch := _patch(whole, tools):
        return patch
    named = _NAMED.search(text)
    closes = text.endswith(("}", "]", "```", "</tool_call>")) or whole.startswith(("{", "[", "<tool_call>"))
    if named and closes and bare_name(named[1]) in {tool.name for tool in tools}:
        return _named(_value(text), text)
    if whole.startswith(("{", "[")):
        return _unnamed(whole, tools)
    return None


def _patch(text: str, tools: Sequence[Tool]) -> ToolCall | None:
    if _PATCH.fullmatch(text.strip()) and any(tool.name == "apply_patch" for tool in tools):
        return ToolCall("", "apply_patch", json.dumps({"patch": text.strip()}))
    return None


def _value(text: str) -> Json:
    try:
        found = json.loads(sanitize(text))
    except ValueError as error:  # the sanitizer's, or a number too long for Python
        raise MalformedReply(str(error), text) from error
    found = found[0] if isinstance(found, list) and len(found) == 1 else found
    if not isinstance(found, dict):
        raise MalformedReply("Send one tool call, with its arguments as one JSON object.", text)
    return found


def _named(found: Json, text: str) -> ToolCall:
    found = found["function"] if isinstance(found.get("function"), dict) else found
    name = found.get("name") or found.get("tool")
    if not isinstance(name, str):
        raise MalformedReply("The call names no tool.", text)
    beside = {key: value for key, value in found.items() if key not in ("name", "tool")}
    given = next((found[key] for key in _ARGUMENTS if key in found), beside)
    return ToolCall("", bare_name(name), given if isinstance(given, str) else json.dumps(given))


def _unnamed(text: str, tools: Sequence[Tool]) -> ToolCall | None:
    """Arguments alone: the name was in a header that the server ate."""
    try:
        found = _value(text)
    except MalformedReply:
        return None
    only, *others = [*found.values()] or [None]
    if isinstance(only, str) and not others and (patch := _patch(only, tools)):
        return patch
    fitting = [tool.name for tool in tools if found and _fits(found, tool.parameters)]
    if len(fitting) > 1:
        raise MalformedReply(f"These arguments fit {' and '.join(fitting)}. Call one by its name.", text)
    return ToolCall("", fitting[0], json.dumps(found)) if fitting else None


def _fits(found: Json, schema: Json) -> bool:
    return set(schema.get("required", ())) <= found.keys() <= set(schema.get("properties", ()))
