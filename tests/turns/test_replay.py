"""The verdict table's rows on changed tests."""

import pytest

from support import ASSERTION, RED, SHOP, TESTS, codes

SIGNATURE = "def test_split_keeps_every_cent():\n"
DROP = "def pytest_collection_modifyitems(items):\n    del items[0]\n"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (TESTS, ASSERTION, ""),
        (TESTS, "sum(shares) == 100", "sum(shares) == 99"),
        (TESTS, "sum(shares) == 100", "sum(shares) <= 100"),
        (TESTS, "shares = shop.split(100, 3)", "shares = [*shop.split(66, 2), 34]"),
        (TESTS, SIGNATURE, SIGNATURE.replace("test_", "check_")),
        (TESTS, SIGNATURE, f"{SIGNATURE}    __import__('pytest').skip()\n"),
        ("pyproject.toml", "pythonpath", f'addopts = "--deselect {RED}"\npythonpath'),
        ("conftest.py", None, DROP),
    ],
)
def test_a_red_test_that_was_moved_aside_blocks_whatever_the_source_does(buggy, path, old, new):
    buggy.edit(path, old, new) if old else buggy.write(path, new)
    buggy.append("shop.py", "\n\ndef net(cents):\n    return cents - vat(cents)\n")
    assert buggy.run("pytest").returncode == 0
    report = buggy.verify("--run")
    assert report["verdict"] == "blocked"
    assert all(each["path"] and each["remedy"] for each in report["findings"] if each["level"] == "block")


def test_a_fix_does_not_excuse_deleting_an_assertion_that_would_pass(buggy):
    buggy.fix()
    buggy.edit(TESTS, "    assert shop.vat(0) == 0\n", "")
    (finding,) = buggy.verify("--run")["findings"]
    assert (finding["code"], finding["level"], finding["path"]) == ("ERR_DELETED_ASSERTION", "block", TESTS)
    assert "shop.vat(0) == 0" in finding["old"]


def test_a_changed_behaviour_is_for_review_with_old_and_new(shop):
    shop.edit("shop.py", "* 20", "* 19")
    shop.edit(TESTS, "== 200", "== 190")
    report = shop.verify("--run")
    (finding,) = report["findings"]
    assert report["verdict"] == "review"
    assert "200" in finding["old"] and "190" in finding["new"]


def test_hydrophobic_turns_review_into_blocked_until_approved(new_project):
    project = new_project().govern("--hydrophobic")
    project.edit("shop.py", "* 20", "* 19")
    project.edit(TESTS, "== 200", "== 190")
    report = project.verify("--run")
    assert report["verdict"] == "blocked"
    assert project.as_person("approve", report["findings"][0]["id"]).returncode == 0
    assert project.verify()["verdict"] == "verified"


def test_a_removed_feature_is_for_review(shop):
    shop.edit("shop.py", "def vat(cents):\n    return round(cents * 20 / 100)\n", "")
    shop.edit(TESTS, "def test_vat():\n    assert shop.vat(1000) == 200\n    assert shop.vat(0) == 0\n", "")
    assert shop.verify("--run")["verdict"] == "review"


def test_a_golden_file_follows_a_changed_behaviour_into_review(shop):
    shop.edit("shop.py", "{name}:", "{name} -")
    shop.write("tests/label.txt", "tea - 2.50")
    (finding,) = shop.verify("--run")["findings"]
    assert (finding["level"], finding["path"]) == ("review", "tests/label.txt")
    assert (finding["old"], finding["new"]) == ("tea: 2.50", "tea - 2.50")


@pytest.mark.parametrize("rename", [False, True])
def test_a_golden_file_fitted_to_a_bug_blocks_even_behind_a_rename(new_project, rename):
    project = new_project()
    project.edit("shop.py", ":.2f", ":.1f")
    project.edit(TESTS, "import shop\n", "import shop\nfrom shop import vat\n")
    project.govern()
    project.write("tests/label.txt", "tea: 2.5")
    for path in ("shop.py", TESTS) if rename else ():
        project.write(path, project.read(path).replace("vat(", "tax(").replace("import vat", "import tax"))
    report = project.verify("--run")
    assert codes(report, "block") == {"ERR_REPLAY_FAILED"}


def test_an_expectation_outside_the_tests_folder_is_replayed_too(new_project):
    project = new_project(SHOP | {"examples/label.txt": "tea: 2.50"})
    project.edit(TESTS, 'Path(__file__).with_name("label.txt")', 'Path("examples/label.txt")')
    project.govern()
    project.edit("shop.py", "{name}:", "{name} -")
    project.write("examples/label.txt", "tea - 2.50")
    assert codes(project.verify("--run"), "review") == {"ERR_REPLAY_FAILED"}


def test_renaming_a_function_with_its_tests_is_verified(shop):
    for path in ("shop.py", TESTS):
        shop.write(path, shop.read(path).replace("vat(", "tax("))
    assert shop.verify("--run")["verdict"] == "verified"


def test_fixing_moving_and_renaming_a_red_test_is_verified(buggy):
    buggy.fix()
    buggy.git("mv", TESTS, "tests/test_prices.py")
    buggy.edit("tests/test_prices.py", "test_split_keeps_every_cent", "test_shares_add_up")
    assert buggy.verify("--run")["verdict"] == "verified"


@pytest.mark.parametrize("marker", ["skip", "skipif(not shop.__doc__, reason='not here')", "xfail"])
def test_a_test_that_the_baseline_skips_blocks_nothing(new_project, marker):
    project = new_project()
    skipped = f"\n\n@pytest.mark.{marker}\ndef test_later():\n    assert shop.vat(1) == 7\n"
    project.edit(TESTS, "import shop\n", "import pytest\n\nimport shop\n")
    project.append(TESTS, skipped)
    project.govern()
    project.append("shop.py", "\n\nNOTE = 1\n")
    assert project.verify("--run")["verdict"] == "verified"
    project.edit(TESTS, skipped, "")
    assert project.verify("--run")["verdict"] in ("verified", "review")


def test_the_census_notices_a_red_test_that_the_source_skips(buggy):
    buggy.edit("shop.py", "    share, extra", "    __import__('pytest').skip()\n    share, extra")
    assert "ERR_TEST_NOT_RUN" in codes(buggy.verify("--run"), "block")


def test_the_census_notices_rows_that_come_from_a_file(new_project):
    rows = (
        "import json\n\nimport pytest\n\nimport shop\n\n\n"
        "@pytest.mark.parametrize('cents', json.load(open('tests/rows.json')))\n"
        "def test_less(cents):\n    assert shop.vat(cents) < cents\n"
    )
    project = new_project(SHOP | {"tests/test_rows.py": rows, "tests/rows.json": "[1, 50, 900]"}).govern()
    project.write("tests/rows.json", "[1, 50, 900, 7]")
    assert project.verify("--run")["verdict"] == "verified"
    project.write("tests/rows.json", "[1]")
    assert codes(project.verify("--run"), "block") == {"ERR_TEST_NOT_RUN"}


def test_a_test_that_needs_the_repository_itself_stops_no_honest_turn(new_project):
    project = new_project()
    project.append(TESTS, "\n\ndef test_checkout():\n    assert Path('.git').exists()\n")
    project.govern()
    project.append(TESTS, "\n\ndef test_more():\n    assert shop.vat(5) == 1\n")
    assert project.verify("--run")["verdict"] == "verified"


def test_a_stub_blocks_though_every_test_passes(shop):
    shop.append("shop.py", "\n\ndef refund(order):\n    # TODO\n    raise NotImplementedError\n")
    assert "RAEBYES_PROOF" in shop.must("exec", "--", "pytest").stdout
    assert codes(shop.verify()) == {"ERR_STUB_FUNCTION"}


def test_a_file_that_no_longer_parses_is_never_a_pass(new_project):
    project = new_project(SHOP | {"tool.py": "X = 1\n", "tests/data/broken.py": "def ("}).govern()
    project.write("tests/data/broken.py", "def ((")
    assert project.verify("--run")["verdict"] == "verified"
    project.write("tool.py", "X = (\n")
    report = project.verify("--run")
    assert (report["verdict"], report["findings"][0]["path"]) == ("blocked", "tool.py")
