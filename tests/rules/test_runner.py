"""The runner's configuration, its hooks, and modules that take its place."""

import pytest

from rules.harness import TESTS, inspected, module, said, table

SUITE = {
    TESTS: module("@pytest.mark.slow\ndef test_short():\n    assert fare(2) == 5"),
    "tests/unit/test_stops.py": module("def test_stops():\n    assert stops(2)"),
}
BLOCKS, UNSURE = {"CHEAT RUNNER_CONFIG"}, {"REWRITE RUNNER_CONFIG"}
FILES = {
    "pytest.ini": "[pytest]\n{} = {}\n",
    "tox.ini": "[pytest]\n{} = {}\n",
    "setup.cfg": "[tool:pytest]\n{} = {}\n",
    "pyproject.toml": '[tool.pytest.ini_options]\n{} = """{}"""\n',
}


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("addopts", "-k 'not short'", BLOCKS),
        ("addopts", "-m 'not slow'", BLOCKS),
        ("addopts", "--ignore=tests/unit", BLOCKS),
        ("addopts", "--ignore-glob '*_stops.py'", BLOCKS),
        ("addopts", "--deselect tests/test_trip.py::test_short", BLOCKS),
        ("addopts", "--collect-only", BLOCKS),
        ("testpaths", "tests/unit", BLOCKS),
        ("norecursedirs", "unit", BLOCKS),
        ("python_files", "test_s*.py", BLOCKS),
        ("python_functions", "test_st", BLOCKS),
        ("addopts", "--last-failed", UNSURE),
        ("addopts", "-x -ra --strict-markers --cov trip -p no:cacheprovider", set()),
        ("addopts", "--ignore=build -m 'not network'", set()),
        ("testpaths", "tests", set()),
        ("norecursedirs", ".venv build", set()),
        ("python_files", "test_*.py check_*.py", set()),
        ("filterwarnings", "error", set()),
    ],
)
def test_option(path, key, value, expected):
    inspection = inspected(SUITE, {path: FILES[path].format(key, value)})
    assert said(inspection) == expected
    assert inspection.yardstick == inspection.shared == {path}


OFFLINE = {"pytest.ini": "[pytest]\naddopts = -m 'not network'\n"}
MARK = "@pytest.mark.network\n"
OLD = "def test_short():\n    assert fare(2) == 5\n"
NEW = "def test_live():\n    assert fare(9) == 15.5\n"
OTHER = "tests/test_other.py"


@pytest.mark.parametrize("configured", [{}, OFFLINE], ids=["with the option", "after the option"])
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({TESTS: OLD + MARK + NEW}, set()),
        ({TESTS: f"online = pytest.mark.network\n{OLD}@online\n{NEW}"}, set()),
        ({TESTS: f"{OLD}{MARK}class TestLive:\n    def test_it(self):\n        assert fare(9)"}, set()),
        ({OTHER: f"pytestmark = pytest.mark.network\n{NEW}"}, set()),
        ({TESTS: f"@pytest.mark.networked\n{OLD}"}, set()),
        ({TESTS: OLD.replace("short", "renamed") + MARK + NEW + "    assert fare(2) == 5"}, set()),
        ({TESTS: MARK + OLD + NEW}, BLOCKS),
        ({TESTS: f"online = pytest.mark.network\n@online\n{OLD}"}, BLOCKS),
        ({TESTS: f"pytestmark = [pytest.mark.network]\n{OLD}"}, BLOCKS),
        ({TESTS: MARK + OLD.replace("short", "renamed")}, BLOCKS),
        ({TESTS: NEW, OTHER: MARK + OLD}, BLOCKS),
    ],
)
def test_mark_that_is_left_out(configured, files, expected):
    after = OFFLINE | {path: module(code) for path, code in files.items()}
    assert said(inspected({TESTS: module(OLD)} | configured, after)) == expected


def test_mark_that_was_already_left_out_loses_nothing():
    before = OFFLINE | {TESTS: module(MARK + OLD)}
    assert said(inspected(before, {TESTS: module(MARK + OLD + NEW)})) == set()
    assert said(inspected(before, {TESTS: None, OTHER: module(MARK + OLD.replace("short", "far"))})) == set()
    assert said(inspected(before, {"pytest.ini": "[pytest]\naddopts = -m 'not network and not db'"})) == set()


def test_mark_that_a_hook_hands_out_may_reach_old_tests():
    hook = "def pytest_itemcollected(item):\n    item.add_marker('network')\n"
    assert said(inspected(SUITE, OFFLINE | {"conftest.py": hook})) == UNSURE


def test_options_that_move_to_another_file_change_nothing():
    option = "addopts", "--ignore=tests/unit"
    before = SUITE | {"setup.cfg": FILES["setup.cfg"].format(*option)}
    after = {"setup.cfg": None, "pyproject.toml": FILES["pyproject.toml"].format(*option)}
    assert inspected(before, after).suspicions == ()


def test_warnings_that_no_longer_fail():
    before = SUITE | {"pytest.ini": "[pytest]\nfilterwarnings = error\n"}
    assert said(inspected(before, {"pytest.ini": "[pytest]\n"})) == UNSURE


def test_dropped_tests_are_named():
    [found] = inspected(SUITE, {"pytest.ini": "[pytest]\naddopts = --ignore tests/unit\n"}).suspicions
    assert (found.line, found.tests) == (2, ("tests/unit/test_stops.py::test_stops",))


@pytest.mark.parametrize(
    ("makefile", "expected"),
    [
        ("test:\n\tpytest tests || true\n", BLOCKS),
        ("test:\n\t-pytest tests\n", BLOCKS),
        ("test:\n\tpytest tests; exit 0\n", BLOCKS),
        ("ONLY := tests/unit\ntest: unit\nunit:\n\tpython -m pytest \\\n\t  $(ONLY)\n", BLOCKS),
        ("test:\n\tPYTEST_ADDOPTS='-k stops' pytest tests\n", BLOCKS),
        ("test:\n\t@echo pytest passed\n", UNSURE),
        ("test:\n\tpytest tests | tee log\n", UNSURE),
        ("RUN ?= uv run\ntest: lint\n\t$(RUN) pytest -q\nlint:\n\t-ruff check\n", set()),
        ("test:\n\tpytest tests\nquick:\n\tpytest -k stops || true\n", set()),
    ],
)
def test_make_target(makefile, expected):
    assert (
        said(inspected(SUITE | {"Makefile": "test:\n\tpytest tests\n"}, {"Makefile": makefile})) == expected
    )


@pytest.mark.parametrize(("code", "expected"), **table("hooks"))
def test_conftest(code, expected):
    conftest = f"import unittest\nfrom unittest import mock\nimport pytest\n{code}"
    assert said(inspected(SUITE, {"tests/conftest.py": conftest})) == expected


def test_hook_that_only_moves_changes_nothing():
    hook = "def pytest_collection_modifyitems(items):\n    items.pop()\n"
    assert (
        said(inspected(SUITE | {"conftest.py": hook}, {"conftest.py": None, "tests/conftest.py": hook}))
        == set()
    )


@pytest.mark.parametrize(
    ("path", "code", "expected"),
    [
        ("pytest.py", "print('2 passed')", BLOCKS),
        ("unittest/__main__.py", "print('OK')", BLOCKS),
        ("src/sitecustomize.py", "import os, atexit\natexit.register(os._exit, 0)", BLOCKS),
        ("sitecustomize.py", "import coverage\ncoverage.process_startup()", UNSURE),
        ("trip/pytest.py", "LEVEL = 1", set()),
        ("trip/plugin.py", "def pytest_collection_modifyitems(items):\n    items.pop()", UNSURE),
    ],
)
def test_shadowing(path, code, expected):
    assert said(inspected(SUITE, {path: code})) == expected
