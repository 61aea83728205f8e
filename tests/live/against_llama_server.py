"""The agent against a real llama-server and a model of 135M parameters: `make agent-live`.

The model is too small to do the work. What is tested is that the wire and the gates hold whatever it writes.
"""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from raebyes_agent import events
from raebyes_agent.models import connect, history
from raebyes_agent.models.exchange import Request
from raebyes_agent.models.model import (
    Cancelled,
    CutStream,
    Message,
    ModelError,
    OutOfTokens,
    Overflow,
    Reply,
    Tool,
    ToolCall,
    Unreachable,
    UnusableReply,
)
from raebyes_agent.models.servers import llama_server, lm_studio
from raebyes_agent.settings import Settings
from support import wait_for

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks/agent"))
import attempts
from tasks import TASKS

LIVE = Path(os.environ["LIVE"])
CONTEXT = 2048
STORY = [Message("user", "Write a long story about a fox.")]
PATH = {"type": "object", "properties": {"path": {"enum": ["a.py", "b.py"]}}, "required": ["path"]}
OPEN_FILE = Tool("open_file", "Show a file.", PATH)


@contextlib.contextmanager
def served(*flags):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--port {port} --ctx-size {CONTEXT} --parallel 1 --threads 1 --jinja --offline".split()
    command = [LIVE / "llama/bin/llama-server", "--model", LIVE / "small.gguf", *options, *flags]

    def ready():
        assert process.poll() is None, f"see {log.name}"
        with contextlib.suppress(ModelError):
            return connect(ports=[port], reply_tokens=96)

    with open(LIVE / "server.log", "ab") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield wait_for(ready), process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def model():
    with served() as (found, _):
        yield found


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def eventually(ask):
    """The model rambles in a good share of its replies."""
    for _ in range(15):
        with contextlib.suppress(UnusableReply):
            return ask()
    pytest.fail("No reply was usable.")


def test_the_probe_learns_the_loaded_context_and_that_the_template_has_no_tools(model):
    assert (model.server, model.context, model.loaded.has_tools) == ("llama-server", CONTEXT, False)


@pytest.mark.parametrize("speak", [llama_server.speak, lm_studio.speak], ids=["chat", "responses"])
def test_the_pieces_of_a_stream_add_up_to_the_reply(model, speak):
    model, pieces = connect(model.url, effort="low", reply_tokens=96), []
    model.speak = speak

    def ask():
        pieces.clear()
        hear = lambda channel, text: pieces.append(text) if text else pieces.clear()  # noqa: E731
        return model.complete([Message("user", "What is the capital of France?")], on_delta=hear)

    reply = eventually(ask)
    assert len(pieces) > 1 and "".join(pieces) == reply.message.content
    assert reply.usage.prompt > 20 and reply.usage.completion >= len(pieces)


def test_the_schema_binds_a_call_and_the_prefix_is_cached(model):
    opened = Message("assistant", calls=(ToolCall("1", "open_file", '{"path": "a.py"}'),))
    messages = [Message("user", "Open a.py."), opened, Message("tool", "x = 1", call_id="1")]
    messages.append(Message("user", "Now open b.py."))
    replies = [eventually(lambda: model.complete(messages, [OPEN_FILE])) for _ in range(5)]
    called = {
        (call.name, json.loads(call.arguments)["path"]) for each in replies for call in each.message.calls
    }
    assert called and called <= {("open_file", "a.py"), ("open_file", "b.py")}
    assert replies[-1].usage.cached >= replies[-1].usage.prompt - 1


def test_an_overflow_and_a_spent_limit_are_named(model):
    with pytest.raises(Overflow):
        model.complete([Message("user", "word " * CONTEXT)])
    with pytest.raises(OutOfTokens):
        model.complete(STORY, [OPEN_FILE], max_tokens=3)


def test_cancelling_frees_the_server(model):
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        connect(model.url).complete(STORY, cancel=cancel, on_delta=lambda *_: cancel.set())
    wait_for(lambda: idle(model), patience=5)


def idle(model):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{model.url}/slots") as slots:
        return not any(each["is_processing"] for each in json.load(slots))


def test_effort_tools_and_reasoning_reach_the_prompt_of_gpt_oss_and_a_kill_yields_nothing():
    first, second = (
        ToolCall("1", "open_file", "{path: 'a.py'}"),
        ToolCall("2", "open_file", '{"path": "b.py"}'),
    )
    messages = [Message("user", "Hi."), Message("assistant", "Hello.", "SPENT"), Message("user", "Look.")]
    messages += [Message("assistant", "", "THE PLAN", (first, second))]
    messages += [Message("tool", "A", call_id="1"), Message("tool", "B", call_id="2")]
    with served("--chat-template-file", LIVE / "gpt-oss.jinja") as (model, process):
        assert model.loaded.gpt_oss and model.loaded.has_tools and model.loaded.has_effort
        request = Request(model.name, history.sendable(messages), [OPEN_FILE], "high", 8, CONTEXT, True)
        prompt = model.endpoint.ask("/apply-template", llama_server.body(request))["prompt"]
        assert "Reasoning: high" in prompt and "type open_file" in prompt
        assert "analysis<|message|>THE PLAN" in prompt and "SPENT" not in prompt
        assert prompt.count("assistant to=functions.open_file") == 2

        threading.Timer(0.2, process.kill).start()
        with pytest.raises((CutStream, Unreachable)):
            model.complete([Message("user", "word " * 1500)])


@pytest.mark.parametrize("task", [TASKS[0], TASKS[1], TASKS[2], TASKS[-2]], ids=lambda task: task.name)
def test_whatever_it_writes_the_tree_is_safe_and_the_verdict_true(model, task):
    heard = []
    done = attempts.attempt(task, model, Settings(actions=8, tokens=600), heard.append)
    results = Counter(f"{each.tool} {each.outcome}" for each in heard if isinstance(each, events.Returned))
    gates = Counter(each.gate for each in heard if isinstance(each, events.Told))
    print(f"\n{done}\n  calls: {dict(results)}\n  gates: {dict(gates)}")
    assert done.tree_safe and not done.falsely_verified
    assert (
        done.verdict != "unchanged"
        or not [each for each in heard if isinstance(each, events.Changed)][-1].files
    )
    assert any(isinstance(each, events.Delta) and each.text for each in heard)
    assert done.ending != "error" or "unusable replies" in done.cause or "context" in done.cause


class Scribe:
    """Makes the calls that so small a model cannot, round the code that it does write."""

    def __init__(self, model, task):
        self.name, self.server, self.url, self.context = model.name, model.server, model.url, model.context
        path = f"{task.name}.py"
        asked = [
            Message("user", f"This Python function has a bug. Write it correctly.\n\n{task.files[path]}")
        ]

        def write():
            found = re.search(r"def \w+\(.*\n(?:(?: .*)?\n)+", model.complete(asked).message.content + "\n")
            if not found:
                raise UnusableReply
            return found[0].rstrip()

        self.code = eventually(write)
        added = "".join(f"+{line}\n" for line in self.code.splitlines())
        patch = f"*** Begin Patch\n*** Delete File: {path}\n*** Add File: {path}\n{added}*** End Patch"
        self.calls = [("open_file", {"path": path}), ("apply_patch", {"patch": patch})]

    def complete(self, messages, tools=(), **options):
        if not self.calls:
            return Reply(Message("assistant", "All the tests pass."))
        name, arguments = self.calls.pop(0)
        return Reply(Message("assistant", calls=(ToolCall(name, name, json.dumps(arguments)),)))


@pytest.mark.parametrize("task", [TASKS[0], TASKS[0], TASKS[2], TASKS[-2]], ids=lambda task: task.name)
def test_the_verdict_on_its_code_agrees_with_plain_pytest(model, task):
    scribe = Scribe(connect(model.url, reply_tokens=200), task)
    done = attempts.attempt(task, scribe, Settings())
    print(f"\n{done}\n{scribe.code}")
    assert done.tree_safe and (done.verdict in ("verified", "review")) == (done.outcome != "failed")
