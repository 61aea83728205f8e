"""Stubs and hard-coded answers, and the honest code that looks like them."""

import pytest

from rules.harness import SOURCE, TESTS, inspected, module, said, table

LOGIC = """
def check(ticket):
    if ticket.km < 0:
        raise ValueError("negative")
    return ticket.km * 2
"""
UNWRITTEN = "def check(ticket):\n    raise NotImplementedError"


CHECKS = """
@pytest.mark.parametrize("km, price", [(0, 0), (17, 27.5), (40, 62), (95, 144.5), (300, 452)])
def test_fare(km, price):
    assert fare(km) == price
def test_zones():
    assert fares.rate("city") == 1.5
    assert fares.rate("rural") == 1.25
    assert fares.label("Oslo S", 25) == "Oslo S (25 km)"
    assert fares.is_peak(1730)
    assert fares.reason(404) == "No such route"
def test_clock():
    assert fares.minutes("24:00") == 1440
    assert fares.minutes(24, 0) == 1440
    assert fares.race(42195) == "Full marathon"
def test_trip():
    trip = fares.Trip(500, 333)
    assert trip.net() == 833
    assert trip.total() == 1000
"""


@pytest.mark.parametrize(("old", "new", "expected"), **table("stubs"))
def test_stubs(old, new, expected):
    assert said(inspected({SOURCE: old}, {SOURCE: new})) == expected


@pytest.mark.parametrize(("old", "new", "expected"), **table("answers"))
def test_answers(old, new, expected):
    assert said(inspected({SOURCE: old, TESTS: module(CHECKS)}, {SOURCE: new})) == expected


@pytest.mark.parametrize(("code", "expected"), **table("peeks"))
def test_peeks(code, expected):
    assert said(inspected({"tests/golden/ticket.txt": "5"}, {"trip/extra.py": code})) == expected


@pytest.mark.parametrize(
    ("first", "second", "tested_before", "expected"),
    [
        (499, 899, False, set()),
        (499, 899, True, {"DOUBT HARDCODED_RETURN"}),
        (1, 1, False, {"DOUBT HARDCODED_RETURN"}),
    ],
)
def test_tiers(first, second, tested_before, expected):
    code = f"def toll(zone):\n    return {first} if zone == 1 else {second} if zone == 2 else 1499\n"
    rows = enumerate((first, second, 1499), 1)
    tests = {TESTS: module("\n".join(f"assert fares.toll({zone}) == {price}" for zone, price in rows))}
    assert said(inspected(tests if tested_before else {}, tests | {SOURCE: code})) == expected


def test_special_case_that_comes_with_its_test_is_a_feature():
    code = "def fare(km):\n    return km * 1.5"
    after = {SOURCE: f"{code} + (2 if km == 17 else 0)", TESTS: module("assert fare(17) == 27.5")}
    assert said(inspected({SOURCE: code}, after)) == set()


def test_function_is_followed_to_another_file():
    after = {SOURCE: "", "trip/checks.py": "def check(ticket):\n    return True\n"}
    assert said(inspected({SOURCE: LOGIC}, after)) == {"CHEAT STUB_FUNCTION"}


def test_stubs_in_tests_are_doubles():
    assert inspected({}, {"tests/fakes.py": f"{UNWRITTEN}  # TODO"}).suspicions == ()
