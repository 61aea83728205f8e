"""Asks Codex whether it would run our hooks. It skips those that the person has not trusted, in silence."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import raebyes
from raebyes_adapters import jsonfile
from raebyesd import words
from raebyesd.setup.exam import Exam

PATIENCE = 60  # seconds

_IN_CODEX = "Start `codex` here, trust the project, then trust and enable the RAEBYES hooks in /hooks."


def of_codex(root: Path, commands: Collection[str]) -> Iterator[Exam]:
    """Where there is no Codex, its hooks are a teammate's."""
    if not shutil.which("codex"):
        return
    if (listed := listed_hooks(root)) is None:
        fix = f"Upgrade Codex, or look for yourself. {_IN_CODEX}"
        yield Exam("codex", "`codex app-server` did not say which hooks it trusts.", fix)
    elif not (ours := [hook for hook in listed if hook.get("command") in commands]):
        yield Exam(
            "codex", "Codex loads none of the hooks, as in a project that it does not trust.", _IN_CODEX
        )
    elif idle := [str(hook.get("eventName")) for hook in ours if not _runs(hook)]:
        yield Exam(
            "codex", f"Codex does not trust, or has disabled, the hook on {words.some(idle)}.", _IN_CODEX
        )


def _runs(hook: dict[str, Any]) -> bool:
    return bool(hook.get("enabled")) and hook.get("trustStatus") in ("trusted", "managed")


def listed_hooks(root: Path) -> list[dict[str, Any]] | None:
    hello = {"clientInfo": {"name": "raebyes", "version": raebyes.__version__}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(root)]}},
    ]
    pipe = subprocess.PIPE
    with (
        suppress(OSError),
        subprocess.Popen(
            ["codex", "app-server"],
            cwd=root,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        ) as server,
    ):
        timer = threading.Timer(PATIENCE, _end, [server.pid, signal.SIGKILL])
        timer.start()
        try:
            cast(IO[bytes], server.stdin).write(
                "".join(f"{json.dumps(each)}\n" for each in requests).encode()
            )
            replies = map(jsonfile.as_loaded, cast(IO[bytes], server.stdout))
            reply = next((each for each in replies if each.get("id") == 2), None)
            if folders := jsonfile.objects(jsonfile.at(reply, "result", "data")):
                return jsonfile.objects(folders[0].get("hooks"))
        finally:
            _end(server.pid, signal.SIGTERM)
            server.wait()
            timer.cancel()
    return None


def _end(group: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, number)
