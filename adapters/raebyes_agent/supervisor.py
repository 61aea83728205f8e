"""The stage, which is a copy of the person's tree, and the daemon that judges it. All through the SDK."""

from __future__ import annotations

import base64
import os
import re
import shlex
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from raebyes import launch
from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyes.wire import Execution, Finding, Report
from raebyes_adapters import universal
from raebyes_adapters.model import Reply
from raebyes_agent.events import Changed

PATIENCE = 30  # seconds for the daemon to clear up

# The person's commands do not reach a stage, so nothing that its daemon says may send them there.
_PERSONS_COMMAND = re.compile(
    r"(?:, then run|, and say in your reply that|(?<=\.)) `raebyes (?:approve|reset)`[^.]*\."
)
_REWORDED: dict[str, dict[str, Any]] = {
    "NOTE_PROPOSAL": {
        "message": "The agent proposed this edit of a protected file. It is no part of the run's change."
    },
    "ERR_UNVERIFIED_TURN": {"remedy": "The checks run when the model gives a final answer."},
}


class Supervisor:
    def __init__(self, origin: Path, guarded: bool, on_progress: Callable[[str], None]) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="raebyes-stage-")).resolve() / (origin.name or "root")
        self.guarded = guarded
        self.cancel = threading.Event()
        self._on_progress = on_progress
        self._waiting: Client | None = None
        self.in_turn = False
        try:
            launch.start_daemon(str(self.root), ["--copy-of", str(origin), str(os.getpid())])
        except RaebyesError:
            shutil.rmtree(self.root.parent, ignore_errors=True)
            raise
        self._client = Client(self.root)

    def close(self) -> None:
        """The daemon removes the stage as it ends. So it does if this process is killed."""
        with suppress(RaebyesError):
            self.ask("stop")
            deadline = time.monotonic() + PATIENCE
            while self.root.parent.exists() and time.monotonic() < deadline:
                time.sleep(0.01)
        shutil.rmtree(self.root.parent, ignore_errors=True)

    def interrupt(self) -> None:
        self.cancel.set()
        if self._waiting:
            self._waiting.interrupt()

    def ask(self, operation: str, **arguments: object) -> Any:
        return self._client.request(operation, **arguments)

    def patiently(self, folder: str = ".") -> Client:
        """For a request that runs checks, which `interrupt` ends."""
        self._waiting = Client(self.root / folder, on_progress=self._on_progress)
        if self.cancel.is_set():
            self._waiting.interrupt()
        return self._waiting

    def hook(self, event: str, **fields: object) -> Reply:
        if not self.guarded:
            return Reply()
        reply = self._client.hook(version=universal.VERSION, session="agent", event=event, **fields)
        if reply["halt"]:
            self.in_turn = False
        return Reply(
            refuse=_unadvised(reply["refuse"]), tell_agent=reply["tell_agent"], halt=_unadvised(reply["halt"])
        )

    def open_turn(self) -> str:
        """A turn that was cut short goes on, so that its work is judged with the rest."""
        resumed, self.in_turn = self.in_turn, True
        return "" if resumed else self.hook("prompt").tell_agent

    def stop(self, answer: str) -> tuple[Report, str]:
        """The verdict, and the reason if the model is sent back."""
        report, hold = self._stop(answer)
        return reworded(report), hold

    def _stop(self, answer: str) -> tuple[Report, str]:
        # The hook would run the checks too, but with no progress, and it gives up on a slow suite.
        report = self.patiently().verify_turn(run=True)
        if not self.guarded or self.cancel.is_set():
            return report, ""
        if (reply := self.hook("stop", message=answer)).refuse:
            return report, reply.reason
        self.in_turn = False
        return self._client.status().last_verdict or report, ""

    def run_check(self, command: str, folder: str) -> tuple[Execution, str]:
        output = bytearray()
        execution = self.patiently(folder).run_check(shlex.split(command), output.extend)
        if execution is None:
            raise RaebyesError(f"The supervisor does not know `{command}` as a check.")
        return execution, output.decode(errors="replace").replace(f"{self.root}/", "")

    def findings(self) -> list[Finding]:
        """What the rules alone say, with no run."""
        return Report.from_json(self.ask("mcp-scan", diff="")).findings

    def ignores(self, path: str) -> bool:
        return bool(self.ask("stage-ignores", path=path))

    def changes(self) -> Changed:
        return msgspec.convert(self.ask("stage-changes"), Changed)

    def content(self, digest: str) -> bytes:
        return base64.b64decode(self.ask("stage-content", digest=digest))


def reworded(report: Report) -> Report:
    findings = [replace(each, **_REWORDED.get(each.code, {})) for each in report.findings]
    return replace(report, summary=_unadvised(report.summary), findings=findings)


def _unadvised(text: str) -> str:
    return _PERSONS_COMMAND.sub(lambda found: "." * found[0].startswith(","), text)
