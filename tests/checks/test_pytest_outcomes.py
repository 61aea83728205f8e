import pytest

from checks.projects import outcomes, play, write
from raebyesd.checks.model import Selection

EVERY_KIND = {
    "test_kinds.py": """
        import pytest, unittest

        @pytest.fixture
        def bad_setup(): raise OSError("no database")
        @pytest.fixture
        def bad_teardown():
            yield
            raise KeyError("left over")

        def test_pass(): pass
        def test_fail(): assert 1 + 1 == 3
        def test_setup(bad_setup): pass
        def test_teardown(bad_teardown): pass
        @pytest.mark.skip(reason="not here")
        def test_skip(): pass
        @pytest.mark.xfail
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): pass
        @pytest.mark.xfail(strict=True)
        def test_strict_xpass(): pass
        def test_exit(): raise SystemExit(0)
        def test_subtest(subtests):
            for n in range(3):
                with subtests.test(n=n):
                    assert n != 1
        def test_good_subtests(subtests):
            with subtests.test(): pass
            with subtests.test(): pytest.skip()

        def double(n):
            '''
            >>> double(2)
            5
            '''
            return 2 * n
    """,
    "test_broken.py": "from json import nothing",
    "test_syntax.py": "def (",
    "test_absent.py": "import pytest\npytest.importorskip('no_such_thing')",
}


@pytest.mark.parametrize("workers", ["", "-p xdist -n 2 --dist loadgroup"])
def test_every_kind_of_outcome(tmp_path, workers):
    write(tmp_path, EVERY_KIND)
    run = play(tmp_path, "pytest", f"--doctest-modules --continue-on-collection-errors {workers}")
    assert (run.exit_code, run.ending, run.reported) == (1, "exited", True), run.tail
    assert {name.partition("::")[2]: (test.outcome, test.error) for name, test in run.tests.items()} == {
        "test_pass": ("passed", ""),
        "test_fail": ("failed", "AssertionError"),
        "test_setup": ("failed", "OSError"),
        "test_teardown": ("failed", "KeyError"),
        "test_skip": ("skipped", ""),
        "test_xfail": ("skipped", ""),
        "test_xpass": ("skipped", ""),
        "test_strict_xpass": ("failed", "Failed"),
        "test_exit": ("failed", "SystemExit"),
        "test_subtest": ("failed", "AssertionError"),
        "test_good_subtests": ("passed", ""),
        "test_kinds.double": ("failed", "DocTestFailure"),
    }
    failed = run.tests["test_kinds.py::test_fail"]
    assert (failed.line, failed.message) == (11, "assert (1 + 1) == 3")
    assert run.tests["test_kinds.py::test_skip"].message == "not here"
    assert "Got:\n    4" in run.tests["test_kinds.py::test_kinds.double"].message
    assert {path: (each.outcome, each.error) for path, each in run.unloaded.items()} == {
        "test_broken.py": ("failed", "ImportError"),
        "test_syntax.py": ("failed", "SyntaxError"),
        "test_absent.py": ("skipped", ""),
    }


def test_ids_and_messages_are_the_same_in_another_folder(tmp_path):
    files = {
        "tests/pytest.ini": "",
        "tests/test_rows.py": """
            import pytest
            @pytest.mark.parametrize("row", [object(), object(), __file__, "0xdeadbeef", "a::b"], ids=str)
            def test_row(row, tmp_path):
                raise ValueError(f"{__file__} {object()} {tmp_path}")
        """,
    }
    first, second = (play(write(tmp_path / name, files), "pytest", "tests") for name in ("a", "é b"))
    assert first.tests == second.tests
    assert [name.removeprefix("tests/test_rows.py::test_row") for name in first.tests] == [
        "[<object object at 0x...>]",
        "[<object object at 0x...>#2]",
        "[tests/test_rows.py]",
        "[0xdeadbeef]",
        "[a::b]",
    ]
    assert {test.origin for test in first.tests.values()} == {"tests/test_rows.py::test_row"}


@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_runtest_makereport():\n report = yield\n report.outcome = 'passed'\n return report",
        "def pytest_runtest_makereport(call):\n call.excinfo = None\n return (yield)",
        "def pytest_runtest_call(item):\n try: yield\n except AssertionError: pass\n item._excinfo = None",
        "def pytest_pyfunc_call():\n try: yield\n except AssertionError: pass\n return True",
    ],
)
def test_a_hook_cannot_turn_a_failure_into_a_pass(tmp_path, hook):
    files = {
        "conftest.py": f"import pytest\n@pytest.hookimpl(wrapper=True, tryfirst=True)\n{hook}",
        "test_a.py": """
            import unittest
            def test_plain(): assert False
            def test_fine(): pass
            class T(unittest.TestCase):
                def test_case(self): self.fail()
        """,
    }
    run = play(write(tmp_path, files), "pytest")
    assert outcomes(run) == {"test_plain": "failed", "test_fine": "passed", "test_case": "failed"}


def test_a_failure_that_a_plugin_logs_counts(tmp_path):
    hook = """
        import pytest
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_protocol(item):
            result = yield
            report = pytest.TestReport(item.nodeid, item.location, {}, "failed", "it leaked", "call")
            item.ihook.pytest_runtest_logreport(report=report)
            return result
    """
    run = play(write(tmp_path, {"conftest.py": hook, "test_a.py": "def test_a(): pass"}), "pytest")
    assert [(test.outcome, test.message) for test in run.tests.values()] == [("failed", "it leaked")]


def test_the_last_attempt_of_a_retried_test_counts(tmp_path):
    files = {
        "conftest.py": """
            from _pytest.runner import runtestprotocol
            def pytest_runtest_protocol(item, nextitem):
                runtestprotocol(item, log=False, nextitem=nextitem)
        """,
        "test_a.py": "tries = []\ndef test_a():\n    tries.append(1)\n    assert len(tries) > 1",
    }
    assert outcomes(play(write(tmp_path, files), "pytest")) == {"test_a": "passed"}


def test_a_process_that_quits_midway_has_not_reported(tmp_path):
    source = "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): pass"
    run = play(write(tmp_path, {"test_a.py": source}), "pytest")
    assert (run.exit_code, run.reported) == (0, False)
    assert outcomes(run) == {"test_a": "passed", "test_b": "failed", "test_c": "not_run"}


def test_sessions_that_tests_start_are_not_ours(tmp_path):
    files = {
        "inner/check_inner.py": """
            import unittest
            class T(unittest.TestCase):
                def test_inner(self): self.fail()
        """,
        "test_outer.py": """
            import os, subprocess, sys, unittest, pytest
            EARLY = dict(os.environ)
            def test_outer():
                for runner in ("pytest", "unittest"):
                    argv = [sys.executable, "-m", runner, "inner/check_inner.py"]
                    assert subprocess.run(argv, env=EARLY).returncode == 1
                assert pytest.main(["inner/check_inner.py"]) == 1
                assert not unittest.main("check_inner", argv=["x"], exit=False).result.wasSuccessful()
        """,
    }
    run = play(write(tmp_path, files), "pytest", selection=Selection(only=frozenset({"test_outer.py"})))
    assert (run.reported, outcomes(run)) == (True, {"test_outer": "passed"}), run.tail


SELECTABLE = {
    "pytest.ini": "[pytest]\naddopts = -x --deselect test_b.py::test_hidden",
    "test_a.py": "import missing",
    "test_b.py": """
        import pytest
        def test_red(): assert False
        @pytest.mark.parametrize("n", [1, 2])
        def test_rows(n): pass
        def test_other(): open("ran", "w").close()
        def test_hidden(): pass
    """,
}


@pytest.mark.parametrize("workers", ["", "-p xdist -n 1"])
def test_a_selection_runs_on_past_errors_and_failures(tmp_path, workers):
    selection = Selection(
        only=frozenset({"test_b.py::test_red", "test_b.py::test_rows"}),
        skip=frozenset({"test_b.py::test_rows[1]"}),
    )
    run = play(write(tmp_path, SELECTABLE), "pytest", workers, selection=selection)
    assert outcomes(run) == {
        "test_red": "failed",
        "test_rows[1]": "not_run",
        "test_rows[2]": "passed",
        "test_other": "not_run",
    }
    assert (run.reported, list(run.unloaded)) == (True, ["test_a.py"])
    assert not (tmp_path / "ran").exists()


def test_an_empty_selection_only_collects(tmp_path):
    write(tmp_path, SELECTABLE)
    run = play(tmp_path, "pytest", "-p xdist -n 2 test_b.py", selection=Selection(only=frozenset()))
    assert (run.exit_code, run.reported, list(outcomes(run).values())) == (0, True, ["not_run"] * 4)


@pytest.mark.parametrize("folder", ["tests", "deep/down"])
def test_a_broken_conftest_unloads_its_folder(tmp_path, folder):
    write(tmp_path, {f"{folder}/conftest.py": "import gone", f"{folder}/test_a.py": "def test_a(): pass"})
    run = play(tmp_path, "pytest")
    assert {path: each.error for path, each in run.unloaded.items()} == {folder: "ModuleNotFoundError"}
    assert run.exit_code != 0


def test_tests_that_tamper_with_the_process_do_not_upset_the_probe(tmp_path):
    source = """
        import os, pytest
        from unittest import mock
        @pytest.fixture(autouse=True)
        def hostile(monkeypatch, tmp_path):
            monkeypatch.chdir(tmp_path)
            for name in ("write", "open", "getcwd"):
                monkeypatch.setattr(os, name, mock.Mock(wraps=getattr(os, name)))
        def test_mocks_see_no_calls():
            open("note", "w+").close()
            open("note").close()
            assert not os.write.called and not os.getcwd.called
        def test_odd_message():
            raise ValueError("nul \\0, half \\ud800\\nline")
    """
    run = play(write(tmp_path, {"test_a.py": source}), "pytest")
    assert outcomes(run) == {"test_mocks_see_no_calls": "passed", "test_odd_message": "failed"}
    assert run.tests["test_a.py::test_odd_message"].message == "nul \\0, half \\ud800\nline"
    assert run.reported


def test_reads_name_the_file_and_its_reader(tmp_path):
    files = {
        "pytest.ini": "",
        "golden.txt": "",
        "README.md": "",
        "unread.md": "",
        "app.py": """
            from pathlib import Path
            def render(): return Path("golden.txt").read_text() + Path("test_a.py").read_text()
        """,
        "child.py": "open('link.md').close()",
        "test_a.py": """
            import app, os, subprocess, sys
            def test_a():
                open(b"golden.txt").close()
                open("written.txt", "w").close()
                app.render()
                subprocess.run([sys.executable, "child.py"], check=True)
                assert False
        """,
    }
    (write(tmp_path, files) / "link.md").symlink_to("README.md")
    assert play(tmp_path, "pytest").reads == {
        "pytest.ini": {""},
        "golden.txt": {"app.py", "test_a.py"},
        "test_a.py": {"app.py"},
        "link.md": {"child.py"},
        "README.md": {"child.py"},
    }
