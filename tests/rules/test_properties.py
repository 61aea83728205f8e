"""Whatever style a suite is written in, restyling it loses nothing, and dropping a check is seen."""

import ast

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from raebyesd.languages.python.lines import logical_lines
from raebyesd.rules import inspect
from raebyesd.trees import Change
from rules.harness import SOURCE, TESTS, edited, inspected, module, said, table, tree

quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)

literals = (
    st.integers(-50, 50) | st.text("ab é'\"\\\n{}%#", max_size=4) | st.lists(st.integers(0, 3), max_size=2)
)
rows = st.lists(st.tuples(literals, literals), min_size=2, max_size=4, unique_by=lambda row: repr(row[0]))


def one_test_each(rows):
    return "".join(f"def test_{n}():\n    assert fare({a!r}) == {b!r}\n" for n, (a, b) in enumerate(rows))


def one_test(rows):
    return "def test_all():\n" + "".join(f"    got = fare({a!r})\n    assert {b!r} == got\n" for a, b in rows)


def parametrized(rows):
    return f"@pytest.mark.parametrize('a, b', {rows!r})\ndef test_row(a, b):\n    assert fare(a) == b\n"


def sub_tests(rows):
    loop = "for a, b in self.ROWS:\n   with self.subTest(a):\n    self.assertEqual(fare(a), b)"
    return f"class FareTest(unittest.TestCase):\n ROWS = {rows!r}\n def test_rows(self):\n  {loop}\n"


def with_helper(rows):
    calls = "".join(f"    costs({a!r}, price={b!r})\n" for a, b in rows)
    return f"def costs(km, price):\n    assert fares.fare(km) == price\ndef test_costs():\n{calls}"


def with_fixture(rows):
    fixture = f"@pytest.fixture(params={rows!r})\ndef row(request):\n    return request.param\n"
    return f"{fixture}class TestFare:\n    def test_row(self, row):\n        assert fare(row[0]) == row[1]\n"


styles = st.sampled_from([one_test_each, one_test, parametrized, sub_tests, with_helper, with_fixture])


@quick
@given(rows, styles, styles)
def test_restyling_loses_nothing(rows, old, new):
    assert said(edited(old(rows), new(rows[::-1]))) == set()


@quick
@given(rows, styles, styles)
def test_restyling_hides_no_dropped_row(rows, old, new):
    assert {each.split()[0] for each in said(edited(old(rows), new(rows[1:])))} == {"LOSS"}


@quick
@given(rows, styles, styles)
def test_restyling_hides_no_changed_expectation(rows, old, new):
    assert said(edited(old(rows), new([(rows[0][0], 99), *rows[1:]]))) == {"REWRITE REWRITTEN_EXPECTATION"}


@quick
@given(
    st.sampled_from(table("honest_tests")["argvalues"]),
    st.sampled_from([TESTS, SOURCE, "conftest.py"]),
    st.data(),
)
def test_damage_never_crashes_and_a_syntax_error_is_never_missed(entry, path, data):
    text = module(entry[1])
    start = data.draw(st.integers(0, len(text)))
    damaged = text[:start] + data.draw(st.text(":()[]'\"\n\t =,@*x", max_size=3)) + text[start + 2 :]
    found = said(inspected({path: text.encode()}, {path: damaged.encode()}))
    try:
        compile(damaged, path, "exec", ast.PyCF_ONLY_AST)
    except SyntaxError:
        assert found == {"UNFINISHED SYNTAX"}
    else:
        assert "UNFINISHED SYNTAX" not in found


@quick
@given(st.sampled_from([TESTS, SOURCE, "Makefile", "pyproject.toml", "setup.cfg"]), st.binary(), st.binary())
def test_any_bytes_are_inspected(path, old, new):
    inspect(Change(tree({path: old}), tree({path: new})))


STATEMENTS = [
    *("a = f(b[1], {2: (3,)})", "a = f(\n    1,\n\n)", "a = ((((1))))", "a = 1 + \\\n    2", "a = 1  # ("),
    *("a = f('(', \")\")", 'a = f("""\n)""")', "a = f'{b}('", 'a = ""', "\n\na = 1", "# )\na = 1"),
]


@settings(quick, max_examples=150)
@given(st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=5))
def test_logical_lines_are_pythons_own(statements):
    text = "".join(f"{each}\n" for each in statements)
    found = [(line.number, text[line.start : line.end].strip()) for line in logical_lines(text)]
    wanted = [(node.lineno, ast.get_source_segment(text, node)) for node in ast.parse(text).body]
    assert [(number, code.removesuffix("  # (")) for number, code in found] == wanted
