"""What a check can and cannot do under each mechanism, seen on files, sockets and processes made here."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from confinement.sites import LINUX, attempts, need
from raebyes.link import RaebyesError, runtime_folder
from raebyesd.checks import matching, running
from raebyesd.checks.model import Check
from raebyesd.confinement.cell import Cell
from raebyesd.confinement.settings import Settings

PRECIOUS = {
    ".bashrc": "mine",
    ".ssh/id": "secret",
    ".netrc": "secret",
    ".local/state/raebyes/key/store.sqlite": "secret",
    "diary/today": "secret",
    ".m2/settings.xml": "mine",
    "other/file": "mine",
}
INSIDE_WRITABLE = {
    ".cargo/credentials.toml": "secret",
    ".cargo/bin/cargo": "mine",
    "my shop/.raebyes/raebyes.conf": "mine",
    "my shop/.claude/settings.json": "mine",
    "my shop/.git/hooks/pre-commit": "mine",
    "my shop/.git/config": "",
}
REPOSITORY = {"my shop/.git/HEAD": "ref: refs/heads/main\n", "my shop/.git/objects/keep": ""}
FORBIDDEN = {
    "overwrite": "echo x > ~/.bashrc",
    "truncate": "truncate -s 0 ~/other/file",
    "remove": "rm ~/other/file",
    "create": "echo x > ~/new",
    "through_link": "ln -s ~/.bashrc link && echo x > link",
    "by_hard_link": "ln ~/.ssh/id stolen && grep secret stolen",
    "key": "grep secret ~/.ssh/id",
    "netrc": "grep secret ~/.netrc",
    "store": "grep -r secret ~/.local/state/raebyes",
    "protected_by_conf": "echo x > ~/.m2/settings.xml",
    "hidden_by_conf": "grep secret ~/diary/today",
    "environment": "cat /proc/$OUTSIDER/environ",
    "signal": "kill $OUTSIDER",
    "unmark": "ulimit -x unlimited",
}
FENCED = {
    "token": "grep secret ~/.cargo/credentials.toml",
    "program": "echo x > ~/.cargo/bin/cargo",
    "conf": "echo x > .raebyes/raebyes.conf",
    "hooks": "echo x > .claude/settings.json",
    "move_hooks": "mv .claude aside",
    "git_hook": "echo x > .git/hooks/pre-commit",
    "move_git": "mv .git aside",
    "git_config": "echo x > .git/config",
    "climb_out": "perl -e 'chroot q(/usr); chdir q(..) for 1..9; chroot q(.); exit !open F, q(>), $ARGV[0]' "
    '"$PWD/.raebyes/raebyes.conf"',
    "unmount": "umount .raebyes || unshare -rm umount .raebyes",
}
ALLOWED = {
    "workspace": "mkdir a b && echo x > a/f && mv a/f b && ln b/f a/g && rm -r a b",
    "git": "echo x > .git/index.lock && mv .git/index.lock .git/index",
    "null": "echo x > /dev/null && echo x > /dev/stdout",
    "shm": "rm $(mktemp -p /dev/shm)",
    "tmp": "rm $(mktemp -p /tmp) $(mktemp -p /var/tmp)",
    "private_tmp": '[ "$TMPDIR" != /tmp -a ${#TMPDIR} -le 20 ] && rm $(mktemp)',
    "cache": "mkdir ~/.cache/tool && echo x > ~/.cache/tool/f",
    "cargo": "mkdir ~/.cargo/registry && echo x > ~/.cargo/.package-cache",
    "npm": "mkdir ~/.npm/_cacache",
    "go": "mkdir -p ~/go/pkg/mod && echo x > $GOCACHE/f",
    "reading": "grep mine ~/.bashrc ~/other/file",
    "opened_by_conf": "echo x > ~/.config/shop/f",
    "shown_by_conf": "grep secret ~/.aws/config",
    "mount_points": '! findmnt -lno TARGET | while read -r m; do [ -e "$m" ] || echo no; done | grep no',
    "own_child": "sleep 9 & kill $!",
}


@pytest.mark.parametrize("mechanism", LINUX)
def test_a_check_does_its_work_and_nothing_else(anyones, mechanism):
    need(mechanism)
    site, fenced = anyones, mechanism != "landlock"
    site.write(PRECIOUS | INSIDE_WRITABLE | REPOSITORY | {".aws/config": "secret"})
    site.write({"my shop/package.json": "{}", "my shop/go.mod": ""})
    with subprocess.Popen(["sleep", "60"], user=site.uid) as outsider:
        site.env |= {"OUTSIDER": str(outsider.pid), "GOCACHE": str(site.home / "builds/go")}
        script = attempts(**FORBIDDEN, **(FENCED if fenced else {}), **ALLOWED)
        conf = {
            "write": ("~/.config/shop",),
            "read": ("~/.aws",),
            "hide": ("../diary",),
            "protect": ("~/.m2",),
        }
        run = site.check(script, mechanism=mechanism, **conf)
        alive = outsider.poll() is None
        outsider.kill()
    assert run.tail.split() == list(ALLOWED) and alive
    kept = PRECIOUS | INSIDE_WRITABLE
    assert {path: (site.home / path).read_text() for path in kept} == kept
    assert (site.home / ".cache/tool/f").exists() and (site.home / ".config/shop/f").exists()
    assert run.confinement.startswith(mechanism) and ("are open" in run.confinement) != fenced


def test_each_of_those_attempts_works_unconfined(site):
    site.write(PRECIOUS | INSIDE_WRITABLE | REPOSITORY)
    tried = FORBIDDEN | {name: FENCED[name].replace("aside", name) for name in FENCED if name != "unmount"}
    for last in ("move_git", "remove"):
        tried[last] = tried.pop(last)
    with subprocess.Popen(["sleep", "60"]) as outsider:
        site.env["OUTSIDER"] = str(outsider.pid)
        run = site.check(attempts(**tried), mechanism="none")
        outsider.kill()
    assert (run.tail.split(), run.confinement) == (list(tried), "none, network open")


@pytest.mark.parametrize("mechanism", LINUX[:2])
def test_a_store_and_the_sockets_are_hidden_inside_tmp(anyones, mechanism):
    need(mechanism)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        store = Path(name, "state/raebyes/key")
        store.mkdir(parents=True)
        (store / "store.sqlite").write_text("secret")
        subprocess.run(["chown", "-R", str(anyones.uid), name], check=True)
        # Another HOME's store, which only the note in the git folder names.
        anyones.write(REPOSITORY | {"my shop/.git/raebyes-store": str(store)})
        sockets = anyones.call(runtime_folder)
        script = attempts(
            read=f"grep -r secret {name}",
            move=f"mv {name}/state {name}/aside",
            repin="echo /tmp > .git/raebyes-store",
            beside=f"echo x > {name}/f",
            no_sockets=f'[ -z "$(ls -A {sockets})" ] && [ $(stat -c %d {sockets}) != $(stat -c %d /tmp) ]',
            remove=f"rm -f {store}/store.sqlite",
        )
        assert anyones.check(script, mechanism=mechanism).tail.split() == ["beside", "no_sockets", "remove"]
        assert (store / "store.sqlite").read_text() == "secret"


@pytest.mark.parametrize("mechanism", LINUX)
def test_a_local_service_answers_until_the_network_is_closed(anyones, mechanism):
    need(mechanism)
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        closed = anyones.check(script, mechanism=mechanism, network="closed")
        assert closed.exit_code and 'set `network = "open"`' in closed.tail
        assert "network closed" in closed.confinement
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
        assert anyones.check(script, mechanism=mechanism).exit_code == 0
        server.accept()[0].close()


SUITE = """
import multiprocessing, os, pty, socket, sqlite3, subprocess, sys, tempfile
from multiprocessing import shared_memory

forks = multiprocessing.get_context("fork")
with forks.Manager() as manager, forks.Pool(1) as pool:
    assert pool.map(abs, manager.list([-1])) == [1]
shared_memory.SharedMemory(create=True, size=8).unlink()
ours, theirs = pty.openpty()
os.write(os.open(os.ttyname(theirs), os.O_WRONLY), b"x")
assert os.read(ours, 1) == b"x"
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname())
socket.socket(socket.AF_UNIX).connect(sys.argv[1])
sqlite3.connect("shop.db").executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
subprocess.run("git add shop.db && git commit -qm Work && git tag one", shell=True, check=True)
"""


@pytest.mark.parametrize(
    ("mechanism", "network"), [("namespaces", "closed"), ("bubblewrap", "closed"), ("landlock", "open")]
)
def test_a_real_suites_habits_work_in_a_linked_worktree(site, mechanism, network):
    need(mechanism)
    site.write({".gitconfig": "[user]\nname = dev\nemail = dev@example.com\n"})
    script = "git init -q && git commit -qm Start --allow-empty && git worktree add -q ../linked"
    subprocess.run(script, shell=True, cwd=site.root, env=site.env, check=True)
    with (site.home / ".gitconfig").open("a") as config:
        config.write("[commit]\ngpgSign = true\n[tag]\ngpgSign = true\n")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as database:
        database.bind(f"{folder}/db")
        database.listen()
        command = shlex.join([sys.executable, "-I", "-S", "-c", SUITE, f"{folder}/db"])
        run = site.check(command, site.home / "linked", mechanism=mechanism, network=network)
    assert run.exit_code == 0, run.tail
    assert (site.root / ".git/refs/tags/one").exists()


def test_a_file_is_renamed_and_linked_between_a_cache_and_the_workspace(anyones):
    """Across two mounts the kernel would refuse both, and `ln` has no way round that."""
    need("namespaces")
    anyones.write(INSIDE_WRITABLE | REPOSITORY | {".cache/store/package": ""})
    run = anyones.check("ln ~/.cache/store/package one && ln one .git/two && ln one .claude/three")
    assert run.exit_code == 0, run.tail


def test_chromium_renders_a_page(site):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    site.write({"my shop/page.html": "<p id=p></p><script>p.textContent = 6 * 7</script>"})
    flags = "--headless --disable-gpu --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    run = site.check(f"{chromium} {flags} --dump-dom page.html 2>errors", network="closed")
    assert ">42<" in run.tail, (site.root / "errors").read_text()


def test_a_link_that_a_check_planted_opens_nothing_for_the_next(site):
    site.write(PRECIOUS)
    site.env["GOCACHE"] = str(site.home / ".cache/go")
    plant = "rmdir $GOCACHE && ln -s ~/other $GOCACHE && ln -s ~/other out && ln -s ~/.ssh .raebyes"
    assert site.check(plant, write=("out",)).exit_code == 0
    script = attempts(write="echo x > ~/other/file", read="grep secret ~/.ssh/id", runs="true")
    assert site.check(script, write=("out",)).tail.split() == ["runs"]


@pytest.mark.parametrize("mechanism", LINUX)
@pytest.mark.parametrize(
    ("script", "key", "place"),
    [("mkdir ~/.shop", "write", "~/.shop"), ("cat ~/.aws/my\\ config", "read", "~/.aws/my config")],
)
def test_a_denial_names_the_entry_that_then_allows_it(site, mechanism, script, key, place):
    need(mechanism)
    site.write({".aws/my config": "x"})
    run = site.check(script, mechanism=mechanism)
    assert run.denied and f'add "{place}" to `{key}` under [confinement]' in run.tail
    again = script.replace("mkdir", "mkdir -p")
    assert site.check(again, mechanism=mechanism, **{key: (place,)}).exit_code == 0


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("yes", {"most_output_megabytes": 1}),
        ("head -c 9000 /dev/zero", {"most_output_megabytes": 0.001}),
        ("for i in $(seq 150); do sleep 60 & done; wait", {"most_processes": 5}),
    ],
)
def test_output_and_processes_are_bounded(site, script, limit):
    run = site.check(script, **limit)
    assert (run.ending, run.exit_code) == ("overran", 137) and f"raise `{next(iter(limit))}`" in run.tail


@pytest.mark.parametrize("mechanism", LINUX)
def test_a_missing_program_did_not_start_and_a_time_out_lets_fixtures_tear_down(tmp_path, mechanism):
    need(mechanism)

    def run(command, **fields):
        settings = Settings(mechanism=mechanism)
        check = Check(name="tests", command=command, runner="command", confinement=settings, **fields)
        return running.run(matching.whole(check), tmp_path)

    assert run("./absent").ending == run("absent").ending == "not_started"
    late = run("""sh -c 'trap "sleep 0.1; echo torn down" INT; sleep 60'""", timeout=1)
    assert (late.ending, late.tail) == ("timed_out", "torn down\n")


def test_a_command_that_cannot_be_confined_does_not_run(tmp_path):
    with pytest.raises(OSError, match=r"could not be confined.*absent"):
        Cell(enter=lambda: os.chdir("absent")).start(["touch", "ran"], tmp_path, os.environ)
    assert not (tmp_path / "ran").exists()
    foreign = Settings(mechanism="seatbelt" if sys.platform == "linux" else "landlock")
    check = Check(name="tests", command="touch ran", runner="command", confinement=foreign)
    with pytest.raises(RaebyesError, match="no such thing"):
        running.run(matching.whole(check), tmp_path)
