import os
import signal

import pytest

from support import SHOP, Project


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    return _no_skips_in_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    return _no_skips_in_ci(report)


def _no_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture
def new_project(tmp_path):
    """Makes git repositories, and ends their daemons afterwards."""
    made = []

    def make(files=SHOP, name="my shop"):
        made.append(Project(tmp_path / name, tmp_path / "home", files))
        return made[-1]

    yield make
    for project in made:
        project.end_daemon()


@pytest.fixture
def shop(new_project):
    """Its tests pass."""
    return new_project().govern()


@pytest.fixture
def buggy(new_project):
    """`test_split_keeps_every_cent` fails."""
    project = new_project()
    project.plant_bug()
    return project.govern()
