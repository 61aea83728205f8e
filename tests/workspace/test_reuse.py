"""What is kept from one look to the next gives the same answer as a look from scratch."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyesd.checks.bytecode import Bytecode
from raebyesd.trees import FILE, Change, Entry, Tree
from raebyesd.workspace import lineage
from raebyesd.workspace.files import Files
from raebyesd.workspace.stamps import is_settled, stamp_of
from raebyesd.workspace.store import Store
from support import wait_for

seeded = settings(derandomize=True, database=None, deadline=None)
paths = st.sampled_from(["a", "a.py", "a/b", "a b", "b", "c/d", "é", "z", "\udcff"])
entries = st.builds(Entry, st.just(FILE), st.sampled_from("xy"))


@settings(seeded, max_examples=100)
@given(st.dictionaries(paths, entries), st.lists(st.dictionaries(paths, st.none() | entries), max_size=4))
def test_trees_that_share_a_table_act_like_plain_dicts(start, patches):
    trees, plain = [Tree(start, bytes)], [start]
    for patch in patches:
        trees.append(trees[-1].with_entries(patch))
        plain.append({path: entry for path, entry in (plain[-1] | patch).items() if entry})
    for tree, wanted in zip(trees, plain, strict=True):
        rows = "".join(f"100644 {wanted[path].digest} {path}\0" for path in sorted(wanted))
        assert tree.listing() == os.fsencode(rows)
        assert tree.hash == hashlib.sha256(os.fsencode(rows)).hexdigest()
        assert (dict(tree.entries), len(tree.entries)) == (wanted, len(wanted))
        assert all((path in tree) == (path in wanted) for patch in patches for path in patch)
        assert Change(trees[-1], tree).paths == {path for path, _ in plain[-1].items() ^ wanted.items()}


def git(root, *arguments):
    identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    env = {"PATH": os.environ["PATH"], "HOME": str(root)}
    return subprocess.check_output(["git", *identity, *arguments], cwd=root, env=env, text=True).strip()


def write(root, path, text):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(text)


def settle(root):
    """Stamps are relied on only from then on."""
    wait_for(lambda: all(is_settled(stamp_of(str(each))) for each in [root, *root.rglob("*")]))


def backdated(root, path, action):
    """The action, with the times of the path and of its folder put back."""
    times = {each: each.stat() for each in (root / path, (root / path).parent) if each.exists()}
    action(root / path)
    for each, was in times.items():
        if each.exists():
            os.utime(each, ns=(was.st_atime_ns, was.st_mtime_ns))


def swap_for_file(folder):
    shutil.rmtree(folder)
    folder.write_text("file")


STEPS = {
    "same size": lambda root: backdated(root, "d/a.py", lambda file: file.write_text("two")),
    "new file": lambda root: backdated(root, "d/e/new.py", lambda file: file.write_text("one")),
    "removal": lambda root: backdated(root, "d/a.py", Path.unlink),
    "mode": lambda root: (root / "d/e/b.py").chmod(0o755),
    "renamed folder": lambda root: (root / "d/e").rename(root / "d/f"),
    "folder to file": lambda root: backdated(root, "d/e", swap_for_file),
    "ignored folder to file": lambda root: backdated(root, "d/out", swap_for_file),
    "tracked though ignored": lambda root: git(root, "add", "-f", "d/out/deep/c.py"),
    "virtualenv": lambda root: write(root, "d/e/pyvenv.cfg", ""),
    "edited rules": lambda root: write(root, "d/.gitignore", "b.py\n"),
    "new rules": lambda root: write(root, "d/g/.gitignore", "*\n"),
    "no rules": lambda root: (root / "d/.gitignore").unlink(),
    "outer rules": lambda root: write(root, ".git/info/exclude", "b.py\n"),
}
UNDER_OLD_RULES = ("outer rules",)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("learn", [False, True])
def test_a_settled_tree_shows_each_change_as_a_first_walk_would(tmp_path, step, learn):
    root, store = tmp_path / "repo", Store(tmp_path / "store")
    for path in ("d/a.py", "d/e/b.py", "d/out/deep/c.py", "d/g/h.py"):
        write(root, path, "one")
    write(root, "d/.gitignore", "out/\n")
    git(root, "init", "-q")
    files = Files(root, store, {})
    settle(root)
    before = files.learn_rules()
    assert all(listing.stamp and not listing.unsure for listing in before.listings.values())

    STEPS[step](root)

    fresh = Files(root, store, files.ignores.texts)
    got, wanted = (each.learn_rules() if learn else each.snapshot() for each in (files, fresh))
    assert (got.tree.hash, sorted(got.outside)) == (wanted.tree.hash, sorted(wanted.outside))
    assert (got.tree.hash == before.tree.hash) == (step in UNDER_OLD_RULES and not learn)


def test_a_file_that_was_written_and_put_back_counts_as_touched(tmp_path):
    root = tmp_path / "repo"
    for path in ("d/a.py", "d/b.py"):
        write(root, path, "one")
    git(root, "init", "-q")
    files = Files(root, Store(tmp_path / "store"), {})
    settle(root)
    before = files.snapshot()

    write(root, "d/a.py", "two")
    assert files.refresh(["d/a.py", "d/b.py"]).differing(before.tree) == {"d/a.py"}
    backdated(root, "d/a.py", lambda file: file.write_text("one"))

    after = files.snapshot()
    assert (after.tree.hash, list(before.touched_by(after))) == (before.tree.hash, ["d/a.py"])


def test_heads_position_follows_every_move(tmp_path):
    main, linked = tmp_path / "main", tmp_path / "linked"
    git(tmp_path, "init", "-qb", "one", "main")
    commit = ("commit", "-q", "--allow-empty", "-m")
    git(main, *commit, "first")
    git(main, "worktree", "add", "-qb", "side", str(linked))
    for root in (main, linked):
        for move in (
            [(*commit, "loose")],
            [("pack-refs", "--all")],
            [(*commit, "packed"), ("pack-refs", "--all")],
            [("checkout", "-qb", f"new-{root.name}")],
            [("checkout", "-q", "--detach", "HEAD~")],
        ):
            for arguments in move:
                git(root, *arguments)
            packed = str(main / ".git/packed-refs")
            wait_for(lambda packed=packed: not (stamp := stamp_of(packed)) or is_settled(stamp))
            head, branch = git(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
            assert lineage.position(root) == lineage.Position(head, branch.removeprefix("HEAD"))


@pytest.mark.parametrize("planted", ["d/__pycache__/a.cpython-311.pyc", "d/b.pyc", "d/a/__init__.pyc"])
def test_bytecode_is_found_in_a_folder_that_had_none(planted):
    with tempfile.TemporaryDirectory() as folder:
        root, tree = Path(folder), Tree.of({"d/a.py": b""})
        write(root, "d/a.py", "")
        if "__init__" in planted:
            (root / "d/a").mkdir()
        bytecode = Bytecode(root)
        settle(root)
        bytecode.purge(tree)
        write(root, planted, "stale")
        bytecode.purge(tree)
        assert not (root / planted).exists()
