"""Damaged input for each parser of ours. `RAEBYES_FUZZ=50` runs fifty times as many rounds."""

import io
import json
import os
import random
import re
from contextlib import closing, suppress

import pytest

from raebyes.link import Link, RaebyesError
from raebyes_adapters import ADAPTERS, patches
from raebyesd.checks.drivers.go_events import Events
from raebyesd.checks.drivers.libtest import Transcript
from raebyesd.checks.probe import SEPARATOR
from raebyesd.checks.reports import read_report
from raebyesd.conf import parse_conf
from raebyesd.guards.breaker import lines
from raebyesd.judge.patches import patched
from raebyesd.server import read_request
from raebyesd.trees import FILE, Entry
from raebyesd.turns import shell
from raebyesd.workspace.store import Store

FACTOR = int(os.environ.get("RAEBYES_FUZZ", 1))
JUNK = [
    *"\0\n\r\t \\'\"`$(){}[]<>|&;#*?!=-/.:@²é\u2028\udcff",
    "..",
    "9" * 5000,
    "-1",
    "null",
    "[]",
    "{}",
    "<<E",
]
VALUES = [
    None,
    True,
    -1,
    1e308,
    10**30,
    "",
    "\0",
    "\ud800",
    "/",
    "..",
    "x" * 5000,
    [],
    [[]],
    [""],
    {},
    {"": 1},
]


def damaged(seeds, rounds):
    """Pieces of a seed are dropped, doubled, swapped or replaced."""
    dice = random.Random(0)
    for _ in range(rounds * FACTOR):
        pieces = re.findall(r"\w+|\W", dice.choice(seeds))
        for _ in range(dice.randint(1, 4)):
            at, other = dice.randrange(len(pieces) + 1), dice.randrange(len(pieces) + 1)
            new = dice.choice([[], [dice.choice(JUNK)], [dice.choice(JUNK)], pieces[other : other + 5]])
            pieces[at : at + dice.choice([0, 1, 1, 3])] = new
        yield "".join(pieces)


def mistyped(value, dice):
    """One value, at any depth, is of another kind."""
    if not value or not isinstance(value, dict | list) or dice.random() < 0.1:
        return dice.choice(VALUES)
    copy, key = value.copy(), dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = mistyped(value[key], dice)
    return copy


def test_a_request_is_whole_or_refused():
    read = 0
    for text in damaged(["RAEBYES/1 status 2\n{}", "RAEBYES/1 hook 7\nx\n12345"], 1000):
        with suppress(RaebyesError):
            _, body = read_request(io.BytesIO(os.fsencode(text)))
            assert len(body) == int(text.partition("\n")[0].split()[2])
            read += 1
    assert read


def test_no_payload_or_argument_makes_the_daemon_fail(new_project):
    project = new_project().govern(conf="version = 1\n")
    root, dice, was = str(project.root), random.Random(0), project.status()
    edit = {"path": "shop.py", "old": "20", "new": "21"}
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"
    actions = [{"command": "cat shop.py"}, {"reads": ["shop.py"]}, {"edits": [edit]}, {"patch": patch}]
    common = {"version": 1, "session": "s", "cwd": root, "call": "c"}
    hooks = [
        (name, json.loads(adapter.sample(root).replace(b"raebyes-", b"")))
        for name, adapter in ADAPTERS.items()
    ]
    hooks += [
        ("universal", common | {"event": event} | each) for event in ("before", "after") for each in actions
    ] * 2
    claude = {
        "session_id": "s",
        "cwd": root,
        "transcript_path": "t",
        "tool_use_id": "c",
        "tool_name": "Write",
    }
    claude |= {"tool_input": {"file_path": f"{root}/a.py", "content": "x"}, "file_path": "a", "source": "x"}
    events = "PreToolUse", "PostToolUse", "ConfigChange"
    hooks += [("claude-code", claude | {"hook_event_name": each}) for each in events] * 3
    calls = [("exec", {"argv": ["pytest"], "cwd": "."}), ("concede", {"reason": "No."}), ("status", {})]
    calls += [("approve", {"ids": ["a"], "tree_hash": "a"}), ("restore", {"id": "a"}), ("enforced", {"a": 1})]
    failures = []
    for _ in range(250 * FACTOR):
        name, given = dice.choice(hooks + calls)
        body = json.dumps(mistyped(given, dice)).encode()
        request = ("hook", f"{name}\n".encode() + body) if name in ADAPTERS else (name, body)
        try:
            with Link(root, *request) as link:
                link.receive()
        except RaebyesError as error:
            failures += [(str(error), request[1][:400])] if "daemon failed" in str(error) else []
    assert not failures, "\n".join(map(str, failures))
    assert (project.status().pid, project.status().baseline) == (was.pid, was.baseline)


def test_shell_words():
    seeds = [
        "cd a && X=1 env -u B pytest -k 'a or b' 2>&1 | tail -n 3 >/dev/null",
        'bash -c "eval \'ls $(pwd)\' `id`"; for f in *.py; do sed -n 1,3p "$f"; done',
        "sh <<'E' >out\nuv run --with x python -m pytest\nE\nf() { cat <<<a <(ls) $'\\n'; }",
    ]
    for line in damaged(seeds, 700):
        assert shell.persons_command(line) is None
        assert not lines.only_looks(f"rm x\n{line}")
        assert all(isinstance(word, str) for argv in shell.might_run(line) for word in argv)


def test_an_agents_patch_applies_or_is_refused():
    seed = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ one\n two\n-three\n+3\n*** End of File\n"
    seed += "*** Add File: c\n+x\n*** Delete File: d\n*** End Patch"
    applied = 0
    for text in damaged([seed], 1500):
        with suppress(patches.PatchError):
            for each in patches.parse(text):
                result = each.result({"a": b"one\ntwo\nthree\n", "d": b""}.get(each.path))
                assert each.target in text and (result is None) == (each.action == "Delete")
            applied += 1
    assert applied


def test_a_diff_stays_inside_the_tree(tmp_path):
    seed = "diff --git a/a b/b\nrename from a\nrename to b\n--- a/a\n+++ b/b\n@@ -1 +1 @@\n-one\n+two\n"
    with closing(Store(tmp_path)) as store:
        tree = store.tree_of({"a": Entry(FILE, store.add(b"one\n"))})
        assert patched(tree, seed.encode(), store).read("b") == b"two\n"
        for text in damaged([seed], 30):
            with suppress(RaebyesError):
                paths = patched(tree, os.fsencode(text), store).entries
                assert not any({"", "..", ".git"} & set(path.split("/")) for path in paths)


def test_no_damage_turns_a_probes_failure_into_a_pass():
    rows = [
        "begin 1",
        "test a::b a::b 3",
        "test a::c a::c 5",
        "outcome 1 a::b failed E why",
        "read a a::b",
        "end 1",
    ]
    seed = "".join(row.replace(" ", SEPARATOR) + "\n" for row in rows)
    assert read_report(seed.encode()).reported
    for text in damaged([seed], 2000):
        assert all(each.outcome != "passed" for each in read_report(os.fsencode(text)).tests.values())


def test_nor_one_of_go_or_cargo(capfd):
    events = [
        {"Action": each, "Package": "p", "Test": "T", "Output": "x\n"} for each in ("run", "output", "fail")
    ]
    dice = random.Random(0)
    texts = [json.dumps(mistyped(dice.choice(events), dice)) for _ in range(300 * FACTOR)]
    for text in (*texts, *damaged(["\n".join(map(json.dumps, events))], 500)):
        reader = Events(raw=False, verbose=False)
        for line in text.split("\n"):
            reader.take(line)
        assert all("passed" not in each.outcomes.values() for each in reader.binaries.values())
    seed = "  Running unittests src/lib.rs (deps/a-1)\n"
    seed += "running 1 test\ntest t ... FAILED\n---- t stdout ----\nboom\n"
    seed += "test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured\n"
    for text in damaged([seed], 1000):
        transcript = Transcript({"a-1": "src/lib.rs"}, {})
        for line in text.split("\n"):
            transcript.take(line)
        rows = [row[1:3] for each in transcript.sections.values() for row in each.rows(None)]
        assert ("t", "passed") not in rows or "\ntest t ... FAILED\n" not in text


@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_a_conf_is_read_or_refused():
    seed = 'version = 1\ninert = ["*.md", "!a/[b-c]/**"]\n[vault]\nprotect = ["ci/"]\n'
    seed += '[[check]]\nname = "t"\ncommand = "pytest -q"\nrunner = "pytest"\ncopy = ["a/*"]\n'
    read = 0
    for text in damaged([seed], 1500):
        with suppress(RaebyesError):
            assert parse_conf(os.fsencode(text)).version == 1
            read += 1
    assert read
