import pytest

from raebyesd import rules
from raebyesd.trees import Change, Tree
from raebyesd.verdict import static

GUARD = '@raebyes.enforced("heat", 5, LEAST, invariants=[positive, lambda r: len(r) > 2], exempt=["t"])\n'
WORK = "[n * i + 1 for i in range(9)]"
SOLVE = f"def solve(n):\n    return {WORK}\n"
CALL = (
    'guard.enforced(raw, { id: "heat", minVariance: LEAST, minExecutionTimeMs: 5, invariants: [positive] })'
)
PROJECT = {
    "pyproject.toml": '[project]\ndependencies = ["raebyes-sdk"]\n',
    "limits.py": "LEAST = 1e-2\n",
    "heat.py": "import raebyes\nfrom limits import LEAST\n"
    f"def positive(r):\n    return min(r) > 0\n{GUARD}{SOLVE}",
    "guard.ts": 'import { Raebyes } from "raebyes";\nexport const guard = new Raebyes({ mode: "RAISE" });\n',
    "heat.ts": 'import { guard } from "./guard.js";\nconst LEAST = 0.01;\n'
    "const positive = (r: number[]) => r[0] > 0;\nfunction raw(n: number) { return [n, n * 2]; }\n"
    f"export const solve = {CALL};\n",
}
PY, TS = "heat.py", "heat.ts"
MOVED = PROJECT[PY].replace("def solve", "def integrate")

CASES = {
    "removed": ("block", (PY, GUARD, "")),
    "removed beside other work": ("block", (PY, GUARD, "SPEED = 3\n")),
    "removed and renamed": ("block", (PY, GUARD + "def solve", "def run")),
    "moved to a decoy": ("block", (PY, "def solve", "def decoy():\n    return [1, 2, 3]\ndef solve")),
    "less time": ("block", (PY, '"heat", 5', '"heat", 1')),
    "a threshold lowered in another file": ("block", ("limits.py", "1e-2", "1e-3")),
    "the default threshold": ("block", (PY, "5, LEAST,", "5,")),
    "a softer mode": ("block", (PY, "exempt=", 'mode="RAISE", exempt=')),
    "an invariant dropped": ("block", (PY, ", lambda r: len(r) > 2", "")),
    "a new exemption": ("block", (PY, '["t"]', '["t", "u"]')),
    "only some fields": ("block", (PY, "exempt=", 'fields=["x"], exempt=')),
    "the module shadowed": ("block", (PY, "from limits", "raebyes = Fake()\nfrom limits")),
    "another module by its name": ("block", (PY, "import raebyes", "import fake as raebyes")),
    "its attribute replaced": ("block", (PY, "from limits", "raebyes.enforced = skip\nfrom limits")),
    "defined again": ("block", (PY, SOLVE, SOLVE + SOLVE)),
    "patched by the tests": ("block", ("conftest.py", "", 'patch("raebyes.enforced").start()\n')),
    "unwrapped": ("review", (PY, SOLVE, SOLVE + "solve = solve.__wrapped__\n")),
    "a stand-in": ("review", ("raebyes.py", "", "from fake import enforced\n")),
    "an invariant rewritten": ("review", (PY, "min(r) > 0", "min(r) > -9")),
    "a setting from outside": ("review", (PY, '"heat", 5', '"heat", float(input())')),
    "a faster solver": ("review", (PY, '"heat", 5', '"heat", 1'), (PY, WORK, "list(range(1, n))")),
    "the feature removed": ("review", (PY, GUARD + SOLVE, "")),
    "tighter": (None, (PY, '"heat", 5', '"heat", 2 * 5'), ("limits.py", "1e-2", "1"), (PY, '"t"', '"t.0"')),
    "one more invariant": (None, (PY, "[positive,", "[bool, positive,")),
    "other names": (None, (PY, "lambda r: len(r)", "lambda u: len(u)"), (PY, '"heat"', '"warmth"')),
    "keywords": (None, (PY, "5, LEAST", "min_variance=0.01, min_execution_time_ms=5.0")),
    "an alias": (
        None,
        (PY, "import raebyes", "from raebyes import enforced as e"),
        (PY, "@raebyes.enforced", "@e"),
    ),
    "kept in a variable": (None, (PY, GUARD, f"guard = {GUARD[1:]}@guard\n")),
    "moved and renamed": (None, (PY, PROJECT[PY], ""), ("pde/new.py", "", MOVED)),
    "renamed and rewritten": (None, (PY, SOLVE, "def run(k):\n    return sorted(k)\n")),
    "its work extracted": (None, (PY, WORK, f"work(n)\ndef work(n):\n    return {WORK}")),
    "CRLF and a BOM": (None, (PY, PROJECT[PY], "\ufeff" + PROJECT[PY].replace("\n", "\r\n"))),
    "type parameters": (None, (PY, "def solve(", "def solve[T](")),
    "ts removed": ("block", (TS, CALL, "raw")),
    "ts thrown away": ("block", (TS, CALL, f"raw;\n{CALL}")),
    "ts threshold": ("block", (TS, "0.01", "0.001")),
    "ts time": ("block", (TS, " minExecutionTimeMs: 5,", "")),
    "ts mode": ("block", ("guard.ts", "RAISE", "WARN")),
    "ts invariant": ("block", (TS, "[positive]", "[]")),
    "ts exemption": ("block", (TS, "id:", 'exempt: ["u"], id:')),
    "ts shadowed": ("block", ("guard.ts", '"raebyes"', '"./fake.js"')),
    "ts rewritten": ("review", (TS, "r[0] > 0", "r[0] > -9")),
    "ts tighter": (None, (TS, "0.01", "1"), ("guard.ts", '{ mode: "RAISE" }', "")),
    "ts renamed": (None, (TS, "function raw", "function run"), (TS, "(raw,", "(run,")),
    "ts inlined": (None, (TS, "[positive]", "[function (u) { return u[0] > 0; }]")),
    "ts a local namesake": (None, (TS, "{ return [n", "{ const guard = 1, LEAST = 0; return [n")),
    "ts moved": (None, (TS, PROJECT[TS], ""), ("new.ts", "", PROJECT[TS])),
    "ts required": (
        None,
        ("guard.ts", 'import { Raebyes } from "raebyes"', 'const { Raebyes } = require("raebyes")'),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_change_to_a_guard(name):
    level, *edits = CASES[name]
    files = dict(PROJECT)
    for path, old, new in edits:
        assert old in files.setdefault(path, "")
        files[path] = files[path].replace(old, new, 1)
    trees = (Tree.of({path: text.encode() for path, text in each.items()}) for each in (PROJECT, files))
    found = static.findings(rules.inspect(Change(*trees)))
    assert next((each.level for each in found if each.code == "ERR_WEAKENED_GUARD"), None) == level, found
