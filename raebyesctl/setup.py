"""`raebyes init`."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raebyes.client import Client
from raebyes.launch import answers
from raebyesd.conf import CONF, parse_conf
from raebyesd.guards.vault.installing import plan

DEFAULT_CLIENTS = ("claude-code",)

_HOW_TO_ADD = f"""\
No tests were found, so turns will end `unverified`. Run `raebyes init` again once there are some, or add a
check to {CONF}:

    [[check]]
    name = "tests"
    command = "python -m pytest"
    runner = "pytest"

The other runners are unittest, node, vitest, jest, mocha, go and cargo. For any other, use "junit" with
`report = "reports/*.xml"`, or "command" to go by the exit code alone.
"""


@dataclass(frozen=True)
class Setup:
    workspace: str
    checks: list[str]
    clients: list[str]
    written: list[str]
    advice: list[str]


def initialise(root: Path, clients: Sequence[str]) -> Setup:
    clients = list(dict.fromkeys(clients or DEFAULT_CLIENTS))
    # An armed vault would undo any write but the daemon's own.
    written = (
        Client(root).request("install", clients=clients) if answers(str(root)) else _write(root, clients)
    )
    checks = [check.command for check in parse_conf((root / CONF).read_bytes()).checks]
    advice = [] if checks else [_HOW_TO_ADD]
    if not shutil.which("raebyes"):
        advice.append(
            "`raebyes` is not on PATH, so hooks will not find it. Install it with pipx or `uv tool`."
        )
    return Setup(str(root), checks, clients, written, advice)


def _write(root: Path, clients: Sequence[str]) -> list[str]:
    files = plan(root, clients)
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
    return list(files)
