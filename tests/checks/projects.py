"""Small real projects for the tests of checks."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from textwrap import dedent

import pytest
import tomlkit

from raebyesd.checks.matching import whole
from raebyesd.checks.model import Check, Run
from raebyesd.checks.running import run

PYTHON = shlex.quote(sys.executable)
# Hypothesis alone would double the start-up of every run.
LEAN = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
PASSING = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"


def write(root: Path, files: dict[str, str]) -> Path:
    root.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(dedent(text).lstrip("\n"))
    return root


def check(runner: str, arguments: str = "", *, python: str = PYTHON, **fields) -> Check:
    fields.setdefault("command", f"{python} -m {runner} {arguments}")
    return Check(name=runner, runner=runner, env={**LEAN, **fields.pop("env", {})}, **fields)


def conf(**fields) -> str:
    """One `[[check]]`, by default a lean pytest."""
    defaults = {"name": "tests", "command": "pytest", "runner": "pytest", "env": LEAN}
    return tomlkit.dumps({"check": [defaults | fields]})


def play(root: Path, runner: str, arguments: str = "", **options) -> Run:
    return run(whole(check(runner, arguments)), root, **options)


def outcomes(result: Run) -> dict[str, str]:
    """By the last part of each id."""
    return {name.rpartition("::")[2]: test.outcome for name, test in result.tests.items()}


def make_venv(folder: Path, *, with_pytest: bool = False) -> Path:
    """Returns its site-packages. With pytest it borrows our own packages, so nothing is downloaded."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    if with_pytest:
        (packages / "zz_borrowed.pth").write_text(sysconfig.get_path("purelib"))
        (folder / "bin/pytest").write_text(f"#!/bin/sh\nexec '{folder}/bin/python' -m pytest \"$@\"\n")
        (folder / "bin/pytest").chmod(0o755)
    return packages


def need(program: str) -> None:
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
