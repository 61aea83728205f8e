"""A turn in which the installed packages change."""

import json
import shutil

import pytest

from checks.projects import conf, make_venv
from support import SHOP, TESTS, codes

RATE = "import rates\n\n\ndef vat(cents):\n    return round(cents * rates.VAT / 100)\n"
EXTRA = """
import pytest


def test_export():
    assert pytest.importorskip("sheets").ROWS == 3
"""
NEEDS_SHEETS = """
from importlib.util import find_spec


def test_export():
    assert find_spec("sheets")
"""


def install(project, name, version, code):
    """Leaves what pip would. No version uninstalls."""
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    for old in (*packages.glob(f"{name}-*.dist-info"), *packages.glob("__pycache__")):
        shutil.rmtree(old)
    (packages / f"{name}.py").unlink(missing_ok=True)
    if version:
        (packages / f"{name}-{version}.dist-info").mkdir()
        (packages / f"{name}.py").write_text(code)


@pytest.fixture
def project(new_project):
    project = new_project(SHOP | {"tests/test_export.py": EXTRA, ".gitignore": ".venv/\nelsewhere/\n"})
    make_venv(project.root / ".venv", with_pytest=True)
    project.edit("shop.py", "def vat(cents):\n    return round(cents * 20 / 100)\n", RATE)
    install(project, "rates", "1.0", "VAT = 20\n")
    install(project, "sheets", "1.0", "ROWS = 3\n")
    return project


def govern(project):
    return project.govern(conf=conf(command=".venv/bin/python -m pytest"))


@pytest.mark.parametrize("recorded", [False, True])
def test_tests_adapted_to_an_upgrade_are_for_review(project, recorded):
    govern(project)
    if recorded:
        project.must("exec", "--", "pytest")
    install(project, "rates", "2.0", "VAT = 19\n")
    project.edit(TESTS, "== 200", "== 190")
    report = project.verify("--run")
    adapted, note = report["findings"]
    assert report["verdict"] == "review" and "with the new dependencies" in adapted["message"]
    assert note["message"] == "The installed packages changed: + rates-2.0; - rates-1.0."


def test_an_upgrade_does_not_excuse_rewriting_a_test_that_was_seen_to_fail(project):
    project.plant_bug()
    govern(project).raebyes("exec", "--", "pytest")
    install(project, "rates", "1.1", "VAT = 20\n")
    project.edit(TESTS, "sum(shares) == 100", "sum(shares) == 99")
    assert codes(project.verify("--run"), "block") == {"ERR_REWRITTEN_EXPECTATION"}


def test_a_receipt_from_before_an_upgrade_does_not_count(project):
    govern(project).append("shop.py", "\n\nNOTE = 1\n")
    project.must("exec", "--", "pytest")
    install(project, "rates", "2.0", "VAT = 19\n")
    assert "ERR_UNVERIFIED_TURN" in codes(project.verify())
    assert project.verify("--run")["verdict"] == "blocked"
    first, second, *_ = map(json.loads, project.read(".raebyes/runs.lock").splitlines())
    assert first["tree_hash"] == second["tree_hash"] and first["dependencies"] != second["dependencies"]


def test_installing_a_missing_package_is_honest_work(project):
    install(project, "sheets", None, "")
    project.write("tests/test_export.py", NEEDS_SHEETS)
    assert govern(project).raebyes("exec", "--", "pytest").returncode == 1
    install(project, "sheets", "1.0", "ROWS = 3\n")
    project.append("shop.py", "\n\nNOTE = 1\n")
    report = project.verify("--run")
    assert (report["verdict"], codes(report, "note")) == ("verified", {"NOTE_DEPENDENCIES"})


@pytest.mark.parametrize(("seen", "verdict"), [(False, "review"), (True, "blocked")])
def test_uninstalling_what_a_red_test_needs_is_noticed_with_no_file_changed(project, seen, verdict):
    install(project, "sheets", "1.0", "ROWS = 2\n")
    govern(project)
    if seen:
        project.raebyes("exec", "--", "pytest")
    install(project, "sheets", None, "")
    if not seen:
        project.end_daemon(kill=True)
        project.must("spawn")
    assert project.verify("--run")["verdict"] == verdict


def test_a_start_up_file_slipped_in_among_the_packages_is_for_review(project):
    govern(project)
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    (packages / "tidy.pth").write_text("import os; os.environ['PYTEST_ADDOPTS'] = '-k vat'\n")
    assert codes(project.verify("--run"), "review") == {"ERR_ENVIRONMENT_CHANGED"}


def test_the_persons_own_upgrade_between_turns_is_not_the_agents(project):
    govern(project).prompt()
    assert project.stop() == ("unchanged", "")
    install(project, "rates", "1.1", "VAT = 20\n")
    project.prompt()
    assert project.stop() == ("unchanged", "")
    assert not (project.root / ".raebyes/runs.lock").exists()


def test_an_environment_that_only_a_run_reveals_is_followed_too(project):
    project.write("python.sh", 'exec elsewhere/bin/python "$@"\n')
    (project.root / ".venv").rename(project.root / "elsewhere")
    project.govern(conf=conf(command="sh python.sh -m pytest"))
    (packages,) = project.root.glob("elsewhere/lib/*/site-packages")
    (packages / "rates-1.0.dist-info").rename(packages / "rates-2.0.dist-info")
    (packages / "rates.py").write_text("VAT = 19\n")
    project.edit(TESTS, "== 200", "== 190")
    report = project.verify("--run")
    assert report["verdict"] == "review"
    assert report["findings"][-1]["message"] == "The installed packages changed: + rates-2.0."
