import os
import sys
from pathlib import Path

import pytest

from checks.projects import LEAN, PASSING, make_venv, need, write
from raebyesd.checks.detect import detect
from raebyesd.checks.matching import whole
from raebyesd.checks.running import run

PLAIN = "def test_a(): pass"


@pytest.fixture(autouse=True)
def _our_python_first(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name, value in LEAN.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/test_a.py": PLAIN}, "pytest"),
        ({"tests.py": PLAIN}, "pytest tests.py"),
        ({"test_a.py": PASSING, "pyproject.toml": "[tool.pytest.ini_options]"}, "pytest"),
        ({"test_a.py": f"import app\n{PLAIN}", "src/app/__init__.py": ""}, "pytest"),
        ({"tests/test_a.py": PASSING, "tests/__init__.py": ""}, "unittest"),
        ({"tests/test_a.py": PASSING}, "unittest discover -s tests"),
        ({"a_test.py": PASSING}, "unittest discover -p '*_test.py'"),
        ({"src/app/__init__.py": "", "src/app/test_a.py": PASSING}, "unittest discover -s src"),
    ],
)
def test_the_detected_command_runs_the_tests(tmp_path, files, command):
    (check,) = detect(write(tmp_path, files))
    assert check.command == f"python3 -m {command}"
    result = run(whole(check), tmp_path)
    assert [test.outcome for test in result.tests.values()] == ["passed"], result.tail


def test_no_tests(tmp_path):
    files = {
        "pyproject.toml": "[tool.pytest.ini_options",
        "testing.py": "def helper(): pass",
        "env/pyvenv.cfg": "",
        "env/lib/test_a.py": PLAIN,
        "node_modules/x/test_a.py": PLAIN,
        "Makefile": "check:\n\t./lint.sh",
    }
    assert detect(write(tmp_path, files)) == []


def test_the_projects_environment_comes_first(tmp_path):
    make_venv(tmp_path / "venv", with_pytest=True)
    write(tmp_path, {"test_a.py": f"open('ran', 'w')\n{PLAIN}", "uv.lock": ""})
    assert detect(tmp_path)[0].command == "venv/bin/python -m pytest"
    write(tmp_path, {"Makefile": "test:\n\tpytest -q"})
    assert detect(tmp_path)[0].command == "venv/bin/pytest -q"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("files", "launcher"),
    [
        ({"uv.lock": ""}, "uv run"),
        ({"uv.lock": "", "pyproject.toml": "[dependency-groups]\nqa = ['pytest']"}, "uv run --group qa"),
        ({"poetry.lock": ""}, "poetry run"),
    ],
)
def test_a_project_manager(tmp_path, files, launcher):
    need(launcher.split()[0])
    assert detect(write(tmp_path, {"test_a.py": PLAIN, **files}))[0].command == f"{launcher} python -m pytest"


@pytest.mark.parametrize(
    ("makefile", "command", "env"),
    [
        ("test:\n\t@pytest -q  # all", "pytest -q", {}),
        ("PY ?= python3\ntest:\n\t$(PY) -m unittest \\\n\t  -v $(ARGS)", "python3 -m unittest -v", {}),
        ("test:\n\tPYTHONPATH=src:$$PYTHONPATH A='b c' pytest", "pytest", {"PYTHONPATH": "src", "A": "b c"}),
        ("export PYTHONPATH := $(CURDIR)/src\ntest: ; pytest", "pytest", {"PYTHONPATH": "./src"}),
        ("test: lint unit\nlint:\n\truff check .\nunit:\n\tuv sync && uv run pytest", "uv run pytest", {}),
        ("test: .venv\n\tpytest\n.venv:\n\tpython3 -m venv $@\n\t.venv/bin/pip install -e .", "pytest", {}),
        ("test:\n\tcoverage run -m pytest\n\tcoverage report", "coverage run -m pytest", {}),
    ],
)
def test_make_is_resolved(tmp_path, makefile, command, env):
    (check,) = detect(write(tmp_path, {"test_a.py": PLAIN, "Makefile": makefile}))
    assert (check.command, check.env, check.aliases) == (command, env, ("make test",))


@pytest.mark.parametrize(
    "makefile",
    [
        "test:\n\t./generate.sh\n\tpytest",
        "test:\n\tcd sub && pytest",
        "test:\n\tpytest $(shell touch ran)",
        "test:\n\tpytest tests/*.py",
        "ifdef CI\nFLAGS = -x\nendif\ntest:\n\tpytest $(FLAGS)",
        "include more.mk\ntest:\n\tpytest $(FLAGS)",
        "test: export A = b\ntest:\n\tpytest",
        "A = $(A) $(A)\ntest: test\n\tpytest $(A)",
        "test:\n\t./run-tests.sh",
    ],
)
def test_make_stays_when_only_make_knows(tmp_path, makefile):
    (check,) = detect(write(tmp_path, {"test_a.py": PLAIN, "Makefile": makefile}))
    assert (check.command, check.runner, check.aliases) == ("make test", "pytest", ())
    assert not (tmp_path / "ran").exists()


def test_tox_is_passed_over(tmp_path):
    (check,) = detect(write(tmp_path, {"test_a.py": PLAIN, "Makefile": "test:\n\ttox"}))
    assert (check.command, check.aliases) == ("python3 -m pytest", ())


GO = {"go.mod": "module a", "a_test.go": "package a"}
RUST = {"Cargo.toml": "[package]", "src/lib.rs": "#[test] fn a() {}"}


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def test_every_language_and_package_gets_a_check(tmp_path):
    files = {"test_a.py": PLAIN, "Makefile": "test:\n\tpytest\n\tgo test ./...", "tool/go.mod": "", **GO}
    for folder in ("api", "vendor/x", "api/testdata/x", "tests/fixtures/x", "node_modules/x", ".cache/x"):
        files |= inside(folder, GO | RUST)
    assert [(check.name, check.folder, check.command) for check in detect(write(tmp_path, files))] == [
        ("pytest", ".", "python3 -m pytest"),
        ("go", ".", "go test ./..."),
        ("go:api", "api", "go test ./..."),
        ("cargo:api", "api", "cargo test"),
    ]


@pytest.mark.parametrize(
    ("files", "recipe", "expected"),
    [
        (GO, "go vet ./...\n\tgo test -tags db ./...", ("go", "go test -tags db ./...", ("make test",))),
        (GO, "go generate ./...\n\tgo test ./...", ("go", "make test", ())),
        (GO, "./test.sh", ("go", "go test ./...", ("make test",))),
        (GO, "docker run x go test ./...", ("go", "go test ./...", ())),
        (RUST, "cargo clippy && cargo test --lib", ("cargo", "cargo test --lib", ("make test",))),
        ({}, "./build/tests", ("command", "make test", ())),
    ],
)
def test_make_in_other_languages(tmp_path, files, recipe, expected):
    (check,) = detect(write(tmp_path, {**files, "Makefile": f"test:\n\t{recipe}"}))
    assert (check.runner, check.command, check.aliases) == expected


def test_an_unknown_runner_goes_by_its_exit_code(tmp_path):
    (check,) = detect(write(tmp_path, {"pom.xml": "<project/>"}))
    assert (check.runner, check.command) == ("command", "mvn test")


def test_each_python_package_below_the_root_runs_in_its_own_environment(tmp_path):
    make_venv(tmp_path / ".venv", with_pytest=True)
    make_venv(tmp_path / "api/.venv", with_pytest=True)
    package = {"pyproject.toml": "", "src/app.py": "", "tests/test_a.py": f"import app\n{PLAIN}"}
    files = {"pyproject.toml": "[tool.ruff]", "tests/test_b.py": PLAIN, "tests/requirements.txt": ""}
    checks = detect(write(tmp_path, files | inside("api", package) | inside("libs/a b", package)))
    assert [(check.name, check.command) for check in checks] == [
        ("pytest", ".venv/bin/python -m pytest --ignore=api '--ignore=libs/a b'"),
        ("pytest:api", ".venv/bin/python -m pytest"),
        ("pytest:libs/a b", "../../.venv/bin/python -m pytest"),
    ]
    results = [each for check in checks for each in run(whole(check), tmp_path).tests.values()]
    assert [(each.id.partition("/")[0], each.outcome) for each in results] == [
        (folder, "passed") for folder in ("tests", "api", "libs")
    ]
    write(tmp_path, {"pyproject.toml": "[tool.pytest.ini_options]"})
    assert [check.name for check in detect(tmp_path)] == ["pytest"]
