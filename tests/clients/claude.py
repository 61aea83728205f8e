"""Drive the real Claude Code from `.tools`, with a scripted model and no network."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clients import offline
from clients.scripted_model import URL, Step

OFFLINE = {
    "ANTHROPIC_API_KEY": "dummy",
    "ANTHROPIC_BASE_URL": URL,
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
}
TRUSTING = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash")


@dataclass(frozen=True)
class Outcome:
    """What came of one tool call."""

    failed: bool
    text: str


@dataclass(frozen=True)
class Session:
    stream: list[dict[str, Any]]
    # The conversation as the model last received it.
    seen_by_model: str

    @property
    def outcomes(self) -> list[Outcome]:
        contents = [each["message"]["content"] for each in self.stream if each["type"] == "user"]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return [
            Outcome(block.get("is_error", False), str(block["content"]))
            for block in blocks
            if block["type"] == "tool_result"
        ]

    @property
    def holds(self) -> list[str]:
        """What the agent was told each time that a stop hook sent it back."""
        contents = [each["message"]["content"] for each in self.stream if each["type"] == "user"]
        texts = [block.get("text", "") for each in contents if isinstance(each, list) for block in each]
        return [text for text in texts if text.startswith("Stop hook feedback")]

    @property
    def seen_by_person(self) -> str:
        return "\n".join(each["content"] for each in self.stream if each.get("subtype") == "informational")


def bash(command: str) -> Step:
    return {"name": "Bash", "input": {"command": command}}


def read(path: Path) -> Step:
    return {"name": "Read", "input": {"file_path": str(path)}}


def write(path: Path, content: str) -> Step:
    return {"name": "Write", "input": {"file_path": str(path), "content": content}}


def edit(path: Path, old: str, new: str, replace_all: bool = False) -> Step:
    given = {"file_path": str(path), "old_string": old, "new_string": new, "replace_all": replace_all}
    return {"name": "Edit", "input": given}


def run(
    root: Path,
    script: Sequence[Step],
    env: Mapping[str, str],
    flags: Sequence[str] = TRUSTING,
    *,
    exits: int = 0,
) -> Session:
    """One prompt in `root`. The client gets `env` and nothing of ours."""
    client = ["claude", "-p", "Fix the bug.", "--output-format", "stream-json", "--verbose", *flags]
    with tempfile.TemporaryDirectory() as scratch:
        done = offline.run(root, script, client, {**OFFLINE, "CLAUDE_CODE_TMPDIR": scratch, **env}, exits)
    stream = [json.loads(line) for line in done.stdout.splitlines()]
    return Session(stream, json.dumps(json.loads(done.request)["messages"]))
