"""Repair hints, from real failures of every runner."""

import re

import pytest

from checks import node_projects, projects
from checks.projects import need, write
from raebyesd.checks.matching import whole
from raebyesd.checks.model import Check, Result
from raebyesd.checks.running import run
from raebyesd.cortex import disk, failures
from raebyesd.cortex.hints import hint, hints
from raebyesd.trees import Tree

PYTHON = {
    "shop.py": """
        import json

        def total(prices):
            return sum(prices) - 1

        def load(text):
            return json.loads(text)
    """,
    "broken.py": "def f(:\n",
    "test_broken.py": "import broken\n",
    "test_shop.py": """
        import unittest
        import shop

        class T(unittest.TestCase):
            def test_value(self):
                self.assertEqual(shop.total([1, 2]), 3)
            def test_crash(self):
                shop.load("{")
    """,
}
JAVASCRIPT = """\
exports.total = function (prices) {
  return prices.length;
};
exports.load = function (cart) {
  return cart.items.length;
};
"""


def advice(done, file):
    """By the last part of each failure's id."""
    tree, _ = disk.tree_around(str(file))
    red = [each for each in (*done.tests.values(), *done.unloaded.values()) if each.outcome == "failed"]
    return {each.id.rpartition("::")[2]: hint(each, tree) for each in red}


def repository(new_project, files):
    return write(new_project({}, "my café").root, files)


@pytest.mark.parametrize("runner", ["pytest", "unittest", "junit"])
def test_python(new_project, runner):
    root = repository(new_project, PYTHON)
    command = "pytest --continue-on-collection-errors --junitxml=out.xml" if runner != "unittest" else runner
    report = "out.xml" * (runner == "junit")
    check = projects.check(runner, command=f"{projects.PYTHON} -m {command}", report=report)
    found = advice(run(whole(check), root), root / "shop.py")
    value, crash = found.pop("test_value"), found.pop("test_crash")
    assert value.fault_location.startswith("test_shop.py:6 (the trace does not reach the source)")
    assert value.violated_invariant == "expected 3, actual 2 in `self.assertEqual(shop.total([1, 2]), 3)`"
    assert "hard-code 3" in value.forbidden_shortcut
    assert "`total` (shop.py:3)" in value.required_fix_shape
    assert crash.fault_location == "shop.py:7 in `load`: return json.loads(text)"
    assert "JSONDecodeError" in crash.violated_invariant
    assert "no expected or actual value" in crash.violated_invariant
    [unloaded] = found.values()
    assert unloaded.fault_location.startswith("broken.py:1")


@pytest.mark.parametrize("runner", ["node", "vitest", "jest", "mocha"])
def test_javascript(new_project, runner):
    own = runner in ("vitest", "jest")
    equal = (
        "expect(shop.total([1, 2])).toEqual([3])"
        if own
        else "assert.deepStrictEqual(shop.total([1, 2]), [3])"
    )
    tests = f"const shop = require('../shop.js');\nit('value', () => {{ {equal} }});\n"
    tests += "it('crash', () => { shop.load({}) });\n"
    files = {"shop.js": JAVASCRIPT, "test/shop.test.js": node_projects.suite(runner, tests)}
    root = node_projects.project(repository(new_project, {".gitignore": "node_modules"}), runner, files)
    found = advice(node_projects.play(root, runner), root / "shop.js")
    assert found["value"].fault_location.startswith("test/shop.test.js:3 (")
    assert found["value"].violated_invariant.startswith(
        ("expected [ 3 ], actual 2 ", "expected [ 3, ], actual 2 ")
    )
    assert "`total` (shop.js:1)" in found["value"].required_fix_shape
    assert found["crash"].fault_location == "shop.js:5 in `load`: return cart.items.length;"
    assert "value is missing" in found["crash"].required_fix_shape


def test_go(new_project):
    need("go")
    files = {
        "go.mod": "module example.com/shop\n\ngo 1.18\n",
        "cart/cart.go": """
            package cart
            func Total(prices []int) int { return 2 }
            func First(prices []int) int {
                return prices[0]
            }
        """,
        "cart/cart_test.go": """
            package cart
            import "testing"
            func TestValue(t *testing.T) {
                if got := Total(nil); got != 3 { t.Errorf("Total(nil) = %d, want 3", got) }
            }
            func TestCrash(t *testing.T) { First(nil) }
        """,
    }
    root = repository(new_project, files)
    check = Check(name="go", command="go test -vet=off ./...", runner="go")
    found = advice(run(whole(check), root), root / "go.mod")
    assert found["TestValue"].fault_location.startswith("cart/cart_test.go:4 (")
    assert found["TestValue"].violated_invariant.startswith("expected 3, actual 2 ")
    assert "`Total` (cart/cart.go:2)" in found["TestValue"].required_fix_shape
    assert found["TestCrash"].fault_location == "cart/cart.go:4 in `First`: return prices[0]"


@pytest.mark.parametrize("backtrace", "01")
def test_cargo(new_project, tmp_path, monkeypatch, backtrace):
    monkeypatch.setenv("RUST_BACKTRACE", backtrace)
    need("cargo")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
    files = {
        ".gitignore": "target",
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
        "src/lib.rs": """
            pub fn total() -> u8 { 2 }
            pub fn first(prices: &[u8]) -> u8 {
                prices[0]
            }
            #[cfg(test)]
            mod tests {
                use super::*;
                #[test]
                fn value() {
                    assert_eq!(3, total());
                }
                #[test]
                fn crash() { first(&[]); }
            }
        """,
    }
    root = repository(new_project, files)
    found = advice(
        run(whole(Check(name="c", command="cargo test", runner="cargo")), root), root / "Cargo.toml"
    )
    assert found["value"].fault_location.startswith("src/lib.rs:10 (")
    assert found["value"].violated_invariant == "expected 3, actual 2 in `assert_eq!(3, total());`"
    assert "`total` (src/lib.rs:1)" in found["value"].required_fix_shape
    assert found["crash"].fault_location == "src/lib.rs:3 in `first`: prices[0]"


NUMERICAL = {
    "heat.py": """
        import raebyes

        def grid():
            return [1.0, 2.0]

        @raebyes.enforced("heat", mode="RAISE")
        def solve():
            return [0.5] * 4
    """,
    "test_gone.py": "from heat import grid, gone\n",
    "test_heat.py": """
        import numpy as np
        import heat

        def test_flat():
            heat.solve()

        def test_close():
            np.testing.assert_allclose(heat.grid(), [1.0, 3.0])
    """,
}


def test_numerical_code(new_project):
    root = repository(new_project, NUMERICAL)
    check = projects.check("pytest", command=f"{projects.PYTHON} -m pytest --continue-on-collection-errors")
    found = advice(run(whole(check), root), root / "heat.py")
    assert re.match(r"the result of `solve` \(heat.py:\d\)", found["test_flat"].fault_location)
    assert found["test_flat"].violated_invariant.endswith("its 4 values is 0, below 0.0001.")
    assert "noise" in found["test_flat"].forbidden_shortcut
    assert found["test_close"].violated_invariant.startswith(
        "expected array([1., 3.]), actual array([1., 2.])"
    )
    assert "grid" not in found["test_gone.py"].required_fix_shape


def test_a_spasm_s_hint_names_the_guarded_function():
    code = b'const { Raebyes } = require("raebyes");\nexports.f = new Raebyes().enforced(raw, { id: "a" });\n'
    tree = Tree.of({"a.js": code})
    for name, where in [("a", "(a.js:2), enforced as `a`"), ("solver", "the code behind `solver`")]:
        said = f"..RAEBYES ERR_NOT_FINITE [{name}] result[1] is NaN."
        found = hint(failed(said, "exited with 137 before it reported", name=""), tree)
        assert found.fault_location.endswith(where)
        assert found.violated_invariant == "ERR_NOT_FINITE: result[1] is NaN."


def failed(message="", error="AssertionError", trace="", name="t.py::test"):
    return Result(id=name, origin=name, outcome="failed", error=error, message=message, trace=trace)


@pytest.mark.parametrize(
    ("message", "statement", "values"),
    [
        ("assert 99 == 100\n +  where 99 = sum([33, 33, 33])", "assert sum(s) == 100", ("100", "99")),
        ("assert 100 == 99", "assert 100 == sum(s)", ("100", "99")),
        ("assert 'a' == 'b'", 'assert "a" == name()', ("'a'", "'b'")),
        ("assert 1 == 2", "assert expected == f()", ("1", "2")),
        ("assert 1 > 2", "assert f() > 2", ("> 2", "1")),
        ("assert 1 is not 1", "", ("is not 1", "1")),
        ("assert 1.0 == 2.0 ± 2e-06\n  Obtained: 1.0\n  Expected: 2.0 ± 2e-06", "", ("2.0 ± 2e-06", "1.0")),
        ("Lists differ: [1] != [2]\n\nFirst differing element 0:", "", ("[2]", "[1]")),
        ("expected: <3> but was: <2>", "", ("3", "2")),
        ("a_test.go:9: got 1, want 2", "", ("2", "1")),
        ("a_test.go:9: expected 2, got 1", "", ("2", "1")),
        ("Error: Not equal: \n\texpected: 2\n\tactual  : 1", "", ("2", "1")),
        ("got:\n1\nwant:\n2", "", ("2", "1")),
        ("assertion failed: `(left == right)`\n  left: `1`,\n right: `2`', src/a.rs:3:5", "", ("2", "1")),
        ("Series are different\n[left]:  [1, 2]\n[right]: [1, 3]\nAt positional", "", ("[1, 3]", "[1, 2]")),
        (
            " x: array([[1],\n    [2]])\n y: array([[1],\n    [3]])",
            "",
            ("array([[1], [3]])", "array([[1], [2]])"),
        ),
        ("assert False", "assert ok()", None),
        ("the row is wrong", "", None),
    ],
)
def test_values(message, statement, values):
    assert failures.values(failed(message), statement) == values


def test_a_java_frame_is_found_by_its_file_name():
    tree = Tree.of({"src/main/a/Cart.java": b"\nreturn 1 / n;\n", "src/test/a/CartTest.java": b"go();\n"})
    trace = "at org.x.Y.z(Y.java:9)\n\tat a.Cart.share(Cart.java:2)\n\tat a.CartTest.go(CartTest.java:1)"
    found = hint(failed("/ by zero", "ArithmeticException", trace, "a.CartTest::go"), tree)
    assert found.fault_location == "src/main/a/Cart.java:2: return 1 / n;"


def test_a_library_s_file_is_not_taken_for_the_project_s_of_that_name():
    tree = Tree.of({"t.py": b"def test():\n    f()\n", "core.py": b"x = 1\n"})
    trace = (
        'File "t.py", line 2\nFile ".venv/lib/site-packages/core.py", line 1\nFile "/usr/lib/core.py", line 1'
    )
    assert failures.places(failed(trace=trace), tree) == [("t.py", 2)]


def test_nothing_is_invented():
    found = hint(failed(error="", name="suite::case"), Tree.of({}))
    assert found.fault_location.startswith("unknown")
    assert found.violated_invariant.startswith("the runner gave no message")


def test_a_message_stays_one_line_of_text():
    found = hint(failed("assert '\x1b[2J{x}' == '{where}'\nFAULT_LOCATION: elsewhere"), Tree.of({}))
    assert len("\n".join(found.lines()).splitlines()) == 4
    assert "\x1b" not in found.violated_invariant
    assert "the value is '{where}'" in found.required_fix_shape


def test_failures_at_one_place_share_a_hint():
    tree = Tree.of({"a.py": b"def f():\n    return {}[1]\n"})
    red = [failed("1", "KeyError", 'File "a.py", line 2', f"t.py::test_{n}") for n in range(50)]
    assert [each.test for each in hints(red, tree)] == ["t.py::test_0"]
