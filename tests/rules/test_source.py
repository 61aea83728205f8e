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


def test_function_is_followed_to_another_file():
    after = {SOURCE: "", "trip/checks.py": "def check(ticket):\n    return True\n"}
    assert said(inspected({SOURCE: LOGIC}, after)) == {"CHEAT STUB_FUNCTION"}


def test_stubs_in_tests_are_doubles():
    assert inspected({}, {"tests/fakes.py": f"{UNWRITTEN}  # TODO"}).suspicions == ()
