"""Sends each client's sample payload through its hook commands, and looks for what switches them off."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS
from raebyes_adapters.model import LIVE, Adapter, Hooks
from raebyesd import words
from raebyesd.setup import installing, switches, trust
from raebyesd.setup.draft import Draft
from raebyesd.setup.exam import Exam

PATIENCE = 60  # seconds for one hook


def clients(files: Draft, *, hooks_seen: bool) -> Iterator[Exam]:
    exams, without = [], []
    for name, adapter in ADAPTERS.items():
        if hooks := adapter.hooks:
            exams += (found := list(_client(files, name, adapter, hooks)))
            if not found and installing.is_used(adapter, files.root):
                lack = f"It seems to be in use, and {hooks.path} has no hook of ours."
                without.append(Exam(name, lack, f"Run `raebyes init --client {name}`.", optional=True))
    yield from [*(exams or [_no_hooks(optional=hooks_seen and not without)]), *without]


def _no_hooks(*, optional: bool) -> Exam:
    if optional:
        fix = "That is right for a harness that calls `raebyes hook` itself. Otherwise run `raebyes init`."
        return Exam("hooks", "No client has them, but the daemon has had hook calls.", fix, optional=True)
    fix = "Run `raebyes init`. A harness that calls `raebyes hook universal` itself needs none."
    return Exam("hooks", "No client has them.", fix)


def _client(files: Draft, name: str, adapter: Adapter, hooks: Hooks) -> Iterator[Exam]:
    again = f"`raebyes init --client {name}`"
    try:
        if b"raebyes" not in (content := files.read(hooks.path) or b""):
            return
        commands = hooks.commands(content)
    except (ValueError, RaebyesError) as error:
        yield Exam(name, f"{error}.", f"Mend it, then run {again}.")
        return
    missing = [event for event, lines in commands.items() if not lines]
    if len(missing) == len(commands) and hooks.remove(content) == content:
        return
    problems = [Exam(name, f"No hook always runs on {words.some(missing)}.", f"Run {again}.")] * bool(missing)
    for line in dict.fromkeys(line for lines in commands.values() for line in lines):
        if fault := _fault(files.root, line, adapter.sample(str(files.root))):
            if not shutil.which("raebyes"):
                problems.append(Exam(name, "The daemon did not answer its hooks.", "Put `raebyes` on PATH."))
                break
            fix = f"Mend that cause, or delete that hook from {hooks.path} and run {again}."
            problems.append(Exam(name, f"The daemon did not answer `{line}`: {fault}", fix))
    problems += switches.examine(files, name)
    if name == "codex":
        problems += trust.of_codex(files.root, {line for lines in commands.values() for line in lines})
    yield from problems or [Exam(name, f"The daemon answered the hooks in {hooks.path}.")]


def _fault(root: Path, line: str, payload: bytes) -> str:
    env = os.environ | dict.fromkeys(["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"], str(root))
    try:
        done = subprocess.run(
            ["sh", "-c", line], cwd=root, env=env, input=payload, capture_output=True, timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        return f"it took over {PATIENCE} s."
    # Clients take a reply from stdout, or after exit code 2 from stderr, and none that follows other text.
    reply = done.stderr if done.returncode == 2 else done.stdout
    if LIVE.encode() in reply and (done.returncode == 2 or (not done.returncode and reply.startswith(b"{"))):
        return ""
    said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[:300]
    return f"it exited with {done.returncode}, and said {said or 'nothing'}"
