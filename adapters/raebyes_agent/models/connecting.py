"""From a URL, or from nothing, to a `Model`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import get_args

from raebyes_agent.models.by_schema import by_schema
from raebyes_agent.models.endpoint import PATIENCE, Endpoint
from raebyes_agent.models.exchange import Speak
from raebyes_agent.models.faults import KEY_VARIABLE
from raebyes_agent.models.model import Effort, ModelError, Unreachable
from raebyes_agent.models.served import MOST_REPLY_TOKENS, Served
from raebyes_agent.models.servers import SERVERS, plain
from raebyes_agent.models.servers.server import USUAL_CONTEXT, Loaded, Server

USUAL_PORTS = tuple(server.port for server in SERVERS if server.port)
LEAST_CONTEXT = 256

HOW_TO_START = "\n".join(["Start one of these:", *(f"  {server.start}" for server in SERVERS)])

Found = tuple[Endpoint, Server, Loaded]


def connect(
    base_url: str | None = None,
    model: str | None = None,
    effort: str | None = None,
    *,
    context: int | None = None,
    harmony: bool = False,
    reply_tokens: int = MOST_REPLY_TOKENS,
    ports: Sequence[int] = USUAL_PORTS,
    patience: float = PATIENCE,
) -> Served:
    """The model on the server at `base_url`, or on the first that is found on this machine's `ports`.

    `context` is what Ollama loads the model with, and what a server that does not say is taken to have. It
    never raises what a server reports. Nothing is generated here. Raises a `ModelError` that says what to do.
    """
    level: Effort | None = next((each for each in get_args(Effort) if each == effort), None)
    if effort and not level:
        raise ModelError(f"The effort is low, medium or high, not {effort}.")
    if context is not None and context < LEAST_CONTEXT:
        raise ModelError(f"The context must be at least {LEAST_CONTEXT} tokens.")
    if base_url:
        found = _at(Endpoint(base_url, os.environ.get(KEY_VARIABLE, "").strip(), patience), model, context)
    else:
        found = _discover([Endpoint(f"127.0.0.1:{port}", "", patience) for port in ports], model, context)
    endpoint, server, loaded = found
    size = min(filter(None, [loaded.context, context]), default=USUAL_CONTEXT)
    notes = tuple(_notes(server, loaded, model, level, context))
    return Served(
        endpoint, server, loaded, _speech(server, loaded, harmony), size, level, reply_tokens, notes
    )


def _at(endpoint: Endpoint, model: str | None, context: int | None) -> Found:
    try:
        return _known(endpoint, model, context) or (
            endpoint,
            plain.SERVER,
            plain.probe(endpoint, model, context),
        )
    except Unreachable as error:
        raise Unreachable(f"{error} {HOW_TO_START}") from error


def _known(endpoint: Endpoint, model: str | None, context: int | None) -> Found | None:
    for server in SERVERS:
        # Another program may have anything at a probe's path.
        with suppress(AttributeError, LookupError, TypeError):
            if loaded := server.probe(endpoint, model, context):
                return endpoint, server, loaded
    return None


def _discover(endpoints: Sequence[Endpoint], model: str | None, context: int | None) -> Found:
    """Only a server that shows its kind counts, and none gets the key: anything may sit on such a port."""
    refusals = []
    for endpoint in endpoints:
        try:
            if found := _known(endpoint, model, context):
                return found
        except Unreachable:
            continue
        except ModelError as error:
            refusals.append(f"{endpoint.url}: {error}")
    if refusals:
        raise ModelError("\n".join(refusals))
    places = ", ".join(endpoint.url for endpoint in endpoints)
    raise Unreachable(
        f"No model server answers at {places}. Give another place with --base-url. {HOW_TO_START}"
    )


def _speech(server: Server, loaded: Loaded, harmony: bool) -> Speak:
    if not harmony:
        return server.speak if loaded.has_tools else by_schema(server.speak)
    if not (server.raw and loaded.gpt_oss):
        takers = " or ".join(each.name for each in SERVERS if each.raw)
        raise ModelError(f"Raw Harmony needs GPT-OSS on {takers}. This is {loaded.name} on {server.name}.")
    try:
        from raebyes_agent.models.wires.harmony import over
    except ImportError as error:
        raise ModelError(
            "Raw Harmony needs openai-harmony: install raebyes with its `harmony` extra."
        ) from error
    return over(server.raw)


def _notes(
    server: Server, loaded: Loaded, model: str | None, effort: Effort | None, context: int | None
) -> Iterator[str]:
    if model and model not in (loaded.name, loaded.name.removesuffix(":latest")):
        yield f"{server.name} serves only {loaded.name}, so that is used for {model}."
    if effort and loaded.has_effort is False:
        yield f"{loaded.name} has no levels of effort, so --effort does nothing."
    if effort and loaded.has_effort is None:
        yield f"The effort is sent, but nothing shows whether this {server.name} heeds it."
    if context and loaded.context and loaded.context < context:
        yield f"The model is loaded with a context of {loaded.context} tokens, not {context}."
