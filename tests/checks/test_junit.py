"""Any other runner: by its JUnit XML, or by its exit code."""

import os

import msgspec
import pytest

from checks.projects import LEAN, PYTHON, outcomes, write
from raebyesd.checks.matching import whole
from raebyesd.checks.model import Check
from raebyesd.checks.runners.junit import MOST_BYTES
from raebyesd.checks.running import run

GREEN = '<testsuite timestamp="2020-01-01T10:00:00.123"><testcase classname="T" name="a"/></testsuite>'


def play(root, command, **fields):
    check = Check(name="tests", command=command, runner="junit", report="out/*.xml", env=LEAN, **fields)
    return run(whole(check), root)


def test_a_real_runners_report(tmp_path):
    tests = """
        import pytest
        @pytest.mark.parametrize("n", [1, 2])
        def test_rows(n): assert n == 1, "wrong row"
        def test_skips(): pytest.skip("later")
        """
    command = f"{PYTHON} -m pytest --junitxml=out/r.xml -o junit_family=legacy"
    result = play(write(tmp_path, {"pkg/test_a.py": tests}), command, folder="pkg")
    assert outcomes(result) == {"test_rows[1]": "passed", "test_rows[2]": "failed", "test_skips": "skipped"}
    failure = result.tests["pkg/test_a.py::test_a::test_rows[2]"]
    assert (failure.origin, result.reported) == ("pkg/test_a.py::test_a::test_rows", True)
    assert "wrong row" in failure.message


def test_nested_suites_and_several_files(tmp_path):
    nested = """\ufeff<testsuites><testsuite name="outer"><testsuite name="café">
        <testcase name="b"><error type="java.io.IOException">disk</error></testcase>
        <testcase name="b"/><testcase name="c" status="notrun"/></testsuite></testsuite></testsuites>"""
    result = play(write(tmp_path, {"in/1.xml": GREEN, "in/2.xml": nested}), "cp -r in out")
    assert outcomes(result) == {"a": "passed", "b": "failed", "c": "skipped"}
    assert (result.tests["café::b"].error, result.tests["café::b"].message) == ("IOException", "disk")


@pytest.mark.parametrize("command", ["true", "touch out/r.xml", "cp -p old.xml out/new.xml"])
def test_an_old_report_does_not_count(tmp_path, command):
    write(tmp_path, {"out/r.xml": GREEN, "old.xml": GREEN})
    os.utime(tmp_path / "old.xml", (1e9, 1e9))
    result = play(tmp_path, command)
    assert (result.reported, result.tests) == (False, {})
    assert "no new file that matches out/*.xml" in result.tail


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>', "DOCTYPE"),
        (GREEN[:-5], "2.xml is not valid"),
        ('<?xml version="1.0" encoding="nonsense"?><testsuite/>', "2.xml is not valid"),
        ("<project/>", "holds no <testsuite>"),
    ],
)
def test_one_bad_file_voids_the_report(tmp_path, text, cause):
    result = play(write(tmp_path, {"in/1.xml": GREEN, "in/2.xml": text}), "cp -r in out")
    assert (result.reported, result.tests, cause in result.tail) == (False, {}, True)


def test_a_huge_report_is_refused(tmp_path):
    (tmp_path / "out").mkdir()
    result = play(tmp_path, f"dd if=/dev/null of=out/r.xml bs=1 seek={MOST_BYTES + 1}")
    assert (result.reported, "more than 64 MB" in result.tail) == (False, True)


@pytest.mark.parametrize(
    "fields", [{"report": ""}, {"report": "/r.xml"}, {"report": "a**.xml"}, {"folder": "a/../.."}]
)
def test_a_check_stays_inside_the_project(fields):
    with pytest.raises(msgspec.ValidationError, match=next(iter(fields))):
        msgspec.convert({"name": "a", "command": "a", "runner": "junit", "report": "r.xml", **fields}, Check)
