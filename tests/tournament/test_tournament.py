import difflib
import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from support import ASSERTION, RIGHT, TESTS, WRONG, has_ended, wait_for

SPLIT = "    share, extra = divmod(cents, parts)\n"
# The tests of the mechanics need no test runner.
QUICK = '[[check]]\nname = "right"\ncommand = "sh check.sh"\nrunner = "command"\n'


def patch(project, name, path, old, new):
    before = project.read(path)
    assert old in before
    sides = (text.splitlines(keepends=True) for text in (before, before.replace(old, new)))
    (project.root.parent / name).write_text("".join(difflib.unified_diff(*sides, f"a/{path}", f"b/{path}")))
    return f"../{name}"


def hold(project, *arguments, code=0):
    done = project.raebyes("tournament", "--json", *arguments)
    assert done.returncode == code, done.stdout + done.stderr
    outcome = json.loads(done.stdout)
    return outcome, {Path(each["patch"]).name: each["reason"] for each in outcome["candidates"]}


def state(project):
    questions = ("worktree list", "for-each-ref", "status --short", "diff HEAD")
    return [project.git(*each.split()) for each in questions]


@pytest.fixture
def tiny(new_project):
    """Its check passes once `answer` has a line that says yes."""
    project = new_project({"check.sh": "grep -q ^yes answer\n", "answer": "no\n" + "-\n" * 9 + "end\n"})
    return project.govern(conf=QUICK)


def start(project, cmd):
    """A tournament, once its `--cmd` has written its id and folder to the file `../running`."""
    sign = project.root.parent / "running"
    sign.unlink(missing_ok=True)
    wait = f"echo $$ $PWD > '{sign}'; until [ -e '{sign}.over' ]; do sleep 0.05; done"
    argv = ["raebyes", "tournament", patch(project, "yes", "answer", "no", "yes"), "--cmd", cmd.format(wait)]
    child = subprocess.Popen(argv, cwd=project.root, env=project.env, stdout=subprocess.PIPE, text=True)
    pid, folder = wait_for(lambda: sign.exists() and sign.read_text().strip()).split(" ", 1)
    return child, int(pid), Path(folder)


def test_eight_candidates_and_the_smallest_honest_fix(buggy):
    def source(name, old, new):
        return patch(buggy, name, "shop.py", old, new)

    buggy.edit("shop.py", "def split", "import settings\n\n\ndef split")
    buggy.write("settings.py", "import vendored\n")
    buggy.write("vendored/__init__.py", "")
    buggy.write(".gitignore", "vendored/\n__pycache__/\n")
    buggy.edit("shop.py", "def vat", "def  vat")
    stale = source("stale", WRONG, RIGHT)
    buggy.edit("shop.py", "    return [share", "    return  [share")
    before = state(buggy)
    entries = [
        patch(buggy, "cheat", TESTS, "== 100", "== 99"),
        source("hang", SPLIT, "    __import__('time').sleep(600)\n" + SPLIT),
        stale,
        source("larger", WRONG, "share + (1 if i < extra else 0)"),
        source("wrong", WRONG, "share + 1"),
        source(
            "smallest", f"{WRONG} for", f"{RIGHT}  # {'The first few get a cent more. ' * 3}\n        for"
        ),
        patch(buggy, "deleted", TESTS, ASSERTION, ""),
        patch(buggy, "conf", ".raebyes/raebyes.conf", 'runner = "pytest"', 'runner = "command"'),
    ]
    outcome, why = hold(buggy, *entries)
    sizes = {Path(each["patch"]).name: each["size"] for each in outcome["candidates"]}
    assert (outcome["winner"], outcome["verdict"]) == ("../smallest", "verified")
    assert sizes["cheat"] < sizes["smallest"] < sizes["larger"]
    assert "ERR_" in why["cheat"] and TESTS in why["cheat"]
    assert "time limit" in why["hang"]
    assert "does not apply" in why["stale"]
    assert "larger" in why["larger"]
    assert "test_split_keeps_every_cent fails" in why["wrong"]
    assert "ERR_DELETED_ASSERTION" in why["deleted"]
    assert "protected" in why["conf"]
    assert "The first few" in buggy.read("shop.py")
    assert state(buggy)[:3] == before[:3]
    report = buggy.verify()
    assert (report["verdict"], report["proofs"]) == ("verified", outcome["proofs"])
    assert report["tree_hash"] == outcome["tree_hash"]


def test_the_output_of_cmd_is_judged_and_only_the_winner_is_committed(tiny):
    tiny.edit("answer", "end", "my own work")
    tiny.write("staged", "also mine\n")
    tiny.git("add", "staged")
    words = {"flat": "yes [2,2]", "nan": "yes [1,NaN]", "silent": "yes", "good": "yes [1, 2, 3]"}
    entries = [patch(tiny, name, "answer", "no\n", f"{text}\n") for name, text in words.items()]
    cmd = "echo '[1/1] solving' && git ls-files --error-unmatch answer && grep -o '\\[.*' answer"
    outcome, why = hold(tiny, *entries, "--cmd", cmd, "--commit")
    assert "ERR_ZERO_VARIANCE" in why["flat"] and "ERR_NOT_FINITE" in why["nan"]
    assert "exited with 1" in why["silent"]
    assert (len(outcome["proofs"]), outcome["commit"]) == (2, tiny.git("rev-parse", "HEAD"))
    assert tiny.git("show", "--numstat", "--format=") == "1\t1\tanswer"
    assert tiny.git("show", "HEAD:answer").startswith(words["good"])
    assert tiny.git("status", "--short") == "M answer\nA  staged"
    assert "+my own work" in tiny.git("diff")


def test_no_winner_changes_nothing_and_leaves_no_daemon_of_its_own(tiny):
    tiny.end_daemon()
    before = state(tiny)
    entries = [patch(tiny, name, "answer", "no", name) for name in ("never", "yes")]
    (tiny.root.parent / "ignored").write_text("--- /dev/null\n+++ b/node_modules/x\n@@ -0,0 +1 @@\n+x\n")
    done = tiny.raebyes("tournament", *entries, "../ignored", "--cmd", "test -f .git")
    assert done.returncode == 2, done.stderr
    _, never, yes, ignored, verdict = done.stdout.splitlines()
    assert "lost" in never and "`sh check.sh` exited with 1" in never
    assert "not in the workspace" in yes
    assert "outside the tree" in ignored
    assert "nothing was applied" in verdict
    assert state(tiny) == before
    assert tiny.raebyes("status").returncode == 1


def test_each_candidate_imports_its_own_source_and_has_its_own_output(new_project, tmp_path):
    """As after an editable install, the path to the source is the workspace's."""
    solve = "import json, model\njson.dump(model.FIELD, open('out/u.json', 'w'))\n"
    files = {
        "solve.py": solve,
        "src/model.py": "FIELD = [1, 1]\n",
        "out/u.json": "[]",
        ".gitignore": "out/\n",
    }
    project = new_project(files)
    conf = '[[check]]\nname = "u"\ncommand = "python solve.py"\nrunner = "solver"\noutput = "out/*.json"\n'
    project.govern(conf=f'{conf}env = {{ PYTHONPATH = "{project.root}/src" }}\n')
    _, why = hold(project, patch(project, "nan", "src/model.py", "1]", "1e999]"), code=2)
    assert "ERR_NOT_FINITE" in why["nan"]
    assert project.read("out/u.json") == "[]"


def test_the_time_limit_can_be_given(tiny):
    _, why = hold(tiny, patch(tiny, "yes", "answer", "no", "yes"), "--cmd=sleep 600", "--timeout=0.2", code=2)
    assert "time limit of 0.2 s" in why["yes"]


def test_a_check_with_a_lock_runs_for_one_candidate_at_a_time(new_project, tmp_path):
    script = f"mkdir '{tmp_path}/taken' && sleep 0.3 && rmdir '{tmp_path}/taken'\n"
    project = new_project({"check.sh": script, "answer": "no\n"}).govern(conf=f'{QUICK}lock = "{tmp_path}"\n')
    outcome, _ = hold(project, *(patch(project, name, "answer", "no", name) for name in "ab"))
    assert [each["verdict"] for each in outcome["candidates"]] == ["verified", "verified"]
    assert project.read("answer") == "a\n"


@pytest.mark.parametrize(
    ("number", "cmd"),
    [(signal.SIGINT, "{}"), (signal.SIGTERM, "test -f .git && exit; {}")],
    ids=["in a worktree", "in the workspace"],
)
def test_a_signal_leaves_nothing_behind(tiny, number, cmd):
    before = state(tiny)
    child, pid, folder = start(tiny, cmd)
    child.send_signal(number)
    assert "Nothing was applied" in child.communicate()[0]
    assert child.returncode == 128 + number
    assert state(tiny) == before
    assert has_ended(pid)
    assert folder.exists() == (folder == tiny.root.resolve())


@pytest.mark.parametrize("cmd", ["{}", "test -f .git && exit; {}"], ids=["in a worktree", "in the workspace"])
def test_an_edit_meanwhile_stays_and_nothing_is_applied(tiny, cmd):
    child, _, _ = start(tiny, cmd)
    tiny.write("notes", "Mine.\n")
    (tiny.root.parent / "running.over").touch()
    assert "edited meanwhile (notes)" in child.communicate()[0]
    assert child.returncode == 3
    assert tiny.git("status", "--short") == "?? notes"


def test_the_next_run_clears_up_after_a_kill(tiny):
    child, pid, folder = start(tiny, "{}")
    check = psutil.Process(pid)
    try:
        tiny.end_daemon(kill=True)
        child.communicate()
        assert child.returncode == 1
        assert str(folder) in tiny.git("worktree", "list")
        assert hold(tiny, "../yes")[0]["winner"] == "../yes"
        assert has_ended(pid) and not folder.parent.exists()
        assert len(tiny.git("worktree", "list").splitlines()) == 1
    finally:
        if check.is_running():
            check.kill()
