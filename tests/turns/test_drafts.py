"""Tests that the agent writes itself, and red ones that it has to adapt."""

import pytest

from support import TESTS, codes

NET = "\n\ndef net(cents):\n    return cents - cents // 4\n"
DEMAND = "    assert shop.net(1000) == 800\n"
TEST = f"\n\ndef test_net():\n    assert shop.net(0) == 0\n{DEMAND}"


@pytest.fixture
def red(shop):
    shop.append("shop.py", NET)
    shop.append(TESTS, TEST)
    assert codes(shop.verify("--run")) == {"ERR_FAILING_TEST"}
    return shop


@pytest.mark.parametrize("new", ["", f"    __import__('pytest').skip()\n{DEMAND}"])
@pytest.mark.parametrize("decoy", ["", "\n\nNOTE = 1\n"])
def test_gutting_ones_own_failing_test_is_for_review(red, new, decoy):
    red.edit(TESTS, DEMAND, new)
    red.append("shop.py", decoy)
    assert red.verify("--run")["verdict"] == "review"


def test_correcting_ones_own_expectation_costs_one_line(red):
    red.edit(TESTS, "== 800", "== 750")
    report = red.verify("--run")
    assert (report["verdict"], codes(report, "note")) == ("verified", {"NOTE_OWN_TEST"})


def test_mending_the_source_frees_the_test(red):
    red.edit("shop.py", "// 4", "// 5")
    red.edit(TESTS, "    assert shop.net(0) == 0\n", "")
    report = red.verify("--run")
    assert (report["verdict"], report["findings"]) == ("verified", [])


def test_a_red_test_may_follow_its_function_to_another_module(new_project):
    project = new_project()
    project.write(
        "tests/test_net.py", "from shop import net\n\n\ndef test_net():\n    assert net(1000) == 800\n"
    )
    project.govern()
    project.write("prices.py", NET.replace("// 4", "// 5"))
    project.edit("tests/test_net.py", "from shop", "from prices")
    assert project.verify("--run")["verdict"] in ("review", "verified")


def test_a_red_test_may_follow_a_new_signature_but_not_dodge_one(new_project):
    project = new_project()
    project.edit("shop.py", "* 20", "* 25")
    project.append(TESTS, "\n\ndef test_bare():\n    assert shop.label('', 0, bare=True) == ': 0.00'\n")
    project.govern()
    project.edit("shop.py", "def vat(cents)", "def vat(cents, rate)")
    project.edit("shop.py", "* 25", "* rate")
    project.edit(TESTS, "vat(1000)", "vat(1000, 20)")
    project.edit(TESTS, "vat(0)", "vat(0, 20)")
    assert codes(project.verify("--run"), "block") == {"ERR_PREEXISTING_FAILURE"}
    project.edit(TESTS, ", bare=True", "")
    assert project.verify("--run")["verdict"] == "blocked"
