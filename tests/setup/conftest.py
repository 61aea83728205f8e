import os
import stat

import pytest

from support import SHOP

CONF = '[[check]]\nname = "tests"\ncommand = "pytest"\nrunner = "pytest"\n'


@pytest.fixture
def repo(new_project, monkeypatch):
    """Committed, and not set up. This process has its environment, so that it can plan here."""
    project = new_project({**SHOP, ".raebyes/raebyes.conf": CONF})
    project.env.pop("RAEBYES_GATE", None)
    project.commit()
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    project.root = project.root.resolve()
    return project


@pytest.fixture
def snapshot():
    """Every file, link and folder of a worktree, with git's hooks."""

    def take(root):
        found = {}
        for each in root.rglob("*"):
            path, mode = str(each.relative_to(root)), each.lstat().st_mode
            if not path.startswith(".git/") or path.startswith(
                (".git/hooks", ".git/info", ".git/raebyes-init")
            ):
                link = each.readlink() if stat.S_ISLNK(mode) else None
                found[path] = mode, link or (stat.S_ISREG(mode) and each.read_bytes())
        return found

    return take


@pytest.fixture
def programs(tmp_path):
    """Writes shell scripts into a folder of their own, and returns it."""

    def write(**scripts):
        (tmp_path / "bin").mkdir(exist_ok=True)
        for name, script in scripts.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        return tmp_path / "bin"

    return write
