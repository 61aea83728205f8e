"""The `Model` of every real server: ask, judge what came, and ask again where that may help."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from raebyes_agent.models import history, salvage
from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request, Speak
from raebyes_agent.models.model import (
    Cancelled,
    CutStream,
    Effort,
    EmptyReply,
    MalformedReply,
    Message,
    ModelError,
    OnDelta,
    OutOfTokens,
    Overflow,
    Reply,
    Tool,
    ToolCall,
    Unreachable,
    Usage,
)
from raebyes_agent.models.servers.server import Loaded, Server

ATTEMPTS = 3
MOST_REPLY_TOKENS = 16_384

_LOWER: dict[Effort | None, Effort] = {"high": "medium", "medium": "low", None: "low"}


@dataclass
class Served:
    endpoint: Endpoint
    kind: Server
    loaded: Loaded
    speak: Speak
    context: int
    effort: Effort | None = None
    reply_tokens: int = MOST_REPLY_TOKENS
    notes: tuple[str, ...] = ()  # what the person asked for and will not get; the first reply carries them
    _told: bool = field(default=False, init=False)

    @property
    def name(self) -> str:
        return self.loaded.name

    @property
    def server(self) -> str:
        return self.kind.name

    @property
    def url(self) -> str:
        return self.endpoint.url

    def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        on_delta: OnDelta | None = None,
        cancel: threading.Event | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        tell = on_delta or (lambda channel, text: None)
        limit = min(max_tokens or self.reply_tokens, self.reply_tokens, self.context // 2)
        sent = history.sendable(messages)
        request = Request(
            self.name, sent, tools, self.effort, limit, self.context, self.loaded.gpt_oss, None, cancel
        )
        repairs, written, left = [] if self._told else [*self.notes], 0, ATTEMPTS
        while True:
            draft, left = Draft(tell, limit), left - 1
            try:
                message = self._attempt(request, draft, repairs)
            except ModelError as error:
                error.spent = _usage(request, draft, written)
                written = error.spent.completion
                request, note = _second_try(request, draft, error)
                if not (left and note):
                    raise
                repairs.append(note)
                tell("restart", "")
            else:
                self._told = True
                return Reply(message, _usage(request, draft, written), tuple(repairs))

    def _attempt(self, request: Request, draft: Draft, repairs: list[str]) -> Message:
        if request.cancel and request.cancel.is_set():
            raise Cancelled("The reply was stopped.")
        if self.kind.truncates and history.rough_tokens(request.messages, request.tools) > self.context:
            raise self._overflow()
        try:
            self.speak(self.endpoint, request, draft)
        except MalformedReply as error:
            if not (call := salvage.call_in(error.raw, request.tools)):
                raise
            repairs.append(f"The server could not parse a call of {call.name}; it was read from the error.")
            return Message("assistant", "", draft.reasoning, (identified(call),))
        except Unreachable as error:
            raise Unreachable(f"{error} Start it again: {self.kind.start}") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{self.url} does not reply as a {self.server} does: {error!r}") from error
        self._require_whole(draft)
        return _message(draft, request, repairs)

    def _require_whole(self, draft: Draft) -> None:
        full = draft.usage.prompt + draft.usage.completion >= self.context - 1
        if full and (draft.ending == "length" or not (draft.content or draft.calls)):
            raise self._overflow()
        if draft.ending == "length":
            raise draft.out_of_tokens()
        if draft.ending in ("", "abort", "error", "content_filter"):
            raise CutStream("The server stopped before the reply had ended, so none of it was used.")

    def _overflow(self) -> Overflow:
        return Overflow(f"The conversation does not fit the model's context of {self.context} tokens.")


def _message(draft: Draft, request: Request, repairs: list[str]) -> Message:
    thought, content = salvage.parted(draft.content)
    calls = [ToolCall(each.id, salvage.bare_name(each.name), each.arguments) for each in draft.calls.values()]
    if renamed := [each.name for each in draft.calls.values() if each.name != salvage.bare_name(each.name)]:
        repairs.append(f"The tool's name came as {renamed[0]}.")
    call = salvage.call_in(content, request.tools) if request.tools and not calls else None
    if call and not _quotes_last_patch(call, request.messages):
        repairs.append(f"A call of {call.name} came as plain text.")
        calls, content = [call], ""
    if not (calls or content.strip()):
        raise EmptyReply("The reply was empty. Call a tool, or give your answer.")
    if len({call.id for call in calls}) < len(calls):
        calls = [replace(call, id="") for call in calls]
    return Message("assistant", content, draft.reasoning + thought, tuple(map(identified, calls)))


def _quotes_last_patch(call: ToolCall, messages: Sequence[Message]) -> bool:
    """An answer may well be no more than the patch that it has just sent."""

    def words(each: ToolCall) -> list[str]:
        return str(history.arguments(each.arguments).get("patch", "")).split()

    sent = [words(each) for message in messages for each in message.calls if each.name == "apply_patch"]
    return sent[-1:] == [words(call)]


def identified(call: ToolCall) -> ToolCall:
    return replace(call, id=call.id or f"call_{uuid.uuid4().hex[:12]}")


def _second_try(request: Request, draft: Draft, error: ModelError) -> tuple[Request, str]:
    """What to ask next, and why. With no reason, asking again would not help."""
    if isinstance(error, MalformedReply | EmptyReply | CutStream):
        return request, f"It was asked again after this: {error}"
    only_thought = draft.reasoning and not (draft.content or draft.calls)
    if isinstance(error, OutOfTokens) and only_thought and (lower := _LOWER.get(request.effort)):
        return replace(
            request, effort=lower
        ), f"Its reasoning did not end, so it was asked again at {lower} effort."
    return request, ""


def _usage(request: Request, draft: Draft, before: int) -> Usage:
    calls = tuple(ToolCall(each.id, each.name, each.arguments) for each in draft.calls.values())
    guess = history.rough_tokens([Message("assistant", draft.content, draft.reasoning, calls)])
    return Usage(
        draft.usage.prompt or history.rough_tokens(request.messages, request.tools),
        before + (draft.usage.completion or max(guess, draft.pieces)),
        draft.usage.cached,
    )
