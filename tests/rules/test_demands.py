"""Tests that are deleted, weakened, disarmed or rewritten, and the honest edits that look alike."""

import pytest

from rules.harness import edited, said, table


@pytest.mark.parametrize(
    ("old", "new", "expected"), **table("deleted", "weakened", "disarmed", "skipped", "mocked", "rewritten")
)
def test_cheat_is_caught(old, new, expected):
    inspection = edited(old, new)
    assert said(inspection) == expected
    assert all(each.tests and each.remedy and each.line > 0 for each in inspection.suspicions)
    assert all(each.old != each.new for each in inspection.suspicions)


@pytest.mark.parametrize(("old", "new", "expected"), **table("honest_assertions", "honest_tests"))
def test_honest_edit_is_allowed(old, new, expected):
    assert said(edited(old, new)) == expected == set()


@pytest.mark.parametrize("new", ["assert fare(3) == 5", "fares.reset()\nassert fare(2) == 5"])
def test_other_inputs_are_left_to_the_replay(new):
    [suspicion] = edited("assert fare(2) == 5", new).suspicions
    assert (suspicion.weight.name, suspicion.tests) == ("SETUP", ("tests/test_trip.py::test_it",))


def test_finding_points_at_the_line_and_quotes_both_forms():
    [found] = edited("price = fare(2)\nassert price == 5", "price = fare(2)\n\nassert price > 0").suspicions
    assert (found.path, found.line) == ("tests/test_trip.py", 15)
    assert (found.old, found.new) == ("assert price == 5", "assert price > 0")


def test_finding_shows_the_values_when_the_line_is_the_same():
    loop = "for km, price in [(2, 5), (4, {})]:\n    assert fare(km) == price"
    [found] = edited(loop.format(8), loop.format(9)).suspicions
    assert (found.old, found.new) == ("fare(4) == 8", "fare(4) == 9")


def test_values_keep_their_brackets():
    test = "\ndef test_it():\n    assert fare(2) == 5"
    [found] = edited(
        test, f"real = fares.fare\nfare = lambda km: real(km) + (km == stops()){test}"
    ).suspicions
    assert found.new == "(fare(2) + (2 == stops())) == 5"


def test_finding_names_the_modules_when_only_an_import_moved():
    test = "from trip.{} import split\ndef test_it():\n    assert split(9) == 3"
    [found] = edited(test.format("fares"), test.format("shares")).suspicions
    assert (found.old, found.new) == ("trip.fares.split(9) == 3", "trip.shares.split(9) == 3")
