"""An edit through a hook needs a read of the file as it is now."""

import json
import os
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raebyes.link import RaebyesError
from raebyesd.guards.freshness import memory
from raebyesd.guards.freshness.likeness import is_alike
from raebyesd.guards.freshness.sightings import seen_in
from raebyesd.workspace.store import Store
from support import RIGHT, TESTS, WRONG, wait_for

BLIND = "ERR_BLIND_EDIT"
CHECK = '[[check]]\nname = "pytest"\ncommand = "pytest"\nrunner = "pytest"\n'
NEVER = float("inf")


def denial(project, path="shop.py", **fields):
    """Of an edit that then does not happen."""
    given = {"file_path": str(project.root / path), "old_string": "import", "new_string": "import "}
    reply = project.hook("PreToolUse", tool_name="Edit", tool_input=given, **fields)
    return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


def shell(project, line):
    with project.agent(command=line):
        assert project.run("bash", "-c", line).returncode == 0


def test_an_edit_needs_a_read_of_the_current_bytes(shop):
    shop.prompt()
    assert "-> Read the file" in shop.try_edit("shop.py", RIGHT, WRONG, blind=True)
    assert BLIND in shop.denial("Write", file_path=str(shop.root / "README.md"), content="Gone")
    shop.done("Read", failed=True, file_path=str(shop.root / "shop.py"))
    assert BLIND in denial(shop)

    assert not shop.try_edit("shop.py", RIGHT, WRONG)
    assert not shop.try_edit("shop.py", WRONG, RIGHT, blind=True)

    before = (shop.root / "shop.py").stat()
    shop.plant_bug()
    os.utime(shop.root / "shop.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "has changed since you last read it" in denial(shop)
    shop.fix()
    assert not denial(shop)


def test_new_empty_and_outside_files_need_no_read(shop, tmp_path):
    shop.write("pkg/__init__.py", "")
    (tmp_path / "notes.txt").write_text("Elsewhere")
    shop.prompt()
    for path in (shop.root / "new.py", shop.root / "pkg/__init__.py", tmp_path / "notes.txt"):
        assert not shop.denial("Write", file_path=str(path), content="X = 1\n")


def test_shell_reads_and_named_writes_count(shop):
    shop.write("my café.py", "import os\n")
    (shop.root / "link.py").symlink_to("my café.py")
    shop.write("bump.sh", "echo 'B = 2' >> shop.py\n")
    shop.prompt()
    line = "cd tests && sed -n 1,5p test_shop.py"
    assert not shop.denial("Bash", command=line)
    shop.hook(
        "PostToolUse",
        cwd=str(shop.root / "tests"),
        tool_name="Bash",
        tool_input={"command": line},
        tool_use_id="call",
    )
    shell(shop, "cat link.py; echo 'A = 1' >> shop.py")
    assert [denial(shop, path) for path in (TESTS, "my café.py", "shop.py")] == ["", "", ""]

    shell(shop, "sh bump.sh")
    assert BLIND in denial(shop)


def test_a_formatters_rewrite_keeps_a_read_fresh(shop):
    shop.prompt()
    shop.look("shop.py")
    with shop.agent(command="ruff format"):
        shop.edit("shop.py", "divmod(cents, parts)", "divmod(\n        cents,\n        parts,\n    )")
    assert not denial(shop)


def test_each_agent_has_a_memory_of_its_own_which_outlives_the_daemon(shop):
    shop.prompt()
    shop.look("shop.py")
    assert BLIND in denial(shop, agent_id="helper")
    assert BLIND in denial(shop, session="two")

    shop.end_daemon(kill=True)
    for source in ("compact", "resume"):
        shop.hook("SessionStart", source=source)
        assert not denial(shop)


@pytest.mark.parametrize(
    ("flags", "setting"), [(["--hydrophobic"], ""), ([], "expire = true\n")], ids=["hydrophobic", "conf"]
)
def test_a_read_can_expire(new_project, flags, setting):
    project = new_project().govern(*flags, conf=f"{CHECK}[freshness]\n{setting}lifetime = 0.3\n")
    project.prompt()
    project.look("shop.py")
    assert "more than 0.3 s ago" in wait_for(lambda: denial(project))


def test_by_default_a_read_does_not_expire(new_project):
    project = new_project().govern(conf=f"{CHECK}[freshness]\nlifetime = 0.001\n")
    project.prompt()
    assert not project.try_edit("shop.py", RIGHT, WRONG)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("files")
    (root / "src").mkdir()
    for name in ("a.py", "b c.py", "src/a.py", "src/d.py", "Makefile"):
        (root / name).write_text("X = 1\n")
    return root


def seen(folder, line, began=NEVER):
    return sorted(os.path.relpath(path, folder) for path in seen_in(line, str(folder), began))


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("cat a.py 'b c.py'", ["a.py", "b c.py"]),
        ("head -n 5 b\\ c.py 2>/dev/null", ["b c.py"]),
        ("nl -ba a.py | sed -n '1,9p'", ["a.py"]),
        ("tail -5 < a.py", ["a.py"]),
        ("rg -n -C3 X Makefile", ["Makefile"]),
        ("awk 'NR < 9' \"$PWD/a.py\"", ["a.py"]),
        ("cd src && cat a.py", ["src/a.py"]),
        ("(cd src; cat d.py); cat Makefile", ["Makefile", "src/d.py"]),
        ("cat src/*.py", ["src/a.py", "src/d.py"]),
        ("bash -lc 'timeout 5 /bin/cat a.py'", ["a.py"]),
        ("git diff -- a.py", ["a.py"]),
        ("wc -l a.py; ls a.py; python a.py; git add a.py; echo cat a.py", []),
        ("grep -q X a.py; grep -rl X a.py; grep -rn X src", []),
        ("cat a.py > copy.py; cat a.py >/dev/null", []),
        ("sed -i s/Y/Z/ a.py", []),
    ],
)
def test_what_a_line_shows(folder, line, files):
    assert seen(folder, line) == files


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("sed -i s/X/Y/ a.py", ["a.py"]),
        ("cat <<END > Makefile\nall:\nEND", ["Makefile"]),
        ("python - <<END\nopen('src/d.py', 'w')\nEND", ["src/d.py"]),
        ("ruff check --fix .", []),
    ],
)
def test_what_a_line_wrote_by_name(folder, line, files):
    assert seen(folder, line, began=0) == files


@settings(derandomize=True, deadline=None)
@given(text=st.text())
def test_any_line_can_be_read(folder, text):
    for line in (text, f"cd {text}", f"cat ~{text}"):
        assert all(map(os.path.isfile, seen_in(line, str(folder), time.time())))


@pytest.mark.parametrize(
    ("path", "old", "new", "alike"),
    [
        ("a.py", "x = {'a':(1)}\n", 'x = {\n    "a": 1,\n}\n', True),
        ("a.py", "x = 1\n", "x = 2\n", False),
        ("a.py", "import b\nimport a\n", "import a\nimport b\n", False),
        ("a.py", "x = 1\n", "x = (\n", False),
        ("tests/test_a.py", "def test():\n  assert f( 1 )\n", "def test():\n    assert f(1)\n", True),
        ("a.json", '{"a":1}', '{\n  "a": 1\n}\n', True),
        ("a.json", '{"a":1}', '{"a":true}', False),
        ("a.toml", "a=1", "a = 1\n", True),
        ("a.md", "é\nb", "\ufeffé\r\nb\r\n", True),
        ("a.md", "a b", "a\nb", False),
    ],
)
def test_what_is_the_same_in_another_layout(path, old, new, alike):
    assert is_alike(path, old.encode(), new.encode()) is alike


def test_memory_is_bounded_and_forgets_the_oldest_first(tmp_path):
    store = Store(tmp_path)
    known = memory.Memory(store)
    known.remember("main", {f"{n}.py": "x" for n in range(memory.MOST_FILES)})
    for n in range(memory.MOST_AGENTS):
        known.remember(f"helper {n}", {"a.py": "x"})
        known.remember("main", {"caf\udce9.py": "x"})

    known = memory.Memory(store)
    assert known.recall("main", "caf\udce9.py") and known.recall("main", "1.py")
    assert known.recall("helper 1", "a.py")
    assert (known.recall("main", "0.py"), known.recall("helper 0", "a.py")) == (None, None)


@pytest.mark.parametrize(("text", "why"), [(json.dumps({"version": 2}), "newer"), ("{", "damaged")])
def test_a_record_that_cannot_be_read_is_refused_and_kept(tmp_path, text, why):
    store = Store(tmp_path)
    store.write("freshness/0", text)
    with pytest.raises(RaebyesError, match=why):
        memory.Memory(store)
    assert store.read("freshness/0") == text
