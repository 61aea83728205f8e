"""One attempt at a reply: what is asked, and what has come so far."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.model import Effort, Json, Message, OnDelta, OutOfTokens, Tool, Usage

# Twice what prose or code comes to, on average.
MOST_CHARACTERS_A_TOKEN = 8


@dataclass(frozen=True)
class Request:
    model: str
    messages: Sequence[Message]
    tools: Sequence[Tool]
    effort: Effort | None
    max_tokens: int
    context: int
    gpt_oss: bool
    schema: Json | None = None  # that the whole reply must fit
    cancel: threading.Event | None = None

    @property
    def sampling(self) -> Json:
        """GPT-OSS wants no token cut off, whatever the server's defaults. Other models keep those."""
        return {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0} if self.gpt_oss else {}


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass
class Draft:
    on_delta: OnDelta
    max_tokens: int
    reasoning: str = ""
    content: str = ""
    calls: dict[object, PartialCall] = field(default_factory=dict)
    ending: str = ""  # the server's word for it; `length` at a limit; empty while the reply may go on
    usage: Usage = field(default_factory=Usage)
    pieces: int = 0
    characters: int = 0

    def think(self, text: str | None) -> None:
        if text:
            self.reasoning += text
            self.on_delta("reasoning", text)
            self._count(text)

    def say(self, text: str | None) -> None:
        if text:
            self.content += text
            self.on_delta("content", text)
            self._count(text)

    def call(self, key: object, id: str | None, name: str | None, arguments: str | None) -> None:
        call = self.calls.setdefault(key, PartialCall())
        call.id = call.id or id or ""
        if name and name != call.name:
            call.name += name
            self.on_delta("call", f"{name} ")
        if arguments:
            call.arguments += arguments
            self.on_delta("call", arguments)
            self._count(arguments)

    def out_of_tokens(self) -> OutOfTokens:
        return OutOfTokens(
            f"The reply reached its limit of {self.max_tokens} tokens, so none of it was used. "
            "Think less, and send one small call."
        )

    def _count(self, piece: str) -> None:
        """This ends an endless reply on a server that keeps to no limit. A piece is one token or many."""
        self.pieces += 1
        self.characters += len(piece)
        if max(self.pieces, self.characters // MOST_CHARACTERS_A_TOKEN) > self.max_tokens:
            raise self.out_of_tokens()


# Sends the request, and writes what comes into the draft.
Speak = Callable[[Endpoint, Request, Draft], None]
# Takes the prompt's tokens and those that end a reply. Yields the reply's tokens, and ends the draft.
SpeakRaw = Callable[[Endpoint, list[int], list[int], Request, Draft], Iterator[int]]
