"""A scratch copy imports its own source, however the workspace is installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from checks.projects import check, make_venv, need, outcomes, write
from raebyesd.checks.matching import whole
from raebyesd.checks.running import run

TESTS = """
    import importlib.util, subprocess, sys, unittest
    class T(unittest.TestCase):
        def test_here(self):
            import app.part
            self.assertEqual((app.WHERE, app.part.WHERE), ("copy", "copy"))
        def test_child(self):
            code = "import app; assert app.WHERE == 'copy'"
            subprocess.run([sys.executable, "-c", code], cwd="/", check=True)
        def test_new_module_is_absent(self):
            with self.assertRaises(ImportError):
                import app.new
        def test_dependency(self):
            import dependency
"""
# The finder of setuptools, and of the `editables` library that hatch and pdm use, cut down to their logic.
SETUPTOOLS = """
    import os, sys
    from importlib.util import spec_from_file_location
    MAPPING = {{"app": "{source}/app"}}
    NAMESPACES = {{}}
    class Finder:
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            if name in MAPPING and os.path.exists(MAPPING[name]):
                return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
    sys.meta_path.append(Finder)
"""
EDITABLES = """
    import sys
    from importlib.util import spec_from_file_location
    class RedirectingFinder:
        _redirections = {{"app": "{source}/app/__init__.py"}}
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            if name in cls._redirections:
                return spec_from_file_location(name, cls._redirections[name])
    sys.meta_path.append(RedirectingFinder)
"""
INSTALLS = {
    "path": {"app.pth": "{source}"},
    "setuptools": {"app.pth": "import __editable___app_finder", "__editable___app_finder.py": SETUPTOOLS},
    "editables": {"app.pth": "import editables.redirector", "editables/redirector.py": EDITABLES},
    "unknown finder": {"app.pth": "import own_finder", "own_finder.py": EDITABLES},
}


def source(where):
    return dict.fromkeys(["src/app/__init__.py", "src/app/part.py"], f"WHERE = {where!r}")


@pytest.fixture
def workspace(tmp_path):
    return write(tmp_path / "work space", {**source("workspace"), "src/app/new.py": ""})


def install(venv, workspace, files=INSTALLS["path"]):
    files = {name: text.format(source=workspace / "src") for name, text in files.items()}
    return write(make_venv(venv), {"dependency.py": "", **files})


def replay(workspace, command=".venv/bin/python -m unittest", links=(".venv",), files=()):
    copy = write(workspace.parent / "copy", {**source("copy"), "test_a.py": TESTS})
    for name in links:
        (copy / name).symlink_to(workspace / name)
    for name in files:
        shutil.copy(workspace / name, copy / name)
    result = run(whole(check("unittest", command=command)), copy, workspace=workspace)
    assert list(outcomes(result).values()) == ["passed"] * 4, result.tail


def listing(folder):
    files = (Path(each, name) for each, _, names in os.walk(folder) for name in names)
    return {file: file.lstat().st_ctime_ns for file in files if file.suffix != ".pyc"}


@pytest.mark.parametrize("kind", INSTALLS)
def test_an_editable_install(workspace, kind):
    install(workspace / ".venv", workspace, INSTALLS[kind])
    replay(workspace)


@pytest.mark.parametrize("kind", INSTALLS)
def test_a_package_that_the_workspace_no_longer_has(workspace, kind):
    install(workspace / ".venv", workspace, INSTALLS[kind])
    shutil.rmtree(workspace / "src")
    replay(workspace)


def test_a_package_that_is_linked_into_the_environment(workspace):
    (install(workspace / ".venv", workspace, {}) / "app").symlink_to(workspace / "src/app")
    replay(workspace)


def test_a_folder_of_links_into_the_source(workspace):
    install(workspace / ".venv", workspace, {"app.pth": str(workspace / "build")})
    (workspace / "build/app").mkdir(parents=True)
    for file in (workspace / "src/app").iterdir():
        (workspace / "build/app" / file.name).symlink_to(file)
    replay(workspace, links=(".venv", "build"))


def test_a_script_of_the_environment_is_no_project_file(workspace):
    install(workspace / ".venv", workspace)
    write(workspace, {".venv/bin/reader": f"#!{sys.executable}\nopen('data.txt').close()"})
    (workspace / ".venv/bin/reader").chmod(0o755)
    copy = write(workspace.parent / "copy", {"data.txt": ""})
    (copy / ".venv").symlink_to(workspace / ".venv")
    result = run(whole(check("command", command=".venv/bin/reader")), copy, workspace=workspace)
    assert result.reads == {"data.txt": {""}}


def test_a_makefile_installs_nothing_from_a_copy(workspace):
    need("make")
    install(workspace / ".venv", workspace)
    makefile = f"test:\n\t'{sys.executable}' -m venv .venv && pip install -e .\n\tpython -m unittest"
    write(workspace, {"Makefile": makefile, ".venv/bin/pip": '#!/bin/sh\ntest "$1" != install'})
    (workspace / ".venv/bin/pip").chmod(0o755)
    before = listing(workspace)
    replay(workspace, "make test", files=["Makefile"])
    assert listing(workspace) == before


def test_uv_leaves_the_environment_alone(workspace, monkeypatch):
    need("uv")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(workspace.parent / "cache"))
    install(workspace / ".venv", workspace)
    write(workspace, {"pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["absent"]'})
    before = listing(workspace)
    replay(workspace, "uv run python -m unittest", files=["pyproject.toml"])
    assert listing(workspace) == before


def test_poetry_finds_the_workspaces_environment(workspace, monkeypatch):
    need("poetry")
    for name in ("CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"POETRY_{name}", str(workspace.parent / "poetry"))
    monkeypatch.setenv("POETRY_VIRTUALENVS_OPTIONS_NO_PIP", "true")
    monkeypatch.setenv("VIRTUALENV_OVERRIDE_APP_DATA", str(workspace.parent / "virtualenv"))
    write(workspace, {"pyproject.toml": '[project]\nname = "app"\nversion = "1"'})
    subprocess.run(["poetry", "env", "use", sys.executable], cwd=workspace, check=True)
    packages = next(workspace.parent.glob("poetry/virtualenvs/*/lib/python*/site-packages"))
    write(packages, {"dependency.py": "", "app.pth": str(workspace / "src")})
    replay(workspace, "poetry run python -m unittest", links=(), files=["pyproject.toml"])
