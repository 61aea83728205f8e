"""No fault gives `verified`, loses the baseline, or hangs a caller."""

import base64
import json
import os
import resource
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import raebyes
import raebyesd
import zygote
from raebyes import launch, link
from raebyes.link import Link, RaebyesError, runtime_path
from raebyesd.ledger import journal
from raebyesd.workspace import custody, store
from support import SHOP, TESTS, codes, has_ended, wait_for

SHELL_CHECK = '[[check]]\nname = "t"\ncommand = "sh check.sh"\nrunner = "command"\n'
# The daemon, with a wall clock that a file moves.
JUMPING = """\
import pathlib, sys, time
real, offset = time.time, pathlib.Path(sys.argv[2])
time.time = lambda: real() + float(offset.read_text() or 0)
from raebyesd.server import serve
serve(pathlib.Path(sys.argv[1]), None)
"""


@pytest.fixture
def scripted(new_project):
    """Makes a project whose one check is this shell script."""
    return lambda script, conf="": new_project(SHOP | {"check.sh": script}).govern(conf=conf + SHELL_CHECK)


def restart(project, *argv, **variables):
    project.end_daemon()
    daemon = subprocess.Popen(argv, env=project.env | variables, cwd="/")
    wait_for(lambda: daemon.poll() is not None or launch.answers(str(project.root)))
    return daemon


def wakings(pid):
    status = Path(f"/proc/{pid}/task/{pid}/status").read_text()
    return int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0])


def test_after_a_kill_no_check_runs_on_and_old_receipts_open_no_gate(scripted):
    project = scripted("test ! -e hang || exec sleep 654321\n")
    project.prompt()
    with project.agent():
        project.append("shop.py", "\nRATE = 1\n")
    baseline = project.status().baseline
    assert project.verify("--run")["verdict"] == "verified"
    project.write("hang", "")
    daemon = psutil.Process(project.status().pid)
    with Link(str(project.root), "verify-turn", b'{"run": true}') as waiting:
        [check] = wait_for(lambda: [each for each in daemon.children(True) if "654321" in each.cmdline()])
        project.end_daemon(kill=True)
        with pytest.raises(RaebyesError, match="went away"):
            while True:
                assert waiting.receive()[0] != "result"
    (project.root / "hang").unlink()
    project.append(".raebyes/runs.lock", '{"id":"RUN-00')
    assert Path(runtime_path(str(project.root), "sock")).exists()

    project.look("shop.py")  # the hook finds a stale socket, and starts a daemon
    wait_for(lambda: has_ended(check.pid))
    assert project.status().baseline == baseline and project.status().turn_open
    [finding] = project.verify()["findings"]
    assert finding["code"] == "ERR_UNVERIFIED_TURN" and "raebyes exec -- sh check.sh" in finding["remedy"]
    assert "restart" in finding["message"]
    assert project.stop()[0] == "verified"
    assert json.loads(project.read(".raebyes/runs.lock").splitlines()[-1])["id"] == "RUN-0002"


def test_the_record_of_runs_leads_nowhere_else(scripted, tmp_path):
    project, other = scripted("true\n"), tmp_path / "other"
    other.write_text("mine")
    for number, plant in enumerate([os.mkfifo, lambda path: path.symlink_to(other)]):
        (project.root / ".raebyes/runs.lock").unlink(missing_ok=True)
        plant(project.root / ".raebyes/runs.lock")
        project.append("shop.py", f"\nRATE = {number}\n")
        assert project.verify("--run")["verdict"] == "verified"
    assert other.read_text() == "mine"


def test_a_store_that_cannot_grow_gives_no_verdict_and_keeps_the_baseline(scripted):
    project = scripted("true\n")
    was = project.status()
    project.prompt()
    with project.agent():
        project.cheat()
    project.write("data.bin", os.urandom(3 << 20))
    resource.prlimit(was.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    payload = {"hook_event_name": "Stop", "session_id": "one", "cwd": str(project.root)}
    done = project.raebyes("hook", "claude-code", stdin=json.dumps(payload))
    assert done.returncode == 1 and "unverified" in done.stderr and "cannot be written" in done.stderr
    wait_for(lambda: has_ended(was.pid))

    zygote.daemon(project.root, project.env)
    assert project.status().baseline == was.baseline
    assert "ERR_DELETED_ASSERTION" in codes(project.verify())


def test_callers_that_never_read_or_never_write_hold_up_nobody(scripted):
    project = scripted("head -c 20000000 /dev/zero\n")
    project.append("shop.py", "\nRATE = 1\n")
    root, request = str(project.root), b'{"argv": ["sh", "check.sh"]}'
    with (
        Link(root, "exec", request) as late,
        Link(root, "exec", request),
        socket.socket(socket.AF_UNIX) as mute,
    ):
        mute.connect(runtime_path(root, "sock"))
        wait_for(lambda: (project.root / ".raebyes/runs.lock").exists())
        wait_for(lambda: len(project.read(".raebyes/runs.lock").splitlines()) == 2)
        output = b""
        while (frame := late.receive())[0] != "result":
            output += frame[1]
        assert json.loads(frame[1])["proof"] and b"RAEBYES left out" in output
        project.end_daemon()


def test_a_caller_gives_up_on_a_suspended_daemon_but_not_on_a_slow_check(scripted, monkeypatch):
    project = scripted("sleep 6\n")
    project.append("shop.py", "\nRATE = 1\n")
    monkeypatch.setattr(link, "SILENCE", 5)
    assert project.verify("--run")["verdict"] == "verified"
    daemon = psutil.Process(project.status().pid)
    daemon.suspend()
    try:
        with monkeypatch.context() as hasty, pytest.raises(RaebyesError, match="silent"):
            hasty.setattr(link, "SILENCE", 0.2)
            project.status()
    finally:
        daemon.resume()


def test_an_idle_daemon_ends_between_turns_only_and_the_next_one_prunes_the_store(scripted):
    project = scripted("true\n", "idle_exit = 0.01\n")
    project.prompt()
    was = project.status()
    with project.agent():
        project.write("data.bin", os.urandom(4 << 20))
    with project.agent():
        (project.root / "data.bin").unlink()
        project.cheat()
        project.append(".raebyes/raebyes.conf", "# mine\n")
        wait_for(lambda: "# mine" not in project.read(".raebyes/raebyes.conf"))
    for _ in range(2):
        rounds = wakings(was.pid)
        wait_for(lambda rounds=rounds: wakings(was.pid) > rounds)
    assert project.status().pid == was.pid

    assert project.stop("RAEBYES_CONCEDE: I cannot.")[0] == "unverified"
    wait_for(lambda: has_ended(was.pid))
    project.prompt()
    now = project.status()
    assert now.baseline == was.baseline
    assert "ERR_DELETED_ASSERTION" in {each.code for each in now.open_findings}
    assert sum(each.stat().st_size for each in Path(now.store).glob("store.sqlite*")) < 2 << 20
    assert "raebyes.conf" in project.must("quarantine").stdout


def test_a_cleaned_runtime_folder_never_leaves_two_daemons_on_one_store(shop):
    was = shop.status()
    for suffix in ("sock", "lock"):
        os.unlink(runtime_path(str(shop.root), suffix))
    shop.prompt()
    assert shop.status().pid != was.pid and shop.status().baseline == was.baseline
    ended = [each.summary for each in journal.read(Path(was.store)) if each.kind == "daemon"]
    assert ended == ["The daemon started.", "The daemon ended.", "The daemon started."]


def test_a_moved_workspace_keeps_its_baseline_and_so_does_one_without_its_pin(scripted):
    project = scripted("true\n")
    baseline = project.status().baseline
    project.cheat()
    project.root = project.root.rename(project.root.with_name("moved"))
    for _ in range(2):
        zygote.daemon(project.root, project.env)
        assert project.status().baseline == baseline
        assert "ERR_DELETED_ASSERTION" in codes(project.verify(), "block")
        (project.root / ".git" / store.PIN).unlink()
        assert project.status().baseline == baseline
        project.end_daemon()


def test_a_copied_workspace_says_that_its_baseline_began_anew(scripted, tmp_path):
    project = scripted("true\n")
    project.cheat()
    project.end_daemon()
    project.root = shutil.copytree(project.root, tmp_path / "copy", symlinks=True)
    project.raebyes("doctor")  # whose own daemon must not swallow the note
    zygote.daemon(project.root, project.env)
    assert "baseline was lost" in str(project.verify()["findings"])


@pytest.mark.parametrize("running", [True, False])
def test_a_new_clone_at_the_same_path_is_not_held_to_the_old_baseline(scripted, tmp_path, running):
    project, origin = scripted("true\n"), str(tmp_path / "origin")
    project.git("clone", "-q", "--bare", ".", origin)
    project.prompt()
    with project.agent():
        project.append(TESTS, "\n\ndef test_more():\n    assert shop.vat(50) == 10\n")
    assert project.stop()[0] == "verified"
    daemon = psutil.Process(project.status().pid)
    daemon.suspend() if running else project.end_daemon()
    shutil.rmtree(project.root)
    project.root.mkdir()
    project.git("clone", "-q", origin, ".")
    if running:
        daemon.resume()
    project.must("spawn")
    report = project.verify()
    assert (report["verdict"], codes(report)) == ("unchanged", set())
    assert "baseline was lost" in str(report["findings"])


def test_a_store_goes_long_after_its_workspace_and_its_quarantine_stays(tmp_path):
    home, stores = tmp_path / "stores", {}
    for name in ("old", "quarantined", "recent", "there", "unmounted", "in use"):
        subprocess.run(["git", "init", "-q", root := tmp_path / name], check=True)
        stores[name] = folder = home / link.workspace_key(str(root))
        store.Store(folder).close()
        custody.Custody(root, folder)
        if name != "there":
            shutil.rmtree(root)
    (builds := home / "cargo" / stores["old"].name).mkdir(parents=True)
    (stores["quarantined"] / "quarantine").mkdir()
    deed = stores["unmounted"] / custody.DEED
    mount = base64.b64encode(os.fsencode(tmp_path)).decode()
    deed.write_text(json.dumps(json.loads(deed.read_text()) | {"mount": mount}))
    for name, folder in stores.items():
        then = time.time() - 86_400 * (29 if name == "recent" else 31)
        for each in folder.iterdir():
            os.utime(each, (then, then))
    with store.held(stores["in use"]):
        custody.prune(home)
    kept = {name for name, folder in stores.items() if (folder / "store.sqlite").exists()}
    assert kept == {"recent", "there", "unmounted", "in use"}
    assert not stores["old"].exists() and not builds.exists()
    assert os.listdir(stores["quarantined"]) == ["quarantine"]


def test_a_change_whose_event_was_lost_keeps_its_author(scripted):
    project = scripted("true\n")
    project.prompt()
    with project.agent():
        project.append("shop.py", "\nRATE = 1\n")
    daemon = psutil.Process(project.status().pid)
    daemon.suspend()
    try:
        # The kernel merges an event into the last one if they are alike.
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
            os.utime(project.root / "tests" / ("label.txt", "test_shop.py")[number % 2])
        project.cheat()  # the person's, since no call is live
    finally:
        daemon.resume()
    project.look("shop.py")
    with project.agent():
        project.append("shop.py", "RATE = 2\n")
    verdict, shown = project.stop()
    assert verdict == "verified" and "taken as yours" in shown


def test_an_upgraded_daemon_gives_no_verdict_and_becomes_the_new_version(scripted, tmp_path):
    project = scripted("while test ! -e .git/go; do sleep 0.05; done\n")
    installed = tmp_path / "site"
    for package in (raebyes, raebyesd):
        shutil.copytree(package.__path__[0], installed / package.__name__)
    argv = sys.executable, "-P", "-m", "raebyesd", str(project.root)
    daemon = restart(project, *argv, PYTHONPATH=str(installed))
    project.append("shop.py", "\nRATE = 1\n")
    with Link(str(project.root), "verify-turn", b'{"run": true}') as waiting:
        wait_for(lambda: project.status().running)
        (installed / "raebyesd/__init__.py").write_text('import raebyes\nraebyes.__version__ = "99"\n')
        project.write(".git/go", "")
        with pytest.raises(RaebyesError, match="upgraded"):
            while True:
                assert waiting.receive()[0] != "result"
    assert (project.status().version, project.status().pid) == ("99", daemon.pid)
    assert project.verify("--run")["verdict"] == "verified"
    project.end_daemon()
    assert daemon.wait() == 0


def test_with_no_watches_and_a_clock_that_jumps_each_change_keeps_its_author(scripted, tmp_path):
    project, offset = scripted("true\n"), tmp_path / "offset"
    offset.write_text("0")
    without_watches = 'echo 0 >/proc/sys/user/max_inotify_watches && exec "$@"'
    apart = "unshare", "--map-current-user", "--keep-caps", "sh", "-c", without_watches, "sh"
    daemon = restart(project, *apart, sys.executable, "-c", JUMPING, str(project.root), str(offset))
    project.prompt()
    project.look("shop.py")
    project.cheat()  # the person's, since no call is live
    with project.agent():
        project.append("shop.py", "\nRATE = 1\n")
    verdict, shown = project.stop()
    assert verdict == "verified" and "taken as yours" in shown

    assert project.as_person("unlock").returncode == 0
    offset.write_text("-86400")
    assert project.status().vault == "armed"
    project.prompt()
    with project.agent():
        project.append(".raebyes/raebyes.conf", "retries = 0\n")
        wait_for(lambda: "retries" not in project.read(".raebyes/raebyes.conf"))
    project.end_daemon()
    assert daemon.wait() == 0
