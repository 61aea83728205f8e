"""A real HTTP server on loopback that gives prepared bytes, as each kind of model server would."""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GENERATING = ("/v1/chat/completions", "/v1/responses", "/api/chat", "/completion", "/v1/completions")


@dataclass
class Answer:
    pieces: object  # of bytes, and perhaps without end
    status: int = 200
    kind: str = "text/event-stream"
    stalls: bool = False  # after the pieces, until the client hangs up


def document(found, status=200):
    return Answer([json.dumps(found).encode()], status, "application/json")


def event(found):
    return f"data: {json.dumps(found, ensure_ascii=False)}\n\n".encode()


def events(*found):
    return Answer([event(each) for each in found])


def lines(*found):
    return Answer([f"{json.dumps(each)}\n".encode() for each in found], kind="application/x-ndjson")


def chunk(ending=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": ending}]}


def chat(*chunks, ending="stop", prompt=20, completion=5):
    usage = {"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": completion}}
    return Answer([*map(event, [*chunks, chunk(ending), usage]), b"data: [DONE]\n\n"])


def says(text):
    return chat(chunk(content=text))


def calls(name, reasoning=None, **arguments):
    text = json.dumps(arguments)
    halves = {"name": name, "arguments": text[: len(text) // 2]}, {"arguments": text[len(text) // 2 :]}
    pieces = [chunk(tool_calls=[{"index": 0, "function": each}]) for each in halves]
    return chat(chunk(reasoning=reasoning), *pieces, ending="tool_calls")


def llama_server(context=8192, template="<|channel|> {{ reasoning_effort }}", tools=True):
    return {
        "/props": {
            "default_generation_settings": {"n_ctx": context},
            "chat_template": template,
            "chat_template_caps": {"supports_tool_calls": tools},
        },
        "/v1/models": {"data": [{"id": "served"}]},
    }


def ollama(context=32768, name="gpt-oss:20b", family="gptoss", capabilities=("tools", "thinking")):
    facts = {"general.architecture": family, f"{family}.context_length": 131072}
    return {
        "/api/tags": {"models": [{"name": "gpt-oss:120b-cloud", "remote_host": "elsewhere"}, {"name": name}]},
        "/api/show": {"capabilities": capabilities, "model_info": facts},
        "/api/ps": {"models": [{"name": name, "context_length": context}]},
    }


def vllm(context=16384):
    return {"/v1/models": {"data": [{"id": "openai/gpt-oss-20b", "max_model_len": context}]}}


def lm_studio(context=4096):
    running = {"id": "openai/gpt-oss-20b", "config": {"context_length": context}}
    models = [
        {
            "type": "llm",
            "key": "openai/gpt-oss-20b",
            "loaded_instances": [running],
            "max_context_length": 1e5,
        },
        {"type": "llm", "key": "on-disk", "loaded_instances": []},
    ]
    return {"/api/v1/models": {"models": models}}


class CannedServer(ThreadingHTTPServer):
    """Each request for a reply takes the next of `answers`. Any other is looked up in `probes`."""

    def __init__(self, *answers, probes=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.probes = list(answers), probes or {}
        self.asked, self.seen = [], []
        self.stalled, self.hung_up = threading.Event(), threading.Event()
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def answer(self, path, body):
        if body.get("messages") == []:
            return document({"done": True, "done_reason": "load"})
        if path in GENERATING:
            self.asked.append(body)
            return self.answers.pop(0) if self.answers else document({"error": "The script has ended."}, 400)
        found = self.probes.get(path, Answer([b"<h1>Not found</h1>"], 404, "text/html"))
        return found if isinstance(found, Answer) else document(found)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.seen.append((self.path, body, self.headers))
        answer = self.server.answer(self.path, body)
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.kind)
        self.end_headers()
        try:
            for piece in answer.pieces:
                self.wfile.write(piece)
            if answer.stalls:
                self.server.stalled.set()
                self.rfile.read(1)
                self.server.hung_up.set()
        except OSError:
            self.server.hung_up.set()

    do_GET = do_POST

    def log_message(self, *details):
        """`seen` is the record."""


@contextlib.contextmanager
def dead_port():
    """One that is ours, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
