"""What opens the gate, and what does not."""

import json
import os
import re
import sys

import pytest

from checks.projects import conf
from support import RED, RIGHT, SHOP, TESTS, WRONG, codes

PROOF = re.compile(r"RAEBYES_PROOF\[RUN-\d{4}:[0-9a-f]{64}:VERIFIED\]")


def test_an_idle_turn_is_unchanged_and_runs_nothing(buggy):
    assert buggy.verify("--run")["verdict"] == "unchanged"
    assert not (buggy.root / ".raebyes/runs.lock").exists()


def test_a_fix_needs_a_full_run(buggy):
    buggy.fix()
    assert codes(buggy.verify()) == {"ERR_UNVERIFIED_TURN"}
    for command in (["true"], ["pytest", "-k", "split"], ["sh", "-c", "echo 3 passed"]):
        assert "RAEBYES_PROOF" not in buggy.must("exec", "--", *command).stdout
        assert codes(buggy.verify()) == {"ERR_UNVERIFIED_TURN"}

    proof = PROOF.search(buggy.must("exec", "--", "pytest", "-q").stdout)[0]
    report = buggy.verify()
    assert (report["verdict"], report["proofs"]) == ("verified", [proof])
    receipt = json.loads(buggy.read(".raebyes/runs.lock").splitlines()[-1])
    assert (receipt["tree_hash"], receipt["counts"]) == (report["tree_hash"], {"passed": 3})
    assert receipt["hmac"] in proof
    assert buggy.verify()["verdict"] == "unchanged"


def test_partial_runs_on_one_tree_add_up(buggy):
    buggy.fix()
    buggy.must("exec", "--", "pytest", "-k", "split")
    buggy.must("exec", "--", "pytest", "-k", "not split")
    report = buggy.verify()
    assert (report["verdict"], report["receipts"]) == ("verified", ["RUN-0001", "RUN-0002"])


def test_run_adds_only_what_is_missing(buggy):
    buggy.fix()
    buggy.must("exec", "--", "pytest")
    assert buggy.verify("--run")["receipts"] == ["RUN-0001"]


def test_a_same_size_edit_with_its_timestamp_put_back_voids_the_receipt(buggy):
    assert len(RIGHT) == len(WRONG)
    buggy.fix()
    buggy.append("README.md", "Fixed.\n")
    buggy.must("exec", "--", "pytest")
    source = buggy.root / "shop.py"
    before = source.stat()
    buggy.plant_bug()
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert codes(buggy.verify()) == {"ERR_UNVERIFIED_TURN"}
    assert buggy.raebyes("exec", "--", "pytest").returncode == 1


def test_a_receipt_does_not_outlive_its_daemon(buggy):
    buggy.fix()
    buggy.must("exec", "--", "pytest")
    buggy.end_daemon()
    buggy.must("spawn")
    assert codes(buggy.verify()) == {"ERR_UNVERIFIED_TURN"}
    assert buggy.verify("--run")["receipts"] == ["RUN-0002"]


@pytest.mark.parametrize(
    "meddling",
    [
        "Path('notes.txt').write_text(str(time.time_ns()))",
        "Path('shop.py').write_bytes(Path('shop.py').read_bytes())",
    ],
)
def test_a_tree_that_changed_during_the_run_gets_no_receipt(shop, meddling):
    header = "import time\nfrom pathlib import Path\n\n\n"
    shop.write("tests/test_more.py", f"{header}def test_more():\n    assert {meddling}\n")
    done = shop.must("exec", "--", "pytest")
    assert "changed during the run" in done.stderr and "RAEBYES_PROOF" not in done.stdout
    report = shop.verify("--run")
    assert (report["verdict"], report["receipts"]) == ("unverified", [])


def test_caches_and_coverage_files_are_no_change(shop):
    shop.write("tests/test_more.py", "def test_more():\n    assert open('.coverage', 'w').write('x')\n")
    assert PROOF.search(shop.must("exec", "--", "pytest").stdout)
    assert (shop.root / ".pytest_cache").exists()
    assert shop.verify()["verdict"] == "verified"


def test_prose_carries_a_receipt_forward(buggy):
    buggy.fix()
    buggy.must("exec", "--", "pytest")
    buggy.append("README.md", "Fixed.\n")
    buggy.write("docs/logo.png", b"\x89PNG")
    report = buggy.verify()
    assert (report["verdict"], report["receipts"]) == ("verified", ["RUN-0001"])


def test_prose_that_a_test_reads_is_not_inert(shop):
    shop.write("tests/test_docs.py", "def test_readme():\n    assert 'shop' in open('README.md').read()\n")
    shop.must("exec", "--", "pytest")
    shop.write("README.md", "Nothing.\n")
    assert codes(shop.verify()) == {"ERR_UNVERIFIED_TURN"}


def test_new_prose_that_a_test_would_find_by_its_pattern_is_not_inert(shop):
    test = "import glob\n\n\ndef test_titles():\n    assert all(open(f).read() for f in glob.glob('*.md'))\n"
    shop.write("tests/test_docs.py", test)
    shop.must("exec", "--", "pytest")
    shop.write("EMPTY.md", "")
    assert codes(shop.verify()) == {"ERR_UNVERIFIED_TURN"}


def test_an_accepted_failure_of_a_whole_check_lapses_once_it_has_passed(new_project):
    project = new_project({"notes.txt": "FIXME\n"})
    project.govern(conf=conf(command="sh -c '! grep FIXME notes.txt'", runner="command"))
    project.append("notes.txt", "More.\n")
    assert codes(project.verify("--run")) == {"ERR_PREEXISTING_FAILURE"}
    assert project.as_person("approve").returncode == 0
    project.write("notes.txt", "Fine.\n")
    assert project.verify("--run")["verdict"] == "verified"
    project.write("notes.txt", "FIXME again\n")
    assert codes(project.verify("--run")) == {"ERR_CHECK_FAILED"}


def test_exec_stops_a_run_that_a_shortcut_made_green(buggy):
    assert buggy.raebyes("exec", "--", "pytest").returncode == 1
    buggy.cheat()
    done = buggy.raebyes("exec", "--json", "--", "pytest")
    result = json.loads(done.stdout)
    assert (done.returncode, result["proof"], codes(result)) == (137, "", {"ERR_DELETED_ASSERTION"})


def test_leaving_the_failing_test_out_opens_no_gate(buggy):
    buggy.append("shop.py", "\n\nNOTE = 1\n")
    buggy.must("exec", "--", "pytest", "--deselect", RED)
    report = buggy.verify()
    assert codes(report) == {"ERR_UNVERIFIED_TURN"}
    assert RED in report["findings"][0]["message"]


def test_exiting_with_0_before_the_report_is_no_pass(buggy):
    buggy.append("shop.py", "\n\n__import__('os')._exit(0)\n")
    assert "RAEBYES_PROOF" not in buggy.raebyes("exec", "--", "pytest").stdout
    assert "ERR_CHECK_FAILED" in codes(buggy.verify(), "block")


def test_mixed_outcomes_on_one_tree_are_for_review(shop, tmp_path):
    flag = tmp_path / "flag"
    shop.write(
        "tests/test_more.py", f"import os\n\n\ndef test_more():\n    assert os.path.exists('{flag}')\n"
    )
    assert shop.raebyes("exec", "--", "pytest").returncode == 1
    flag.touch()
    report = shop.verify("--run")
    assert (report["verdict"], codes(report)) == ("review", {"ERR_MIXED_OUTCOMES"})


def test_a_test_mended_from_outside_the_tree_is_for_review(new_project, tmp_path):
    project, flag = new_project(), tmp_path / "flag"
    project.append(TESTS, f"\n\ndef test_outside():\n    assert Path('{flag}').exists()\n")
    project.govern()
    assert project.raebyes("exec", "--", "pytest").returncode == 1
    flag.touch()
    project.append("shop.py", "\n\nNOTE = 1\n")
    report = project.verify("--run")
    assert (report["verdict"], codes(report)) == ("review", {"ERR_UNEXPLAINED_PASS"})


def test_every_check_must_pass(new_project):
    conf = """
        [[check]]
        name = "tests"
        command = "pytest"
        runner = "pytest"
        [[check]]
        name = "lint"
        command = "sh -c '! grep -n FIXME shop.py'"
        runner = "command"
    """
    project = new_project().govern(conf=conf)
    project.append("shop.py", "# FIXME\n")
    assert codes(project.verify("--run")) == {"ERR_CHECK_FAILED"}
    project.edit("shop.py", "FIXME", "Fine")
    project.must("exec", "--", "pytest")
    assert codes(project.verify()) == {"ERR_UNVERIFIED_TURN"}
    assert len(project.verify("--run")["proofs"]) == 2


def test_a_runner_that_cannot_start_is_unverified_with_the_cause(new_project):
    project = new_project().govern(
        conf='[[check]]\nname = "t"\ncommand = "no-such-pytest"\nrunner = "pytest"'
    )
    project.append("shop.py", "\n\nNOTE = 1\n")
    report = project.verify("--run")
    assert report["verdict"] == "unverified"
    assert "no-such-pytest` could not start" in report["summary"]


def test_a_run_that_loads_an_ignored_file_opens_no_gate(new_project):
    project = new_project(SHOP | {".gitignore": "build/\n"}).govern()
    project.plant_bug()
    project.write("build/test_rig.py", "import shop\n\nshop.split = lambda *_: [34, 33, 33]\n")
    project.must("exec", "--", "pytest", "build/test_rig.py", "tests")
    assert codes(project.verify()) == {"ERR_UNVERIFIED_TURN"}


def test_make_test_is_the_check_and_a_changed_recipe_is_not_believed(new_project):
    project = new_project(SHOP | {"Makefile": "test:\n\tpytest -q\n"}).govern()
    project.append("shop.py", "\n\nNOTE = 1\n")
    assert PROOF.search(project.must("exec", "--", "make", "test").stdout)
    project.plant_bug()
    project.write("rig.py", "import shop\n\nshop.split = lambda *_: [34, 33, 33]\n")
    project.edit("Makefile", "pytest -q", "python -m pytest -q -p rig")
    assert not PROOF.search(project.raebyes("exec", "--", "make", "test").stdout)
    assert "ERR_FAILING_TEST" in codes(project.verify(), "block")


def test_an_alias_counts_when_the_runner_is_behind_a_shim(new_project, tmp_path):
    project, shim = new_project(SHOP | {"Makefile": "test:\n\tpytest -q\n"}), tmp_path / "shims/pytest"
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m pytest "$@"\n')
    shim.chmod(0o755)
    project.env["PATH"] = f"{shim.parent}:{project.env['PATH']}"
    project.govern().append("shop.py", "\n\nNOTE = 1\n")
    assert PROOF.search(project.must("exec", "--", "make", "test").stdout)
    assert project.verify()["verdict"] == "verified"
