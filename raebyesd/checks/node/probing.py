"""Runs a check with the preload in every Node process."""

from __future__ import annotations

import json
import shlex
import shutil
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.checks.node.isolation import isolate
from raebyesd.checks.node.options import filters_titles
from raebyesd.checks.node.results import results
from raebyesd.checks.node.scripts import call_in, steps
from raebyesd.checks.process import Finished
from raebyesd.checks.reports import Report
from raebyesd.checks.seam import Stage

_PROBE = Path(__file__).resolve().parent / "probe"
_VARIABLES = {
    # @babel/register goes by timestamps. The others would replay a log, and run no test.
    "BABEL_DISABLE_CACHE": "1",
    "TURBO_FORCE": "true",
    "NX_SKIP_NX_CACHE": "true",
    # `pnpm -r` would stop at the first package that fails, and leave the others' tests unlisted.
    "npm_config_bail": "false",
    "pnpm_config_bail": "false",
    "npm_config_update_notifier": "false",
}
_NO_INSTALL = dict.fromkeys(
    ("npm_config_verify_deps_before_run", "pnpm_config_verify_deps_before_run"), "false"
)


def conduct(stage: Stage) -> tuple[Finished, Report]:
    if stage.scratch:
        try:
            isolate(stage.root, stage.workspace)
        except OSError as error:
            raise RaebyesError(f"Cannot give a scratch copy its own build folders: {error}") from error
    listing = bool(stage.selection and stage.selection.only == frozenset())
    report, unfinished, shims = (stage.folder / name for name in ("report", "unfinished", "shims"))
    report.touch()
    unfinished.mkdir()
    shims.mkdir()
    shutil.copyfile(_PROBE / "node.sh", shims / "node")
    (shims / "node").chmod(0o755)
    paths = {"root": stage.root, "folder": stage.folder, "report": report, "unfinished": unfinished}
    run = paths | {
        "shims": shims,
        "scratch": stage.scratch,
        "listing": listing,
        "carryOn": bool(stage.selection),
    }
    preload = stage.folder / "preload.cjs"
    preload.write_text(
        f"require({json.dumps(str(_PROBE / preload.name))})({json.dumps(run, default=str)});\n"
    )
    homes = (each for each in (stage.cwd, *stage.cwd.parents) if each.is_relative_to(stage.root))
    path = ":".join([str(shims), *(str(home / "node_modules/.bin") for home in homes)])
    finished = stage.start(
        stage.argv,
        env=_VARIABLES | (_NO_INSTALL if stage.scratch else {}),
        prefix={"NODE_OPTIONS": f'--require "{preload}"', "PATH": path},
    )
    return finished, results(stage, report, unfinished, filtered=listing or _is_filtered(stage))


def _is_filtered(stage: Stage) -> bool:
    """Whether the caller left tests out by their titles. A runner reports those as skipped."""
    if list(stage.argv) == shlex.split(stage.check.command):
        return False
    calls = filter(None, map(call_in, steps(stage.argv, stage.cwd)))
    return any(filters_titles(call.runner, stage.argv) for call in calls)
