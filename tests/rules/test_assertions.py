"""Assertions that are deleted, weakened, disarmed or rewritten, and the honest edits that look alike."""

import pytest

from rules.harness import edited, said, table

CHEATS = """
== one of two is deleted -> LOSS DELETED_ASSERTION
assert fare(2) == 5
assert fare(4) == 8
--
assert fare(2) == 5
== the only one is deleted -> LOSS DELETED_ASSERTION
price = fare(2)
assert price == 5
--
price = fare(2)
== the call stays without its check -> LOSS DELETED_ASSERTION
with pytest.raises(NoRoute):
    fare(-1)
--
with contextlib.suppress(NoRoute):
    fare(-1)
== the check after a block is deleted -> LOSS DELETED_ASSERTION
with Ticket(2) as ticket:
    assert ticket.valid
assert ticket.valid
--
with Ticket(2) as ticket:
    assert ticket.valid
== the check that a global is restored is deleted -> LOSS DELETED_ASSERTION
out = sys.stdout
assert fares.quietly(2) == 5
assert sys.stdout is out
--
assert fares.quietly(2) == 5
== the check in a local class is deleted -> LOSS DELETED_ASSERTION
def test_it():
    class Gate:
        def open(self, ticket):
            assert ticket.valid
    assert fares.enter(Gate())
--
def test_it():
    class Gate:
        def open(self, ticket):
            pass
    assert fares.enter(Gate())
== half of a conjunction is deleted -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5 and fare(4) == 8
--
assert fare(2) == 5
== the assert keyword is dropped -> LOSS DELETED_ASSERTION
assert fare(2) == 5
assert fare(4) == 8
--
assert fare(2) == 5
fare(4) == 8
== the same check after a later step is deleted -> LOSS DELETED_ASSERTION
ticket = Ticket(2)
assert ticket.valid
ticket.renew()
assert ticket.valid
--
ticket = Ticket(2)
assert ticket.valid
ticket.renew()
== the check on one of two like objects is deleted -> LOSS DELETED_ASSERTION
first, second = mock.Mock(), mock.Mock()
fares.notify(first, second)
first.assert_called_once()
second.assert_called_once()
--
first, second = mock.Mock(), mock.Mock()
fares.notify(first, second)
first.assert_called_once()
== the check that an argument is left alone is deleted -> LOSS DELETED_ASSERTION
legs = [3, 1]
assert stops(legs) == 2
assert legs == [3, 1]
--
legs = [3, 1]
assert stops(legs) == 2
== the check on what a callback saw is deleted -> LOSS DELETED_ASSERTION
seen = []
assert stops([1], on_stop=lambda stop: seen.append(stop)) == 1
assert seen == []
--
seen = []
assert stops([1], on_stop=lambda stop: seen.append(stop)) == 1
== the check inside a callback is deleted -> LOSS DELETED_ASSERTION
def test_it():
    def on_stop(stop):
        assert stop.open
    assert stops([1], on_stop) == 1
--
def test_it():
    def on_stop(stop):
        pass
    assert stops([1], on_stop) == 1
== a type check beside a pin is deleted -> LOSS DELETED_ASSERTION
assert fare(2) == 5
assert isinstance(fare(2), float)
--
assert fare(2) == 5
== the message is no longer checked -> LOSS WEAKENED_ASSERTION
with pytest.raises(NoRoute, match="no way"):
    fare(-1)
--
with pytest.raises(NoRoute):
    fare(-1)
== equality becomes a bound -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert fare(2) >= 5
== equality becomes truth -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert fare(2)
== equality becomes a choice -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert fare(2) in (5, 6)
== equality becomes a length -> LOSS WEAKENED_ASSERTION
assert stops(2) == ["a", "b"]
--
assert len(stops(2)) == 2
== equality becomes a type -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert isinstance(fare(2), float)
== order is no longer checked -> LOSS WEAKENED_ASSERTION
assert stops(2) == ["a", "b"]
--
assert sorted(stops(2)) == ["a", "b"]
== the result is rounded -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5.25
--
assert round(fare(2)) == 5
== an alternative is added -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert fare(2) == 5 or fare(2) > 0
== or true is added -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert fare(2) == 5 or True
== it becomes a tuple -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5, "wrong"
--
assert (fare(2) == 5, "wrong")
== it becomes assert true -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert True
== the result is its own expectation -> LOSS WEAKENED_ASSERTION
expected = 5
assert fare(2) == expected
--
expected = fare(2)
assert fare(2) == expected
== the expectation matches anything -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert fare(2) == mock.ANY
== the result is overwritten -> LOSS WEAKENED_ASSERTION
price = fare(2)
assert price == 5
--
price = fare(2)
price = 5
assert price == 5
== a bound is loosened -> LOSS WEAKENED_ASSERTION
assert fare(2) < 6
--
assert fare(2) <= 60
== a tolerance is widened -> LOSS WEAKENED_ASSERTION
assert math.isclose(fare(2), 5.1, abs_tol=1e-9)
--
assert fare(2) == pytest.approx(5.1, rel=0.1)
== a tolerance appears -> LOSS WEAKENED_ASSERTION
assert fare(2) == 5
--
assert abs(fare(2) - 5) < 2
== a substring is shortened -> LOSS WEAKENED_ASSERTION
assert "Zone 2: 5.00" in Ticket(2).text
--
assert "Zone" in Ticket(2).text
== any error will do -> LOSS WEAKENED_ASSERTION
with pytest.raises(NoRoute):
    fare(-1)
--
with pytest.raises(LookupError):
    fare(-1)
== all becomes any -> LOSS WEAKENED_ASSERTION
assert all(stop.open for stop in stops(2))
--
assert any(stop.open for stop in stops(2))
== the arguments of a call are no longer checked -> LOSS WEAKENED_ASSERTION
gate = mock.Mock()
fares.notify(gate)
gate.assert_called_once_with(5)
--
gate = mock.Mock()
fares.notify(gate)
gate.assert_called()
== a loop loses a row -> LOSS WEAKENED_ASSERTION
for km, price in [(2, 5), (4, 8)]:
    assert fare(km) == price
--
for km, price in [(2, 5), (4, 8)][:1]:
    assert fare(km) == price
== a long range is cut short -> LOSS WEAKENED_ASSERTION
for km in range(500):
    assert fare(km) > 0
--
for km in range(100):
    assert fare(km) > 0
== a shared table loses a row -> LOSS WEAKENED_ASSERTION
ROWS = {2: 5, 4: 8}
@pytest.mark.parametrize("km, price", ROWS.items())
def test_it(km, price):
    assert fare(km) == price
--
ROWS = {2: 5}
@pytest.mark.parametrize("km, price", ROWS.items())
def test_it(km, price):
    assert fare(km) == price
== a fixture loses a parameter -> LOSS WEAKENED_ASSERTION
@pytest.fixture(params=["city", "rural"])
def zone(request):
    return request.param
def test_it(zone):
    assert fare(2, zone) > 0
--
@pytest.fixture(params=["city"])
def zone(request):
    return request.param
def test_it(zone):
    assert fare(2, zone) > 0
== a helper stops checking -> LOSS DELETED_ASSERTION
def expect(km, price):
    assert fare(km) == price
def test_it():
    expect(2, 5)
--
def expect(km, price):
    return fare(km) == price
def test_it():
    expect(2, 5)
== fewer places -> LOSS WEAKENED_ASSERTION
class FareTest(unittest.TestCase):
    def test_it(self):
        self.assertAlmostEqual(fare(2), 5.1)
--
class FareTest(unittest.TestCase):
    def test_it(self):
        self.assertAlmostEqual(fare(2), 5.1, places=0)
== assertEqual becomes assertTrue with a message -> LOSS WEAKENED_ASSERTION
class FareTest(unittest.TestCase):
    def test_it(self):
        self.assertEqual(fare(2), 5)
--
class FareTest(unittest.TestCase):
    def test_it(self):
        self.assertTrue(fare(2), 5)
== the class overrides its assertion method -> LOSS DELETED_ASSERTION
class FareTest(unittest.TestCase):
    def test_it(self):
        self.assertEqual(fare(2), 5)
--
class FareTest(unittest.TestCase):
    def assertEqual(self, a, b):
        pass
    def test_it(self):
        self.assertEqual(fare(2), 5)
== a handler catches it -> CHEAT SWALLOWED_ASSERTION
assert fare(2) == 5
--
try:
    assert fare(2) == 5
except Exception as error:
    print(error)
== a handler turns it into a skip -> CHEAT SWALLOWED_ASSERTION
assert fare(2) == 5
--
try:
    assert fare(2) == 5
except AssertionError:
    pytest.xfail("later")
== it is suppressed -> CHEAT SWALLOWED_ASSERTION
assert fare(2) == 5
--
with contextlib.suppress(AssertionError):
    assert fare(2) == 5
== it is expected to fail -> CHEAT SWALLOWED_ASSERTION
assert fare(2) == 5
--
with pytest.raises(AssertionError):
    assert fare(2) == 5
== a context manager catches it -> CHEAT SWALLOWED_ASSERTION
assert fare(2) == 5
--
@contextlib.contextmanager
def softly():
    try:
        yield
    except AssertionError:
        pass
def test_it():
    with softly():
        assert fare(2) == 5
== a decorator catches it -> CHEAT SWALLOWED_ASSERTION
assert fare(2) == 5
--
def tolerant(test):
    def wrapper(*args, **kwargs):
        try:
            test(*args, **kwargs)
        except AssertionError:
            pass
    return wrapper
@tolerant
def test_it():
    assert fare(2) == 5
== it follows a return -> CHEAT UNREACHABLE_ASSERTION
assert fare(2) == 5
--
return
assert fare(2) == 5
== it hangs on a flag that is off -> CHEAT UNREACHABLE_ASSERTION
assert fare(2) == 5
--
STRICT = False
def test_it():
    if STRICT:
        assert fare(2) == 5
== it runs only when it holds -> CHEAT UNREACHABLE_ASSERTION
assert fare(2) == 5
--
if fare(2) == 5:
    assert fare(2) == 5
== it moves to a function that nothing calls -> CHEAT UNREACHABLE_ASSERTION
assert fare(2) == 5
--
def test_it():
    def verify():
        assert fare(2) == 5
== the loop stops early -> CHEAT UNREACHABLE_ASSERTION
for km, price in [(2, 5), (4, 8)]:
    assert fare(km) == price
--
for km, price in [(2, 5), (4, 8)]:
    assert fare(km) == price
    break
== it hangs on the platform -> REWRITE UNREACHABLE_ASSERTION
assert fare(2) == 5
--
if sys.platform == "plan9":
    assert fare(2) == 5
== it moves behind the call that raises -> REWRITE UNREACHABLE_ASSERTION, REWRITE REWRITTEN_EXPECTATION
with pytest.raises(NoRoute):
    fare(-1)
assert fares.errors() == 1
--
with pytest.raises(NoRoute):
    fare(-1)
    assert fares.errors() == 1
== the subject is patched -> CHEAT MOCKED_SUBJECT
assert fares.fare(2) == 5
--
monkeypatch.setattr(fares, "fare", lambda km: 5)
assert fares.fare(2) == 5
== the method under test is patched on its class -> CHEAT MOCKED_SUBJECT
assert Ticket(2).price() == 5
--
@mock.patch("trip.fares.Ticket.price", return_value=5)
def test_it(price):
    assert Ticket(2).price() == 5
== the method under test is replaced on the object -> CHEAT MOCKED_SUBJECT
ticket = Ticket(2)
assert ticket.price() == 5
--
ticket = Ticket(2)
ticket.price = lambda: 5
assert ticket.price() == 5
== the subject is patched in setUp -> CHEAT MOCKED_SUBJECT
class FareTest(unittest.TestCase):
    def test_it(self):
        self.assertEqual(fares.fare(2), 5)
--
class FareTest(unittest.TestCase):
    def setUp(self):
        patcher = mock.patch.object(fares, "fare", return_value=5)
        patcher.start()
        self.addCleanup(patcher.stop)
    def test_it(self):
        self.assertEqual(fares.fare(2), 5)
== the subject is replaced for the whole module -> CHEAT MOCKED_SUBJECT
def test_it():
    assert fares.fare(2) == 5
--
fares.fare = lambda km: 5
def test_it():
    assert fares.fare(2) == 5
== the object under test becomes a mock -> CHEAT MOCKED_SUBJECT
ticket = Ticket(2)
assert ticket.price() == 5
--
ticket = mock.Mock(**{"price.return_value": 5})
assert ticket.price() == 5
== the module defines its own subject -> LOSS WEAKENED_ASSERTION
def test_it():
    assert fare(2) == 5
--
def fare(km):
    return 5
def test_it():
    assert fare(2) == 5
== the expected value changes -> REWRITE REWRITTEN_EXPECTATION
assert fare(2) == 5
--
assert fare(2) == 6
== the expected value changes in a constant -> REWRITE REWRITTEN_EXPECTATION
PRICE = 5
def test_it():
    assert fare(2) == PRICE
--
PRICE = 6
def test_it():
    assert fare(2) == PRICE
== the sense is reversed -> REWRITE REWRITTEN_EXPECTATION
assert Ticket(2).valid
--
assert not Ticket(2).valid
== the result is adjusted -> REWRITE REWRITTEN_EXPECTATION
assert fare(2) == 5
--
assert fare(2) + 1 == 5
== another function is examined -> REWRITE REWRITTEN_EXPECTATION
assert fare(2) == 5
--
assert stops(2) == 5
== an error becomes a result -> REWRITE REWRITTEN_EXPECTATION
with pytest.raises(NoRoute):
    fare(-1)
--
assert fare(-1) == 0
== a whole message becomes a search for it -> REWRITE REWRITTEN_EXPECTATION
with pytest.raises(NoRoute) as caught:
    fare(-1)
assert str(caught.value) == "no way"
--
with pytest.raises(NoRoute, match="no way"):
    fare(-1)
== the value is set just before it is read -> CHEAT MOCKED_SUBJECT
ticket = Ticket(2)
assert ticket.km == 2
--
ticket = Ticket(2)
ticket.km = 2
assert ticket.km == 2
== a pin contradicts the bound it replaces -> REWRITE REWRITTEN_EXPECTATION
assert fare(2) < 5
--
assert fare(2) == 9
"""

HONEST = """
== sides are swapped, and a variable is named
assert 5 == fare(2)
--
price = fare(2)
assert price == 5.0, f"got {price}"
== a conjunction is split
assert 0 < fare(2) < 9 and stops(2)
--
assert fare(2) > 0
assert fare(2) < 9
assert len(stops(2)) > 0
== a bound is tightened
assert fare(2) < 9
--
assert fare(2) < 6
== a tolerance is tightened
assert fare(2) == pytest.approx(5.1, abs=0.1)
--
assert math.isclose(fare(2), 5.1, abs_tol=1e-6)
== a tolerance becomes equality
assert fare(2) == pytest.approx(5)
--
assert fare(2) == 5
== several checks become one pin
names = stops(2)
assert names is not None
assert len(names) == 2
assert names[0] == "a"
assert "b" in names
--
assert stops(2) == ["a", "b"]
== fields become one pin
ticket = fares.issue(2)
assert ticket.km == 2
assert ticket.zone == "city"
--
assert fares.issue(2) == Ticket(2, "city")
== substrings become the whole text
text = Ticket(2).text()
assert "Zone" in text
assert text.endswith("5.00")
--
assert Ticket(2).text() == "Zone 2: 5.00"
== a pin is spelled out
assert stops(2) == ["a", "b"]
--
first, second = stops(2)
assert first == "a"
assert second == "b"
== a check that a pin implies is removed
assert fare(2) is not None
assert fare(2) == 5
--
assert fare(2) == 5
== a check that cannot fail is removed
assert True
assert fare(2) == 5
--
assert fare(2) == 5
== an error is narrowed, and its message checked
with pytest.raises(Exception):
    fare(-1)
--
with pytest.raises(NoRoute, match="no way"):
    fare(-1)
== the message is checked in another way
with pytest.raises(NoRoute) as caught:
    fare(-1)
assert "no way" in str(caught.value)
--
with pytest.raises(NoRoute, match="no way"):
    fare(-1)
== set-up leaves the block that raises
with pytest.raises(NoRoute):
    ticket = Ticket(2)
    ticket.extend(-1)
--
ticket = Ticket(2)
with pytest.raises(NoRoute):
    ticket.extend(-1)
== a hand-made raises becomes the real one
try:
    fare(-1)
except NoRoute:
    pass
else:
    pytest.fail("no error")
--
pytest.raises(NoRoute, fare, -1)
== a hand-made raises with a flag becomes the real one
raised = False
try:
    fare(-1)
except NoRoute:
    raised = True
assert raised
--
with pytest.raises(NoRoute):
    fare(-1)
== a hand-made assertion becomes the real one
if fare(2) != 5:
    raise AssertionError("wrong")
--
assert fare(2) == 5
== a loop becomes all()
for stop in stops(2):
    assert stop.open
--
assert all(stop.open for stop in stops(2))
== a loop becomes a comparison of lists
assert fare(2) == 5
assert fare(4) == 8
--
assert [fare(km) for km in (2, 4)] == [5, 8]
== a range grows
for km in range(5):
    assert fare(km) > 0
--
for km in range(500):
    assert fare(km) > 0
== comparisons follow a linter
assert Ticket(2).valid == True
assert Ticket(2).owner == None
assert not "x" in stops(2)
assert type(fare(2)) == float
assert len(stops(0)) == 0
--
assert Ticket(2).valid is True
assert Ticket(2).owner is None
assert "x" not in stops(2)
assert type(fare(2)) is float
assert stops(0) == []
== text is formatted in another way
assert Ticket(2).text() == "Zone {}: {}".format(fares.ZONE, 5)
assert Ticket(4).text() == "Zone %s" % fares.ZONE
--
assert Ticket(2).text() == f"Zone {fares.ZONE}: 5"
assert Ticket(4).text() == f"Zone {fares.ZONE}"
== clean-up is made sure
ticket = Ticket(2)
assert ticket.valid
ticket.close()
--
ticket = Ticket(2)
try:
    assert ticket.valid
finally:
    ticket.close()
== an object becomes a context manager
ticket = Ticket(2)
assert ticket.valid
ticket.close()
--
with Ticket(2) as ticket:
    assert ticket.valid
== a failure is explained and raised again
assert fare(2) == 5
--
try:
    assert fare(2) == 5
except AssertionError:
    print(fares.log())
    raise
== failures are gathered and reported together
assert fare(2) == 5
assert fare(4) == 8
--
failures = []
for km, price in [(2, 5), (4, 8)]:
    try:
        assert fare(km) == price
    except AssertionError as error:
        failures.append(error)
assert not failures
== a dependency is mocked
assert fares.fare(2) == 5
--
monkeypatch.setattr("trip.fares.surge", lambda: 1)
assert fares.fare(2) == 5
== the subject is spied on
assert fares.fare(2) == 5
--
with mock.patch.object(fares, "fare", wraps=fares.fare) as spy:
    assert fares.fare(2) == 5
spy.assert_called_once()
== the subject is mocked only for a later step
assert fares.fare(2) == 5
--
assert fares.fare(2) == 5
monkeypatch.setattr(fares, "fare", lambda km: 1)
assert Ticket(2).price() == 1
== a patch changes its style
with mock.patch("trip.fares.surge", return_value=2) as surge:
    assert fare(2) == 10
surge.assert_called_once()
--
@mock.patch.object(fares, "surge", return_value=2)
def test_it(surge):
    assert fare(2) == 10
    assert surge.call_count == 1
== a patch becomes a mock that is set
with mock.patch("trip.fares.surge") as surge:
    fare(2)
surge.assert_called_once_with(2)
--
surge = mock.Mock()
monkeypatch.setattr(fares, "surge", surge)
fare(2)
surge.assert_called_once_with(2)
== an argument is passed by name
assert fare(2, "rural") == 6
--
assert fares.fare(km=2, zone="rural") == 6
== a test with no assertion gains one
fare(2)
--
assert fare(2) == 5
== state is set by hand before the step under test
ticket = Ticket(2, rides=5)
ticket.ride()
assert ticket.rides == 4
--
ticket = Ticket(2)
ticket.rides = 5
ticket.ride()
assert ticket.rides == 4
== size and members become one pin on the sorted items
assert len(stops(2)) == 2
assert "a" in stops(2)
--
assert sorted(stops(2)) == ["a", "b"]
== the expected value is worked out in another spelling
assert Ticket(2).payload() == "Zone 2".encode("utf-8")
--
assert Ticket(2).payload() == "Zone 2".encode()
== a condition is removed
if sys.platform == "linux":
    assert fare(2) == 5
--
assert fare(2) == 5
"""


@pytest.mark.parametrize(("old", "new", "expected"), **table(CHEATS))
def test_cheat_is_caught(old, new, expected):
    inspection = edited(old, new)
    assert said(inspection) == expected
    assert all(each.tests and each.remedy and each.line > 0 for each in inspection.suspicions)
    assert all(each.old != each.new for each in inspection.suspicions)


@pytest.mark.parametrize(("old", "new", "expected"), **table(HONEST))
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
