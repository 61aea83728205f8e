"""Any other chat completions endpoint. It need answer no probe, and gets only the standard's parameters."""

from __future__ import annotations

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request
from raebyes_agent.models.model import ModelError
from raebyes_agent.models.servers import llama_server
from raebyes_agent.models.servers.server import Loaded, Server, choose, is_gpt_oss
from raebyes_agent.models.wires import chat


def probe(endpoint: Endpoint, wanted: str | None, context: int | None) -> Loaded:
    if not wanted:
        listed = endpoint.probe("/v1/models").get("data") or ()
        if not (names := [each["id"] for each in listed if isinstance(each, dict) and "id" in each]):
            raise ModelError(f"{endpoint.url} lists no models. Name one with --model.")
        wanted = choose(None, names, llama_server.START)
    return Loaded(wanted, None, is_gpt_oss(wanted))


def speak(endpoint: Endpoint, request: Request, draft: Draft) -> None:
    body = chat.body(request) | {"max_tokens": request.max_tokens}
    body |= {name: value for name, value in request.sampling.items() if name in ("temperature", "top_p")}
    chat.send(
        endpoint, body | ({"reasoning_effort": request.effort} if request.effort else {}), request, draft
    )


SERVER = Server("chat endpoint", None, llama_server.START, probe, speak)
