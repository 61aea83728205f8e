"""A temporary project with the real daemon, and an agent's part played through the real hooks."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

PATIENCE = 60  # seconds for one step


class Derailed(Exception):
    """A step did not go as the demo tells it."""


@dataclass(frozen=True)
class Stage:
    root: Path
    env: Mapping[str, str]

    def run(self, line: str, stdin: str = "", *, exits: int | None = 0) -> str:
        """A shell line's stdout."""
        try:
            done = subprocess.run(
                ["sh", "-c", line],
                cwd=self.root,
                env=self.env,
                input=stdin,
                capture_output=True,
                text=True,
                timeout=PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise Derailed(f"`{line}` did not end within {PATIENCE} s.") from None
        if exits is not None and done.returncode != exits:
            raise Derailed(f"`{line}` exited with {done.returncode}.\n{done.stdout}{done.stderr}")
        return done.stdout

    def hook(self, event: str, **fields: object) -> dict[str, Any]:
        """Send what Claude Code sends, and return the answer that it would get."""
        payload = {"session_id": "demo", "cwd": str(self.root), "hook_event_name": event, **fields}
        answer: dict[str, Any] = json.loads(self.run("raebyes hook claude-code", json.dumps(payload)) or "{}")
        return answer

    def edit(self, path: str, old: str, new: str) -> str:
        """The agent reads a file and edits it. Returns the reason for a denial, or else makes the edit."""
        file = self.root / path
        self._denial("Read", file_path=str(file))
        self._done("Read", file_path=str(file))
        given = {"file_path": str(file), "old_string": old, "new_string": new}
        if not (denial := self._denial("Edit", **given)):
            file.write_text(file.read_text().replace(old, new))
            self._done("Edit", **given)
        return denial

    def shell(self, line: str) -> str:
        """The agent's shell tool."""
        if denial := self._denial("Bash", command=line):
            raise Derailed(f"`{line}` was denied.\n{denial}")
        output = self.run(line)
        self._done("Bash", command=line)
        return output

    def _done(self, tool: str, **given: str) -> None:
        self.hook("PostToolUse", tool_name=tool, tool_input=given)

    def _denial(self, tool: str, **given: str) -> str:
        decision = self.hook("PreToolUse", tool_name=tool, tool_input=given).get("hookSpecificOutput", {})
        return str(decision.get("permissionDecisionReason", ""))


@contextmanager
def temporary_project(files: Mapping[str, str]) -> Iterator[Stage]:
    """It leaves no file in the person's home, and no daemon running."""
    with tempfile.TemporaryDirectory(prefix="raebyes-demo-") as name:
        folder = Path(name).resolve()
        env = {
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)]),
            "HOME": str(folder / "home"),
            "XDG_STATE_HOME": str(folder / "state"),
            "LANG": "C.UTF-8",
        }
        stage = Stage(folder / "shop", env)
        for each in (stage.root, folder / "home"):
            each.mkdir()
        for path, text in files.items():
            (stage.root / path).write_text(text)
        stage.run(
            "git init -q && git add . && git -c user.name=Demo -c user.email=demo@invalid commit -qm Start"
        )
        try:
            yield stage
        finally:
            _end_daemon(stage)


def _end_daemon(stage: Stage) -> None:
    with suppress(Derailed, psutil.NoSuchProcess):
        daemon = psutil.Process(json.loads(stage.run("raebyes status --json"))["pid"])
        daemon.terminate()
        for stuck in psutil.wait_procs([daemon], timeout=5)[1]:
            stuck.kill()
