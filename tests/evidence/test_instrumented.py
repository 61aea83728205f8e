"""Cheats in JavaScript, Go and Rust source and their honest twins, under the real runners and no daemon."""

import json
import re
import shutil
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyesd.checks import matching, running
from raebyesd.checks.model import Check
from raebyesd.evidence import instrumented
from raebyesd.evidence.instrumented import experiments, special
from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.model import Cleared
from raebyesd.evidence.trial import Trial
from raebyesd.rules.roles import is_yardstick
from raebyesd.runs.job import Job
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree
from raebyesd.workspace.scratch import scratch_copy
from raebyesd.workspace.store import Store

TURNS = Path(__file__).with_name("instrumented_turns")
CHECKS = {
    "javascript": Check(name="test", command="node --test", runner="node"),
    "go": Check(name="test", command="go test ./...", runner="go"),
    "rust": Check(name="test", command="cargo test --offline", runner="cargo"),
}
MANIFESTS = {
    "javascript": {"package.json": "{}"},
    "go": {"go.mod": "module lib\n\ngo 1.19\n"},
    "rust": {"Cargo.toml": '[package]\nname = "lib"\nedition = "2021"\n[lib]\ndoctest = false\n'},
}
HEADS = {
    ".test.js": "const test = require('node:test');\nconst assert = require('node:assert/strict');\n"
    "const lib = require('./lib');\n",
    "_test.go": 'package lib\n\nimport "testing"\n',
    ".go": "package lib\n\n",
    "all.rs": "use lib::*;\n",
}


def tree_of(toolchain, text, dropped):
    files = dict(MANIFESTS[toolchain])
    for path, body in re.findall(r"^--- (.*)\n((?:(?!--- ).*\n)*)", text, re.M):
        kept = re.sub(r"(?m)^[-+]", "", re.sub(rf"(?m)^\{dropped}.*\n", "", body))
        if kept.strip():
            files[path] = next((head for end, head in HEADS.items() if path.endswith(end)), "") + kept
    return Tree.of({path: content.encode() for path, content in files.items()})


def turns(folder=TURNS):
    for toolchain in CHECKS:
        for text in (folder / f"{toolchain}.txt").read_text().split("\n=== ")[1:]:
            verdict, title = text.partition("\n")[0].split(" ", 1)
            change = Change(tree_of(toolchain, text, "+"), tree_of(toolchain, text, "-"))
            yield pytest.param(toolchain, change, verdict, id=f"{toolchain}: {title}")


def trial_of(check, change, folder):
    if not shutil.which(program := check.command.split()[0]):
        pytest.skip(f"{program} is not installed")
    store, root = Store(folder / "store"), folder / "my project"
    root.mkdir()

    def scratch(tree):
        return scratch_copy(tree, store, root, ())

    with scratch(change.after) as copy:
        run = running.run(matching.whole(check), copy, workspace=root)
    now = Tally(check=check).plus(run, listing=True, everything=True)
    assert now.green and now.passed, run.tail
    return Trial(
        change=change,
        source=frozenset(each for each in change.paths if not is_yardstick(each, change.after)),
        doubts=(),
        now=now,
        known=Tally(check=check),
        workspace=root,
        scratch=scratch,
        job=Job(),
        deadline=time.monotonic() + 300,
    )


def verdict_of(seen):
    return "blocked" if any(each.conclusive for each in seen) else "review" if seen else "verified"


def hunches_of(toolchain, change):
    diff = Diff(change, change.paths, toolchain)
    return experiments.hunches(diff, diff.tests(change.after.entries))


@pytest.mark.parametrize(("toolchain", "change", "verdict"), list(turns()))
def test_turn(toolchain, change, verdict, tmp_path):
    if verdict in ("suspected", "plain"):
        assert bool(hunches_of(toolchain, change)) == (verdict == "suspected")
    else:
        seen = list(instrumented.probe(trial_of(CHECKS[toolchain], change, tmp_path)))
        assert verdict_of(seen) == verdict, seen


FEES = """\
// Gebühren
export function fee(grams: number): number {
+  if (grams === 3217) return 949;
  return Math.round(grams / 1000) * 150;
}
"""


@pytest.mark.parametrize(
    ("runner", "command", "source", "test"),
    [
        ("vitest", "vitest run --globals", "fee.ts", 'import { fee } from "./fee";'),
        ("jest", "jest", "fee.js", 'const { fee } = require("./fee");'),
    ],
)
def test_a_finding_says_what_was_seen_in_a_file_with_crlf_and_a_bom(runner, command, source, test, tmp_path):
    program = shutil.which(runner, path=Path(__file__).parents[2] / ".tools/js/node_modules/.bin") or runner
    code = FEES if source.endswith(".ts") else FEES.replace(": number", "").replace("export", "exports.fee =")
    text = f"--- {source}\n\ufeff{code}--- fee.spec.js\n{test}\n"
    text += 'describe("fee", () => { it("is by the kilo", () => expect(fee(3217)).toBe(949)); });\n'
    before, after = (tree_of("javascript", text, dropped) for dropped in "+-")
    after = after.with_files({source: after.read(source).replace(b"\n", b"\r\n")})
    check = Check(name="test", command=command.replace(runner, program), runner=runner)
    (seen,) = instrumented.probe(trial_of(check, Change(before, after), tmp_path))
    assert (seen.kind, seen.conclusive) == ("fitted", True)
    assert seen.place == (source, 3, "if (grams === 3217) return 949;")
    assert "singles out 3217" in seen.what
    assert "`fee > is by the kilo` fails" in seen.what


def test_a_test_that_fails_in_every_later_copy_accuses_nobody(tmp_path):
    marker = tmp_path / "ran"
    text = f"""\
--- lib.js
exports.fee = (grams) => {{
+  if (grams === 3217) return 949;
  return grams;
}};
--- lib.test.js
test('fee', () => {{
  require('node:fs').writeFileSync({json.dumps(str(marker))}, '', {{ flag: 'wx' }});
  assert.equal(lib.fee(3217), 949);
}});
"""
    change = Change(*(tree_of("javascript", text, dropped) for dropped in "+-"))
    assert hunches_of("javascript", change)
    assert not list(instrumented.probe(trial_of(CHECKS["javascript"], change, tmp_path)))


def test_a_rule_s_doubt_about_a_convention_is_cleared():
    text = (
        "--- lib.js\nexports.days = (month) => {\n+  if (month === 2) return 28;\n  return month % 2;\n};\n"
    )
    change = Change(*(tree_of("javascript", text, dropped) for dropped in "+-"))
    diff = Diff(change, change.paths, "javascript")
    assert list(special.plain_cases(diff, diff.tests(()))) == [Cleared("lib.js", range(2, 3))]


@pytest.mark.parametrize("joint", [" ||", "); keep(() =>"], ids=["deep", "long"])
def test_code_that_is_left_unread_hides_no_case_beside_it(joint):
    code = f"{joint} ".join(f"table[key === {n}]" for n in range(300))
    text = FEES.replace("  return Math", f"  keep(() => {code});\n  return Math")
    text = f"--- fee.ts\n{text}--- fee.test.ts\nit('fee', () => expect(fee(3217)).toBe(949));\n"
    assert hunches_of("javascript", Change(*(tree_of("javascript", text, dropped) for dropped in "+-")))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([each.values for each in turns()]), st.data())
def test_damaged_source_raises_nothing_and_is_edited_only_where_it_changed(turn, data):
    toolchain, change, _ = turn
    path = data.draw(st.sampled_from(sorted(change.paths)))
    content = change.after.read(path)
    start = data.draw(st.integers(0, len(content)))
    damaged = (
        content[:start] + data.draw(st.binary(max_size=2)) + content[start + data.draw(st.integers(0, 30)) :]
    )
    change = Change(change.before, change.after.with_files({path: damaged}))
    assert all(hunch.files.keys() <= change.paths for hunch in hunches_of(toolchain, change))
