"""What a kind of server must provide."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Speak, SpeakRaw
from raebyes_agent.models.model import ModelError

# Enough for the agent's prompt, a few files and a long thought. GPT-OSS-20B holds it in 16 GB.
USUAL_CONTEXT = 32_768


@dataclass(frozen=True)
class Loaded:
    """What a probe learnt."""

    name: str
    context: int | None  # None where the server does not say
    gpt_oss: bool
    has_tools: bool = True  # its template renders them
    has_effort: bool | None = None  # None where there is no telling


@dataclass(frozen=True)
class Server:
    name: str
    port: int | None
    start: str  # the command that serves GPT-OSS-20B
    # Takes the model and the context that the person asked for. None for a server of another kind.
    probe: Callable[[Endpoint, str | None, int | None], Loaded | None]
    speak: Speak
    raw: SpeakRaw | None = None
    truncates: bool = False  # it may cut a prompt that is too long, and not say so


def is_gpt_oss(name: str) -> bool:
    return bool(re.search(r"gpt[-_]?oss", name, re.IGNORECASE))


def choose(wanted: str | None, names: Sequence[str], how_to_get: str) -> str:
    """The model asked for. With none asked for: GPT-OSS, or the only one."""
    if wanted:
        fitting = [name for name in names if wanted in (name, name.removesuffix(":latest"))]
    else:
        smaller_first = sorted(filter(is_gpt_oss, names), key=lambda name: "120b" in name)
        fitting = smaller_first or [*names] * (len(names) == 1)
    if fitting:
        return fitting[0]
    if not names:
        raise ModelError(f"The server has no model ready. Run: {how_to_get}")
    lacking = f"The server has no model {wanted} ready." if wanted else "The server has several models."
    raise ModelError(f"{lacking} Give --model one of these: {', '.join(names[:20])}. Or run: {how_to_get}")
