import re
import threading

import psutil
import pytest

from checks.projects import PASSING, PYTHON, check, make_venv, need, outcomes, play, write
from raebyesd.checks.matching import whole
from raebyesd.checks.model import Selection
from raebyesd.checks.reports import read_report
from raebyesd.checks.running import run

# Children that leave the session, the tree, or the environment behind.
BROOD = """
    import os, subprocess, sys
    def start(**how):
        child = subprocess.Popen(["/bin/sleep", "600"], **how)
        print(f"pid={child.pid}", flush=True)
    start()
    start(env={})
    start(start_new_session=True)
"""
STUBBORN = """
    start(start_new_session=True, env={})
    import signal
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print("ready", flush=True)
    signal.pause()
"""


def script(root, source, **fields):
    write(root, {"script.py": source})
    return whole(check("command", command=f"{PYTHON} script.py", **fields))


def survivors(tail):
    found = []
    for pid in map(int, re.findall(r"pid=(\d+)", tail)):
        try:
            found += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return found


def when_ready(action):
    seen = bytearray()

    def on_output(chunk):
        seen.extend(chunk)
        if b"ready" in seen:
            action(seen.decode())

    return on_output


def test_output_is_merged_and_streamed_with_the_checks_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("FROM_DAEMON", "d")
    source = """
        import os, sys
        print(os.environ["FROM_DAEMON"], os.environ["FROM_CHECK"], repr(sys.stdin.read()), flush=True)
        sys.exit(__file__)
    """
    chunks = []
    result = run(script(tmp_path, source, env={"FROM_CHECK": "c"}), tmp_path, on_output=chunks.append)
    assert b"".join(chunks).decode() == f"d c ''\n{tmp_path}/script.py\n"
    assert (result.exit_code, result.reported, result.tail) == (1, False, "d c ''\nscript.py\n")


def test_a_missing_program(tmp_path):
    result = run(whole(check("pytest", python=".venv/bin/python")), tmp_path)
    assert (result.ending, result.exit_code, result.reported) == ("not_started", 127, False)
    assert ".venv/bin/python: No such file" in result.tail


def test_death_by_a_signal_reads_as_in_a_shell(tmp_path):
    assert run(script(tmp_path, "import os; os.kill(os.getpid(), 9)"), tmp_path).exit_code == 137


def test_nothing_outlives_a_run(tmp_path):
    result = run(script(tmp_path, BROOD), tmp_path)
    assert (result.ending, result.tail.count("pid="), survivors(result.tail)) == ("exited", 3, [])


def test_a_time_out_ends_the_run(tmp_path):
    result = run(script(tmp_path, BROOD + "    import signal; signal.pause()", timeout=0.5), tmp_path)
    assert (result.ending, result.exit_code, survivors(result.tail)) == ("timed_out", 124, [])


def test_what_ignores_ctrl_c_is_killed_with_all_its_children(tmp_path):
    cancel = threading.Event()
    invocation = script(tmp_path, BROOD + STUBBORN)
    result = run(invocation, tmp_path, cancel=cancel, on_output=when_ready(lambda _: cancel.set()))
    assert (result.ending, result.exit_code) == ("cancelled", 130)
    assert (result.tail.count("pid="), survivors(result.tail)) == (4, [])


def test_ctrl_c_reaches_the_runner(tmp_path):
    source = """
        import time
        def test_waits():
            try:
                print("ready", flush=True)
                while True: time.sleep(0.01)
            finally:
                open("tidied", "w").close()
    """
    cancel = threading.Event()
    write(tmp_path, {"test_a.py": source})
    result = play(tmp_path, "pytest", "-s", cancel=cancel, on_output=when_ready(lambda _: cancel.set()))
    assert (result.ending, result.reported) == ("cancelled", False)
    assert (tmp_path / "tidied").exists()


def test_a_reader_that_fails_ends_the_run(tmp_path):
    def hang_up(seen):
        raise BrokenPipeError(seen)

    invocation = script(tmp_path, BROOD + "    print('ready', flush=True); import signal; signal.pause()")
    with pytest.raises(BrokenPipeError) as raised:
        run(invocation, tmp_path, on_output=when_ready(hang_up))
    assert survivors(str(raised.value)) == []


def test_the_projects_own_sitecustomize_still_runs(tmp_path):
    write(tmp_path, {"extra/sitecustomize.py": "MINE = True"})
    source = "import sitecustomize, sys\nassert sitecustomize.MINE and 'raebyes-probe' not in str(sys.path)"
    result = run(script(tmp_path, source, env={"PYTHONPATH": "extra"}), tmp_path)
    assert (result.exit_code, result.tail) == (0, "")


def test_a_tracer_sees_no_file_of_the_probe(tmp_path):
    source = """
        import sys, unittest
        files = set()
        sys.settrace(lambda frame, *_: files.add(frame.f_code.co_filename))
        unittest.main("test_a", exit=False)
        sys.settrace(None)
        assert {name[0] for name in files if "raebyes_probe" in name} == {"<"}
    """
    write(tmp_path, {"test_a.py": PASSING, "script.py": source})
    result = run(whole(check("unittest", command=f"{PYTHON} script.py")), tmp_path)
    assert (result.exit_code, result.reported) == (0, True), result.tail


def test_the_environments_commands_are_on_the_path(tmp_path):
    make_venv(tmp_path / ".venv")
    write(tmp_path, {"script.py": "import shutil; print(shutil.which('python'))"})
    result = run(whole(check("command", command=".venv/bin/python script.py")), tmp_path)
    assert result.tail == ".venv/bin/python\n"


@pytest.mark.parametrize(
    "makefile",
    [
        f"test:\n\tPYTHONPATH=src {PYTHON} -m unittest",
        f"export PYTHONPATH := src\ntest:\n\t{PYTHON} -m unittest",
        f'SHELL := /bin/bash\ntest:\n\t[[ -d src ]] && export PYTHONPATH="src" && \\\n\t{PYTHON} -m unittest',
    ],
)
def test_the_probe_works_behind_make(tmp_path, makefile):
    need("make")
    write(tmp_path, {"Makefile": makefile, "src/app.py": "", "test_a.py": f"import app\n{PASSING}"})
    result = run(whole(check("unittest", command="make test")), tmp_path)
    assert (result.exit_code, result.reported, outcomes(result)) == (0, True, {"test_a": "passed"})


def test_sessions_add_up_and_a_selection_reaches_them_all(tmp_path):
    need("make")
    files = {
        "Makefile": f"test:\n\t{PYTHON} -m unittest test_red\n\t{PYTHON} -m unittest test_green",
        "test_red.py": PASSING.replace("pass", "self.fail()"),
        "test_green.py": PASSING,
    }
    result = run(whole(check("unittest", command="make test")), write(tmp_path, files), selection=Selection())
    assert [test.outcome for test in result.tests.values()] == ["failed", "passed"]


@pytest.mark.parametrize(
    "content",
    [b"", b"begin\0a\n", b"begin\0a\nend\0a", b"begin\0a\n\xff\nend\0a\n", b"begin\0a\nbegin\0b\nend\0a\n"],
)
def test_a_damaged_or_unfinished_report_does_not_count(content):
    assert read_report(b"begin\0a\nend\0a\n").reported
    assert not read_report(content).reported
