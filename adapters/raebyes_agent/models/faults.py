"""A server's complaint as one of our named errors. Servers share no codes, so this goes by their words."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from raebyes_agent.models.model import CutStream, MalformedReply, ModelError, Overflow

KEY_VARIABLE = "RAEBYES_API_KEY"
MOST_QUOTED = 400

_RAW = re.compile(
    r"error parsing tool call: raw='(.*)', err=|Failed to parse input at pos \d+: (.*)", re.DOTALL
)
_MALFORMED = re.compile(
    r"error parsing tool call|failed to parse (input|tool call)|does not match the expected .{0,40}format"
    r"|harmony ?error|tokens remaining|expecting start token|unknown role|no channel value",
    re.IGNORECASE,
)
_OVERFLOW = re.compile(
    r"context[ _](size|length|window)|max_model_len|maximum model length|prompt is too long", re.IGNORECASE
)
_ADVICE = {
    "enable-auto-tool-choice": "Start vLLM with `--enable-auto-tool-choice --tool-call-parser openai`.",
    "--jinja": "Start llama-server with `--jinja`.",
}


def named(status: int, body: bytes) -> ModelError:
    said = body.decode(errors="replace")
    with suppress(ValueError, RecursionError):
        said = words(json.loads(said))
    # The model's own text may speak of a context length, so this comes first.
    if _MALFORMED.search(said):
        raw = _RAW.search(said)
        return MalformedReply(
            "The server could not parse the reply. Send one tool call, with one JSON object as arguments.",
            (raw[1] or raw[2] or "") if raw else "",
        )
    quoted = " ".join(said[:MOST_QUOTED].split())
    if _OVERFLOW.search(said):
        return Overflow(f"The conversation does not fit the model's context. The server says: {quoted}")
    if status in (401, 403):
        return ModelError(f"The server wants an API key (HTTP {status}). Put it in {KEY_VARIABLE}.")
    if advice := next((fix for sign, fix in _ADVICE.items() if sign in said), ""):
        return ModelError(f"The server does not take tools as it was started. {advice}")
    if status == 200 or status >= 500:
        return CutStream(f"The server failed while it replied (HTTP {status}): {quoted}")
    return ModelError(f"The server refused the request (HTTP {status}): {quoted}")


def words(complaint: object) -> str:
    """The message in any of the shapes that an error takes."""
    for key in ("error", "message", "detail"):
        if isinstance(complaint, dict) and complaint.get(key):
            return words(complaint[key])
    return complaint if isinstance(complaint, str) else json.dumps(complaint)
