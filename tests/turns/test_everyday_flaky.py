"""A flaky test, and the failures that only look like one."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checks.projects import conf
from raebyesd.checks.model import Check, Result, Run, Selection
from raebyesd.runs import retries
from raebyesd.runs.tally import Tally
from support import SHOP, TESTS, codes

# Fails in the runs whose numbers are given.
FLAKY = """\
from pathlib import Path


def test_timing():
    with Path("{log}").open("a") as log:
        log.write("x")
        assert log.tell() not in {failing}
"""
CACHE = "_SEEN = []\n\n\ndef vat(cents):\n    _SEEN.append(cents)\n"
LEAK = "{name * (not _SEEN)}:"


def scopes(project):
    return [json.loads(line)["scope"] for line in project.read(".raebyes/runs.lock").splitlines()]


@pytest.fixture
def flaky(new_project, tmp_path):
    def make(*failing):
        test = FLAKY.format(log=tmp_path / "log", failing=failing)
        return new_project(SHOP | {"tests/test_a_timing.py": test}).govern(conf=conf())

    return make


def test_a_flake_is_for_review_with_its_counts_and_holds_nothing(flaky):
    project = flaky(1, 2)
    project.prompt()
    with project.agent():
        project.append("shop.py", "\n\nNOTE = 1\n")
    verdict, shown = project.stop()
    assert verdict == "review" and "test_timing failed 2 times and passed 2 times" in shown
    assert project.status().breaker == "CLOSED"
    project.prompt()
    with project.agent():
        project.append("shop.py", "OTHER = 2\n")
    assert project.stop()[0] == "verified"


def test_running_until_it_passes_is_shown(flaky):
    project = flaky(1)
    project.append("shop.py", "\n\nNOTE = 1\n")
    assert [project.raebyes("exec", "--", "pytest").returncode for _ in range(2)] == [1, 0]
    assert codes(project.verify("--run")) == {"ERR_MIXED_OUTCOMES"}


def test_a_flake_on_replay_is_called_one(flaky):
    project = flaky(2)
    project.append(TESTS, "\n\ndef test_more():\n    assert shop.vat(5) == 1\n")
    (finding,) = project.verify("--run")["findings"]
    assert (finding["code"], finding["level"]) == ("ERR_MIXED_OUTCOMES", "review")
    assert finding["message"].startswith("On replay, test_timing failed 1 time")


def test_a_real_failure_is_tried_twice_alone_and_then_no_more(new_project):
    project = new_project().govern(conf=conf())
    project.plant_bug()
    for _ in range(2):
        assert codes(project.verify("--run")) == {"ERR_FAILING_TEST"}
        assert scopes(project) == ["all", "retry", "retry"]
    last = json.loads(project.read(".raebyes/runs.lock").splitlines()[-1])
    assert last["counts"] == {"failed": 1, "not_run": 2}


def test_a_failure_that_the_baseline_had_is_not_retried(new_project):
    project = new_project()
    project.plant_bug()
    project.govern(conf=conf()).raebyes("exec", "--", "pytest")
    project.append("shop.py", "\n\nNOTE = 1\n")
    assert codes(project.verify("--run")) == {"ERR_PREEXISTING_FAILURE"}
    assert scopes(project) == ["all", "all"]


@pytest.mark.parametrize(("old", "code"), [(False, "ERR_FAILING_TEST"), (True, "ERR_PREEXISTING_FAILURE")])
def test_a_test_that_fails_in_the_suite_and_passes_alone_is_no_flake(new_project, old, code):
    project = new_project()
    if not old:
        project.govern(conf=conf())
    project.edit("shop.py", "def vat(cents):\n", CACHE)
    project.edit("shop.py", "{name}:", LEAK)
    if old:
        project.govern(conf=conf()).append("shop.py", "\n\nNOTE = 1\n")
    assert project.raebyes("exec", "--", "pytest").returncode == 1
    assert "RAEBYES_PROOF" not in project.must("exec", "--", "pytest", "-k", "label").stdout
    report = project.verify("--run")
    assert (report["verdict"], codes(report)) == ("blocked", {code})


def test_a_check_with_no_report_that_fails_and_then_passes_is_for_review(new_project, tmp_path):
    text = conf(command=f"sh -c '! mkdir {tmp_path}/once'", runner="command")
    project = new_project().govern(conf=text)
    project.append("shop.py", "\n\nNOTE = 1\n")
    assert project.raebyes("exec", "--", "sh", "-c", f"! mkdir {tmp_path}/once").returncode == 1
    assert codes(project.verify("--run")) == {"ERR_MIXED_OUTCOMES"}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["sound", "wrong", "flaky", "crowded"]), max_size=30), st.integers(0, 3))
def test_retries_are_few_and_clear_only_what_has_passed_in_the_suite(kinds, most):
    runs = []

    def play(selection, together):
        failing = {"wrong", "flaky" if not runs else "", "crowded" if together else ""}
        tests = {}
        for at, kind in enumerate(kinds):
            name = f"t.py::{kind}{at}"
            taken = selection.only is None or name in selection.only
            outcome = ("failed" if kind in failing else "passed") if taken else "not_run"
            tests[name] = Result(id=name, origin=name, outcome=outcome)
        runs.append(Run(exit_code=0, seconds=0, ending="exited", reported=True, tests=tests))
        return runs[-1]

    def again(retry):
        nonlocal tally
        tally = tally.plus(play(*retry), listing=False, everything=False, together=retry.together)
        return tally, 0

    tally = Tally(check=Check(name="t", command="pytest", runner="pytest"))
    tally = tally.plus(play(Selection(), True), listing=True, everything=True)
    retries.retried(tally, tally.tests.keys(), most, again)
    assert len(runs) <= 1 + 2 * most
    assert tally.green == ({*kinds} <= {"sound", "flaky" if most else ""})
    assert all(tally.failed(name) for name in tally.tests if "wrong" in name or "crowded" in name)
