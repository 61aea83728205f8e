"""vLLM."""

from __future__ import annotations

from collections.abc import Iterator

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request
from raebyes_agent.models.servers.server import Loaded, Server, choose, is_gpt_oss
from raebyes_agent.models.wires import chat

START = "vllm serve openai/gpt-oss-20b --enable-auto-tool-choice --tool-call-parser openai"


def probe(endpoint: Endpoint, wanted: str | None, context: int | None) -> Loaded | None:
    listed = endpoint.probe("/v1/models").get("data") or ()
    models = {each["id"]: each for each in listed if "max_model_len" in each}
    if not models:
        return None
    name = choose(wanted, list(models), START)
    gpt_oss = is_gpt_oss(f"{name} {models[name].get('root')}")
    return Loaded(name, models[name]["max_model_len"], gpt_oss, has_effort=gpt_oss or None)


def speak(endpoint: Endpoint, request: Request, draft: Draft) -> None:
    # It refuses a prompt that leaves less room than `max_tokens`, so the draft keeps that limit instead.
    body = chat.body(request) | request.sampling
    chat.send(
        endpoint, body | ({"reasoning_effort": request.effort} if request.effort else {}), request, draft
    )


def raw(
    endpoint: Endpoint, prompt: list[int], stops: list[int], request: Request, draft: Draft
) -> Iterator[int]:
    body = {
        "model": request.model,
        "prompt": prompt,
        "max_tokens": max(1, min(request.max_tokens, request.context - len(prompt))),
        "stop_token_ids": stops,
        "return_token_ids": True,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    for chunk in endpoint.stream("/v1/completions", body | request.sampling, request.cancel):
        for choice in chunk.get("choices") or ():
            yield from choice.get("token_ids") or ()
            draft.ending = choice.get("finish_reason") or draft.ending
        if counts := chunk.get("usage"):
            draft.usage = chat.usage(counts)


SERVER = Server("vLLM", 8000, START, probe, speak, raw)
