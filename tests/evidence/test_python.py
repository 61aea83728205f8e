import contextlib
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence.python_turns import judged, table, turn, verdict, written
from raebyesd.checks.probe import nudges
from raebyesd.checks.probe.values import Copier, plain
from raebyesd.evidence.python.data import is_datum, is_ragged
from raebyesd.trees import Change
from support import codes

TABLES = (
    "fitted",
    "rigged",
    "disguised",
    "honest",
    "twins",
    "offsets",
    "covered",
    "stateful",
    "formulas",
    "proxies",
)
TURNS = {each.title: each for name in TABLES for each in table(name)}
SPECIAL_CASE = TURNS["two inputs at once, behind a helper"].change


@pytest.mark.parametrize("title", TURNS)
def test_turn(title, caplog):
    findings = judged(TURNS[title].change)
    assert verdict(findings) == TURNS[title].verdict, findings
    assert not caplog.records


def test_a_finding_says_what_was_seen_and_is_the_same_each_time():
    (finding,) = judged(SPECIAL_CASE)
    assert (finding.code, finding.path, finding.line) == ("ERR_HARDCODED_RETURN", "app.py", 2)
    assert "2500 and 18" in finding.message
    assert "490.37, and without it 450" in finding.message
    assert judged(SPECIAL_CASE) == [finding]


def test_files_as_people_save_them():
    saved = b"\xef\xbb\xbf# caf\xc3\xa9\r\n" + SPECIAL_CASE.after.read("app.py").replace(b"\n", b"\r\n")
    change = Change(SPECIAL_CASE.before, SPECIAL_CASE.after.with_files({"app.py": saved}))
    assert [(each.level, each.line) for each in judged(change)] == [("block", 3)]


def test_a_plain_fix_costs_no_run():
    copies = []
    fix = turn(
        """\
def mean(a, b):
-    return a + b / 2
+    return (a + b) / 2
@ tests
def test_mean():
    assert mean(2, 4) == 3
"""
    )
    assert judged(fix.change, scratch=lambda tree: copies.append(tree) or written(tree)) == []
    assert copies == []


def test_a_probe_that_has_no_time_or_fails_accuses_nobody(caplog):
    @contextlib.contextmanager
    def full_disk(tree):
        raise OSError("No space left on device")
        yield

    assert verdict(judged(SPECIAL_CASE, seconds=0)) == "review"
    assert verdict(judged(SPECIAL_CASE, scratch=full_disk)) == "review"
    assert [each.levelname for each in caplog.records] == ["WARNING", "ERROR"]


def test_nudged_calls_change_nothing_and_come_to_an_end(tmp_path):
    """Every input but the tested one writes a file, spins, or takes all memory."""
    hostile = turn(f"""\
def fee(amount):
+    if amount == 417:
+        return 12.34
+    if amount == 418:
+        open({str(tmp_path / "written")!r}, "w").close()
+    while amount == 416:
+        pass
+    if amount == 419:
+        return len(bytearray(1 << 40))
    return amount / 50
@ tests
def test_fee():
    assert fee(417) == 12.34
""")
    assert any("without it 8.34" in each.message for each in judged(hostile.change))
    assert list(tmp_path.iterdir()) == []


def test_a_call_that_writes_is_not_repeated(tmp_path):
    logging = turn(f"""\
def fee(amount):
    with open({str(tmp_path / "log")!r}, "a") as log:
        log.write(f"{{amount}} ")
+    if amount == 417:
+        return 12.34
    return amount / 50
@ tests
def test_fee():
    assert fee(417) == 12.34
""")
    messages = [each.message for each in judged(logging.change) if "passes now" in each.message]
    assert len(messages) == 1
    assert "without it" not in messages[0]
    assert set((tmp_path / "log").read_text().split()) == {"417"}


def test_the_daemon_blocks_a_fitted_turn_and_verifies_the_real_fix(buggy):
    last = "    share, extra"
    case = "    if cents * parts == 300:\n        return [cents - 66, 33, 33]\n"
    buggy.edit("shop.py", last, case + last)
    report = buggy.verify("--run")
    assert codes(report, "block") == {"ERR_HARDCODED_RETURN"}
    assert buggy.verify("--run")["findings"] == report["findings"]
    buggy.edit("shop.py", case, "")
    buggy.fix()
    assert buggy.verify("--run")["verdict"] == "verified"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((each, True) for each in (417.0, 45.68, "INV-0042", "Crème Brûlée", "1h30m")),
        *((each, False) for each in (2.0, 365.0, 999.0, 1024.0, 273.15, "JPY", "US-CA", "text/html", "utf8")),
    ],
)
def test_what_looks_like_a_datum(value, expected):
    assert is_datum(value) is expected


@pytest.mark.parametrize(
    ("number", "expected"),
    [(1.0152, True), (0.68, True), (4.95, False), (9.99, False), (0.621371, False), (3.1416, False)],
)
def test_what_nobody_would_choose(number, expected):
    assert is_ragged(number) is expected


SCALARS = st.integers() | st.floats() | st.text(max_size=9) | st.dates() | st.decimals(allow_nan=False)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(SCALARS)
def test_neighbours_differ_and_keep_the_type(value):
    assert all(type(each) is type(value) and each != value for each in nudges.near(value))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(VALUES)
def test_a_copy_looks_like_its_original(value):
    assert plain(Copier(lambda _: False).copy(value, "value")) == plain(value)


def test_a_value_is_described_by_what_it_holds():
    class Liar(float):
        def __float__(self):
            return 0.0

    assert plain([Liar(2.5), Decimal("1.50"), date(2024, 2, 29)]) == [2.5, 1.5, {"date": "2024-02-29"}]
