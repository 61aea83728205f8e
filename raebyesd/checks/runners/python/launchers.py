"""The words of a command that start a test runner, as opposed to the runner's arguments."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raebyesd.checks.arguments import VENVS
from raebyesd.checks.interpreters import path_python, project_venv, venv_of
from raebyesd.checks.runners.python.dialects import DIALECTS

_PYTHON = re.compile(r"python[\d.]*")
MANAGERS = ("uv", "poetry", "pdm", "pipenv")
# Flags of a manager or of Python that change nothing about the tests.
_IDLE = frozenset({"--frozen", "--locked", "--no-sync", "--offline", "--quiet", "-q", "--", "-B", "-u"})
_NAMES_A_PACKAGE = ("--with", "--extra", "--group", "--from", "install", "add")


@dataclass(frozen=True)
class Command:
    runner: str
    launcher: tuple[str, ...]
    arguments: tuple[str, ...]

    @property
    def as_module(self) -> bool:
        return self.launcher[-2:-1] == ("-m",)


def split_command(argv: Sequence[str]) -> Command | None:
    for at, word in enumerate(argv):
        before = argv[at - 1] if at else ""
        for name, runner in DIALECTS.items():
            program = os.path.basename(word) in runner.PROGRAMS and before not in _NAMES_A_PACKAGE
            if program or (before, word) == ("-m", name):
                return Command(name, tuple(argv[: at + 1]), tuple(argv[at + 1 :]))
    return None


def is_ordinary(command: Command, own: Command | None, cwd: str, root: Path) -> bool:
    """Whether a caller means the project's runner, so that the check's launcher can stand in for theirs."""
    if own and command.launcher == own.launcher and cwd == ".":
        return True
    words = [word for word in command.launcher[: -2 if command.as_module else None] if word not in _IDLE]
    if words[1:2] == ["run"] and words[0] in MANAGERS:
        words = words[2:]
    if len(words) != 1:
        return False
    folder, name = os.path.split(words[0])
    own_words = own.launcher if own else ()
    usual = (
        "python",
        "python3",
        *(each for each in map(os.path.basename, own_words) if _PYTHON.fullmatch(each)),
    )
    if command.as_module and name not in usual:
        return False
    known = [f"{venv}/bin" for venv in VENVS if venv_of(f"{venv}/bin/{name}", root)]
    known += [os.path.dirname(word) for word in (*own_words, shutil.which(name) or "") if "/" in word]
    return not folder or os.path.realpath(root / cwd / folder) in {os.path.realpath(root / f) for f in known}


def launcher_for(runner: str, own: Command | None, root: Path) -> tuple[str, ...] | None:
    """How to start `runner` in the environment of a check that does not start it itself."""
    programs = DIALECTS[runner].PROGRAMS
    if own is None:
        venv = project_venv(root)
        python: tuple[str, ...] = (f"{venv}/bin/python" if venv else path_python(),)
    elif own.as_module:
        python = own.launcher[:-2]
    else:
        folder = os.path.dirname(own.launcher[-1])
        python = (*own.launcher[:-1], f"{folder}/python" if folder else path_python())
    if programs and len(python) == 1:
        folder = os.path.dirname(python[0])
        if not folder:
            return programs[:1] if shutil.which(programs[0]) else None
        if not (root / folder / programs[0]).exists():
            return None
    return (*python, "-m", runner)


def is_bare(command: Command) -> bool:
    """Whether it leaves the choice of an environment to PATH."""
    words = command.launcher[: -2 if command.as_module else None]
    return len(words) == 1 and "/" not in words[0]
