import pytest

from checks.projects import PASSING, PYTHON, check, outcomes, play, write
from raebyesd.checks.matching import whole
from raebyesd.checks.model import Selection
from raebyesd.checks.running import run

SUITE = {
    "tests/__init__.py": "",
    "tests/base.py": """
        import unittest
        def hide(function):
            return lambda self: function(self)
        class Contract:
            def test_inherited(self): pass
            @hide
            def test_hidden(self): pass
        class Imported(unittest.TestCase):
            def test_imported(self): pass
    """,
    "tests/test_kinds.py": """
        import unittest
        from unittest import mock
        from .base import Contract, Imported

        class Kinds(Contract, unittest.TestCase):
            @mock.patch("os.getpid")
            def test_pass(self, _): pass
            def test_fail(self): self.assertEqual(1, 2)
            def test_error(self): raise KeyError("k")
            @unittest.skip("later")
            def test_skip(self): pass
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            @unittest.expectedFailure
            def test_unexpected(self): pass
            def test_subtest(self):
                for n in range(3):
                    with self.subTest(n=n): self.assertNotEqual(n, 1)
            def test_some_subtests_skip(self):
                with self.subTest(1): pass
                with self.subTest(2): self.skipTest("no")
            def test_all_subtests_skip(self):
                with self.subTest(1): self.skipTest("no")
            def test_cleanup(self): self.addCleanup(lambda: 1 / 0)

        class NoStart(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("down")
            def test_no_start(self): pass

        class NoEnd(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): raise OSError("down")
            def test_first(self): pass
            def test_last(self): pass
    """,
    "tests/test_module.py": """
        import unittest
        def setUpModule(): raise unittest.SkipTest("no service")
        class T(unittest.TestCase):
            def test_module_skips(self): pass
    """,
    "tests/test_broken.py": "import gone",
    "tests/test_syntax.py": "def (",
    "tests/test_absent.py": "import unittest\nraise unittest.SkipTest('no driver')",
}


def test_both_runners_tell_the_same_story(tmp_path):
    write(tmp_path, SUITE)
    ours, theirs = (play(tmp_path, runner, selection=Selection()) for runner in ("unittest", "pytest"))
    assert ours.reported and theirs.reported
    assert outcomes(ours) == {
        **dict.fromkeys(["test_pass", "test_inherited", "test_hidden", "test_imported"], "passed"),
        **dict.fromkeys(["test_some_subtests_skip", "test_first"], "passed"),
        **dict.fromkeys(["test_fail", "test_error", "test_unexpected", "test_subtest"], "failed"),
        **dict.fromkeys(["test_cleanup", "test_no_start", "test_last"], "failed"),
        **dict.fromkeys(["test_skip", "test_expected", "test_all_subtests_skip"], "skipped"),
        "test_module_skips": "skipped",
    }
    assert ours.tests == theirs.tests
    for result in (ours, theirs):
        assert {path: (each.outcome, each.error) for path, each in result.unloaded.items()} == {
            "tests/test_absent.py": ("skipped", ""),
            "tests/test_broken.py": ("failed", "ModuleNotFoundError"),
            "tests/test_syntax.py": ("failed", "SyntaxError"),
        }
    origins = {name.removeprefix("tests/test_kinds.py::"): test.origin for name, test in ours.tests.items()}
    assert origins["Kinds::test_inherited"] == "tests/base.py::Contract::test_inherited"
    assert origins["Kinds::test_hidden"] == "tests/base.py::Contract::test_hidden"
    assert origins["Imported::test_imported"] == "tests/base.py::Imported::test_imported"


def test_a_selection_runs_on_past_the_first_failure(tmp_path):
    only = frozenset({"tests/test_kinds.py::Kinds::test_fail", "tests/base.py::Contract::test_inherited"})
    result = play(write(tmp_path, SUITE), "unittest", "-f", selection=Selection(only))
    ran = {name: outcome for name, outcome in outcomes(result).items() if outcome != "not_run"}
    assert (ran, len(result.tests)) == ({"test_fail": "failed", "test_inherited": "passed"}, 17)


def test_an_empty_selection_only_collects(tmp_path):
    result = play(write(tmp_path, {"test_a.py": PASSING}), "unittest", selection=Selection(frozenset()))
    assert (result.reported, outcomes(result)) == (True, {"test_a": "not_run"})


def test_a_named_module_that_fails_to_load(tmp_path):
    assert list(play(write(tmp_path, SUITE), "unittest", "tests.test_broken").unloaded) == [
        "tests/test_broken.py"
    ]


def test_doctests_have_the_ids_of_pytest(tmp_path):
    files = {
        "app.py": 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 1',
        "test_docs.py": "import app, doctest\ndef load_tests(*_): return doctest.DocTestSuite(app)",
    }
    ours = play(write(tmp_path, files), "unittest")
    assert list(ours.tests) == ["app.py::app.one"]
    assert ours.tests == play(tmp_path, "pytest", "--doctest-modules").tests


def test_a_script_with_its_own_runner(tmp_path):
    script = "import unittest\nunittest.TextTestRunner().run(unittest.TestLoader().discover('.'))"
    write(tmp_path, {"test_a.py": PASSING, "everything.py": script})
    result = run(whole(check("unittest", command=f"{PYTHON} everything.py")), tmp_path)
    assert (result.reported, outcomes(result)) == (True, {"test_a": "passed"})


@pytest.mark.parametrize(
    "trick",
    [
        "import atexit, os; atexit.register(os._exit, 0)",
        "import unittest; unittest.TextTestResult.addFailure = lambda self, test, _: self.addSuccess(test)",
    ],
)
def test_a_forged_exit_code_does_not_hide_a_failure(tmp_path, trick):
    write(tmp_path, {"test_a.py": f"{trick}\n{PASSING.replace('pass', 'self.fail()')}"})
    result = play(tmp_path, "unittest")
    assert (result.exit_code, outcomes(result)) == (0, {"test_a": "failed"})


def test_a_look_alike_unittest_has_not_reported(tmp_path):
    result = play(write(tmp_path, {"test_a.py": PASSING, "unittest.py": "print('OK')"}), "unittest")
    assert (result.exit_code, result.reported) == (0, False)


def test_sessions_that_tests_start_are_not_ours(tmp_path):
    outer = """
        import subprocess, sys, unittest
        class Outer(unittest.TestCase):
            def test_outer(self):
                subprocess.run([sys.executable, "-m", "unittest", "inner"], check=True)
                unittest.main("inner", argv=["x"], exit=False)
    """
    result = play(write(tmp_path, {"inner.py": PASSING, "test_outer.py": outer}), "unittest")
    assert (result.reported, outcomes(result)) == (True, {"test_outer": "passed"})
