"""Runs a check through its runner's module, and puts together what it showed."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from raebyes.account import uncoloured
from raebyes.spasm import EXIT_CODE
from raebyesd.checks import breaches
from raebyesd.checks.confining import Confined
from raebyesd.checks.environment import RUN_FOLDER, environment
from raebyesd.checks.inside import prefixed
from raebyesd.checks.makefile import is_make, makefile_in
from raebyesd.checks.model import Invocation, Run, Selection
from raebyesd.checks.process import Finished, execute
from raebyesd.checks.reports import files_read
from raebyesd.checks.runners import RUNNERS
from raebyesd.checks.seam import Output, Stage
from raebyesd.checks.wrapping import wrapped
from raebyesd.confinement.cell import Cell
from raebyesd.workspace.scratch import ORIGINS

_HERE = Path(__file__).resolve().parent
_MOST_DENIALS = 5


def run(
    invocation: Invocation,
    root: Path,
    *,
    workspace: Path | None = None,
    selection: Selection | None = None,
    on_output: Output | None = None,
    cancel: threading.Event | None = None,
) -> Run:
    """With `workspace`, `root` is a scratch copy of it. With `selection`, go by outcomes, not exit code."""
    root, workspace = root.resolve(), workspace and workspace.resolve()
    workspace = ORIGINS.get(workspace or root, workspace)
    with tempfile.TemporaryDirectory(prefix=RUN_FOLDER, ignore_cleanup_errors=True) as temporary:
        started = time.monotonic()
        confined = Confined(invocation.check, root, workspace or root)
        stage: Stage = Stage(
            check=invocation.check,
            argv=invocation.argv,
            cwd=Path(os.path.normpath(root / invocation.cwd)),
            env=environment(invocation, root, workspace, confined.cell) | confined.variables,
            root=root,
            workspace=workspace or root,
            folder=Path(temporary).resolve(),
            selection=selection,
            start=lambda argv, **options: _start(stage, confined.cell, started, cancel, argv, **options),
            show=on_output or (lambda _: None),
        )
        finished, report = RUNNERS[invocation.check.runner].conduct(stage)
        seconds = time.monotonic() - started
        found = breaches.read(stage.folder)
    told = "".join(f"\n{each.message}" for each in found if each.message not in finished.tail)
    tests, unloaded = confined.explained(report.tests), confined.explained(report.unloaded)
    tail = uncoloured(finished.tail) if finished.exit_code else ""
    advices = (each.advice for each in (*tests.values(), *unloaded.values()) if each.denied)
    advice = next(iter(denied := list(dict.fromkeys(advices))), "") or confined.advice(tail)
    # All at once, or each would cost the person an edit of the conf and a run.
    told += "".join(f"\n{each}" for each in denied[:_MOST_DENIALS] or [advice] if each)
    if told:
        stage.show(f"{told}\n".encode())
    return Run(
        exit_code=finished.exit_code or (EXIT_CODE if found else 0),
        seconds=seconds,
        ending=finished.ending,
        reported=report.reported and finished.ending == "exited",
        tests=tests,
        unloaded=unloaded,
        reads=files_read(report, root),
        package_folders=frozenset(filter(os.path.isdir, report.package_folders)),
        breaches=found,
        tail=uncoloured(finished.tail + told).replace(f"{root}/", ""),
        confinement=confined.cell.statement,
        advice=advice,
        denied=bool(confined.denial(tail)),
    )


def _start(
    stage: Stage,
    cell: Cell,
    started: float,
    cancel: threading.Event | None,
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    prefix: Mapping[str, str] | None = None,
    on_output: Output | None = None,
) -> Finished:
    left = started + stage.check.timeout - time.monotonic()
    launch = partial(
        execute,
        timeout=left,
        cell=cell,
        limits=stage.check.confinement,
        on_output=on_output or stage.show,
        cancel=cancel,
    )
    cwd = cwd or stage.cwd
    env = {**(env or {}), "PWD": str(cwd), **breaches.prepare(stage.folder, scratch=stage.scratch)}
    if is_make(argv):
        # Ignoring a recipe's errors makes the exit code 0, which is all that a `command` check has.
        keep_going = bool(stage.selection) and stage.check.runner != "command"
        argv = _through_make(argv, cwd, stage.folder, scratch=stage.scratch, keep_going=keep_going)
    if stage.check.wrapper:
        return wrapped(launch, stage, argv, env, prefix or {})
    return launch(argv, cwd, prefixed({**stage.env, **env}, prefix or {}))


def _through_make(
    argv: Sequence[str], cwd: Path, folder: Path, *, scratch: bool, keep_going: bool
) -> Sequence[str]:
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
