"""Puts the probe into every Python process of a run."""

from __future__ import annotations

import json
import os
from pathlib import Path

from raebyesd.checks import probe
from raebyesd.checks.bytecode import forget_bytecode
from raebyesd.checks.process import Finished
from raebyesd.checks.reports import Report, read_report
from raebyesd.checks.seam import Stage

_PROBE = Path(probe.__file__).resolve().parent


def conduct(stage: Stage) -> tuple[Finished, Report]:
    return probed(stage, {probe.ARMED: str(stage.folder)})


def probed(stage: Stage, env: dict[str, str]) -> tuple[Finished, Report]:
    """Unarmed, the probe still notes what is read, and makes a scratch copy import its own source."""
    if stage.scratch:
        forget_bytecode(stage.root)
    _lay_out(stage)
    finished = stage.start(stage.argv, env=env, prefix={"PYTHONPATH": str(stage.folder)})
    return finished, read_report(_content(stage.folder / probe.REPORT))


def _lay_out(stage: Stage) -> None:
    folder, selection = stage.folder, stage.selection
    (folder / "_raebyes_probe").symlink_to(_PROBE)
    (folder / "sitecustomize.py").symlink_to(_PROBE / "sitecustomize.py")
    (folder / probe.ROOTS).write_bytes(os.fsencode(f"{stage.root}{probe.SEPARATOR}{stage.workspace}"))
    (folder / probe.REPORT).touch()
    if selection:
        only = None if selection.only is None else list(selection.only)
        (folder / probe.SELECTION).write_text(json.dumps([only, list(selection.skip)]))


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""  # a test emptied the temporary folder, and the run counts as not reported
