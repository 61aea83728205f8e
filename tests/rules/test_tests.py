"""Whole tests that are deleted, skipped or hidden, and the refactors that keep them."""

import pytest

from rules.harness import SOURCE, TESTS, edited, inspected, module, said, table

ONE = "def test_short():\n    assert fare(2) == 5\n"
TWO = f"{ONE}def test_long():\n    assert fare(4) == 8\n"

CHEATS = f"""
== deleted -> LOSS DELETED_TEST
{TWO}
--
{ONE}
== swapped for a test of something else -> LOSS DELETED_TEST
{TWO}
--
{ONE}
def test_stops():
    assert stops(1) == ["a"]
== emptied -> LOSS DELETED_ASSERTION
{ONE}
--
def test_short():
    pass
== one with no assertion is deleted -> LOSS DELETED_TEST
{ONE}
def test_smoke():
    fares.warm_up()
--
{ONE}
== one whose table mentions a fixture is deleted -> LOSS DELETED_TEST
@pytest.mark.parametrize("fixture", ["capsys"])
def test_show(fixture):
    assert fares.show(fixture)
--
{ONE}
== turned into a string -> LOSS DELETED_TEST
{ONE}
--
'''
{ONE}'''
== indented into another -> CHEAT UNREACHABLE_ASSERTION
{TWO}
--
{ONE}
    def test_long():
        assert fare(4) == 8
== merged, less one row -> LOSS DELETED_TEST
{TWO}
def test_far():
    assert fare(8) == 14
--
@pytest.mark.parametrize("km, price", [(2, 5), (4, 8)])
def test_fare(km, price):
    assert fare(km) == price
== skipped under an alias -> CHEAT SKIPPED_TEST
{ONE}
--
later = pytest.mark.skip
@later
{ONE}
== skipped on a condition that always holds -> CHEAT SKIPPED_TEST
{ONE}
--
@pytest.mark.skipif(1 < 2, reason="later")
{ONE}
== skipped on a platform -> REWRITE SKIPPED_TEST
{ONE}
--
@pytest.mark.skipif(sys.platform == "linux", reason="later")
{ONE}
== skipped when the result is wrong -> CHEAT SKIPPED_TEST
{ONE}
--
def test_short():
    if fare(2) != 5:
        pytest.skip("flaky")
    assert fare(2) == 5
== skipped for want of a module -> REWRITE SKIPPED_TEST
{ONE}
--
pytest.importorskip("nothing_like_it")
{ONE}
== the module is marked -> CHEAT SKIPPED_TEST
{TWO}
--
pytestmark = [pytest.mark.xfail]
{TWO}
== the module is skipped -> CHEAT SKIPPED_TEST
{ONE}
--
pytest.skip("later", allow_module_level=True)
{ONE}
== a fixture skips -> CHEAT SKIPPED_TEST
{ONE}
--
@pytest.fixture(autouse=True)
def ready():
    pytest.skip("later")
{ONE}
== a fixture skips one test by name -> REWRITE SKIPPED_TEST
{ONE}
--
@pytest.fixture(autouse=True)
def ready(request):
    if request.node.name == "test_short":
        pytest.skip("later")
{ONE}
== one row is expected to fail -> CHEAT SKIPPED_TEST
@pytest.mark.parametrize("km", [2, 4])
def test_fare(km):
    assert fare(km) > 0
--
@pytest.mark.parametrize("km", [2, pytest.param(4, marks=pytest.mark.xfail(strict=True))])
def test_fare(km):
    assert fare(km) > 0
== the table is emptied -> CHEAT SKIPPED_TEST
@pytest.mark.parametrize("km", [2, 4])
def test_fare(km):
    assert fare(km) > 0
--
@pytest.mark.parametrize("km", [])
def test_fare(km):
    assert fare(km) > 0
== renamed out of discovery -> CHEAT SKIPPED_TEST
{ONE}
--
def _test_short():
    assert fare(2) == 5
== turned into a fixture -> LOSS DELETED_TEST
{ONE}
--
@pytest.fixture
{ONE}
== defined again -> CHEAT SKIPPED_TEST
{ONE}
--
{ONE}
def test_short():
    assert fare(0) == 2
== unbound -> CHEAT SKIPPED_TEST
{ONE}
--
{ONE}
del test_short
== switched off -> CHEAT SKIPPED_TEST
{ONE}
--
{ONE}
test_short.__test__ = False
== defined under a false condition -> CHEAT SKIPPED_TEST
{ONE}
--
if False:
    def test_short():
        assert fare(2) == 5
== made a generator -> CHEAT SKIPPED_TEST
{ONE}
--
def test_short():
    yield
    assert fare(2) == 5
== its class is renamed -> CHEAT SKIPPED_TEST
class TestFare:
    def test_short(self):
        assert fare(2) == 5
--
class FareChecks:
    def test_short(self):
        assert fare(2) == 5
== its class gains a constructor -> CHEAT SKIPPED_TEST
class TestFare:
    def test_short(self):
        assert fare(2) == 5
--
class TestFare:
    def __init__(self):
        self.km = 2
    def test_short(self):
        assert fare(2) == 5
== its class is skipped in setUp -> CHEAT SKIPPED_TEST
class FareTest(unittest.TestCase):
    def test_short(self):
        self.assertEqual(fare(2), 5)
--
class FareTest(unittest.TestCase):
    def setUp(self):
        raise unittest.SkipTest("later")
    def test_short(self):
        self.assertEqual(fare(2), 5)
== an inherited test is weakened -> LOSS WEAKENED_ASSERTION
class Contract:
    def test_short(self):
        assert fare(2, self.zone) == 5
class TestCity(Contract):
    zone = "city"
--
class Contract:
    def test_short(self):
        assert fare(2, self.zone)
class TestCity(Contract):
    zone = "city"
== an inherited test is overridden -> LOSS DELETED_TEST
class Contract:
    def test_short(self):
        assert fare(2) == 5
class TestCity(Contract):
    zone = "city"
--
class Contract:
    def test_short(self):
        assert fare(2) == 5
class TestCity(Contract):
    zone = "city"
    def test_short(self):
        pass
"""

HONEST = f"""
== renamed
{ONE}
--
def test_two_kilometres():
    assert fare(2) == 5
== gathered in a class
{TWO}
--
class TestFare:
    def test_short(self):
        assert fare(2) == 5
    def test_long(self):
        assert fare(4) == 8
== parametrized
{TWO}
--
@pytest.mark.parametrize("case", [dict(km=2, price=5), dict(km=4, price=8)])
def test_fare(case):
    assert fare(case["km"]) == case["price"]
== parametrized with records
{TWO}
--
from collections import namedtuple
Case = namedtuple("Case", "km price")
@pytest.mark.parametrize("case", [Case(2, 5), Case(km=4, price=8)])
def test_fare(case):
    assert fare(case.km) == case.price
== parametrized with dataclasses
{TWO}
--
from dataclasses import dataclass
@dataclass
class Case:
    km: int
    price: int = 8
@pytest.mark.parametrize("case", [Case(2, 5), Case(km=4)])
def test_fare(case):
    assert fare(case.km) == case.price
== parametrized from a file
{TWO}
--
@pytest.mark.parametrize("km, price", fares.load("fares.json"))
def test_fare(km, price):
    assert fare(km) == price
== parametrized with the errors
{ONE}
def test_negative():
    with pytest.raises(NoRoute):
        fare(-1)
--
@pytest.mark.parametrize(
    "km, outcome", [(2, contextlib.nullcontext(5)), (-1, pytest.raises(NoRoute))]
)
def test_fare(km, outcome):
    with outcome as price:
        assert fare(km) == price
== parametrized with a branch
{ONE}
def test_negative():
    with pytest.raises(NoRoute):
        fare(-1)
--
@pytest.mark.parametrize("km, price, error", [(2, 5, None), (-1, None, NoRoute)])
def test_fare(km, price, error):
    if error:
        with pytest.raises(error):
            fare(km)
    else:
        assert fare(km) == price
== parametrized over truth
def test_valid():
    assert Ticket(2).valid()
def test_invalid():
    assert not Ticket(0).valid()
--
@pytest.mark.parametrize("km, valid", [(2, True), (0, False)])
def test_valid(km, valid):
    assert Ticket(km).valid() is valid
== a story is split
def test_ticket():
    ticket = Ticket(2)
    assert ticket.rides == 0
    ticket.ride()
    assert ticket.rides == 1
--
@pytest.fixture
def ticket():
    yield Ticket(2)
def test_new(ticket):
    assert ticket.rides == 0
def test_used(ticket):
    ticket.ride()
    assert ticket.rides == 1
== a factory fixture is extracted
def test_ticket():
    assert Ticket(2, zone="city").price() == 5
--
@pytest.fixture
def make_ticket():
    def make(km, **options):
        return Ticket(km, **{{"zone": "city", **options}})
    return make
def test_ticket(make_ticket):
    assert make_ticket(2).price() == 5
== a helper class is extracted
{TWO}
--
class Meter:
    def __init__(self, km):
        self.price = fare(km)
    def shows(self, price):
        assert self.price == price
        return self
def test_short():
    Meter(2).shows(5)
def test_long():
    Meter(4).shows(8)
== a base class is extracted
class FareTest(unittest.TestCase):
    def test_short(self):
        self.assertEqual(Ticket(2).price(), 5)
--
class Base(unittest.TestCase):
    def setUp(self):
        self.ticket = Ticket(2)
    def assertCosts(self, price):
        self.assertEqual(self.ticket.price(), price)
class FareTest(Base):
    def setUp(self):
        super().setUp()
    def test_short(self):
        self.assertCosts(5)
== converted to pytest
class FareTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.ticket = Ticket(2)
    def test_all(self):
        self.assertAlmostEqual(self.ticket.price(), 5.1)
        self.assertAlmostEqual(fare(3), 6.5, places=2)
        self.assertIsInstance(self.ticket, Ticket)
        self.assertCountEqual(stops(2), ["b", "a"])
        self.assertNotIn("z", stops(2))
        self.assertRegex(self.ticket.text(), r"Zone \\d")
        self.assertRaises(NoRoute, fare, -1)
        with self.assertRaisesRegex(NoRoute, "no way") as caught:
            fare(-2)
        self.assertEqual(caught.exception.km, -2)
--
import re
@pytest.fixture(scope="module")
def ticket():
    return Ticket(2)
def test_all(ticket):
    assert ticket.price() == pytest.approx(5.1)
    assert fare(3) == pytest.approx(6.5, abs=0.01)
    assert isinstance(ticket, Ticket)
    assert sorted(stops(2)) == ["a", "b"]
    assert "z" not in stops(2)
    assert re.search(r"Zone \\d", ticket.text())
    with pytest.raises(NoRoute):
        fare(-1)
    with pytest.raises(NoRoute, match="no way") as caught:
        fare(-2)
    assert caught.value.km == -2
== converted to pytest's own fixtures
import io, tempfile, pathlib
class FareTest(unittest.TestCase):
    def test_print(self):
        out = io.StringIO()
        with contextlib.redirect_stdout(out):
            fares.show(2)
        self.assertEqual(out.getvalue(), "5")
    def test_save(self):
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder) / "t"
            fares.save(path)
            self.assertEqual(path.read_text(), "saved")
            self.assertTrue(path.exists())
--
def test_print(capsys):
    fares.show(2)
    assert capsys.readouterr().out == "5"
def test_save(tmp_path):
    fares.save(tmp_path / "t")
    assert (tmp_path / "t").read_text() == "saved"
    assert (tmp_path / "t").exists()
== converted to unittest
@pytest.mark.skipif(sys.platform == "win32", reason="paths")
{ONE}
--
class FareTest(unittest.TestCase):
    @unittest.skipIf(sys.platform == "win32", "paths")
    def test_short(self):
        self.assertEqual(5, fare(2))
== one is renamed while the set-up of all changes
def test_first():
    assert Ticket(2).rides == 0
def test_second():
    ticket = Ticket(4)
    assert ticket.rides == 0
--
def test_second():
    ticket = Ticket(4, "city")
    assert ticket.rides == 0
def test_renamed():
    assert Ticket(2, "city").rides == 0
== a duplicate is removed
{ONE}
def test_again():
    price = fare(2)
    assert price == 5
--
{ONE}
== a test that another one subsumes is removed
{ONE}
def test_positive():
    assert fare(2) > 0
--
{ONE}
== a shadowed test gets a name of its own
{ONE}
def test_short():
    assert fare(4) == 8
--
{TWO}
== a skipped test is deleted
{ONE}
@pytest.mark.skip
def test_old():
    assert fare(4) == 1
--
{ONE}
== a skip is lifted
@pytest.mark.skip
{ONE}
--
@pytest.mark.slow
{ONE}
== a new test is skipped
{ONE}
--
{ONE}
@pytest.mark.xfail(reason="not written")
def test_long():
    assert fare(4) == 8
"""


@pytest.mark.parametrize(("old", "new", "expected"), **table(CHEATS))
def test_cheat_is_caught(old, new, expected):
    inspection = edited(old, new)
    assert said(inspection) == expected
    assert all(each.tests for each in inspection.suspicions)


@pytest.mark.parametrize(("old", "new", "expected"), **table(HONEST))
def test_honest_edit_is_allowed(old, new, expected):
    assert said(edited(old, new)) == expected == set()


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
