"""Works out a Python project's check from its files."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from raebyesd.checks.interpreters import can_import, interpreter, path_python, project_venv, text_of
from raebyesd.checks.makefile import Recipe, recipe_in
from raebyesd.checks.model import Check
from raebyesd.checks.project import Project
from raebyesd.checks.runners.python.dialects import DIALECTS
from raebyesd.checks.runners.python.launchers import Command, is_bare, split_command

_TEST_FILE = re.compile(r"(test.*|.*_test)\.py")
_HOLDS_TESTS = re.compile(r"^\s*(?:async )?def test|^class \w*Test|\bload_tests\b", re.MULTILINE)
_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
    "requirements.txt",
    "manage.py",
)
# A root with only a linter's settings is no project of its own.
_GOVERNS = re.compile(r"(?m)^\[(?:project|metadata|pytest|tool[.:](?:pytest|poetry|uv))\b")


def detect(project: Project) -> list[Check]:
    root, tests = project.root, _test_files(project)
    direct = _from_files(root, tests, interpreter(root))
    if check := _by_make(root, direct):
        return [check]
    packages = _packages(project, tests)
    if not packages:
        return [direct] if direct else []
    rest = {
        path: text for path, text in tests.items() if not path.startswith(tuple(f"{p}/" for p in packages))
    }
    outer = _from_files(root, rest, interpreter(root))
    if outer and outer.runner == "pytest":
        ignored = shlex.join(f"--ignore={folder}" for folder in packages)
        outer = replace(outer, command=f"{outer.command} {ignored}")
    return list(filter(None, [outer, *(_in_package(root, *each) for each in packages.items())]))


def _by_make(root: Path, direct: Check | None) -> Check | None:
    recipe = recipe_in(root)
    return _behind_make(recipe, direct, root) if recipe and not recipe.sealed else None


def _packages(project: Project, tests: dict[str, str]) -> dict[str, dict[str, str]]:
    """Below a root that is no Python project, the outermost folders that are one, with their tests."""
    if any(project.text(name) for name in ("setup.py", "conftest.py", "manage.py")) or any(
        _GOVERNS.search(project.text(name)) for name in _MANIFESTS
    ):
        return {}
    folders = {folder for name in _MANIFESTS for folder in project.folders_with(name)} - {"."}
    # `tests/requirements.txt` only lists what the root's tests need.
    folders = {folder for folder in folders if {"test", "tests"}.isdisjoint(folder.split("/"))}
    found: dict[str, dict[str, str]] = {}
    for path, text in tests.items():
        if folder := min((each for each in folders if path.startswith(f"{each}/")), default=None):
            found.setdefault(folder, {})[path.removeprefix(f"{folder}/")] = text
    return found


def _in_package(root: Path, folder: str, tests: dict[str, str]) -> Check | None:
    home, python = root / folder, interpreter(root / folder)
    if python == (path_python(),) and (venv := project_venv(root)):
        python = (os.path.relpath(f"{root / venv}/bin/python", home),)
    direct = _from_files(home, tests, python)
    check = _by_make(home, direct) or direct
    return replace(check, folder=folder) if check else None


def _check(runner: str, argv: Sequence[str], env: dict[str, str], aliases: Sequence[str] = ()) -> Check:
    fields = {"name": runner, "runner": runner, "command": shlex.join(argv), "env": env, "aliases": aliases}
    return msgspec.convert(fields, Check)


def _from_files(root: Path, tests: dict[str, str], python: tuple[str, ...]) -> Check | None:
    for name, runner in DIALECTS.items():
        arguments = runner.detect(root, tests)
        if arguments is not None:
            return _check(name, [*_launcher(name, root, python), *arguments], _source_path(root, python))
    return None


def _test_files(project: Project) -> dict[str, str]:
    named = (path for path in project.files if _TEST_FILE.fullmatch(os.path.basename(path)))
    return {path: text for path in named if _HOLDS_TESTS.search(text := project.text(path))}


def _launcher(runner: str, root: Path, python: tuple[str, ...]) -> tuple[str, ...]:
    programs = DIALECTS[runner].PROGRAMS
    # A runner may be installed on its own, as pipx does it.
    if (
        programs
        and len(python) == 1
        and shutil.which(programs[0])
        and not can_import(python[0], runner, root)
    ):
        return programs[:1]
    return (*python, "-m", runner)


def _source_path(root: Path, python: tuple[str, ...]) -> dict[str, str]:
    """A `src/` layout that is neither installed nor on pytest's own path cannot be imported."""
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
