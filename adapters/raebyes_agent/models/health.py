"""The model's part of `raebyes doctor`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from raebyes_agent.models.model import Message, ModelError, Tool, UnusableReply
from raebyes_agent.models.served import Served
from raebyes_agent.models.servers.server import USUAL_CONTEXT

# The subject, what was found, and the fix, which is empty when all is well.
Found = tuple[str, str, str]

ENOUGH_CONTEXT = 8192
TRIAL_TOKENS = 1024

_PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
_TRIAL = [Message("user", "Open the file README.md.")], [Tool("open_file", "Show a file.", _PATH)]


def examine(connect: Callable[[], Served]) -> Iterator[Found]:
    try:
        model = connect()
    except ModelError as error:
        found, _, fix = str(error).partition("\n")
        yield "model server", found, fix or "Then run this again."
        return
    yield "model server", f"{model.server} at {model.url}", ""
    schema = (
        [] if model.loaded.has_tools else ["Its template has no tools, so a JSON schema binds its replies."]
    )
    yield "model", " ".join([f"{model.name}.", *schema, *model.notes]), ""
    yield _context(model)
    yield _trial(model)


def _context(model: Served) -> Found:
    found = f"{model.context:,} tokens"
    if not model.loaded.context:
        found += ", assumed: the server does not say. Give the true size with --context"
    if model.context < ENOUGH_CONTEXT:
        fix = f"It needs {ENOUGH_CONTEXT:,}, and does better with {USUAL_CONTEXT:,}: {model.kind.start}"
        return "context", f"{found}, too few for the agent's prompt, a file and a patch.", fix
    return "context", f"{found}.", ""


def _trial(model: Served) -> Found:
    start = time.monotonic()
    try:
        reply = model.complete(*_TRIAL, max_tokens=TRIAL_TOKENS)
    except UnusableReply as error:
        return (
            "trial",
            f"The model was told: {error}",
            "Run this again. If it fails again, use a stronger model.",
        )
    except ModelError as error:
        return "trial", str(error), "Look at the server's log, and check the URL and the model's name."
    did = "called a tool" if reply.message.calls else "replied, but called no tool although asked to,"
    return "trial", f"It {did} in {time.monotonic() - start:.1f} s and {reply.usage.completion} tokens.", ""
