"""A client that speaks MCP in raw lines."""

import itertools
import json
import queue
import shutil
import subprocess
import threading

import pytest

from support import TOOLS

OURS = [
    f"raebyes_{name}"
    for name in (
        *("preflight_check", "scan_diff", "record_read", "record_failure"),
        *("verify_turn", "concede", "status", "slice", "verify_variance"),
        *("delegate", "show_run", "revert_run"),
    )
]


def npm_server(name):
    program = TOOLS / "js/node_modules/.bin" / f"mcp-server-{name}"
    if not (program.exists() and shutil.which("node")):
        pytest.skip(f"{program.name} is not in .tools: `make tools` installs it where npm exists")
    return str(program)


def text(result):
    return "\n".join(block["text"] for block in result["content"])


def message(method, number=None, **params):
    return {
        "jsonrpc": "2.0",
        **({} if number is None else {"id": number}),
        "method": method,
        "params": params,
    }


class Lines:
    def __init__(self, argv, cwd, env, stderr=None):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=stderr)
        # What came that was no response to `ask`, and the results for the server's own requests, by method.
        self.heard, self.answers = [], {}
        self._numbers = itertools.count(1)
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self._lines.put(line)
        self._lines.put(b"")

    def send(self, value):
        self.process.stdin.write(value if isinstance(value, bytes) else json.dumps(value).encode() + b"\n")
        self.process.stdin.flush()

    def line(self):
        return self._lines.get(timeout=120)

    def receive(self):
        return json.loads(self.line())

    def until(self, wanted):
        while not wanted(found := self.receive()):
            self.heard.append(found)
            if "id" in found and found.get("method") in self.answers:
                self.send({"jsonrpc": "2.0", "id": found["id"], "result": self.answers[found["method"]]})
        return found

    def ask(self, method, **params):
        self.send(message(method, number := next(self._numbers), **params))
        return self.until(lambda found: found.get("id") == number and "method" not in found)

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)["result"]

    def refusal(self, tool, **arguments):
        """Empty if the call succeeded."""
        result = self.call(tool, **arguments)
        return text(result) if result.get("isError") else ""

    def verdict(self):
        return self.call("raebyes_verify_turn")["structuredContent"]

    def greet(self, revision="2025-11-25", **capabilities):
        client = {"name": "lines", "version": "1"}
        reply = self.ask("initialize", protocolVersion=revision, capabilities=capabilities, clientInfo=client)
        self.send(message("notifications/initialized"))
        return reply

    def close(self):
        self.process.terminate()
        self.process.wait(60)
        self.process.stdin.close()
