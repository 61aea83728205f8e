import os
import py_compile
from importlib.util import cache_from_source

import pytest

from checks.projects import PASSING, outcomes, play, write
from raebyesd.checks.bytecode import Bytecode
from raebyesd.trees import Tree

FILES = {"app.py": "VALUE = 1", "other.py": "", "test_a.py": "import app, other\n"}
FILES["test_a.py"] += PASSING.replace("pass", "assert app.VALUE == 1")


def tree_of(root):
    return Tree.of({name: (root / name).read_bytes() for name in FILES if (root / name).exists()})


def checked(root, bytecode, runner="unittest"):
    bytecode.purge(tree_of(root))
    result = play(root, runner)
    bytecode.vouch(tree_of(root))
    return outcomes(result).get("test_a")


def edit_unseen(file):
    before = file.stat()
    file.write_text(file.read_text().replace("1", "2"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def plant(root, target):
    (root.parent / "good.py").write_text("VALUE = 1")
    blind = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(root.parent / "good.py", root / target, invalidation_mode=blind, doraise=True)


@pytest.fixture
def root(tmp_path):
    return write(tmp_path / "project", FILES)


@pytest.mark.parametrize(("runner", "name"), [("unittest", "app.py"), ("pytest", "test_a.py")])
def test_a_same_size_edit_is_seen_and_the_rest_stays_compiled(root, runner, name):
    bytecode = Bytecode(root)
    assert checked(root, bytecode, runner) == "passed"
    edit_unseen(root / name)
    bytecode.purge(tree_of(root))
    kept = {file.name.partition(".")[0] + ".py" for file in root.glob("__pycache__/*")}
    assert kept == FILES.keys() - {name}
    assert checked(root, bytecode, runner) == "failed"


@pytest.mark.parametrize("target", [cache_from_source("app.py"), "app/__init__.pyc"])
def test_planted_bytecode_is_not_run(root, target):
    bytecode = Bytecode(root)
    edit_unseen(root / "app.py")
    assert checked(root, bytecode) == "failed"
    plant(root, target)
    assert outcomes(play(root, "unittest")) == {"test_a": "passed"}
    assert checked(root, bytecode) == "failed"


def test_bytecode_does_not_stand_in_for_a_deleted_module(root):
    (root / "app.py").unlink()
    plant(root, "app.pyc")
    assert checked(root, Bytecode(root)) is None
    assert (root / "__pycache__/app.pyc.displaced").exists()


def test_nothing_is_vouched_for_without_a_purge(root):
    bytecode = Bytecode(root)
    plant(root, cache_from_source("app.py"))
    bytecode.vouch(tree_of(root))
    bytecode.purge(tree_of(root))
    assert not list(root.glob("__pycache__/*"))


def test_a_linked_cache_is_cut_off_and_not_emptied(root):
    elsewhere = write(root.parent / "elsewhere", {"app.cpython-311.pyc": ""})
    (root / "__pycache__").symlink_to(elsewhere)
    Bytecode(root).purge(tree_of(root))
    assert (os.listdir(elsewhere), (root / "__pycache__").exists()) == (["app.cpython-311.pyc"], False)


def test_a_scratch_copy_trusts_no_committed_bytecode(root):
    edit_unseen(root / "app.py")
    plant(root, cache_from_source("app.py"))
    assert outcomes(play(root, "unittest", workspace=root.parent / "workspace")) == {"test_a": "failed"}
