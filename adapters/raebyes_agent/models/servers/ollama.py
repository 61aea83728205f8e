"""Ollama, by its native API: only that can set the context, and forbid dropping old messages in silence."""

from __future__ import annotations

import json

from raebyes_agent.models import history
from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request
from raebyes_agent.models.model import Json, Message, Usage
from raebyes_agent.models.servers.server import USUAL_CONTEXT, Loaded, Server, choose, is_gpt_oss
from raebyes_agent.models.wires import chat

PULL = "ollama pull gpt-oss:20b"

_WHOLE = {"truncate": False, "shift": False}


def probe(endpoint: Endpoint, wanted: str | None, context: int | None) -> Loaded | None:
    listed = endpoint.probe("/api/tags")
    if not isinstance(listed.get("models"), list):
        return None
    # A cloud model sends the prompt off the machine, so it is used only by name.
    name = choose(
        wanted, [each["name"] for each in listed["models"] if wanted or not each.get("remote_host")], PULL
    )
    shown = endpoint.ask("/api/show", {"model": name})
    facts = shown.get("model_info") or {}
    family = facts.get("general.architecture", "")
    size = context or max(USUAL_CONTEXT, _loaded_context(endpoint, name) or 0)
    size = min(size, facts.get(f"{family}.context_length") or size)
    # A request with no messages loads the model, and the server may give it less than was asked.
    endpoint.ask("/api/chat", {"model": name, "messages": [], "options": {"num_ctx": size}, **_WHOLE})
    gpt_oss = is_gpt_oss(f"{name} {family}")
    has_tools = "tools" in shown.get("capabilities", ["tools"])
    return Loaded(name, _loaded_context(endpoint, name) or size, gpt_oss, has_tools, has_effort=gpt_oss)


def _loaded_context(endpoint: Endpoint, name: str) -> int | None:
    running = endpoint.probe("/api/ps").get("models") or ()
    return next((each.get("context_length") for each in running if each.get("name") == name), None)


def speak(endpoint: Endpoint, request: Request, draft: Draft) -> None:
    body = {
        "model": request.model,
        "messages": [_message(*each) for each in history.call_names(request.messages)],
        "options": {"num_ctx": request.context, "num_predict": request.max_tokens, **request.sampling},
        "stream": True,
        **_WHOLE,
    }
    # A model that has no levels refuses a request that names one.
    optional = {
        "tools": chat.declared(request.tools),
        "format": request.schema,
        "think": request.gpt_oss and request.effort,
    }
    for chunk in endpoint.stream("/api/chat", body | _given(optional), request.cancel):
        _take(chunk.get("message") or {}, draft)
        if chunk.get("done"):
            draft.ending = chunk.get("done_reason") or "stop"
            draft.usage = Usage(chunk.get("prompt_eval_count", 0), chunk.get("eval_count", 0))


def _message(message: Message, tool: str) -> Json:
    calls = [
        {"function": {"name": call.name, "arguments": json.loads(call.arguments)}} for call in message.calls
    ]
    optional = {"thinking": message.reasoning, "tool_calls": calls, "tool_name": tool}
    return {"role": message.role, "content": message.content} | _given(optional)


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def _take(message: Json, draft: Draft) -> None:
    draft.think(message.get("thinking"))
    draft.say(message.get("content"))
    for call in message.get("tool_calls") or ():
        arguments = json.dumps(call["function"].get("arguments") or {})
        draft.call(len(draft.calls), call.get("id"), call["function"]["name"], arguments)


SERVER = Server("Ollama", 11434, f"ollama serve & {PULL}", probe, speak)
