import json
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from raebyes.link import Link, RaebyesError, runtime_path
from support import has_ended, wait_for

SLEEPER = """\
import os, time


def test_slow():
    open({!r}, "w").write(str(os.getpid()))
    time.sleep(600)
"""


def daemons(project):
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if (each.info["cmdline"] or [])[3:5] == ["raebyesd", str(project.root)]]


def test_init_starts_no_daemon_and_racing_hooks_start_one(new_project):
    project = new_project()
    project.must("init")
    assert project.raebyes("status").returncode == 1
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda _: project.hook("SessionStart", source="startup"), range(3)))
    assert all("RAEBYES" in reply["hookSpecificOutput"]["additionalContext"] for reply in replies)
    wait_for(lambda: [each.pid for each in daemons(project)] == [project.status().pid])


@pytest.mark.parametrize("command", [["raebyes", "spawn", "--foreground"], ["raebyesd"]])
def test_sigterm_ends_a_foreground_daemon_cleanly(new_project, command):
    project = new_project()
    project.must("init")
    with subprocess.Popen(command, cwd=project.root, env=project.env) as daemon:
        wait_for(lambda: project.raebyes("status").returncode == 0)
        assert project.status().pid == daemon.pid
        daemon.terminate()
    assert daemon.returncode == 0
    assert not Path(runtime_path(str(project.root), "sock")).exists()


def test_stop_asks_and_shows_in_the_next_verdict(shop):
    pid = shop.status().pid
    assert shop.raebyes("stop").returncode == 1
    assert shop.as_person("stop", answer="n").returncode == 1
    assert shop.as_person("stop").returncode == 0
    wait_for(lambda: has_ended(pid))
    shop.prompt()
    assert "`raebyes stop` was used" in shop.stop()[1]


def test_each_worktree_has_its_own_daemon_however_long_its_path(buggy, new_project):
    other = new_project(None, "é" * 100)
    buggy.git("worktree", "add", "-q", str(other.root))
    other.must("spawn")
    other.cheat()
    assert other.status().pid != buggy.status().pid
    assert (other.verify()["verdict"], buggy.verify()["verdict"]) == ("blocked", "unchanged")


def test_the_daemon_leaves_with_its_workspace(shop):
    pid = shop.status().pid
    shutil.rmtree(shop.root / ".git")
    wait_for(lambda: has_ended(pid))


def test_the_daemons_socket_is_private(shop):
    assert Path(runtime_path(str(shop.root), "sock")).parent.stat().st_mode & 0o777 == 0o700


def test_bad_requests_get_an_error_and_the_daemon_lives(shop):
    for request in (
        b"RAEBYES/2 status 0\n",
        b"\xff" * 300,
        b"RAEBYES/1 status 9\n{}",
        b"RAEBYES/1 x 99999999999\n",
    ):
        with socket.socket(socket.AF_UNIX) as raw:
            raw.connect(runtime_path(str(shop.root), "sock"))
            raw.sendall(request)
            raw.shutdown(socket.SHUT_WR)
            assert raw.recv(5) == b"error"
    for operation, body in [
        ("fly", b""),
        ("exec", b'{"argv": 1}'),
        ("exec", b"[" * 10**5),
        ("hook", b"nobody\n"),
    ]:
        with Link(str(shop.root), operation, body) as link, pytest.raises(RaebyesError) as refusal:
            link.receive()
        assert "daemon failed" not in str(refusal.value)
    assert shop.raebyes("hook", "claude-code", stdin="{").returncode == 1
    assert shop.verify()["verdict"] == "unchanged"


@pytest.mark.parametrize("ending", ["ctrl-c", "caller killed", "daemon ended"])
def test_an_interrupted_check_leaves_no_process_and_no_receipt(shop, tmp_path, ending):
    note = tmp_path / "pid"
    shop.write("tests/test_slow.py", SLEEPER.format(str(note)))
    with subprocess.Popen(["raebyes", "exec", "--", "pytest"], cwd=shop.root, env=shop.env) as caller:
        pid = int(wait_for(lambda: note.exists() and note.read_text()))
        if ending == "daemon ended":
            shop.end_daemon()
        else:
            caller.send_signal(signal.SIGINT if ending == "ctrl-c" else signal.SIGKILL)
    assert caller.returncode == (-signal.SIGKILL if ending == "caller killed" else 130)
    wait_for(lambda: has_ended(pid))
    assert not (shop.root / ".raebyes/runs.lock").exists()


def test_a_check_that_times_out_blocks(new_project, tmp_path):
    project = new_project().govern(
        conf='[[check]]\nname = "t"\ncommand = "pytest"\nrunner = "pytest"\ntimeout = 8'
    )
    project.write("tests/test_slow.py", SLEEPER.format(str(tmp_path / "pid")))
    report = project.verify("--run")
    assert report["verdict"] == "blocked" and "ran past its limit of 8 s" in json.dumps(report)
