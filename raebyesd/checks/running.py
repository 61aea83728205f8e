"""Runs a check with the probe in place, and puts together what it showed."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from raebyesd.checks import probe
from raebyesd.checks.bytecode import forget_bytecode
from raebyesd.checks.environment import environment
from raebyesd.checks.makefile import is_make, makefile_in
from raebyesd.checks.model import Invocation, Run, Selection
from raebyesd.checks.process import execute
from raebyesd.checks.reports import files_read, read_report
from raebyesd.checks.wrapping import wrapped

_HERE = Path(__file__).resolve().parent
_PREFIX = "raebyes-probe-"
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


def run(
    invocation: Invocation,
    root: Path,
    *,
    workspace: Path | None = None,
    selection: Selection | None = None,
    on_output: Callable[[bytes], None] | None = None,
    cancel: threading.Event | None = None,
) -> Run:
    """With `workspace`, `root` is a scratch copy of it. With `selection`, go by outcomes, not exit code."""
    root, workspace = root.resolve(), workspace and workspace.resolve()
    if workspace:
        forget_bytecode(root)
    argv, cwd, env = invocation.argv, root / invocation.cwd, environment(invocation, root, workspace)
    start = partial(execute, timeout=invocation.check.timeout, on_output=on_output, cancel=cancel)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve()
        _lay_out(folder, root, workspace or root, selection)
        env["PYTHONPATH"] = _python_path(folder, env.get("PYTHONPATH", ""))
        if invocation.check.runner != "command":
            env[probe.ARMED] = str(folder)
        if is_make(argv):
            argv = _through_make(argv, cwd, folder, scratch=bool(workspace), keep_going=bool(selection))
        started = time.monotonic()
        if invocation.check.wrapper:
            finished = wrapped(
                start, invocation.check, argv, env, folder=folder, root=root, workspace=workspace or root
            )
        else:
            finished = start(argv, cwd, env)
        seconds = time.monotonic() - started
        report = read_report(_content(folder / probe.REPORT))
    return Run(
        exit_code=finished.exit_code,
        seconds=seconds,
        ending=finished.ending,
        reported=report.reported and finished.ending == "exited",
        tests=report.tests,
        unloaded=report.unloaded,
        reads=files_read(report, root),
        package_folders=frozenset(filter(os.path.isdir, report.package_folders)),
        tail=_COLOURS.sub("", finished.tail).replace(f"{root}/", ""),
    )


def _lay_out(folder: Path, root: Path, workspace: Path, selection: Selection | None) -> None:
    (folder / "_raebyes_probe").symlink_to(_HERE / "probe")
    (folder / "sitecustomize.py").symlink_to(_HERE / "probe/sitecustomize.py")
    (folder / probe.ROOTS).write_bytes(os.fsencode(f"{root}{probe.SEPARATOR}{workspace}"))
    (folder / probe.REPORT).touch()
    if selection:
        only = None if selection.only is None else list(selection.only)
        (folder / probe.SELECTION).write_text(json.dumps([only, list(selection.skip)]))


def _python_path(folder: Path, inherited: str) -> str:
    # The daemon may itself have been started by a check, and an interpreter has room for one probe.
    entries = inherited.split(os.pathsep) if inherited else []
    return os.pathsep.join([str(folder), *(each for each in entries if _PREFIX not in each)])


def _through_make(
    argv: tuple[str, ...], cwd: Path, folder: Path, *, scratch: bool, keep_going: bool
) -> tuple[str, ...]:
    """One more makefile, read last, sends every recipe through `recipe.sh`."""
    makefile = makefile_in(cwd)
    if makefile is None or any(word.startswith(("-C", "-f", "--dir", "--file", "--make")) for word in argv):
        return argv
    shutil.copyfile(_HERE / "recipe.sh", folder / "recipe.sh")
    place = "scratch" if scratch else "workspace"
    (folder / "last.mk").write_text(
        f"override SHELL := /bin/sh {folder}/recipe.sh {place} {folder} $(SHELL)\n"
        + (".IGNORE:\n" if keep_going else "")
    )
    return (argv[0], "-f", makefile.name, "-f", str(folder / "last.mk"), *argv[1:])


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""  # a test emptied the temporary folder, and the run counts as not reported
