"""The step lock: its table, what counts as a touch, and whole rounds through the daemon."""

import json

import pytest

import raebyes
from raebyesd.guards.steplock.standing import Standing
from raebyesd.guards.steplock.table import TABLE, Move, Phase, after
from raebyesd.guards.steplock.touches import touches
from raebyesd.trees import Change, Tree
from raebyesd.turns.state import Round
from support import RIGHT, TESTS, WRONG, codes

OVERFLOW = "ERR_SCOPE_OVERFLOW"
BEFORE = {
    "a.py": "import os\nLIMIT = 1\ndef f(x):\n    if x:\n        x = 'a b'\n    return x\n"
    "class C:\n    def m(self):\n        return 2\nf(1)\n",
    "a.test.js": "describe('s', () => {\n  it('one', () => {\n"
    "    const g = () => 1;\n    f(1);\n  });\n});\n",
    "a.go": 'package a\nimport "os"\nfunc F() int {\n\treturn 1\n}\n',
    "a.rs": "pub fn f() -> u8 {\n    1\n}\nstruct S;\n",
}
MANY = "".join(f"def new{n}(): return {n}\n" for n in range(4))


def standing(path, old, new, opened=()):
    assert old in BEFORE[path]
    trees = (Tree.of({path: text.encode()}) for text in (BEFORE[path], BEFORE[path].replace(old, new, 1)))
    return Standing(Round(open={f"{path}::{name}" for name in opened}), touches(Change(*trees), [path]))


def test_no_phase_is_a_trap():
    for phase in Phase:
        assert Move.ADD in TABLE[phase]
        assert after(after(phase, Move.RED), Move.SLICE) is Phase.SLICED
        assert not after(phase, Move.PATCH_OTHER)
    assert after(after(Phase.PATCHED, Move.RED), Move.PATCH) is Phase.PATCHED


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "import os\n", "import os\nfrom math import (\n    pi,\n)\n"),
        ("a.py", "'a b'", '"a b"  # why'),
        ("a.py", "def f(x):", "\ndef f(\n    x,\n):"),
        ("a.py", "\n", "\r\n"),
        ("a.py", "f(1)\n", "f(1)\ndef helper():\n    return 3\n"),
        ("a.py", "return 2\n", "return 2\n    def n(self):\n        return 2\n"),
        ("a.py", "f(1)\n", "f(1)\nclass D:\n" + "".join(f"    {line}\n" for line in MANY.splitlines())),
        ("a.py", "import os\n", "import os\ntry:\n    import x\nexcept ImportError:\n    pass\n"),
        ("a.test.js", "  });\n", "  });\n  it('two', () => {\n    const g = () => 2;\n    f(2);\n  });\n"),
        ("a.test.js", "describe", "const { g } = require('./g');\ndescribe"),
        ("a.go", 'import "os"', 'import (\n\t"fmt"\n\t"os"\n)'),
        ("a.rs", "struct S;\n", "struct S;\nimpl S {\n    fn g() {}\n}\n"),
        ("a.rs", "pub fn", "mod b;\nuse b::g;\n/// One.\npub fn"),
        ("a.rs", "}\n", "}\n#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn t() {}\n}\n"),
    ],
)
def test_these_need_no_slice(path, old, new):
    assert not standing(path, old, new).strays


@pytest.mark.parametrize(
    ("path", "old", "new", "stray"),
    [
        ("a.py", "'a b'", "'ab'", "f"),
        ("a.py", "    return x", "        return x", "f"),
        ("a.py", "LIMIT = 1", "LIMIT = 2", "LIMIT"),
        ("a.py", "return 2", "return 3", "C::m"),
        ("a.py", "def f(x)", "def g(x)", "f"),
        ("a.py", "f(1)\n", f"f(1)\n{MANY}", "new3"),
        ("a.test.js", "f(1)", "f(2)", "s::one"),
        ("a.go", "return 1", "return 2", "F"),
        ("a.rs", "    1", "    2", "f"),
    ],
)
def test_these_need_one(path, old, new, stray):
    assert list(standing(path, old, new).strays) == [f"{path}::{stray}"]
    patched = standing(path, old, new, [stray])
    assert (patched.strays, patched.phase) == ({}, Phase.PATCHED)


def test_closing_a_bracket_does_not_add_what_it_had_swallowed():
    trees = (Tree.of({"a.py": f"def f():\n    g({end}\n{MANY}".encode()}) for end in ("", ")"))
    assert list(touches(Change(*trees), ["a.py"])) == ["a.py::f"]


def test_no_run_settles_a_stray():
    now = standing("a.py", "return 2", "return 3")
    assert Standing(now.ran(Move.GREEN), now.touched).strays == now.strays != {}


def in_sandbox(project, line):
    """Only the hooks see it."""
    assert not project.denial("Bash", command=line)
    return json.dumps(project.done("Bash", command=line))


def test_rounds_at_the_hooks(buggy):
    assert not buggy.status().cortex
    buggy.must("spawn", "--cortex-4b")
    assert "raebyes slice FILE SYMBOL" in json.dumps(buggy.prompt())
    denied = buggy.try_edit("shop.py", WRONG, "share", blind=True)
    assert OVERFLOW in denied
    assert "Next step: run `raebyes slice shop.py split`" in denied

    in_sandbox(buggy, "cd tests && raebyes slice ../shop.py --line=3 | cat")
    assert not buggy.try_edit("shop.py", WRONG, "share + 0", blind=True)
    assert not buggy.try_edit("shop.py", "def split", "import math\n\n\ndef split", blind=True)
    assert "Next step: run `raebyes exec -- " in buggy.try_edit("shop.py", "* 20 / 100", "/ 5", blind=True)
    assert OVERFLOW in in_sandbox(buggy, "raebyes slice shop.py vat")

    verdict, reason = buggy.stop()
    assert verdict == "held"
    assert "\nVIOLATED_INVARIANT: expected 100, actual 99 in `assert sum(shares) == 100`\n" in reason
    assert not buggy.try_edit("shop.py", "share + 0", RIGHT, blind=True)
    in_sandbox(buggy, "pytest -q")
    assert OVERFLOW not in in_sandbox(buggy, "raebyes slice shop.py vat")
    assert not buggy.try_edit("shop.py", "* 20 / 100", "/ 5", blind=True)
    assert not buggy.try_edit(
        TESTS, "def test_vat", "def test_one():\n    assert shop.split(1, 1) == [1]\n\n\ndef test_vat"
    )
    assert buggy.stop()[0] == "verified"

    buggy.prompt()
    with buggy.agent():
        buggy.edit("shop.py", "/ 5", "* 0.2")
    verdict, reason = buggy.stop()
    assert (verdict, OVERFLOW in reason) == ("held", True)
    assert buggy.stop("RAEBYES_CONCEDE: it is too wide for me")[0] == "unverified"


def test_an_open_bracket_is_named_and_not_what_it_swallows(new_project):
    project = new_project({"a.py": "A, B = 1, 2\ndef f():\n    return 2\nprint(f())\n"}).govern()
    project.must("spawn", "--cortex-4b")
    project.prompt()
    in_sandbox(project, "raebyes slice a.py f")
    denied = project.try_edit("a.py", "return 2", "return (2 +", blind=True)
    assert "a.py:3: This reaches past its symbol. The file does not parse: '(' was never closed." in denied
    assert not project.try_edit("a.py", "return 2", "return (A + B)", blind=True)


def test_rounds_with_no_hooks(buggy):
    buggy.end_daemon()
    buggy.must("spawn", "--cortex-4b")
    check = ("exec", "--", *buggy.status().checks[0].split())
    assert "3|    return [share" in buggy.must("slice", "shop.py", "split").stdout
    buggy.edit("shop.py", WRONG, "share + 0")
    red = buggy.raebyes(*check)
    assert red.returncode == 1
    assert "REQUIRED_FIX_SHAPE: Change the logic of `split` (shop.py:1)" in red.stderr
    assert "expected 100, actual 99" in buggy.verify()["hints"][0]["violated_invariant"]

    buggy.edit("shop.py", "share + 0", RIGHT)
    assert buggy.raebyes("slice", "shop.py", "label").returncode == 137
    buggy.edit("shop.py", "* 20 / 100", "/ 5")
    wide = buggy.raebyes(*check)
    assert wide.returncode == 137
    assert "Next step: run `raebyes slice shop.py vat`" in wide.stderr
    assert OVERFLOW in codes(buggy.verify())
    buggy.must("slice", "shop.py", "vat")
    green = raebyes.Client(buggy.root).run_check(check[2:])
    assert green.proof
    assert not green.hints
    assert buggy.verify()["verdict"] == "verified"


def test_a_slice_is_a_read_with_no_step_lock(shop):
    shop.prompt()
    edit = ("shop.py", "* 20 / 100", "/ 5")
    in_sandbox(shop, "raebyes slice shop.py no_such_name; raebyes slice shop.py vat > /dev/null")
    assert "ERR_BLIND_EDIT" in shop.try_edit(*edit, blind=True)
    with shop.agent():
        shop.must("slice", "shop.py", "label")
    assert not shop.try_edit(*edit, blind=True)
