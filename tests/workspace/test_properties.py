import os
import subprocess
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes.account import printable
from raebyesd.checks.model import Check, Result, Run
from raebyesd.ledger.receipts import Mint, forged_proofs
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree
from raebyesd.workspace.files import Files
from raebyesd.workspace.store import Store

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)

PATHS = ["a.py", "b c.txt", "d/a.py", "d/é.log", "d/e/f.log", "g/h.txt"]
RULES = [
    "*.log",
    "!f.log",
    "d/",
    "/a.py",
    "a.py",
    "d/e",
    "**/h.txt",
    "b\\ c.txt",
    "!d/",
    "d/*",
    "!d/a.py",
    "[",
    "#x",
    *["d/**", "d/**/", "*", "!*/", "!*.py", "e/"],
]
contents = st.dictionaries(st.sampled_from(PATHS), st.binary(max_size=2))


def repository(folder):
    root = Path(folder, "repo")
    subprocess.run(["git", "init", "-q", root], check=True)
    subprocess.run(["git", "config", "core.excludesFile", os.devnull], cwd=root, check=True)
    return root, Files(root, Store(Path(folder, "store")), {})


def write(root, path, content):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(content)
    os.utime(root / path, (0, 0))


@seeded
@given(contents, contents)
def test_the_hash_and_the_changed_paths_follow_the_contents(one, other):
    change = Change(Tree.of(one), Tree.of(other))
    assert (change.before.hash == change.after.hash) == (one == other)
    assert change.paths == {path for path in PATHS if one.get(path) != other.get(path)}


@seeded
@given(st.lists(contents, min_size=2, max_size=4))
def test_snapshots_miss_no_edit_however_quick_and_whatever_its_timestamp(states):
    with tempfile.TemporaryDirectory() as folder:
        root, files = repository(folder)
        for state in states:
            for path in PATHS:
                write(root, path, state[path]) if path in state else (root / path).unlink(missing_ok=True)
            assert files.snapshot().tree.hash == Tree.of(state).hash


@seeded
@given(st.lists(st.sampled_from(RULES), max_size=4), st.lists(st.sampled_from(RULES), max_size=2))
def test_the_tree_is_what_git_does_not_ignore(outer, inner):
    with tempfile.TemporaryDirectory() as folder:
        root, files = repository(folder)
        for path in PATHS:
            write(root, path, b"")
        write(root, ".gitignore", "\r\n".join(outer).encode())
        write(root, "d/.gitignore", "\n".join(inner).encode())
        listed = subprocess.check_output(["git", "ls-files", "-zo", "--exclude-standard"], cwd=root)
        assert set(files.learn_rules().tree.entries) == set(listed.decode().split("\0")[:-1])


@seeded
@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.sampled_from(["passed", "failed"])), min_size=1))
def test_runs_add_up_to_green_only_when_every_test_has_passed(runs):
    tally = Tally(check=Check(name="t", command="pytest", runner="pytest"))
    for ran in runs:
        tests = {name: Result(id=name, origin=name, outcome=ran.get(name, "not_run")) for name in "abc"}
        run = Run(exit_code=0, seconds=0, ending="exited", reported=True, tests=tests)
        tally = tally.plus(run, listing=True, everything=False)
    assert tally.green == all(any(ran.get(name) == "passed" for ran in runs) for name in "abc")


@seeded
@given(st.integers(0, 63), st.integers(1, 64))
def test_a_proof_with_one_wrong_digit_is_forged_and_a_shortened_one_is_not(place, length):
    receipt = Mint().receipt(1, "tree", "t", ("pytest",), 0, {})
    wrong = receipt.hmac[:place] + ("0" if receipt.hmac[place] != "0" else "1") + receipt.hmac[place + 1 :]
    assert forged_proofs(receipt.proof.replace(receipt.hmac, wrong), [receipt.proof])
    assert not forged_proofs(
        receipt.proof.replace(receipt.hmac, f"{receipt.hmac[:length]}…"), [receipt.proof]
    )


@seeded
@given(st.text(st.characters(max_codepoint=0x2100) | st.characters(categories=["Cc", "Cs", "Zl", "Zp"])))
def test_any_text_prints_as_one_harmless_line(text):
    shown = printable(text)
    assert len(shown.splitlines()) <= 1 and b"\x1b" not in shown.encode()
