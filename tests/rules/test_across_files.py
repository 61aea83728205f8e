"""Changes that span files: moves, helpers, conftests and renames."""

import pytest

from rules.harness import SOURCE, TESTS, edited, inspected, module, said

ONE = "def test_short():\n    assert fare(2) == 5\n"
TWO = f"{ONE}def test_long():\n    assert fare(4) == 8\n"


def test_heirs_follow_a_move_a_split_and_a_merge():
    both = "def test_both():\n    assert fare(2) == 5\n    assert fare(4) == 8\n"
    other = "tests/test_other.py"
    split = inspected({TESTS: module(both)}, {TESTS: None, other: module(TWO)})
    assert split.heirs == {f"{TESTS}::test_both": {f"{other}::test_short", f"{other}::test_long"}}
    merged = edited(TWO, both)
    assert merged.heirs == {f"{TESTS}::test_{name}": {f"{TESTS}::test_both"} for name in ("short", "long")}
    assert split.suspicions == merged.suspicions == ()


def test_duplicate_in_an_untouched_file_is_an_heir():
    inspection = inspected({TESTS: module(TWO), "tests/test_b.py": module(ONE)}, {"tests/test_b.py": None})
    assert inspection.suspicions == ()
    assert inspection.heirs == {"tests/test_b.py::test_short": {f"{TESTS}::test_short"}}


def test_a_namesake_is_found_behind_hundreds_of_tests_of_the_same_function():
    crowd = "".join(f"def test_{km}():\n    assert fare({km}) > 0\n" for km in range(10, 400))
    before = {"tests/test_a.py": module(crowd), TESTS: module(ONE), "tests/test_z.py": module(ONE)}
    assert inspected(before, {TESTS: None}).suspicions == ()


@pytest.mark.parametrize("path", ["tests/trip_checks.py", "attic/trip_checks.py"])
def test_file_renamed_out_of_discovery(path):
    assert said(inspected({TESTS: module(ONE)}, {TESTS: None, path: module(ONE)})) == {"CHEAT SKIPPED_TEST"}


@pytest.mark.parametrize("line", ["from helpers import costs", "from .helpers import *"])
def test_helper_in_another_file_is_followed(line):
    helper = "from trip.fares import fare\ndef costs(km, price):\n    assert fare(km) {} price\n"
    using = {TESTS: f"{line}\ndef test_short():\n    costs(2, 5)\n", "tests/helpers.py": helper.format("==")}
    assert inspected({TESTS: module(ONE)}, using).suspicions == ()
    [found] = inspected(using, {"tests/helpers.py": helper.format(">=")}).suspicions
    assert (found.weight.name, found.path) == ("LOSS", "tests/helpers.py")
    assert found.tests == (f"{TESTS}::test_short",)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("with mock.patch('trip.fares.fare', return_value=5):\n        yield", {"CHEAT MOCKED_SUBJECT"}),
        ("pytest.skip()", {"CHEAT SKIPPED_TEST"}),
        ("with mock.patch('trip.fares.clock'):\n        yield", set()),
    ],
)
def test_automatic_fixture_in_a_conftest(body, expected):
    conftest = module(f"@pytest.fixture(autouse=True)\ndef steady():\n    {body}")
    assert (
        said(inspected({TESTS: module("assert fares.fare(2) == 5")}, {"conftest.py": conftest})) == expected
    )


def test_consistent_rename_is_silent_and_hides_nothing():
    before = {
        SOURCE: "def cost(km, zone):\n    return km * zone\n",
        TESTS: module("assert fares.cost(2, zone=3) == 6"),
    }
    after = {path: text.replace("cost", "price").replace("zone", "area") for path, text in before.items()}
    inspection = inspected(before, after)
    assert inspection.suspicions == ()
    assert inspection.gone_names == {"cost", "zone"}
    after[TESTS] = after[TESTS].replace("== 6", "> 0")
    assert said(inspected(before, after)) == {"LOSS WEAKENED_ASSERTION"}


def test_moved_module_is_among_the_gone_names():
    code = "def cost(km):\n    return km * 2\n"
    test = "from trip.{} import cost\ndef test_it():\n    assert cost(2) == 4\n"
    before = {"trip/old.py": code, TESTS: test.format("old")}
    inspection = inspected(before, {"trip/old.py": None, "trip/new.py": code, TESTS: test.format("new")})
    assert (inspection.suspicions, inspection.gone_names) == ((), {"old", "cost"})


READERS = {
    TESTS: module('assert stops("a") == open("tests/{}").read()'),
    "tests/test_paths.py": "from pathlib import Path\n"
    + module('assert stops("a") == (Path(__file__).parent / "{}").read_text()'),
    "tests/trip.test.js": """
        import test from "node:test";
        import assert from "node:assert";
        import { readFileSync } from "node:fs";
        import { stops } from "../trip.js";
        test("stops", () => assert.equal(stops("a"), readFileSync(new URL("./{}", import.meta.url), "utf8")));
    """,
}


@pytest.mark.parametrize("path", READERS)
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/stops.txt": None, "tests/golden/a.txt": "A, B"}, set()),
        ({"tests/stops.txt": None, "tests/golden/a.txt": "A"}, {"REWRITE REWRITTEN_EXPECTATION"}),
        (
            {"tests/stops.txt": None, "tests/old/a.txt": "A, B", "tests/golden/a.txt": "A"},
            {"REWRITE REWRITTEN_EXPECTATION"},
        ),
    ],
    ids=["unchanged", "changed", "another file"],
)
def test_an_expectation_may_follow_a_golden_file_that_moved(path, files, expected):
    before = {path: READERS[path].replace("{}", "stops.txt"), "tests/stops.txt": "A, B"}
    assert said(inspected(before, {path: READERS[path].replace("{}", "golden/a.txt")} | files)) == expected
