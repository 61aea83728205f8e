"""The conversation in the form that every server's template can render. Pure."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from raebyes.sanitizer import sanitize
from raebyes_agent.models.model import Json, Message, Tool

CHARACTERS_A_TOKEN = 4


def sendable(messages: Sequence[Message]) -> list[Message]:
    """Reasoning goes back with each call until an answer, as GPT-OSS was trained, and is dropped after it."""
    answered = max(
        (at for at, each in enumerate(messages) if each.role == "assistant" and not each.calls), default=-1
    )
    kept = [replace(each, reasoning="") if at <= answered else each for at, each in enumerate(messages)]
    return list(_one_call_each(kept))


def _one_call_each(messages: Sequence[Message]) -> Iterator[Message]:
    """GPT-OSS's template renders only a message's first call, so each later one moves before its result."""
    waiting: dict[str, Message] = {}
    for message in messages:
        if message.call_id in waiting:
            yield waiting.pop(message.call_id)
        # A server parses the arguments of past calls, and fails the request if one is not JSON.
        calls = [
            replace(call, arguments=json.dumps(arguments(call.arguments), ensure_ascii=False))
            for call in message.calls
        ]
        waiting |= {call.id: Message("assistant", calls=(call,)) for call in calls[1:]}
        yield replace(message, calls=tuple(calls[:1]))


def arguments(text: str) -> Json:
    if text.lstrip().startswith("*** Begin Patch"):
        return {"patch": text}
    with suppress(ValueError):
        if isinstance(found := json.loads(sanitize(text)), dict):
            return found
    return {"unparsed": text} if text.strip() else {}


def call_names(messages: Sequence[Message]) -> Iterator[tuple[Message, str]]:
    """Each message, with the name of the tool whose result it is."""
    names: dict[str, str] = {}
    for message in messages:
        names |= {call.id: call.name for call in message.calls}
        yield message, names.get(message.call_id, "")


def rough_tokens(messages: Sequence[Message], tools: Sequence[Tool] = ()) -> int:
    """On the low side for code, so a prompt that this says is too long is too long."""
    size = sum(len(each.content) + len(each.reasoning) for each in messages)
    size += sum(len(call.arguments) for each in messages for call in each.calls)
    size += sum(len(each.description) + len(json.dumps(each.parameters)) for each in tools)
    return -(-size // CHARACTERS_A_TOKEN)
