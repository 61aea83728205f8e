"""A scratch copy that is made from the last one equals one that is made from nothing."""

import os
import shutil
import tempfile

import pytest

from raebyesd.trees import Tree
from raebyesd.workspace import spare
from raebyesd.workspace.scratch import scratch_copy
from raebyesd.workspace.stamps import is_settled, stamp_of
from raebyesd.workspace.store import Store
from support import wait_for

FILES = {"kept.py": b"one", "d/a.py": b"one", "d/e/b.py": b"one", "gone/c.py": b"one", "turns": b"one"}
CHANGES = {"d/e/b.py": b"two", "gone/c.py": None, "turns": None, "turns/folder.py": b"one", "new.py": b"one"}


def backdate(copy, _):
    was = (copy / "d/a.py").stat()
    (copy / "d/a.py").write_text("two")
    os.utime(copy / "d/a.py", ns=(was.st_atime_ns, was.st_mtime_ns))


def link_folder(copy, theirs):
    shutil.rmtree(copy / "d")
    (copy / "d").symlink_to(theirs)


def link_whole(copy, theirs):
    shutil.rmtree(copy)
    copy.symlink_to(theirs)


RUNS = {
    "nothing": lambda *_: None,
    "same size and time": backdate,
    "new file": lambda copy, _: (copy / "d/conftest.py").touch(),
    "new folder": lambda copy, _: (copy / "d/__pycache__").mkdir(),
    "file above": lambda copy, _: (copy.parent / "conftest.py").touch(),
    "removal": lambda copy, _: (copy / "d/a.py").unlink(),
    "mode": lambda copy, _: (copy / "d/a.py").chmod(0o755),
    "folder's mode": lambda copy, _: (copy / "d").chmod(0o500),
    "folder to link": link_folder,
    "copy to link": link_whole,
}


def contents(copy):
    found = sorted(copy.parent.rglob("*"))
    return [
        (each.relative_to(copy), each.lstat().st_mode, each.is_file() and each.read_bytes()) for each in found
    ]


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(spare, "LARGE", 0)
    # So few files are written within one tick of the clock.
    monkeypatch.setattr(spare, "is_settled", lambda stamp: wait_for(lambda: is_settled(stamp)) or True)
    return folder


@pytest.mark.parametrize("run", RUNS)
def test_nothing_of_one_run_reaches_the_next(tmp_path, temporary, run):
    root, store, theirs = tmp_path / "repo", Store(tmp_path / "store"), tmp_path / "theirs"
    theirs.mkdir()
    (theirs / "notes.txt").touch()
    first, copies = Tree.of(FILES), spare.Spare(store)
    second = first.with_files(CHANGES)
    with copies.copy(first, root, ["old.env"], ()) as copy:
        stamp = stamp_of(f"{copy}/kept.py")
        RUNS[run](copy, theirs)

    with (
        copies.copy(second, root, ["new.env"], ()) as copy,
        scratch_copy(second, store, root, ["new.env"]) as fresh,
    ):
        assert contents(copy) == contents(fresh)
        if run not in ("copy to link", "folder's mode"):
            assert stamp_of(f"{copy}/kept.py") == stamp

    copies.discard()
    assert os.listdir(temporary) == [] and os.listdir(theirs) == ["notes.txt"]
