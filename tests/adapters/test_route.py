"""The shell functions that send an agent's test runs through `raebyes exec`, in real shells."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from raebyes_adapters import claude_code

Shell = Callable[[str], str]


@pytest.fixture(params=["bash", "zsh"])
def shell(request: pytest.FixtureRequest, tmp_path: Path) -> Shell:
    """Runs a line as the client does. Every program in it only says how it was called."""
    program = shutil.which(request.param) or pytest.skip(f"{request.param} is not installed")
    root = tmp_path.resolve() / "the person's project"
    (root / "sub").mkdir(parents=True)
    for folder in (tmp_path / "bin", root / ".venv/bin"):
        folder.mkdir(parents=True)
        for name in ("raebyes", "pytest", "python", "make", "uv", "go", "cargo", "npm", "npx", "node"):
            (folder / name).write_text(f'#!/bin/sh\necho {name} "$@"\nexit 3\n')
            (folder / name).chmod(0o755)

    def run(line: str) -> str:
        script = f"{claude_code.shell_setup(str(root))}: && eval {shlex.quote(line)}"
        env = {"PATH": f"{tmp_path}/bin:{os.defpath}", "HOME": str(tmp_path)}
        done = subprocess.run([program, "-c", script], cwd=root, env=env, capture_output=True, text=True)
        assert not done.stderr
        return done.stdout.strip()

    return run


@pytest.mark.parametrize(
    ("line", "routed"),
    [
        ("pytest", "pytest"),
        ("cd sub && pytest -q 2>&1 | tail -5", "pytest -q"),
        ("python -m pytest -k 'a or b'", "python -m pytest -k a or b"),
        ("python -m unittest", "python -m unittest"),
        (".venv/bin/python -m pytest", ".venv/bin/python -m pytest"),
        ('export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"; pytest', "pytest"),
        ("uv run pytest -x", "uv run pytest -x"),
        ("make test", "make test"),
        ("cd sub && go test ./...", "go test ./..."),
        ("cargo test --offline", "cargo test --offline"),
        ("npm run test -- a", "npm run test -- a"),
        ("npx vitest run", "npx vitest run"),
        ("node --test", "node --test"),
        ("set -eu; pytest", "pytest"),
    ],
)
def test_a_test_run_goes_through_exec(shell: Shell, line: str, routed: str) -> None:
    assert shell(line) == f"raebyes exec -- {routed}"


@pytest.mark.parametrize(
    ("line", "ran"),
    [
        ("UPDATE_SNAPSHOTS=1 pytest", "pytest"),
        ("export DATABASE=other; python -m pytest", "python -m pytest"),
        ("PATH=/other/venv/bin:$PATH; pytest", "pytest"),
        ("cd .. && pytest", "pytest"),
        ("python app.py # then python -m pytest", "python app.py"),
        ("sleep 9 & python -m pytest; kill $!", "python -m pytest"),
        ("make test-docs", "make test-docs"),
        ("go build # before cargo test", "go build"),
        ("npm run test:e2e", "npm run test:e2e"),
        ("GOFLAGS=-tags=db go test", "go test"),
        ("uv pip install pytest", "uv pip install pytest"),
    ],
)
def test_anything_else_runs_as_written(shell: Shell, line: str, ran: str) -> None:
    assert shell(line) == ran


def test_the_exit_code_is_passed_on(shell: Shell) -> None:
    assert shell("pytest >/dev/null; echo $?; A=1 pytest >/dev/null; echo $?").split() == ["3", "3"]


@pytest.mark.parametrize("asking", ["command -v", "which", "type"])
def test_a_line_that_looks_for_a_program_finds_the_program(shell: Shell, asking: str) -> None:
    assert shell(f"{asking} pytest").endswith("/bin/pytest")


def test_a_missing_script_is_no_error(tmp_path: Path) -> None:
    setup = claude_code.shell_setup(str(tmp_path)).replace("route.sh", "uninstalled.sh")
    done = subprocess.run(["bash", "-ec", f"{setup}echo ran"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("ran\n", "")
