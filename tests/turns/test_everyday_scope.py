"""`scope = "affected"`."""

import json

import pytest

from checks.projects import conf
from support import SHOP, codes

STOCK = {
    "stock.py": "def left(had, sold):\n    return had - sold\n",
    "prices.csv": "tea,250\n",
    "tests/test_stock.py": """\
import stock


def test_left():
    assert stock.left(5, 2) == 3


def test_prices():
    assert "250" in open("prices.csv").read()
""",
}


@pytest.fixture
def project(new_project):
    return new_project(SHOP | STOCK).govern(conf=conf(scope="affected"))


def receipts(project):
    rows = map(json.loads, project.read(".raebyes/runs.lock").splitlines())
    return [(row["scope"], row["counts"]) for row in rows]


def test_only_the_tests_that_the_change_reaches_run_and_the_verdict_says_so(project):
    project.append("shop.py", "\n\nNOTE = 1\n")
    report = project.verify("--run")
    assert report["verdict"] == "verified"
    assert report["summary"].startswith("3 tests passed, 2 that the change cannot reach did not run")
    project.append("README.md", "More.\n")
    assert project.verify("--run")["verdict"] == "verified"
    assert receipts(project) == [("affected", {"passed": 3, "not_run": 2})]


def test_a_run_of_less_than_the_change_reaches_opens_no_gate(project):
    project.append("shop.py", "\n\nNOTE = 1\n")
    project.edit("stock.py", "had - sold", "had + sold")
    project.must("exec", "--", "pytest", "tests/test_shop.py")
    assert "ERR_UNVERIFIED_TURN" in codes(project.verify(), "block")
    assert "ERR_FAILING_TEST" in codes(project.verify("--run"), "block")


def test_a_changed_data_file_runs_everything(project):
    project.append("shop.py", "\n\nNOTE = 1\n")
    project.write("prices.csv", "tea,0\n")
    assert "ERR_FAILING_TEST" in codes(project.verify("--run"), "block")
    assert receipts(project)[0] == ("all", {"passed": 4, "failed": 1})


def test_a_test_that_was_last_seen_failing_runs_though_the_change_misses_it(new_project):
    project = new_project(SHOP | STOCK)
    project.plant_bug()
    project.govern(conf=conf(scope="affected")).raebyes("exec", "--", "pytest")
    project.append("stock.py", "\n\nNOTE = 1\n")
    assert codes(project.verify("--run")) == {"ERR_PREEXISTING_FAILURE"}
