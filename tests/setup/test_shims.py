"""The shims, first among programs that only say how they were called, then with pytest and the daemon."""

import os
import subprocess

import pytest

from raebyesd.checks.model import Check
from raebyesd.setup import shims
from raebyesd.setup.draft import Draft

CHECKS = [
    Check(name="py", command="uv run pytest", runner="pytest", aliases=("make test",)),
    Check(name="go", command="go test ./...", runner="go"),
    Check(name="rs", command="cargo test", runner="cargo"),
    Check(name="js", command="node --test", runner="node"),
    Check(name="ts", command="npx vitest run", runner="vitest"),
    Check(name="odd", command="make 'a $(b) *'", runner="command"),
]
TOOLS = ("pytest", "python", "uv", "make", "go", "cargo", "node", "npm", "pnpm", "npx")


@pytest.fixture
def shell(tmp_path, programs, monkeypatch):
    tools = programs(**{name: f'echo {name} "$@"; exit 3' for name in (*TOOLS, "raebyes")})
    monkeypatch.setenv("PATH", str(tools))
    draft = Draft(tmp_path.resolve() / "my shop")
    shims.add(draft, CHECKS)
    draft.write()
    (tmp_path / "alias").symlink_to(draft.root / shims.FOLDER)

    def run(line):
        env = {"PATH": f"{draft.root / shims.FOLDER}:{tmp_path / 'alias'}:{tools}"}
        done = subprocess.run(["/bin/sh", "-c", line], env=env, capture_output=True, text=True, timeout=60)
        return done.stdout.strip(), done.returncode

    return run


@pytest.mark.parametrize(
    "line",
    [
        *("pytest", "pytest -q", "python -m pytest -x", "uv run pytest", "make test", "go test -v ."),
        *("cargo test", "node --test", "npm test", "pnpm run test", "npx vitest run"),
    ],
)
def test_a_test_run_goes_through_exec(shell, line):
    assert shell(line) == (f"raebyes exec --shim -- {line}", 3)


@pytest.mark.parametrize(
    "line", ["python", "python app.py", "make", "make test-docs", "make a b c", "go build", "npm install"]
)
def test_anything_else_passes_straight_through(shell, line):
    assert shell(line) == (line, 3)


def test_the_plain_tool_runs_inside_a_check_and_without_raebyes(shell, programs):
    assert shell("RAEBYES_INSIDE=/a pytest") == ("pytest", 3)
    (programs() / "raebyes").unlink()
    assert shell("pytest") == ("pytest", 3)


def test_a_missing_tool_is_not_found_and_does_not_loop(shell, programs):
    assert shell("command -v yarn")[0] == ""
    (programs() / "go").unlink()
    assert shell("go build") == ("", 127)


def test_a_real_run_earns_a_receipt_and_keeps_its_output_and_exit_code(new_project):
    project = new_project()
    project.env["PATH"] = f"{project.root / shims.FOLDER}{os.pathsep}{project.env['PATH']}"
    project.plant_bug()
    project.must("init", "--client", "universal")
    project.must("spawn")
    project.fix()
    done = project.run("env", "FAST=1", "pytest", "-q")
    assert done.returncode == 0 and "lack your FAST" in done.stderr
    done = project.run("pytest", "-q")
    assert "3 passed" in done.stdout and "RAEBYES" not in done.stdout and "RAEBYES_PROOF" in done.stderr
    report = project.verify()
    assert report["verdict"] == "verified", report["findings"]
    project.end_daemon()
    project.plant_bug()
    done = project.run("pytest", "-q")
    assert (done.returncode, done.stderr) == (1, "") and "1 failed" in done.stdout
