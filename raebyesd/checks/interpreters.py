"""Finds the Python that a project's tests run under."""

from __future__ import annotations

import os
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import Any

from raebyesd.checks.arguments import VENVS

_FINDS = "import sys, importlib.util as u; sys.path[:1] = []; sys.exit(not u.find_spec(sys.argv[1]))"


def project_venv(root: Path) -> str | None:
    return next((name for name in VENVS if venv_of(f"{name}/bin/python", root)), None)


def venv_of(program: str, root: Path) -> str | None:
    """The virtual environment that a program's path lies in."""
    venv = os.path.dirname(os.path.dirname(program))
    return venv if venv and os.path.isfile(root / venv / "pyvenv.cfg") else None


def path_python() -> str:
    return "python" if shutil.which("python") and not shutil.which("python3") else "python3"


def interpreter(root: Path) -> tuple[str, ...]:
    """The words that start the project's Python, in a form that holds in any clone."""
    if venv := project_venv(root):
        return (f"{venv}/bin/python",)
    settings = toml_of(root / "pyproject.toml")
    if (root / "uv.lock").exists() and shutil.which("uv"):
        return ("uv", "run", *_uv_extra(settings), "python")
    if ((root / "poetry.lock").exists() or "poetry" in _table(settings, "tool")) and shutil.which("poetry"):
        return ("poetry", "run", "python")
    return (path_python(),)


def _uv_extra(settings: dict[str, Any]) -> tuple[str, ...]:
    """`uv run` installs the `dev` group, and pytest may be listed in another."""
    groups, extras = (
        _table(settings, "dependency-groups"),
        _table(settings, "project", "optional-dependencies"),
    )
    if "pytest" in str(groups.get("dev")):
        return ()
    options = (("--group", groups), ("--extra", extras))
    found = ((flag, name) for flag, lists in options for name in lists if "pytest" in str(lists[name]))
    return next(found, ())


def can_import(python: str, module: str, root: Path) -> bool:
    """Whether the module is installed. This finds it without importing it."""
    try:
        argv = [python, "-B", "-c", _FINDS, module]
        done = subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    except OSError:
        return ""


def toml_of(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(file))
    except tomllib.TOMLDecodeError:
        return {}


def _table(table: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}
