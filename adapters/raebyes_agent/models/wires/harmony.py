"""Raw Harmony: GPT-OSS's tokens in and out, so the tools that it was trained on sit in its system message."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial

import openai_harmony as harmony

from raebyes_agent.models.endpoint import Endpoint
from raebyes_agent.models.exchange import Draft, Request, Speak, SpeakRaw
from raebyes_agent.models.history import call_names
from raebyes_agent.models.model import MalformedReply, Message, ModelError, Tool

VOCABULARY_VARIABLE = "TIKTOKEN_ENCODINGS_BASE"

_BROWSER, _BROWSER_TOOLS = "repo_browser", ("print_tree", "search", "open_file")
_ASSISTANT = harmony.Role.ASSISTANT


def over(raw: SpeakRaw) -> Speak:
    wanted = f"Set {VOCABULARY_VARIABLE} to a folder that holds o200k_base.tiktoken."
    # Left to itself, the library would download the file.
    if not os.environ.get(VOCABULARY_VARIABLE):
        raise ModelError(f"Raw Harmony needs the model's vocabulary. {wanted}")
    try:
        encoding = harmony.load_harmony_encoding(harmony.HarmonyEncodingName.HARMONY_GPT_OSS)
    except RuntimeError as error:
        raise ModelError(f"The vocabulary did not load: {error}. {wanted}") from error
    return partial(_speak, encoding, raw)


def _speak(
    encoding: harmony.HarmonyEncoding, raw: SpeakRaw, endpoint: Endpoint, request: Request, draft: Draft
) -> None:
    conversation = harmony.Conversation.from_messages([*_opening(request), *_turns(request.messages)])
    # `history` has dropped the reasoning that is spent.
    config = harmony.RenderConversationConfig(auto_drop_analysis=False)
    prompt = encoding.render_conversation_for_completion(conversation, _ASSISTANT, config)
    stops = encoding.stop_tokens_for_assistant_actions()
    parser = harmony.StreamableParser(encoding, _ASSISTANT, strict=False)
    tokens: list[int] = []
    unparsed = False
    for token in raw(endpoint, prompt, stops, request, draft):
        if tokens and tokens[-1] in stops:  # it goes on to imagine the tool's result
            draft.ending = "stop"
            break
        tokens.append(token)
        unparsed = unparsed or not _take(parser, token, draft)
    if unparsed and draft.ending not in ("", "length"):
        message = "The reply's header could not be parsed. Send one tool call, or your answer."
        raise MalformedReply(message, encoding.decode(tokens))


def _take(parser: harmony.StreamableParser, token: int, draft: Draft) -> bool:
    try:
        text = parser.process(token).last_content_delta
    except harmony.HarmonyError:
        return False
    if not text:
        return True
    if recipient := parser.current_recipient:
        draft.call(0, None, recipient.removeprefix("functions.").removeprefix(f"{_BROWSER}."), text)
    elif parser.current_channel == "analysis":
        draft.think(text)
    else:
        draft.say(text)
    return True


def _opening(request: Request) -> Iterator[harmony.Message]:
    effort = harmony.ReasoningEffort((request.effort or "medium").title())
    system = harmony.SystemContent.new().with_reasoning_effort(effort)
    developer = harmony.DeveloperContent.new()
    if trained := [_described(tool) for tool in request.tools if tool.name in _BROWSER_TOOLS]:
        system = system.with_tools(harmony.ToolNamespaceConfig(name=_BROWSER, tools=trained))
    if others := [_described(tool) for tool in request.tools if tool.name not in _BROWSER_TOOLS]:
        developer = developer.with_function_tools(others)
    if instructions := [_text(each.content) for each in request.messages if each.role == "system"]:
        developer = developer.with_instructions("\n\n".join(instructions))
    yield harmony.Message.from_role_and_content(harmony.Role.SYSTEM, system)
    if others or instructions:
        yield harmony.Message.from_role_and_content(harmony.Role.DEVELOPER, developer)


def _described(tool: Tool) -> harmony.ToolDescription:
    return harmony.ToolDescription.new(tool.name, tool.description, tool.parameters)


def _turns(messages: Sequence[Message]) -> Iterator[harmony.Message]:
    for message, name in call_names(messages):
        if message.role == "user":
            yield harmony.Message.from_role_and_content(harmony.Role.USER, _text(message.content))
        elif message.role == "tool":
            author = harmony.Author.new(harmony.Role.TOOL, _address(name))
            result = harmony.Message.from_author_and_content(author, _text(message.content))
            yield result.with_channel("commentary").with_recipient("assistant")
        elif message.role == "assistant":
            yield from _own_turn(message)


def _own_turn(message: Message) -> Iterator[harmony.Message]:
    def said(channel: str, text: str) -> harmony.Message:
        return harmony.Message.from_role_and_content(_ASSISTANT, _text(text)).with_channel(channel)

    if message.reasoning:
        yield said("analysis", message.reasoning)
    if message.content:
        yield said("commentary" if message.calls else "final", message.content)
    for call in message.calls:
        addressed = said("commentary", call.arguments).with_recipient(_address(call.name))
        yield addressed.with_content_type("<|constrain|>json")


def _address(name: str) -> str:
    return name if "." in name else f"{_BROWSER if name in _BROWSER_TOOLS else 'functions'}.{name}"


def _text(text: str) -> str:
    """The library takes no lone surrogate."""
    return text.encode(errors="replace").decode()
