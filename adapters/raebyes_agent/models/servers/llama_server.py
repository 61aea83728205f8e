"""llama.cpp's server. It builds a grammar from the tools, so a call that has begun fits its schema."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import quote

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request
from raebyes_agent.models.model import Json, Usage
from raebyes_agent.models.servers.server import USUAL_CONTEXT, Loaded, Server, choose, is_gpt_oss
from raebyes_agent.models.wires import chat

START = f"llama-server -hf ggml-org/gpt-oss-20b-GGUF --jinja --ctx-size {USUAL_CONTEXT}"


def probe(endpoint: Endpoint, wanted: str | None, context: int | None) -> Loaded | None:
    props = endpoint.probe("/props")
    if "default_generation_settings" not in props:
        return None
    names = [each["id"] for each in endpoint.probe("/v1/models").get("data", ())]
    if props.get("role") == "router":
        name = choose(wanted, names, START)
        props = endpoint.ask(f"/props?model={quote(name, safe='')}")  # which loads it
    else:
        name = names[0] if names else wanted or "unnamed"  # it serves its one model under any name
    template = props.get("chat_template", "")
    return Loaded(
        name,
        props["default_generation_settings"].get("n_ctx"),
        gpt_oss="<|channel|>" in template or is_gpt_oss(name),
        has_tools=props.get("chat_template_caps", {}).get("supports_tool_calls", True),
        has_effort="reasoning_effort" in template if template else None,
    )


def body(request: Request) -> Json:
    asked = chat.body(request, ["reasoning_content"]) | request.sampling | {"max_tokens": request.max_tokens}
    if request.effort:
        asked["chat_template_kwargs"] = {"reasoning_effort": request.effort}
    if request.schema:
        asked["response_format"] = {"type": "json_schema", "json_schema": {"schema": request.schema}}
    return asked


def speak(endpoint: Endpoint, request: Request, draft: Draft) -> None:
    chat.send(endpoint, body(request), request, draft)


def raw(
    endpoint: Endpoint, prompt: list[int], stops: list[int], request: Request, draft: Draft
) -> Iterator[int]:
    """It knows the model's own stop tokens."""
    asked = {"model": request.model, "prompt": prompt, "n_predict": request.max_tokens, **request.sampling}
    for chunk in endpoint.stream(
        "/completion", asked | {"stream": True, "return_tokens": True}, request.cancel
    ):
        if chunk.get("stop"):
            draft.ending = "length" if chunk.get("stop_type") == "limit" else "stop"
            cached = chunk.get("timings", {}).get("cache_n", 0)
            draft.usage = Usage(len(prompt), chunk.get("tokens_predicted", 0), cached)
        else:
            yield from chunk.get("tokens", ())


SERVER = Server("llama-server", 8080, START, probe, speak, raw)
