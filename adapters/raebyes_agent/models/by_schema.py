"""Tools for a model whose template has none: the prompt lists them, and a schema binds the reply."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, PartialCall, Request, Speak
from raebyes_agent.models.history import call_names
from raebyes_agent.models.model import Json, MalformedReply, Message, Tool

ANSWER = Tool(
    "answer",
    "Give your final answer.",
    {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
)
_HOW = 'Reply with one JSON object, {"name": TOOL, "arguments": {...}}.'


def by_schema(speak: Speak) -> Speak:
    def constrained(endpoint: Endpoint, request: Request, draft: Draft) -> None:
        tools = [*request.tools, ANSWER] if request.tools else []
        schema = {"anyOf": [_schema(tool) for tool in tools]} if tools else None
        plain = replace(request, messages=list(_retold(request.messages, tools)), tools=(), schema=schema)
        if not tools:
            speak(endpoint, plain, draft)
            return
        tell = draft.on_delta
        draft.on_delta = lambda channel, text: tell("call" if channel == "content" else channel, text)
        speak(endpoint, plain, draft)
        if draft.ending not in ("", "length"):
            _read(draft)
            if draft.content:
                tell("restart", "")
                tell("content", draft.content)

    return constrained


def _schema(tool: Tool) -> Json:
    parts = {"name": {"const": tool.name}, "arguments": tool.parameters}
    return {"type": "object", "properties": parts, "required": list(parts), "additionalProperties": False}


def _retold(messages: Sequence[Message], tools: Sequence[Tool]) -> Iterator[Message]:
    """Such a template drops calls and results, so they become plain turns."""
    system = [each.content for each in messages if each.role == "system"]
    listed = [f"{tool.name}({_signature(tool.parameters)}): {tool.description}" for tool in tools]
    if system or tools:
        yield Message("system", "\n".join([*system, *([f"{_HOW} The tools are:", *listed] if tools else [])]))
    for message, name in call_names(messages):
        if message.calls:
            [call] = message.calls
            yield Message("assistant", f'{{"name": {json.dumps(call.name)}, "arguments": {call.arguments}}}')
        elif message.role == "tool":
            yield Message("user", f"Result of {name}:\n{message.content}")
        elif message.role != "system":
            yield message


def _signature(schema: Json) -> str:
    required = schema.get("required", ())
    return ", ".join(name if name in required else f"{name}?" for name in schema.get("properties", ()))


def _read(draft: Draft) -> None:
    text, draft.content = draft.content, ""
    try:
        found = json.loads(text, strict=False)
        if found["name"] == ANSWER.name:
            draft.content = str(found["arguments"]["text"])
        else:
            draft.calls[0] = PartialCall("", str(found["name"]), json.dumps(found["arguments"]))
    except (ValueError, LookupError, TypeError) as error:
        raise MalformedReply(f"The reply is not a call. {_HOW}", text) from error
