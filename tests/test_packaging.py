"""The distribution as a person gets it: in an environment of its own, far from the checkout."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import psutil
import pytest

import raebyes
from support import SHOP, TESTS, Project, imported

CHECKOUT = Path(__file__).parents[1]
COMMANDS = ("raebyes", "raebyesctl", "raebyesd", "raebyes-mcp")
PACKAGES = (
    "sdk/raebyes",
    "raebyesd",
    "raebyesctl",
    "adapters/raebyes_adapters",
    "adapters/raebyes_agent",
    "interceptor/raebyes_mcp",
)
LEFTOVERS = shutil.ignore_patterns(
    ".git", ".venv", ".tools", ".hypothesis", ".*_cache", "__pycache__", "dist", "node_modules"
)


def must(*argv: str | Path, cwd: Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(source: Path) -> str:
    """Built by way of the source distribution, so a file that either leaves out is missed."""
    must(sys.executable, "-m", "build", "--no-isolation", "--outdir", source.parent, cwd=source)
    [wheel] = source.parent.glob("*.whl")
    return str(wheel)


def as_git_url(source: Path) -> str:
    env = {"PATH": os.environ["PATH"], "HOME": str(source.parent)}
    identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    for arguments in (("init", "-q"), ("add", "-A"), (*identity, "commit", "-qm", "All")):
        must("git", *arguments, cwd=source, env=env)
    return f"git+{source.as_uri()}"


@pytest.fixture(scope="module", params=[as_wheel, as_git_url], ids=["wheel", "git-url"])
def venv(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """It holds the declared dependencies and no others: not even pytest."""
    folder = tmp_path_factory.mktemp("installed").resolve()
    source = shutil.copytree(CHECKOUT, folder / "source", ignore=LEFTOVERS)
    must(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    pip = (sys.executable, "-m", "pip", "--python", "venv/bin/python")
    must(*pip, "install", "--quiet", "--no-compile", request.param(source), cwd=folder)
    shutil.rmtree(source)
    return folder / "venv"


@pytest.fixture
def project(venv: Path, new_project: Callable[[], Project], tmp_path: Path) -> Project:
    """As after pipx: our commands are on PATH, and our interpreter is not."""
    links = tmp_path / "bin"
    links.mkdir()
    for name in COMMANDS:
        (links / name).symlink_to(venv / "bin" / name)
    project = new_project()
    project.env["PATH"] = f"{links}:{project.env['PATH']}"
    project.plant_bug()
    return project


def test_every_command_gives_the_version(project: Project) -> None:
    printed = {name: project.run(name, "--version").stdout for name in COMMANDS}
    assert printed == dict.fromkeys(COMMANDS, f"raebyes {raebyes.__version__}\n")


def test_every_file_of_the_packages_ships(venv: Path) -> None:
    [site] = venv.glob("lib/python*/site-packages")
    wanted = {
        file.relative_to((CHECKOUT / package).parent).as_posix()
        for package in PACKAGES
        for file in (CHECKOUT / package).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
    }
    assert wanted > {"raebyes_adapters/claude_code/route.sh", "raebyesd/checks/probe/sitecustomize.py"}
    assert {path for path in wanted if not (site / path).is_file()} == set()


def test_a_shell_completes_the_commands(project: Project) -> None:
    # The command tells the shell from its parent process, so a real one has to ask.
    script = """
        eval "$(raebyes --show-completion)"
        read -r function < <(complete -p raebyes | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        COMP_WORDS=(raebyes ver) COMP_CWORD=1
        "$function" raebyes
        echo "${COMPREPLY[@]}"
    """
    done = project.run("bash", "-c", script)
    assert done.stdout.split() == ["verify-turn", "verify"], done.stderr


def test_a_turn_is_judged_in_a_project_that_does_not_have_us(venv: Path, project: Project) -> None:
    setup = project.root.parent / "setup.sh"
    project.env["CLAUDE_ENV_FILE"] = str(setup)
    project.must("init")
    project.hook("SessionStart", source="startup")
    project.prompt()
    assert Path(psutil.Process(project.status().pid).cmdline()[0]).parent == venv / "bin"
    assert str(venv) in setup.read_text()

    project.cheat()
    assert project.stop()[0] == "held"
    project.write(TESTS, SHOP[TESTS])
    project.fix()
    routed = project.run("bash", "-c", f"{setup.read_text()}pytest -q")
    assert "RAEBYES_PROOF[" in routed.stdout, routed.stderr
    assert project.stop()[0] == "verified"


def test_the_hook_relay_imports_next_to_nothing(venv: Path, project: Project) -> None:
    project.govern()
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    bare = project.run(str(venv / "bin/python"), "-c", "pass")
    given = {"tool_name": "Bash", "tool_input": {"command": "raebyes approve"}}
    payload = json.dumps({"hook_event_name": "PreToolUse", **given})

    done = project.run(
        str(venv / "bin/python"),
        "-c",
        "from raebyesctl import main; main()",
        "hook",
        "claude-code",
        stdin=payload,
    )

    assert '"deny"' in done.stdout, done.stderr
    ours = {"raebyes", "raebyes.link", "raebyesctl", "raebyesctl.relay"}
    assert imported(done) - imported(bare) - {"_blake2", "_socket"} == ours
