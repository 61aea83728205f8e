"""Patches, sizes, writes and commits, with no daemon."""

import pytest

from raebyes import RaebyesError
from raebyesd.judge.patches import Outside, Unusable, patched
from raebyesd.tournament import applying, committing
from raebyesd.tournament.size import size
from raebyesd.trees import Change, Tree
from raebyesd.workspace.files import Files
from raebyesd.workspace.store import Store

LINES = "".join(f"line {number}\n" for number in range(20))
FILES = {
    "a b/é.txt": LINES,
    "dos.txt": "one\r\ntwo\r\n",
    "bare": "end",
    "old.txt": "x\n" * 9,
    "gone/it": "y\n",
}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def project(new_project):
    made = new_project(FILES)
    made.commit()
    return made


def tree_of(project, store):
    return Files(project.root, store, {}).snapshot().tree


def new_file(path, mode="100644", text="x"):
    head = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{head}@@ -0,0 +1 @@\n+{text}\n\\ No newline at end of file\n".encode()


def test_patches_as_people_have_them(project, store, tmp_path):
    before = tree_of(project, store)
    project.edit("a b/é.txt", "line 3\n", "three\n")
    project.write("dos.txt", "one\r\n2\r\n")
    project.git("mv", "old.txt", "new.txt")
    project.commit()
    project.edit("a b/é.txt", "line 4\n", "four\n")
    project.write("bare", "the end")
    project.write("tools/logo", b"\0\1\xff")
    (project.root / "tools/logo").chmod(0o755)
    project.git("rm", "-q", "gone/it")
    project.commit()
    after = tree_of(project, store)

    def written(*arguments):
        project.git(*arguments, f"--output={tmp_path}/patch", "--binary", "HEAD~2")
        return (tmp_path / "patch").read_bytes()

    diff = written("diff")
    unix = diff.replace(b"\r\n", b"\n")
    for patch in [
        *(diff, written("format-patch"), written("diff", "--no-prefix"), diff[:-1], unix),
        *(unix.replace(b"\n", b"\r\n"), diff.decode().encode("utf-8-sig"), diff.decode().encode("utf-16")),
        *(written("diff", "--color=always"), written("diff", "-U0")),
    ]:
        assert patched(before, patch, store).entries == after.entries
    applying.take_back(Change(before, after), after, project.root, store)
    assert tree_of(project, store).entries == before.entries
    assert not (project.root / "tools").exists()


def test_a_patch_may_lose_its_last_empty_lines_and_no_others(project, store):
    project.write("list", "one\ntwo\n\n\nthree\n")
    tree, start = tree_of(project, store), b"--- a/list\n+++ b/list\n@@ -1,4 +1,4 @@\n-one\n+1\n"
    assert patched(tree, start + b" two", store).read("list") == b"1\ntwo\n\n\nthree\n"
    for cut_off in (start, start + b"-two\n"):
        with pytest.raises(Unusable):
            patched(tree, cut_off, store)


@pytest.mark.parametrize(
    ("patch", "fault"),
    [
        *((new_file(path), Outside) for path in ("../up", ".git/hooks/pre-commit", "link/in")),
        (new_file("way", "120000", "../up"), Outside),
        (b"--- /dev/null\n+++ /elsewhere/file\n@@ -0,0 +1 @@\n+x\n", Outside),
        *(
            (patch, Unusable)
            for patch in (b"", b"Sorry.", new_file("bare"), new_file("bare/in"), new_file("gone"))
        ),
    ],
)
def test_a_patch_that_cannot_be_used(project, store, patch, fault):
    (project.root / "link").symlink_to("gone")
    with pytest.raises(Unusable) as caught:
        patched(tree_of(project, store), patch, store)
    assert caught.type is fault


@pytest.mark.parametrize(
    ("path", "old", "same", "other"),
    [
        ("a.py", "x = f(1, 'a')\n", '# Why.\r\nx = (f(\r\n  1, "a",\r\n))', "x = f(2, 'a')\n"),
        ("a.js", "let x = f(1, 'a');", '// Why.\nlet x = (f(\n1, "a",\n))', "let x = f(2, 'a');"),
        ("a.ts", "let x: T = a + b;", "/* Why. */ let x: T =\n a+b", "let x: T = a - b;"),
        (
            "a.go",
            "package a\nvar x = f(1)\n",
            "package a\n\n// Why.\nvar x = f(\n1,\n)",
            "package a\nvar x = g(1)\n",
        ),
        ("a.rs", "fn f() { g(1); }", "/// Why.\nfn f() {\n g(1,); // Now.\n}", "fn f() { g(2); }"),
        ("a.txt", "a b c", "a\n  b c\n", "a b d"),
    ],
)
def test_only_syntax_counts(path, old, same, other):
    before, *others = (Tree.of({path: each.encode()}) for each in (old, same, other))
    assert [size(Change(before, each)) for each in others] == [0, 1]
    assert size(Change(before, Tree.of({f"moved/{path}": other.encode()}))) == 2


def test_an_indent_that_changes_the_meaning_counts():
    before, after = (Tree.of({"a.py": f"if a:\n b\n{indent}c\n".encode()}) for indent in ("", " "))
    assert size(Change(before, after)) > 0


def test_a_write_that_fails_undoes_the_others(project, store):
    before = tree_of(project, store)
    (project.root / "z/in the way").mkdir(parents=True)
    after = before.with_files({"bare": b"new", "gone/it": None, "z": b"a file"})
    with pytest.raises(RaebyesError, match="nothing was changed"):
        applying.apply(Change(before, after), project.root, store)
    assert tree_of(project, store).entries == before.entries


def test_taking_back_keeps_an_edit_made_since_and_drops_what_the_checks_wrote(project, store):
    before = tree_of(project, store)
    project.edit("a b/é.txt", "line 3\n", "the winner's\n")
    after = tree_of(project, store)
    project.write("bare", "formatted")
    project.write("output", "42")
    settled = tree_of(project, store)
    project.append("a b/é.txt", "mine\n")
    applying.take_back(Change(before, after), settled, project.root, store)
    assert (
        tree_of(project, store).entries == before.with_files({"a b/é.txt": f"{LINES}mine\n".encode()}).entries
    )


def test_a_change_that_rests_on_uncommitted_lines_is_not_committed(project, store):
    project.edit("a b/é.txt", "line 3\n", "mine\n")
    before, head = tree_of(project, store), project.git("rev-parse", "HEAD")
    project.edit("a b/é.txt", "mine\n", "the winner's\n")
    steps = committing.steps_of(Change(before, tree_of(project, store)), project.root)
    with pytest.raises(RaebyesError, match="cannot be parted"):
        committing.commit(project.root, steps, "Win")
    assert project.git("rev-parse", "HEAD") == head
