"""Prompt OpenCode's server, as its screen does, and print the first toast: `opencode_server.py OPENCODE`."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from http.client import HTTPResponse
from urllib.request import Request, urlopen


def ask(url: str, body: object = None) -> HTTPResponse:
    data = None if body is None else json.dumps(body).encode()
    return urlopen(Request(url, data, {"Content-Type": "application/json"}), timeout=200)


def first_toast(url: str) -> str:
    session = json.load(ask(f"{url}/session", {}))["id"]
    with ask(f"{url}/event") as stream:
        ask(f"{url}/session/{session}/prompt_async", {"parts": [{"type": "text", "text": "Fix the bug."}]})
        events = (json.loads(line.removeprefix(b"data:")) for line in stream if line.startswith(b"data:"))
        return next(each for each in events if each["type"] == "tui.toast.show")["properties"]["message"]


def main(program: str) -> None:
    with subprocess.Popen([program, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout or ())
            print(first_toast(next(filter(None, addresses))[0]))
        finally:
            server.kill()


if __name__ == "__main__":
    main(sys.argv[1])
