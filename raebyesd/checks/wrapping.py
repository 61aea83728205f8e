"""Runs a check's command under its wrapper."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from raebyesd.checks import inside
from raebyesd.checks.process import Finished
from raebyesd.checks.seam import Stage

Execute = Callable[[Sequence[str], Path, Mapping[str, str]], Finished]


def wrapped(
    execute: Execute, stage: Stage, argv: Sequence[str], env: Mapping[str, str], prefix: Mapping[str, str]
) -> Finished:
    """`env` and `prefix` apply only inside: a wrapper that runs tests of its own is none of our business."""
    check, plan = stage.check, stage.folder / "plan.json"
    ours = {name: stage.env[name] for name in check.env if name in stage.env} | dict(env)
    own = {"PYTHONPATH": stage.env["PYTHONPATH"]} if stage.env.get("PYTHONPATH") else {}
    ours.pop("PYTHONPATH", None)
    places = {"root": str(stage.root), "workspace": str(stage.workspace)}
    plan.write_text(json.dumps({**places, "env": ours, "own": own, "prefix": dict(prefix)}))
    entry = (sys.executable, "-I", "-S", inside.__file__, str(plan))
    command = (*shlex.split(check.wrapper), *entry, *argv)
    finished = execute(command, stage.workspace, {**stage.env, "PWD": str(stage.workspace)})
    if finished.ending != "exited" or not plan.exists():
        return finished
    silence = f"`{check.wrapper}` exited with {finished.exit_code}, and never ran its arguments."
    tail = finished.tail if finished.exit_code and finished.tail.strip() else silence
    return replace(finished, exit_code=inside.CANNOT_START, ending="not_started", tail=tail)
