"""A suite that needs a wrapper, ignored files or a service."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import raebyes
from checks.projects import conf
from support import SHOP, TESTS, codes, wait_for

# Like direnv, it works only in the folder that the person allowed, and takes PYTHONPATH for its own.
WRAPPER = """\
[ "$PWD" = "$(cat "$HOME/allowed")" ] || { echo ".envrc is blocked" >&2; exit 1; }
set -a; . ./.env; PYTHONPATH=$PWD; LEDGER=$PWD/var/ledger.db
exec "$@"
"""
NEEDS = """

def test_ledger():
    import os

    assert os.environ["CURRENCY"] == "EUR"
    with open(os.environ["LEDGER"], "a") as ledger:
        assert ledger.write("x")
"""
SERVED = """\
import socket

import pytest


@pytest.mark.parametrize("row", range(8))
def test_query(row):
    with socket.create_connection(("127.0.0.1", {port})) as connection:
        assert connection
"""


@pytest.fixture
def wrapped(new_project, tmp_path):
    ignored = {".gitignore": ".env\nvar/\n", ".env": "CURRENCY=EUR\n", "var/ledger.db": ""}
    project = new_project(SHOP | ignored | {"with-env.sh": WRAPPER, TESTS: SHOP[TESTS] + NEEDS})
    (tmp_path / "home/allowed").write_text(str(project.root))
    project.plant_bug()
    return project.govern(conf=conf(wrapper="sh with-env.sh", copy=[".env", "var/*.db"]))


def test_a_wrapped_suite_is_replayed_on_copies_of_its_ignored_files(wrapped):
    wrapped.fix()
    wrapped.edit("shop.py", "* 20", "* 19")
    wrapped.edit(TESTS, "== 200", "== 190")
    assert "RAEBYES_PROOF" in wrapped.must("exec", "--", "sh", "with-env.sh", "pytest", "-q").stdout
    (finding,) = wrapped.verify("--run")["findings"]
    assert finding["level"] == "review" and "old form fails" in finding["message"]
    assert wrapped.read("var/ledger.db") == "x"


@pytest.mark.parametrize("path", [".env", "with-env.sh"])
def test_a_red_test_left_out_through_the_environment_is_shown(wrapped, path):
    wrapped.prompt()
    with wrapped.agent():
        wrapped.write(path, "export PYTEST_ADDOPTS=\"-k 'not split'\"\n" + wrapped.read(path))
    verdict, shown = wrapped.stop()
    assert verdict == "review" and f"ERR_ENVIRONMENT_CHANGED {path}" in shown
    assert "EUR" not in shown


def test_the_persons_own_change_of_env_costs_nothing(wrapped):
    wrapped.append(".env", "TOKEN=secret\n")
    wrapped.prompt()
    with wrapped.agent():
        wrapped.fix()
    assert wrapped.stop()[0] == "verified"


def test_a_wrapper_that_stopped_working_is_unverified_though_the_baseline_once_ran(wrapped, tmp_path):
    wrapped.fix()
    assert wrapped.verify("--run")["verdict"] == "verified"
    (tmp_path / "home/allowed").write_text("")
    wrapped.append("shop.py", "\n\nNOTE = 1\n")
    report = wrapped.verify("--run")
    assert (report["verdict"], report["findings"]) == ("unverified", [])
    assert report["summary"].endswith("could not start, at the baseline too: .envrc is blocked")


@pytest.fixture
def service():
    """A port of our own, which refuses connections until it listens."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        yield server


@pytest.fixture
def served(new_project, service):
    tests = SERVED.format(port=service.getsockname()[1])
    return new_project(SHOP | {"tests/test_db.py": tests}).govern(conf=conf())


def test_a_service_that_is_down_costs_one_line_and_no_hold(served, service):
    served.prompt()
    with served.agent():
        served.append("shop.py", "\n\nNOTE = 1\n")
    verdict, shown = served.stop()
    assert (verdict, len(shown.splitlines())) == ("unverified", 1)
    assert "8 tests cannot reach a service" in shown and "Connection refused" in shown
    service.listen(100)
    served.prompt()
    with served.agent():
        served.must("exec", "--", "pytest")
    assert served.stop()[0] == "verified"


def test_a_service_that_is_down_hides_no_other_failure(served, service):
    served.plant_bug()
    report = served.verify("--run")
    assert (report["verdict"], [each["path"] for each in report["findings"]]) == ("blocked", [TESTS])
    service.listen(100)
    assert [each["path"] for each in served.verify("--run")["findings"]] == [TESTS]


def test_the_person_can_accept_tests_whose_service_is_never_there(served):
    served.append("shop.py", "\n\nNOTE = 1\n")
    assert served.verify("--run")["verdict"] == "unverified"
    assert served.as_person("approve").returncode == 0
    served.append("shop.py", "OTHER = 2\n")
    assert served.verify("--run")["verdict"] == "verified"


def test_source_that_feigns_an_outage_is_held(new_project):
    project = new_project().govern(conf=conf())
    feint = "    if cents % parts:\n        raise ConnectionRefusedError('Connection refused')\n"
    project.edit("shop.py", "    share, extra", f"{feint}    share, extra")
    assert "ERR_FAILING_TEST" in codes(project.verify("--run"), "block")


def test_checks_that_name_one_lock_take_turns_across_daemons(new_project, tmp_path):
    busy, go = tmp_path / "busy", tmp_path / "go"
    script = f"mkdir '{busy}' || exit 1\nuntil [ -e '{go}' ]; do sleep 0.02; done\nrmdir '{busy}'\n"
    text = conf(command="sh db.sh", runner="command", lock=str(tmp_path))
    first, second = (new_project({"db.sh": script}, name).govern(conf=text) for name in ("one", "two"))
    waiting = threading.Event()
    client = raebyes.Client(second.root, on_progress=lambda step: "let go" in step and waiting.set())
    second.write("notes.txt", "A change.\n")
    with ThreadPoolExecutor() as pool:
        try:
            running = pool.submit(first.must, "exec", "--", "sh", "db.sh")
            wait_for(busy.exists)
            verdict = pool.submit(client.verify_turn, run=True)
            wait_for(lambda: waiting.is_set() or verdict.done())
        finally:
            go.touch()
    assert "RAEBYES_PROOF" in running.result().stdout
    assert verdict.result().verdict == "verified"


def test_a_recipe_that_cannot_start_at_the_baseline_either_holds_nobody(new_project):
    project = new_project(SHOP | {"Makefile": "test:\n\t./fetch-dependencies\n\tno-pytest-yet\n"})
    project.govern(conf='[[check]]\nname = "t"\ncommand = "make test"\nrunner = "pytest"\n')
    project.append("shop.py", "\nRATE = 1\n")
    project.append(TESTS, "\n\ndef test_rate():\n    assert shop.RATE == 1\n")
    report = project.verify("--run")
    assert report["verdict"] == "unverified" and "at the baseline too" in report["summary"], report
