"""Runs a check's command under its wrapper."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from raebyesd.checks import inside, probe
from raebyesd.checks.model import Check
from raebyesd.checks.process import Finished

Execute = Callable[[Sequence[str], Path, Mapping[str, str]], Finished]


def wrapped(
    execute: Execute,
    check: Check,
    argv: Sequence[str],
    env: Mapping[str, str],
    *,
    folder: Path,
    root: Path,
    workspace: Path,
) -> Finished:
    """`folder` is the run's own. `env` is what the command would get with no wrapper."""
    ours = {name: env[name] for name in (*check.env, "PWD", "PYTHONPATH", probe.ARMED) if name in env}
    plan = folder / "plan.json"
    plan.write_text(json.dumps({"root": str(root), "workspace": str(workspace), "env": ours}))
    # A wrapper that is written in Python, or runs tests of its own, is none of the probe's business.
    outer = {name: value for name, value in env.items() if name not in (probe.ARMED, "PYTHONPATH")}
    if inherited := env["PYTHONPATH"].partition(os.pathsep)[2]:
        outer["PYTHONPATH"] = inherited
    entry = (sys.executable, "-I", "-S", inside.__file__, str(plan))
    command = (*shlex.split(check.wrapper), *entry, *argv)
    finished = execute(command, workspace, outer | {"PWD": str(workspace)})
    if finished.ending != "exited" or not plan.exists():
        return finished
    silence = f"`{check.wrapper}` exited with {finished.exit_code}, and never ran its arguments."
    tail = finished.tail if finished.exit_code and finished.tail.strip() else silence
    return replace(finished, exit_code=inside.CANNOT_START, ending="not_started", tail=tail)
