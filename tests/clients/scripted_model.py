"""Run a client against a model that follows a script: `scripted_model.py SCRIPT LOG CLIENT ARG...`.

SCRIPT is a JSON list of steps. A string is a final message; `{"name", "input"}` is a tool call. Once the
steps run out, the last final message repeats. LOG gets the last request, which is all that the model saw.

It starts in a new network namespace, whose loopback is still down.
"""

from __future__ import annotations

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain, repeat
from pathlib import Path
from typing import Any

Step = str | dict[str, Any]
Chunks = Iterator[dict[str, Any]]

PORT = 8089  # the namespace is ours alone
URL = f"http://127.0.0.1:{PORT}"
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


def raise_loopback() -> None:
    if [name for _, name in socket.if_nameindex() if name != "lo" and has_address(name)]:
        sys.exit("scripted_model.py needs a network namespace of its own")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def has_address(interface: str) -> bool:
    return interface in Path("/proc/self/net/route").read_text().split()


def messages(step: Step, number: int) -> Chunks:
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    ending = "end_turn" if isinstance(step, str) else "tool_use"
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": usage}
    yield {"type": "message_stop"}


def responses(step: Step, number: int) -> Chunks:
    item: dict[str, Any]
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    elif isinstance(step["input"], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", **step}
    else:
        call = {"name": step["name"], "arguments": json.dumps(step["input"])}
        item = {"type": "function_call", "call_id": f"call_{number}", **call}
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{number}"}}


def completions(step: Step, number: int) -> Chunks:
    delta: dict[str, Any] = {"content": step}
    if not isinstance(step, str):
        call = {"name": step["name"], "arguments": json.dumps(step["input"])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": call}]}
    head = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    ending = "stop" if isinstance(step, str) else "tool_calls"
    yield head | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]}


def candidates(step: Step, _: int) -> Chunks:
    part = (
        {"text": step}
        if isinstance(step, str)
        else {"functionCall": {"name": step["name"], "args": step["input"]}}
    )
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


# By how the request's path ends.
FORMATS = {
    "/messages": messages,
    "/responses": responses,
    "/chat/completions": completions,
    ":streamGenerateContent": candidates,
}


def serve(script: list[Step], log: Path) -> None:
    steps = enumerate(chain(script, repeat(script[-1])))

    class Model(BaseHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            """Stderr is the client's."""

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            path = self.path.partition("?")[0]
            if not (chunks := next((FORMATS[each] for each in FORMATS if path.endswith(each)), None)):
                self.send_error(404)
                return
            # The client also asks for titles and summaries, and offers no tools then.
            if json.loads(body).get("tools"):
                log.write_bytes(body)
                number, step = next(steps)
            else:
                number, step = -1, "ok"
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for chunk in chunks(step, number):
                name = f"event: {chunk['type']}\n" if "type" in chunk else ""
                self.wfile.write(f"{name}data: {json.dumps(chunk)}\n\n".encode())
            if chunks is completions:
                self.wfile.write(b"data: [DONE]\n\n")

    server = HTTPServer(("127.0.0.1", PORT), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main(script: str, log: str, *client: str) -> int:
    raise_loopback()
    serve(json.loads(Path(script).read_text()), Path(log))
    return subprocess.call(client)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
