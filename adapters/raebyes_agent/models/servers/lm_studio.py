"""LM Studio 0.4 and later."""

from __future__ import annotations

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request
from raebyes_agent.models.servers.server import USUAL_CONTEXT, Loaded, Server, choose, is_gpt_oss
from raebyes_agent.models.wires import chat, responses

LOAD = f"lms load openai/gpt-oss-20b --context-length {USUAL_CONTEXT}"


def probe(endpoint: Endpoint, wanted: str | None, context: int | None) -> Loaded | None:
    listed = endpoint.probe("/api/v1/models").get("models")
    if not isinstance(listed, list):
        return None
    # A model that it loads on demand gets a context that nothing here could learn beforehand.
    running = {
        each["id"]: (model, each)
        for model in listed
        if model["type"] == "llm"
        for each in model["loaded_instances"]
    }
    name = choose(wanted, list(running), LOAD)
    model, instance = running[name]
    levels = (model.get("capabilities") or {}).get("reasoning", {}).get("allowed_options")
    gpt_oss = is_gpt_oss(model["key"])
    return Loaded(
        name,
        instance["config"]["context_length"],
        gpt_oss,
        has_effort="low" in levels if levels else gpt_oss or None,
    )


def speak(endpoint: Endpoint, request: Request, draft: Draft) -> None:
    # Its chat endpoint takes an effort, and ignores it.
    if request.effort:
        responses.send(endpoint, request.sampling | {"reasoning": {"effort": request.effort}}, request, draft)
    else:
        chat.send(
            endpoint,
            chat.body(request) | request.sampling | {"max_tokens": request.max_tokens},
            request,
            draft,
        )


SERVER = Server("LM Studio", 1234, f"lms server start && {LOAD}", probe, speak, truncates=True)
