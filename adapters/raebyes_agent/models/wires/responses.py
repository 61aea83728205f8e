"""OpenAI's Responses, with no state on the server."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from raebyes_agent.models import faults
from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request
from raebyes_agent.models.model import Json, Message, Usage


def send(endpoint: Endpoint, extra: Json, request: Request, draft: Draft) -> None:
    asked = {
        "model": request.model,
        "input": [item for message in request.messages for item in _items(message)],
        "tools": [{"type": "function", **asdict(tool)} for tool in request.tools],
        "max_output_tokens": request.max_tokens,
        "store": False,
        "stream": True,
    }
    for event in endpoint.stream("/v1/responses", asked | extra, request.cancel):
        kind = event.get("type", "").removeprefix("response.")
        if kind == "reasoning_text.delta":
            draft.think(event["delta"])
        elif kind == "output_text.delta":
            draft.say(event["delta"])
        elif kind == "output_item.done":
            _take(event["item"], draft)
        elif kind == "failed":
            raise faults.named(200, faults.words(event["response"]).encode())
        elif kind in ("completed", "incomplete"):
            draft.usage = _usage(event["response"].get("usage") or {})
            # A server may call a reply `completed` that it ended at the limit.
            whole = kind == "completed" and draft.usage.completion < request.max_tokens
            draft.ending = "stop" if whole else "length"


def _items(message: Message) -> Iterator[Json]:
    if message.reasoning:
        yield {
            "type": "reasoning",
            "summary": [],
            "content": [{"type": "reasoning_text", "text": message.reasoning}],
        }
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.call_id, "output": message.content}
    elif message.content:
        kind = "output_text" if message.role == "assistant" else "input_text"
        yield {"type": "message", "role": message.role, "content": [{"type": kind, "text": message.content}]}
    for call in message.calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _take(item: Json, draft: Draft) -> None:
    if item["type"] == "function_call":
        draft.call(len(draft.calls), item.get("call_id"), item["name"], item["arguments"])
    elif item["type"] == "message" and not draft.content:
        draft.say("".join(part.get("text", "") for part in item["content"]))


def _usage(counts: Json) -> Usage:
    cached = (counts.get("input_tokens_details") or {}).get("cached_tokens")
    return Usage(
        *(int(each or 0) for each in (counts.get("input_tokens"), counts.get("output_tokens"), cached))
    )
