"""What the loop knows of a model. Each server's quirks stay behind `Model`.

A reply is whole or it is an error: a cut stream or a spent token limit never yields part of a call.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from raebyes.link import RaebyesError

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
Effort = Literal["low", "medium", "high"]
# `restart` has no text. It says that the reply is being asked for again, so what has streamed is void.
Channel = Literal["reasoning", "content", "call", "restart"]
OnDelta = Callable[[Channel, str], None]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str  # free of leaked markers and of namespaces such as `functions.`, but perhaps of no offered tool
    arguments: str  # as the model wrote them, so perhaps not JSON


@dataclass(frozen=True)
class Message:
    """Keep each reply's message in the history as it came. The model drops reasoning when it is spent."""

    role: Role
    content: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""  # of the call that a `tool` message answers


@dataclass(frozen=True)
class Usage:
    """Tokens as the server counted them, or an estimate where it gave no count."""

    prompt: int = 0
    completion: int = 0
    cached: int = 0  # of the prompt, served from the server's cache


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage = Usage()  # `completion` includes the attempts that were thrown away
    repairs: tuple[str, ...] = ()  # what was mended or retried on the way, a sentence each


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def server(self) -> str:
        """Its kind, such as `llama-server`."""

    @property
    def url(self) -> str: ...

    @property
    def context(self) -> int:
        """The tokens that prompt and reply must fit together: as loaded, not as trained."""

    def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        on_delta: OnDelta | None = None,
        cancel: threading.Event | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        """The next message, which has content or calls. Raises a `ModelError` when retries fail."""


class ModelError(RaebyesError):
    """Its text is for the person. As it is, the server refused the request, and will again."""

    spent = Usage()  # by the attempts that led to it


class Unreachable(ModelError):
    """No server answers. The text has the command that starts one."""


class Overflow(ModelError):
    """The conversation does not fit the context. A shorter one may."""


class CutStream(ModelError):
    """The server stopped before the reply had ended."""


class Cancelled(ModelError):
    """`cancel` was set, and the server was told to stop."""


class UnusableReply(ModelError):
    """The model's own fault, so it may do better once it is told. The text is worded for it, too."""


class MalformedReply(UnusableReply):
    """The server could not parse what the model wrote, and no one call could be made out of `raw`."""

    def __init__(self, message: str, raw: str = "") -> None:
        super().__init__(message)
        self.raw = raw


class EmptyReply(UnusableReply):
    """It ended normally, with neither content nor a call."""


class OutOfTokens(UnusableReply):
    """The reply reached its token limit."""
