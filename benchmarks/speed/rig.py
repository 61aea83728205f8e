"""One governed repository, and the timing of commands in it."""

from __future__ import annotations

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import sample

import raebyes


class Cost(NamedTuple):
    wall: float
    # Of the command, its children, and the daemon with its own.
    cpu: float
    output: str = ""


class Rig:
    def __init__(self, folder: Path, size: int) -> None:
        self.folder, self.root = folder, folder / "repository"
        self._daemon: psutil.Process | None = None
        self._env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "RAEBYES_GATE": "off",
            **{f"GIT_{role}_NAME": "dev" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "dev@example.com" for role in ("AUTHOR", "COMMITTER")},
        }
        if not (folder / "made").exists():
            self._make(size)

    def _make(self, size: int) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        sample.write(self.root, size)
        self.run("git", "init", "-q")
        self.run("raebyes", "init", "--client", "claude-code")
        self.run("git", "add", "-A")
        self.run("git", "-c", "gc.auto=0", "commit", "-qm", "Start")
        (self.folder / "made").touch()

    def run(self, *argv: str, stdin: str = "", expect: int = 0) -> Cost:
        program = shutil.which(argv[0], path=self._env["PATH"]) or sys.exit(f"{argv[0]} is not installed.")
        cpu, start = self._cpu(), time.perf_counter()
        done = subprocess.run(
            [program, *argv[1:]], cwd=self.root, env=self._env, input=stdin, capture_output=True, text=True
        )
        wall = time.perf_counter() - start
        if done.returncode != expect:
            sys.exit(f"{' '.join(argv)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return Cost(wall, self._cpu() - cpu, done.stdout)

    def payload(self, event: str, **fields: object) -> str:
        return json.dumps({"hook_event_name": event, "session_id": "one", "cwd": str(self.root), **fields})

    def hook(self, event: str, **fields: object) -> Cost:
        """Of a call that goes through: a denial could be quicker."""
        cost = self.run("raebyes", "hook", "claude-code", stdin=self.payload(event, **fields))
        if '"deny"' in cost.output:
            sys.exit(f"The hook denied honest work: {cost.output}")
        return cost

    def first_spawn(self) -> Cost:
        """With an empty store, until `status` has answered."""
        self.end_daemon()
        shutil.rmtree(self.folder / "home", ignore_errors=True)
        (self.folder / "home").mkdir()
        for path in (".git/raebyes-store", ".raebyes/graph.lock", ".raebyes/runs.lock"):
            (self.root / path).unlink(missing_ok=True)
        self.run("git", "checkout", "-q", sample.SOURCE, sample.SUITE)
        costs = self.run("raebyes", "spawn"), self.run("raebyes", "status", "--json")
        self._daemon = psutil.Process(json.loads(costs[1].output)["pid"])
        return Cost(sum(each.wall for each in costs), sum(each.cpu for each in costs) + self.daemon_cpu())

    def settle(self) -> float:
        """Waits for the daemon's work in the background, and gives the seconds that it took."""
        start, before = time.monotonic(), -1.0
        while (now := self.daemon_cpu()) - before > 0.025:
            before = now
            time.sleep(0.5)
        return time.monotonic() - start - 0.5

    def processes(self) -> list[psutil.Process]:
        return [self._daemon, *self._daemon.children(recursive=True)] if self._daemon else []

    def daemon_cpu(self) -> float:
        seconds = 0.0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess, OSError):
                seconds += _own_cpu(process) + sum(process.cpu_times()[2:4])
        return seconds

    def _cpu(self) -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + self.daemon_cpu()

    def end_daemon(self) -> None:
        with suppress(raebyes.RaebyesError, psutil.NoSuchProcess):
            daemon = psutil.Process(raebyes.Client(self.root).status().pid)
            daemon.terminate()
            while daemon.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.02)
        self._daemon = None


def _own_cpu(process: psutil.Process) -> float:
    """On Linux psutil counts in hundredths of a second, so the clock of `clock_getcpuclockid` is read."""
    if sys.platform == "linux":
        return time.clock_gettime(~process.pid << 3 | 2)
    return sum(process.cpu_times()[:2])
