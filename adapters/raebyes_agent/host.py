"""What the tools need of the place where they work, and the staged copy as such a place."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Set
from contextlib import suppress
from typing import Literal, NamedTuple, Protocol

from raebyes import account
from raebyes.account import uncoloured
from raebyes.wire import Execution
from raebyes_agent.settings import Approve
from raebyes_agent.supervisor import Supervisor
from raebyes_agent.wall import Refused

Ability = Literal["files", "symbols", "checks", "shell"]

SHELL_SECONDS = 300
MOST_OUTPUT = 2_000_000  # bytes


class Ran(NamedTuple):
    ok: bool
    summary: str
    output: str  # the project's own words


class Host(Protocol):
    """A tool is offered only if the host has its ability."""

    @property
    def abilities(self) -> Set[Ability]: ...

    def files(self) -> list[str]: ...

    def symbols(self, name: str) -> list[tuple[str, int, str]]:
        """Each definition's path, line and signature."""

    def slice(self, path: str, symbol: str, line: int, page: int) -> tuple[str, bool]:
        """With whether more pages follow."""

    def check(self) -> Ran: ...

    def shell(self, command: str) -> Ran: ...

    def concede(self, reason: str) -> None: ...


class StagedHost:
    def __init__(self, supervisor: Supervisor, approve: Approve | None) -> None:
        """With no way to approve a command, it has no shell."""
        self._supervisor = supervisor
        self._approve = approve
        found = supervisor.ask("stage-abilities")
        self._checks: list[tuple[str, str]] = found["checks"]
        has: dict[Ability, object] = {
            "files": True,
            "symbols": found["code"],
            "checks": self._checks,
            "shell": approve,
        }
        self.abilities = {name for name, given in has.items() if given}

    def files(self) -> list[str]:
        return [path for path in self._supervisor.ask("stage-files") if not path.startswith(".raebyes/")]

    def symbols(self, name: str) -> list[tuple[str, int, str]]:
        return [(path, line, head) for path, line, head in self._supervisor.ask("stage-symbols", name=name)]

    def slice(self, path: str, symbol: str, line: int, page: int) -> tuple[str, bool]:
        found = self._supervisor.ask(
            "slice", wish={"path": path, "symbol": symbol, "line": line, "page": page}
        )
        if found is None:
            raise Refused(f"{path} is no file of the project.")
        return found["text"].rpartition("More: ")[0] if found["next"] else found["text"], bool(found["next"])

    def check(self) -> Ran:
        runs = [(command, *self._supervisor.run_check(command, folder)) for command, folder in self._checks]
        output = uncoloured("\n".join(output for _, _, output in runs))
        if not self._supervisor.guarded:
            # A finding alone gives an exit code of its own.
            red = any(each.hints or (each.exit_code and not each.findings) for _, each, _ in runs)
            return Ran(not red, "The checks failed." if red else "The checks passed.", output)
        summary = "\n".join(_told(command, execution) for command, execution, _ in runs)
        return Ran(all(execution.proof for _, execution, _ in runs), summary, output)

    def shell(self, command: str) -> Ran:
        if not (self._approve and self._approve(command)) or self._supervisor.cancel.is_set():
            raise Refused("The person did not allow that command. Go on with the other tools.")
        # Variables from a git hook would point git at the person's repository.
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                ["/bin/sh", "-c", command],
                cwd=self._supervisor.root,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            cut = self._wait(process, output.fileno())
            output.seek(0)
            text = uncoloured(output.read(MOST_OUTPUT).decode(errors="replace"))
        return Ran(not process.returncode, cut or f"It exited with {process.returncode}.", text)

    def _wait(self, process: subprocess.Popen[bytes], output: int) -> str:
        """Why it was ended, if it was. What it left in the background ends with it."""
        deadline = time.monotonic() + SHELL_SECONDS
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
                    return ""
                if self._supervisor.cancel.is_set():
                    return "It was interrupted."
                if time.monotonic() > deadline or os.fstat(output).st_size > MOST_OUTPUT:
                    return f"It was ended: a command has {SHELL_SECONDS} s and {MOST_OUTPUT:,} bytes."
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def concede(self, reason: str) -> None:
        self._supervisor.ask("concede", reason=reason)


def _told(command: str, execution: Execution) -> str:
    findings = (text for _, text in account.finding_lines(execution.findings))
    hints = (line for hint in execution.hints for line in hint.lines())
    return "\n".join([f"`{command}`: {execution.summary}", *findings, *hints])
