"""OpenAI's chat completions."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request
from raebyes_agent.models.model import Json, Message, Tool, Usage

# Where a server's own field is not known, reasoning goes back in both.
REASONING_FIELDS = ("reasoning", "reasoning_content")


def body(request: Request, reasoning_fields: Sequence[str] = REASONING_FIELDS) -> Json:
    """What every server takes. No schema goes with tools: its grammar would block the control tokens."""
    asked: Json = {
        "model": request.model,
        "messages": [_message(each, reasoning_fields) for each in request.messages],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    return asked | ({"tools": declared(request.tools)} if request.tools else {})


def declared(tools: Sequence[Tool]) -> list[Json]:
    return [{"type": "function", "function": asdict(tool)} for tool in tools]


def send(endpoint: Endpoint, asked: Json, request: Request, draft: Draft) -> None:
    for chunk in endpoint.stream("/v1/chat/completions", asked, request.cancel):
        for choice in (chunk.get("choices") or ())[:1]:
            _take(choice.get("delta") or choice.get("message") or {}, draft)
            draft.ending = choice.get("finish_reason") or draft.ending
        if counts := chunk.get("usage"):
            draft.usage = usage(counts)


def usage(counts: Json) -> Usage:
    cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens")
    return Usage(
        *(int(each or 0) for each in (counts.get("prompt_tokens"), counts.get("completion_tokens"), cached))
    )


def _message(message: Message, reasoning_fields: Sequence[str]) -> Json:
    sent: Json = {"role": message.role, "content": message.content}
    if message.reasoning:
        sent |= dict.fromkeys(reasoning_fields, message.reasoning)
    if message.calls:
        sent["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    return sent | ({"tool_call_id": message.call_id} if message.role == "tool" else {})


def _take(delta: Json, draft: Draft) -> None:
    draft.think(delta.get("reasoning_content") or delta.get("reasoning"))
    draft.say(delta.get("content"))
    for call in delta.get("tool_calls") or ():
        function = call.get("function") or {}
        given = function.get("arguments")
        text = given if given is None or isinstance(given, str) else json.dumps(given)
        # Without an index, an id opens a call, and a piece with neither belongs to the last one.
        key = call.get("index", call.get("id") or next(reversed(draft.calls), 0))
        draft.call(key, call.get("id"), function.get("name"), text)
