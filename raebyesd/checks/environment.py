"""The variables that a check runs with."""

from __future__ import annotations

import os
import shlex
import subprocess
from pathlib import Path

from raebyesd.checks.interpreters import project_venv, venv_of
from raebyesd.checks.makefile import is_make
from raebyesd.checks.model import Invocation
from raebyesd.checks.probe import ARMED
from raebyesd.confinement.cell import FREE, Cell

RUN_FOLDER = "raebyes-probe-"
# These find a project's environment by the project's path, which a scratch copy does not share.
_LOOKUPS = {"poetry": ("poetry.lock", ("env", "info", "--path")), "pipenv": ("Pipfile", ("--venv",))}


def environment(
    invocation: Invocation, root: Path, workspace: Path | None, cell: Cell = FREE
) -> dict[str, str]:
    env, home = {**os.environ, **invocation.check.env}, root / invocation.check.folder
    # The daemon may itself have been started by a check, and a process has room for one probe or shim.
    for name in {"PYTHONPATH", "PATH"} & env.keys():
        env[name] = os.pathsep.join(each for each in env[name].split(os.pathsep) if RUN_FOLDER not in each)
    # Bytecode kept elsewhere would escape the purge before a run.
    env.pop("PYTHONPYCACHEPREFIX", None)
    env.pop(ARMED, None)
    if "PYTHONPATH" in invocation.check.env:
        entries = invocation.check.env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(os.path.normpath(home / entry) for entry in entries)
    command = shlex.split(invocation.check.command)
    venv = project_venv(home) if is_make(command) else venv_of(command[0], home)
    if venv:
        _activate(env, home / venv)
    if workspace:
        _share_dependencies(env, invocation.argv, workspace / invocation.check.folder, cell)
    return env


def _activate(env: dict[str, str], venv: Path) -> None:
    """Tests that call the project's commands by name expect to find them."""
    env["VIRTUAL_ENV"] = str(venv.resolve())
    env["PATH"] = f"{venv.resolve() / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"


def _share_dependencies(env: dict[str, str], argv: tuple[str, ...], workspace: Path, cell: Cell) -> None:
    # Without an environment in the workspace, uv makes one in the copy, which harms nothing.
    if (workspace / env.get("UV_PROJECT_ENVIRONMENT", ".venv")).exists():
        env["UV_NO_SYNC"] = "1"
    for tool, (marker, question) in _LOOKUPS.items():
        named = next((word for word in argv if os.path.basename(word) == tool), None)
        if named or (is_make(argv) and (workspace / marker).exists()):
            venv = _ask([named or tool, *question], workspace, env, cell)
            if venv:
                _activate(env, venv)


def _ask(argv: list[str], workspace: Path, env: dict[str, str], cell: Cell) -> Path | None:
    """Confined, since the tool may load plugins from the project."""
    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    try:
        with cell.start(argv, workspace, env, stdout=subprocess.PIPE, **quiet) as tool:
            try:
                answer, _ = tool.communicate(timeout=60)
            finally:
                tool.kill()
    except (OSError, subprocess.TimeoutExpired):
        return None  # the run itself then fails, and shows why
    venv = Path(os.fsdecode(answer).strip())
    return venv if tool.returncode == 0 and venv.is_absolute() and venv.is_dir() else None
