"""Drive the real Claude Code from `.tools`, with a scripted model and no network."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from clients.scripted_model import Step

HERE = Path(__file__).parent
CLAUDE = HERE.parents[1] / ".tools/node_modules/.bin/claude"
# The user keeps their own id, so that the daemon's socket is the same inside and out.
UNSHARE = ["unshare", "--map-current-user", "--keep-caps", "--net"]
OFFLINE = {
    "ANTHROPIC_API_KEY": "dummy",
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


@cache
def why_unavailable() -> str:
    if not CLAUDE.exists():
        return "Claude Code is not in .tools: `make test` installs it where npm exists"
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        return "`unshare` cannot make a network namespace here"
    return ""


def run(
    root: Path,
    script: Sequence[Step],
    env: Mapping[str, str],
    flags: Sequence[str] = TRUSTING,
    *,
    exits: int = 0,
) -> Session:
    """One prompt in `root`. The client gets `env` and nothing of ours."""
    if reason := why_unavailable():
        pytest.skip(reason)
    with tempfile.TemporaryDirectory() as scratch:
        steps, log = Path(scratch, "script.json"), Path(scratch, "request.json")
        steps.write_text(json.dumps(script))
        model = [sys.executable, HERE / "scripted_model.py", steps, log]
        client = [CLAUDE, "-p", "Fix the bug.", "--output-format", "stream-json", "--verbose", *flags]
        done = subprocess.run(
            [*UNSHARE, *model, *client],
            cwd=root,
            env={**OFFLINE, "CLAUDE_CODE_TMPDIR": scratch, **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=300,
        )
        assert done.returncode == exits, (done.stdout[-2000:], done.stderr[-2000:])
        seen = json.dumps(json.loads(log.read_bytes())["messages"])
    return Session([json.loads(line) for line in done.stdout.splitlines()], seen)
