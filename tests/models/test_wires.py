"""What each server is sent, and what is made of its stream."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import canned_server as canned
from canned_server import Answer, calls, chat, chunk, document, events, lines, says
from raebyes_agent.models import connect
from raebyes_agent.models.model import (
    Cancelled,
    CutStream,
    Message,
    ModelError,
    Overflow,
    ToolCall,
    Usage,
)

GPT_OSS_SAMPLING = {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0}
OPENED = ("open_file", {"path": "é.py"})
IN_OLLAMA = lines(
    {"message": {"thinking": "Look."}},
    {"message": {"tool_calls": [{"function": {"name": "open_file", "arguments": OPENED[1]}}]}},
    {"done": True, "done_reason": "stop", "prompt_eval_count": 20, "eval_count": 5},
)
IN_RESPONSES = events(
    {"type": "response.reasoning_text.delta", "delta": "Look."},
    {
        "type": "response.output_item.done",
        "item": {"type": "function_call", "name": "open_file", "arguments": json.dumps(OPENED[1])},
    },
    {
        "type": "response.completed",
        "response": {"error": None, "usage": {"input_tokens": 20, "output_tokens": 5}},
    },
)
IN_CHAT = calls("open_file", "Look.", **OPENED[1])
# The probes, a reply, where the effort goes, and where the sampling goes.
SERVERS = {
    "llama-server": (canned.llama_server(), IN_CHAT, ["chat_template_kwargs", "reasoning_effort"], []),
    "Ollama": (canned.ollama(), IN_OLLAMA, ["think"], ["options"]),
    "vLLM": (canned.vllm(), IN_CHAT, ["reasoning_effort"], []),
    "LM Studio": (canned.lm_studio(), IN_RESPONSES, ["reasoning", "effort"], []),
}
HISTORY = [
    Message("system", "Be exact."),
    Message("user", "First."),
    Message("assistant", "", "SPENT", (ToolCall("a", "open_file", '{"path": "a"}'),)),
    Message("tool", "A", call_id="a"),
    Message("assistant", "Done.", "SPENT"),
    Message("user", "Second, in caf\udce9.py."),
    Message(
        "assistant", "", "THE PLAN", (ToolCall("b", "open_file", "{path: 'b',}"), ToolCall("c", "x", "{"))
    ),
    Message("tool", "B", call_id="b"),
    Message("tool", "C", call_id="c"),
]


def at(body, path):
    return at(body[path[0]], path[1:]) if path else body


def called(reply):
    return [(call.name, json.loads(call.arguments)) for call in reply.message.calls]


@pytest.mark.parametrize("name", SERVERS)
def test_a_call_streams_and_effort_and_reasoning_go_where_the_server_reads_them(ask, name):
    probes, answer, effort, sampling = SERVERS[name]
    heard = []
    reply = ask(
        answer, probes=probes, effort="high", messages=HISTORY, on_delta=lambda *each: heard.append(each)
    )
    assert (called(reply), reply.message.reasoning, reply.usage) == ([OPENED], "Look.", Usage(20, 5))
    assert heard[:2] == [("reasoning", "Look."), ("call", "open_file ")]
    assert reply.message.calls[0].id and not reply.repairs
    [body] = ask.server.asked
    assert at(body, effort) == "high" and at(body, sampling).items() >= GPT_OSS_SAMPLING.items()
    assert "THE PLAN" in json.dumps(body) and "SPENT" not in json.dumps(body)
    # A JSON grammar beside tools would block the control tokens.
    assert len(body["tools"]) == 3 and not body.keys() & {"response_format", "format", "grammar", "text"}


def test_each_past_call_has_its_own_message_and_valid_arguments(ask):
    ask(says("Done."), probes=canned.llama_server(), messages=HISTORY)
    first, one, second, two = ask.server.asked[0]["messages"][-4:]
    arguments = [[call["function"]["arguments"] for call in each["tool_calls"]] for each in (first, second)]
    assert arguments == [['{"path": "b"}'], ['{"unparsed": "{"}']]
    assert (first["reasoning_content"], one["tool_call_id"], two["tool_call_id"]) == ("THE PLAN", "b", "c")


def test_ollama_is_never_left_to_cut_the_context(ask):
    ask(IN_OLLAMA, probes=canned.ollama(context=50000), messages=HISTORY)
    [body] = ask.server.asked
    assert (body["options"]["num_ctx"], body["truncate"], body["shift"]) == (50000, False, False)
    assert body["messages"][-1] == {"role": "tool", "content": "C", "tool_name": "x"}


@pytest.mark.parametrize("name", SERVERS)
def test_a_stream_cut_at_any_byte_is_an_error_or_the_whole_call(serve, tools, name):
    probes, answer, *_ = SERVERS[name]
    whole, server = b"".join(answer.pieces), serve(probes=probes)
    model, cut = connect(server.url, effort="low"), 0
    ends = [len(b"".join(answer.pieces[:count])) for count in range(len(answer.pieces))]
    for end in [*ends, *random.Random(7).sample(range(len(whole)), 25)]:
        server.answers = [Answer([whole[:end]], kind=answer.kind)] * 3
        try:
            assert called(model.complete(HISTORY, tools)) == [OPENED]
        except CutStream:
            cut += 1
    assert cut > 20


def test_a_cut_reply_is_void_and_the_next_stands_alone(ask):
    heard = []
    cut = Answer([*calls("apply_patch", patch="whole").pieces[:3], b"data: [DONE]\n\n"])
    reply = ask(cut, IN_CHAT, on_delta=lambda channel, text: heard.append(channel))
    assert called(reply) == [OPENED] and heard.count("restart") == 1
    assert reply.usage.completion > 5


@pytest.mark.parametrize("pieces", [[], IN_CHAT.pieces[:2]], ids=["before the first token", "in a call"])
def test_cancelling_hangs_up_on_a_server_that_is_silent(serve, tools, pieces):
    server, cancel = serve(Answer(pieces, stalls=True)), threading.Event()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(connect(server.url, "any").complete, HISTORY, tools, cancel=cancel)
        assert server.stalled.wait(60)
        cancel.set()
        assert isinstance(reply.exception(60), Cancelled)
    assert server.hung_up.wait(60) and len(server.asked) == 1


@pytest.mark.parametrize(
    "answer",
    [
        document({"error": {"message": "request (9000 tokens) exceeds the available context size"}}, 400),
        document({"error": "the input length exceeds the context length"}, 400),
        document({"object": "error", "message": "This model's maximum context length is 8192 tokens."}, 400),
        events({"error": {"message": "the model is loaded with context length of only 8192 tokens"}}),
        chat(chunk(content="Half of"), ending="length", prompt=8100, completion=92),
        chat(prompt=9000, completion=0),
    ],
)
def test_an_overflow_is_named_and_not_sent_again(ask, answer):
    with pytest.raises(Overflow):
        ask(answer, context=8192)
    assert len(ask.server.asked) == 1


def test_lm_studio_gets_no_prompt_that_it_might_cut(ask):
    with pytest.raises(Overflow):
        ask(probes=canned.lm_studio(context=1000), messages=[Message("user", "word " * 1000)])
    assert not ask.server.asked


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (document({"error": "Unauthorized"}, 401), "RAEBYES_API_KEY"),
        (
            document({"message": '"auto" tool choice requires --enable-auto-tool-choice'}, 400),
            "Start vLLM with",
        ),
        (Answer([b"Moved"], 307), "HTTP 307"),
        (events({"choices": [7]}), "does not reply as a chat endpoint does"),
    ],
)
def test_a_refusal_says_its_cause_once(ask, answer, words):
    with pytest.raises(ModelError, match=words):
        ask(answer)
    assert len(ask.server.asked) == 1


def test_a_server_that_does_not_stream_is_understood(ask):
    given = [{"id": id, "function": {"name": "open_file", "arguments": {"path": id}}} for id in "ab"]
    reply = ask(document({"choices": [{"message": {"tool_calls": given}, "finish_reason": "tool_calls"}]}))
    assert called(reply) == [("open_file", {"path": "a"}), ("open_file", {"path": "b"})]
    assert reply.usage.prompt and reply.usage.completion


def test_a_template_without_tools_gets_them_in_the_prompt_and_a_schema(ask):
    probes = canned.llama_server(template="plain", tools=False)
    reply = ask(
        says(json.dumps({"name": OPENED[0], "arguments": OPENED[1]})), probes=probes, messages=HISTORY
    )
    [body] = ask.server.asked
    choices = body["response_format"]["json_schema"]["schema"]["anyOf"]
    assert called(reply) == [OPENED] and "tools" not in body and "temperature" not in body
    assert [each["properties"]["name"]["const"] for each in choices][-2:] == ["apply_patch", "answer"]
    assert "open_file(path, line_start?)" in body["messages"][0]["content"]
    assert body["messages"][-1] == {"role": "user", "content": "Result of x:\nC"}

    answer = lines({"message": {"content": '{"name": "answer", "arguments": {"text": "No."}}'}, "done": True})
    reply = ask(answer, probes=canned.ollama(name="small", family="llama", capabilities=[]), effort="low")
    assert reply.message == Message("assistant", "No.") and "--effort does nothing" in reply.repairs[0]
    assert ask.server.asked[0].keys() & {"format", "think", "tools"} == {"format"}
