"""The ways in which GPT-OSS is reported to fail on the wire. Each is survived, or ends in a named error."""

import contextlib
import itertools
import json
import random

import pytest

import canned_server as canned
from canned_server import Answer, calls, chat, chunk, document, event, events, lines, says
from raebyes_agent.models import history, salvage
from raebyes_agent.models.model import EmptyReply, MalformedReply, Message, OutOfTokens, ToolCall

PATCH = "*** Begin Patch\n*** Update File: a.py\n-context length\n+it's\n*** End Patch"
OPEN = ("open_file", {"path": "a.py"})
APPLY = ("apply_patch", {"patch": PATCH})


def called(reply):
    [call] = reply.message.calls
    return call.name, json.loads(call.arguments)


def unparsed(raw):
    return {"error": f"error parsing tool call: raw='{raw}', err=invalid character ']'"}


@pytest.mark.parametrize(
    "name", ["open_file<|channel|>commentary", "functions.open_file", "repo_browser.open_file"]
)
def test_a_marker_or_a_namespace_leaves_the_name(ask, name):
    reply = ask(calls(name, path="a.py"))
    assert called(reply) == OPEN and name in reply.repairs[0]


def test_a_tool_that_nobody_declared_is_passed_on_for_the_loop_to_refuse(ask):
    assert called(ask(calls("container.exec", cmd=["sed"]))) == ("container.exec", {"cmd": ["sed"]})


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (document(unparsed(json.dumps({"input": PATCH}) + "]"), 500), APPLY),
        (lines({"message": {"thinking": "So."}}, unparsed('{"path": "a.py", "line_start": 1,}')), None),
        (document(unparsed(PATCH), 500), APPLY),
    ],
)
def test_a_call_is_read_out_of_the_servers_error(ask, answer, expected):
    reply = ask(answer, probes=canned.ollama())
    assert called(reply) == (expected or ("open_file", {"path": "a.py", "line_start": 1}))


@pytest.mark.parametrize("raw", [json.dumps({"patch": PATCH})[:-20], '{"path": "a.py",}', "ls -R"])
def test_half_a_call_or_one_that_fits_two_tools_is_not_guessed_at(ask, raw):
    with pytest.raises(MalformedReply) as caught:
        ask(*[document(unparsed(raw), 500)] * 3, probes=canned.ollama())
    assert caught.value.raw == raw


@pytest.mark.parametrize(
    "answer",
    [
        document({"error": {"message": "The output does not match the expected peg-native format"}}, 500),
        events(
            chunk(reasoning="Hm."), {"error": {"message": "unexpected tokens remaining in message header"}}
        ),
        document({"error": {"message": "Unexpected token 13 while expecting start token 200006"}}, 400),
    ],
)
def test_a_malformed_header_is_sampled_again_and_then_is_an_error(ask, answer):
    assert called(ask(answer, answer, calls("open_file", path="a.py"))) == OPEN
    with pytest.raises(MalformedReply):
        ask(answer, answer, answer, says("Too late."))


def test_an_empty_reply_is_never_an_answer(ask):
    empty = chat(chunk(reasoning="I am done.", content="\n"))
    assert ask(empty, says("Done.")).message.content == "Done."
    with pytest.raises(EmptyReply) as caught:
        ask(empty, empty, empty)
    assert caught.value.spent.completion == 15


def test_endless_reasoning_is_cut_off_and_asked_again_at_less_effort(ask):
    endless = Answer(itertools.repeat(event(chunk(reasoning="Wait. "))))
    reply = ask(endless, says("Done."), probes=canned.vllm(), effort="high", reply_tokens=50)
    assert reply.message.content == "Done." and ask.server.hung_up.wait(60)
    with pytest.raises(OutOfTokens, match="50 tokens"):
        ask(endless, endless, endless, probes=canned.vllm(), effort="high", reply_tokens=50)
    assert [body["reasoning_effort"] for body in ask.server.asked] == ["high", "medium", "low"]


def test_endless_reasoning_in_large_pieces_is_cut_off_as_soon(ask):
    endless = Answer(itertools.repeat(event(chunk(reasoning="Wait. " * 40))))
    assert ask(endless, says("Done."), reply_tokens=100).usage.completion < 300


def test_a_call_that_ends_at_the_token_limit_is_not_used(ask):
    call = {"index": 0, "function": {"name": "apply_patch", "arguments": json.dumps(APPLY[1])}}
    with pytest.raises(OutOfTokens):
        ask(chat(chunk(tool_calls=[call]), ending="length"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"name": "open_file", "arguments": {"path": "a.py"}}', OPEN),
        ('{"arguments": {"path": "a.py"}, "name": "open_file"}', OPEN),
        ('I will look.\n```json\n{"name": "functions.open_file", "parameters": {"path": "a.py"}}\n```', OPEN),
        ('<tool_call>\n{"name": "open_file", "arguments": "{\\"path\\": \\"a.py\\"}"}\n</tool_call>', OPEN),
        ('[{"type": "function", "function": {"name": "open_file", "arguments": {"path": "a.py"}}}]', OPEN),
        ('<think>{"patch": "no"}</think>{"tool": "open_file", "path": "a.py"}', OPEN),
        ('commentary to=open_file code {"path": "a.py"}', OPEN),
        (
            '<|channel|>commentary to=functions.open_file json<|message|>{"path": "a.py"}<|call|>',
            OPEN,
        ),
        (json.dumps(APPLY[1]), APPLY),
        (f"```diff\n{PATCH}\n```", APPLY),
    ],
)
def test_a_call_in_plain_text_is_a_call(ask, text, expected):
    reply = ask(says(text))
    assert (called(reply), reply.message.content) == (expected, "")


@pytest.mark.parametrize(
    "text",
    [
        f"I applied this:\n{PATCH}",
        'Call it as {"name": "open_file", "arguments": {"path": "a.py"}} to see the file.',
        '{"name": "shop", "version": "1.0"}',
        'The call is send(to=admin) with {"path": "a.py"}',
        "Set to=5 in {config}.",
        "[1] is the first note.",
        "Harmony ends a message with <|end|>.",
    ],
)
def test_an_answer_that_only_looks_like_a_call_stays_an_answer(ask, text):
    reply = ask(says(text))
    assert (reply.message.content, reply.message.calls) == (text, ())


def test_an_answer_may_repeat_the_patch_that_was_just_sent(ask):
    sent = Message("assistant", calls=(ToolCall("a", "apply_patch", json.dumps(APPLY[1])),))
    reply = ask(
        says(PATCH), messages=[Message("user", "Go."), sent, Message("tool", "Patched.", call_id="a")]
    )
    assert reply.message == Message("assistant", PATCH)


def test_reasoning_that_the_server_left_in_the_content_is_taken_out(ask):
    text = "<|channel|>analysis<|message|>Easy.<|end|><|start|>assistant<|channel|>final<|message|>Done."
    message = ask(says(text)).message
    assert (message.reasoning, message.content) == ("Easy.", "Done.")


def test_an_effort_that_may_be_ignored_is_not_ignored_in_silence(ask):
    assert "nothing shows whether" in ask(says("Done."), effort="high").repairs[0]
    no_levels = canned.llama_server(template="plain")
    assert "does nothing" in ask(says("Done."), probes=no_levels, effort="high").repairs[0]


def test_no_text_makes_the_search_for_a_call_crash(tools):
    parts = [*'{}[]:,"\\\n', "name", '"name": "open_file"', '"arguments"', '"path"', "to=open_file ", PATCH]
    parts += ["<|channel|>", "<|message|>", "<think>", "```", "null", "9" * 5000, "[" * 2000, '{"function": ']
    rng, found = random.Random(7), 0
    for _ in range(3000):
        text = (
            rng.choice(["", '{"name": "open_file", "arguments": ']) + "".join(rng.choices(parts, k=3)) + "}"
        )
        with contextlib.suppress(MalformedReply):
            if call := salvage.call_in(salvage.parted(text)[1], tools):
                found += isinstance(history.arguments(call.arguments), dict)
    assert found
