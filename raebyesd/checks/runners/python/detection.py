"""Works out a Python project's check from its files."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from raebyesd.checks.interpreters import can_import, interpreter, project_venv, text_of
from raebyesd.checks.makefile import Recipe, recipe_in
from raebyesd.checks.model import Check
from raebyesd.checks.project import Project
from raebyesd.checks.runners.python.dialects import DIALECTS
from raebyesd.checks.runners.python.launchers import Command, is_bare, split_command

_TEST_FILE = re.compile(r"(test.*|.*_test)\.py")
_HOLDS_TESTS = re.compile(r"^\s*(?:async )?def test|^class \w*Test|\bload_tests\b", re.MULTILINE)


def detect(project: Project) -> list[Check]:
    root, direct = project.root, _from_files(project)
    recipe = recipe_in(root)
    check = (recipe and not recipe.sealed and _behind_make(recipe, direct, root)) or direct
    return [check] if check else []


def _check(runner: str, argv: Sequence[str], env: dict[str, str], aliases: Sequence[str] = ()) -> Check:
    fields = {"name": runner, "runner": runner, "command": shlex.join(argv), "env": env, "aliases": aliases}
    return msgspec.convert(fields, Check)


def _from_files(project: Project) -> Check | None:
    root, tests = project.root, _test_files(project)
    for name, runner in DIALECTS.items():
        arguments = runner.detect(root, tests)
        if arguments is not None:
            return _check(name, [*_launcher(name, root), *arguments], _source_path(root))
    return None


def _test_files(project: Project) -> dict[str, str]:
    named = (path for path in project.files if _TEST_FILE.fullmatch(os.path.basename(path)))
    return {path: text for path in named if _HOLDS_TESTS.search(text := project.text(path))}


def _launcher(runner: str, root: Path) -> tuple[str, ...]:
    python, programs = interpreter(root), DIALECTS[runner].PROGRAMS
    # A runner may be installed on its own, as pipx does it.
    if (
        programs
        and len(python) == 1
        and shutil.which(programs[0])
        and not can_import(python[0], runner, root)
    ):
        return programs[:1]
    return (*python, "-m", runner)


def _source_path(root: Path) -> dict[str, str]:
    """A `src/` layout that is neither installed nor on pytest's own path cannot be imported."""
    python = interpreter(root)
    modules = [file.parent.name for file in sorted(root.glob("src/*/__init__.py"))]
    modules += [file.stem for file in sorted(root.glob("src/*.py"))]
    settings = "".join(
        text_of(root / name) for name in ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
    )
    if not modules or len(python) > 1 or "__init__" in modules or re.search(r"(?m)^pythonpath\b", settings):
        return {}
    return {} if can_import(python[0], modules[0], root) else {"PYTHONPATH": "src"}


def _behind_make(recipe: Recipe, direct: Check | None, root: Path) -> Check | None:
    target, plain = recipe.target, recipe.plain
    if plain and (command := split_command(plain[1])):
        argv = [*_in_project(command, root), *command.arguments]
        return _check(command.runner, argv, plain[0], [f"make {target}"])
    if recipe.tools and direct:
        return None  # the other languages have checks of their own
    named = next(filter(None, (split_command(step.split()) for step in recipe.steps)), None)
    # `make check` is as often a linter.
    runner = named.runner if named else direct.runner if direct and target != "check" else None
    return _check(runner, ["make", target], {}) if runner else None


def _in_project(command: Command, root: Path) -> tuple[str, ...]:
    """A Makefile that names a bare program expects the project's environment to be active."""
    venv = project_venv(root)
    if venv and is_bare(command) and (root / venv / "bin" / command.launcher[0]).exists():
        return (f"{venv}/bin/{command.launcher[0]}", *command.launcher[1:])
    return command.launcher
