"""Run a real client from `.tools`, with a scripted model and no network."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from clients.scripted_model import Step

HERE = Path(__file__).parent
PROGRAMS = HERE.parents[1] / ".tools/node_modules/.bin"
# The user keeps their own id, so that the daemon's socket is the same inside and out.
UNSHARE = ["unshare", "--map-current-user", "--keep-caps", "--net"]
# The capabilities are for bringing up the loopback. A client's own sandbox refuses to start with any.
PLAIN = ["setpriv", "--ambient-caps=-all", "--inh-caps=-all"]


class Run(NamedTuple):
    stdout: str
    stderr: str
    # The model's last, which holds all that it saw.
    request: str


@cache
def can_unshare() -> bool:
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run([*UNSHARE, "true"], capture_output=True).returncode
    )


def run(
    root: Path,
    script: Sequence[Step],
    argv: Sequence[str],
    env: Mapping[str, str],
    exits: int = 0,
    driver: Path | None = None,
) -> Run:
    """The client gets `env` and nothing of ours."""
    if not (PROGRAMS / argv[0]).exists():
        pytest.skip(f"{argv[0]} is not in .tools: `make tools` installs it where npm exists")
    if not can_unshare():
        pytest.skip("`unshare` cannot make a network namespace here")
    with tempfile.TemporaryDirectory() as scratch:
        steps, log = Path(scratch, "script.json"), Path(scratch, "request.json")
        steps.write_text(json.dumps(script))
        model = [sys.executable, HERE / "scripted_model.py", steps, log]
        model += [*PLAIN, sys.executable, driver] if driver else PLAIN
        done = subprocess.run(
            [*UNSHARE, *model, PROGRAMS / argv[0], *argv[1:]],
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
        )
        assert done.returncode == exits, (done.stdout[-2000:], done.stderr[-2000:])
        return Run(done.stdout, done.stderr, log.read_text(encoding="utf-8"))
