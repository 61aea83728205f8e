"""Run a client against a model that follows a script: `scripted_model.py SCRIPT LOG CLIENT ARG...`.

SCRIPT is a JSON list of steps. A string is a final message; `{"name", "input"}` is a tool call. Once the
steps run out, the last final message repeats. LOG gets the last request, which is all that the model saw.

It starts in a new network namespace, whose loopback is still down.
"""

from __future__ import annotations

import fcntl
import json
import os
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

SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


def raise_loopback() -> None:
    if [name for _, name in socket.if_nameindex() if name != "lo" and has_address(name)]:
        sys.exit("scripted_model.py needs a network namespace of its own")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def has_address(interface: str) -> bool:
    return interface in Path("/proc/self/net/route").read_text().split()


def events(step: Step, number: int) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    ending = "end_turn" if isinstance(step, str) else "tool_use"
    yield "message_start", {"message": message | {"content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": ending}, "usage": usage}
    yield "message_stop", {}


def serve(script: list[Step], log: Path) -> HTTPServer:
    steps = enumerate(chain(script, repeat(script[-1])))

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path.partition("?")[0] != "/v1/messages":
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
            for name, data in events(step, number):
                self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n".encode())

    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def main(script: str, log: str, *client: str) -> int:
    raise_loopback()
    server = serve(json.loads(Path(script).read_text()), Path(log))
    url = f"http://127.0.0.1:{server.server_port}"
    return subprocess.call(client, env=os.environ | {"ANTHROPIC_BASE_URL": url})


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
