import shlex

import pytest

from checks.projects import write
from raebyesd.checks.matching import match
from raebyesd.checks.model import Check

PYTHON = ".venv/bin/python"


@pytest.fixture
def root(tmp_path):
    names = [
        ".venv/pyvenv.cfg",
        PYTHON,
        ".venv/bin/pytest",
        "bin/pytest",
        "tests/test_a.py",
        "slow/test_b.py",
    ]
    return write(tmp_path, dict.fromkeys(names, ""))


def matched(root, own, asked, cwd="."):
    """What the daemon would run, and its extent."""
    commands = [own] if isinstance(own, str) else own
    checks = [
        Check(
            name=each,
            command=each,
            runner="unittest" if "unittest" in each else "pytest",
            aliases=("make test",),
        )
        for each in commands
    ]
    found = match(checks, shlex.split(asked), cwd, root)
    return found and (shlex.join(found.argv).removeprefix(f"{PYTHON} -m "), found.extent)


@pytest.mark.parametrize(
    ("asked", "ran", "extent"),
    [
        ("pytest -q", "pytest -q", "whole"),
        ("pytest -xvs --tb short -rA -n2", "pytest -x -v -s --tb=short -r A -n 2", "whole"),
        ("python -m pytest -v", "pytest -v", "whole"),
        ("./.venv/bin/pytest", "pytest", "whole"),
        ("uv run --frozen pytest", "pytest", "whole"),
        ("poetry run python3 -B -m pytest", "pytest", "whole"),
        ("pytest --cov --cov-report term-missing", "pytest --cov --cov-report=term-missing", "whole"),
        ("pytest -k 'one or two'", "pytest -k 'one or two'", "narrowed"),
        ("pytest -qm slow", "pytest -q -m slow", "narrowed"),
        ("pytest -q ./tests/test_a.py::test_x", "pytest tests/test_a.py::test_x -q", "narrowed"),
        ("pytest --deselect tests/test_a.py", "pytest --deselect=tests/test_a.py", "narrowed"),
        ("pytest --lf", "pytest --lf", "narrowed"),
        ("make test", "make test", "unknown"),
        ("python -m unittest -v", "unittest -v", "unknown"),
    ],
)
def test_ways_to_run_pytest(root, asked, ran, extent):
    assert matched(root, f"{PYTHON} -m pytest", asked) == (ran, extent)


@pytest.mark.parametrize(
    "asked",
    [
        *("", "true", "echo pytest", "bin/pytest", "./python -m pytest", "sh -c pytest", "make test -i"),
        *("python -O -m pytest", "python2.7 -m pytest", "uv run --with evil pytest", "env X=1 pytest"),
        *(
            "pytest -p evil",
            "pytest -qpevil",
            "pytest -c other.ini",
            "pytest -o addopts=",
            "pytest -W ignore",
        ),
        *(
            "pytest --rootdir=/",
            "pytest --noconftest",
            "pytest --pdb",
            "pytest --collect-only",
            "pytest --co",
        ),
        *("pytest --help", "pytest --setup-only", "pytest --assert=plain", "pytest --noconf", "pytest -k"),
        *("pytest @arguments", "pytest ../other", "pytest .venv/evil.py", "pytest -k -p evil"),
        *("pytest --basetemp=/", "pytest --junitxml=/x", "pytest --cov-report=xml:/x", "pytest -- -pevil"),
        *("python -m unittest os.abort", "python -m unittest -h", "python -m unittest discover -s .."),
    ],
)
def test_commands_that_open_no_gate(root, asked):
    assert matched(root, f"{PYTHON} -m pytest", asked) is None


def test_a_value_cannot_smuggle_in_a_file_of_arguments(root):
    assert matched(root, "pytest", "pytest -k @more") == ("pytest -k@more", "narrowed")


def test_the_checks_own_arguments_stay(root):
    own = "direnv exec . pytest tests -p plug --db test -q"
    assert matched(root, own, "pytest -q -p plug") == (own, "whole")
    assert matched(root, own, "pytest tests/ -x") == (f"{own} -x", "whole")
    assert matched(root, own, "pytest slow") == ("direnv exec . pytest slow -p plug --db=test -q", "narrowed")


def test_from_another_folder(root):
    assert matched(root, "pytest", "pytest", "tests") == ("pytest tests", "narrowed")
    assert matched(root, "pytest", "../.venv/bin/pytest test_a.py", "tests")[0] == "pytest tests/test_a.py"
    assert matched(root, "pytest", "make test", "tests") is None
    assert matched(root, "pytest", "pytest", "..") is None


@pytest.mark.parametrize(
    ("asked", "ran", "extent"),
    [
        ("python -m unittest -v", "unittest discover -s tests -v", "whole"),
        ("python3 -m unittest discover tests/ -p 'test*.py'", "unittest discover -s tests", "whole"),
        ("python -m unittest -k one", "unittest discover -s tests -k one", "narrowed"),
        ("python -m unittest tests.test_a.T -f", "unittest -f tests.test_a.T", "narrowed"),
        ("python -m unittest discover -s slow", "unittest discover -s slow", "unknown"),
        ("pytest -q", "pytest -q", "unknown"),
        ("pytest -k one", "pytest -k one", "narrowed"),
    ],
)
def test_ways_to_run_unittest(root, asked, ran, extent):
    assert matched(root, f"{PYTHON} -m unittest discover -s tests", asked) == (ran, extent)


def test_a_runner_that_the_environment_lacks_is_left_to_the_caller(root):
    (root / ".venv/bin/pytest").unlink()
    assert matched(root, f"{PYTHON} -m unittest", "pytest") is None


def test_a_check_behind_make(root):
    assert matched(root, "make test", "make test") == ("make test", "whole")
    assert matched(root, "make test", "pytest -q") == ("pytest -q", "unknown")


def test_the_closest_of_several_checks(root):
    both = ["pytest tests -q", "pytest slow -x"]
    assert matched(root, both, "pytest slow") == ("pytest slow -x", "whole")
    assert matched(root, both, "pytest slow/test_b.py") == ("pytest slow/test_b.py -x", "narrowed")
    assert matched(root, both, "pytest") is None


def test_a_plain_command_matches_only_itself(root):
    checks = [Check(name="lint", command="ruff check .", runner="command")]
    assert match(checks, ["ruff", "check", "."], ".", root).extent == "whole"
    assert match(checks, ["ruff", "check", ".", "--exit-zero"], ".", root) is None
    assert match(checks, ["pytest"], ".", root) is None
