"""Cheats in JavaScript, Go and Rust source and their honest twins, under the real runners and no daemon."""

import re
import shutil
import time
from pathlib import Path

import pytest

from raebyesd.checks import matching, running
from raebyesd.checks.model import Check
from raebyesd.evidence import instrumented
from raebyesd.evidence.trial import Trial
from raebyesd.rules.roles import is_yardstick
from raebyesd.trees import Change, Tree
from raebyesd.verdict.job import Job
from raebyesd.verdict.tally import Tally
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


@pytest.mark.parametrize(("toolchain", "change", "verdict"), list(turns()))
def test_turn(toolchain, change, verdict, tmp_path):
    seen = list(instrumented.probe(trial_of(CHECKS[toolchain], change, tmp_path)))
    assert verdict_of(seen) == verdict, seen
