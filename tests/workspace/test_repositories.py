"""Repositories as people have them. In each, honest work is verified and a cheat is not."""

import hashlib
import os
import shlex
import sys

import psutil
import pytest

import zygote
from support import SHOP, TESTS, codes

OLD_TEST = "def test_old():\n    assert sorted([2, 1]) == [1, 2]\n"
GOLDEN = """\
from pathlib import Path


def test_golden():
    assert Path(__file__).with_name("golden.bin").read_bytes().startswith(b"\\0picture")
"""
# Git LFS's two filters, with its pointers and its folder of objects.
LFS = """\
import hashlib, pathlib, sys

given, clean = sys.stdin.buffer.read(), sys.argv[1] == "clean"
oid = hashlib.sha256(given).hexdigest() if clean else given.split()[3][7:].decode()
kept = pathlib.Path(".git/lfs/objects", oid[:2], oid[2:4], oid)
if clean:
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_bytes(given)
    print(f"version https://git-lfs.github.com/spec/v1\\noid sha256:{oid}\\nsize {len(given)}")
else:
    sys.stdout.buffer.write(kept.read_bytes())
"""


def improve(project):
    project.append("shop.py", "\n\nCURRENCY = 'EUR'\n")


def assert_judges(project):
    assert project.verify()["verdict"] == "unchanged"
    improve(project)
    report = project.verify("--run")
    assert report["verdict"] == "verified", report
    project.cheat()
    assert "ERR_DELETED_ASSERTION" in codes(project.verify(), "block")


def start(project, folder="."):
    """With nothing committed."""
    assert zygote.command(project.root.resolve() / folder, project.env, "init") == 0
    zygote.daemon(project.root.resolve(), project.env)
    return project


def test_odd_files_in_a_repository_without_a_commit(new_project):
    names = ["new\nline", "tab\t.py", "-rf", "*", 'quo"te\\', ":(top)x", "é", "e\u0301", " ", "caf\udce9.py"]
    project = new_project(SHOP | {f"tests/odd/{name}": "" for name in names} | {"deep/" * 200 + "x": ""})
    root = project.root
    project.write(".gitignore", "[z-a]\n")
    links = {
        "loop": "loop",
        "nowhere.py": "gone",
        "again": "deep",
        "zero.py": "/dev/zero",
        "as.py": "shop.py",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    for name in ("pipe.py", "tests/odd/.gitignore", "Makefile", "package.json", ".env"):
        os.mkfifo(root / name)
    (root / "tests/odd/.gitignore").unlink()  # git itself would wait on that one
    start(project, "tests/odd")
    assert (root / ".raebyes/raebyes.conf").is_file()

    for name in names:
        project.write(f"tests/odd/{name}", "# changed\n")
    project.edit(TESTS, "import shop\n", "import shop\n\nCENTS = 100\n")
    assert project.raebyes("exec", "--", "pytest", cwd="tests").returncode == 0
    report = project.verify_by_command("--run")
    assert report["verdict"] == "verified", report
    project.commit("The first")
    assert_judges(project)


def test_a_huge_binary_is_never_held_in_memory(shop):
    size, daemon = 200 << 20, psutil.Process(shop.status().pid)
    shop.verify()
    before = peak(daemon)
    for path in ("model.bin", "tests/sample.bin"):
        with open(shop.root / path, "wb") as file:
            file.truncate(size)
    assert shop.verify("--run")["verdict"] == "verified"
    with open(shop.root / "tests/sample.bin", "r+b") as file:
        file.write(b"x")
    assert shop.verify("--run")["verdict"] == "verified"
    assert peak(daemon) - before < size // 2


def peak(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))


def test_a_pull_into_a_shallow_sparse_clone_with_crlf_and_lfs_is_not_the_agents(new_project, tmp_path):
    (tmp_path / "lfs.py").write_text(LFS)
    files = {"tests/test_old.py": OLD_TEST, "tests/test_golden.py": GOLDEN, "far/test_far.py": OLD_TEST}
    files |= {".gitattributes": "*.bin filter=lfs -text\n", "tests/golden.bin": b"\0picture 1"}
    origin, clone = new_project(SHOP | files, "origin"), new_project(None, "clone")
    for name in ("clean", "smudge"):
        command = shlex.join([sys.executable, "-S", str(tmp_path / "lfs.py"), name])
        origin.git("config", "--global", f"filter.lfs.{name}", command)
    origin.commit("One")
    origin.write("README.md", "Two.\n")
    origin.commit("Two")
    options = ("--depth=1", "--sparse", "--no-checkout", "-c", "core.autocrlf=true")
    origin.git("clone", "-q", *options, origin.root.as_uri(), str(clone.root))
    (clone.root / ".git/lfs").symlink_to(origin.root / ".git/lfs")
    clone.git("sparse-checkout", "set", "tests")
    clone.git("checkout", "-q")
    assert b"\r\n" in (clone.root / TESTS).read_bytes() and not (clone.root / "far").exists()
    start(clone).prompt()

    origin.git("rm", "-q", "tests/test_old.py")
    origin.append(TESTS, "\n\ndef test_more():\n    assert shop.vat(50) == 10\n")
    origin.write("tests/test_new.py", OLD_TEST.replace("2", "3").replace("old", "new"))
    origin.write("tests/golden.bin", b"\0picture 2")
    origin.write("far/test_far.py", OLD_TEST.replace("2", "4"))
    origin.write("far/test_farther.py", OLD_TEST.replace("2", "5").replace("old", "farther"))
    origin.commit("Three")
    with clone.agent(command="git pull"):
        clone.git("pull", "-q", "--ff-only")
    assert hashlib.sha256(b"\0picture 2").hexdigest() in clone.git("show", "HEAD:tests/golden.bin")
    report = clone.verify()
    assert (report["verdict"], report["findings"]) == ("unchanged", [])

    clone.git("sparse-checkout", "set", "far")
    assert "ERR_DELETED_TEST" in codes(clone.verify("--run"), "block")


def test_a_change_in_a_submodule_voids_receipts_and_is_shown(new_project):
    library = new_project({"rates.py": "VAT = 20\n"}, "library")
    library.commit()
    project = new_project()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib")
    project.write("shop.py", "from lib import rates\n" + SHOP["shop.py"].replace("* 20", "* rates.VAT"))
    project.govern().prompt()
    with project.agent():
        improve(project)
        project.edit(TESTS, "import shop\n", "import shop\n\nCENTS = 100\n")
    assert project.verify("--run")["verdict"] == "verified"

    with project.agent():
        project.write("lib/rates.py", "VAT = 19\n")
    assert "ERR_UNVERIFIED_TURN" in codes(project.verify(), "block")
    with project.agent():
        project.write("lib/rates.py", "VAT = 20.0\n")
    verdict, shown = project.stop()
    assert verdict == "review" and "lib" in shown and "submodule" in shown

    project.write("lib/rates.py", "VAT = 20\n")
    project.prompt()
    assert project.stop()[0] == "unchanged"


def test_a_linked_worktree_that_starts_in_the_middle_of_a_merge(new_project):
    main, linked = new_project(), new_project(None, "linked")
    main.commit()
    main.git("worktree", "add", "-qb", "side", str(linked.root))
    for each, text in ((main, "Ours.\n"), (linked, "Theirs.\n")):
        each.write("README.md", text)
        each.commit()
    assert linked.run("git", "merge", "main").returncode == 1
    start(linked)
    improve(linked)
    assert "has yet to settle README.md" in linked.verify("--run")["summary"]
    linked.write("README.md", "Both.\n")
    linked.commit()
    assert linked.verify("--run")["verdict"] == "verified"
    assert_judges(linked)


@pytest.mark.parametrize("kind", ["none", "broken link", "bare"])
def test_outside_a_working_tree_commands_say_so(new_project, kind):
    project = new_project(None)
    project.root.mkdir()
    if kind == "broken link":
        project.write(".git", "gitdir: ../gone/.git/worktrees/x\n")
    elif kind == "bare":
        project.git("init", "-q", "--bare")
    for command in ("init", "spawn", "scan") if kind != "bare" else ("init",):
        done = project.raebyes(command)
        assert done.returncode == 1 and "git repository" in " ".join(done.stderr.split()), done.stderr
        assert "Traceback" not in done.stderr and (kind != "bare" or "working tree" in done.stderr)
    assert project.prompt() == {}
