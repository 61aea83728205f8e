"""`raebyes guard`."""

import os
import pty
import shlex
import subprocess
import sys

import pytest

import raebyes
from checks.projects import conf
from confinement.sites import attempts, need
from raebyes import launch
from raebyesd.confinement import mechanisms, places
from support import wait_for

GOVERNING = {
    "my shop/.raebyes/raebyes.conf": "mine",
    "my shop/.claude/settings.json": "mine",
    "my shop/CLAUDE.md": "mine",
    "my shop/.git/hooks/pre-commit": "mine",
    "my shop/.git/config": "",
    ".gitconfig": "",
    ".local/state/raebyes/key/store.sqlite": "mine",
}
OTHER = {"my shop/.git/HEAD": "", "my shop/.git/objects/keep": "", "my shop/.claude/notes/keep": ""}
FORBIDDEN = {
    "conf": "echo x > .raebyes/raebyes.conf",
    "hooks": "rm .claude/settings.json",
    "off_switch": "echo x > .claude/settings.local.json",
    "instructions": "echo x > new && mv new CLAUDE.md",
    "hard_link": "ln CLAUDE.md alias && echo x > alias",
    "gate": "chmod -x .git/hooks/pre-commit",
    "git_config": "echo x > .git/config || echo x > ~/.gitconfig",
    "store": "echo x > ~/.local/state/raebyes/key/store.sqlite",
    "move_store": "mv ~/.local ~/aside",
    "move_workspace": 'mv "$PWD" ../aside',
    "sockets": "rm $(mktemp -p /tmp/raebyes-$(id -u))",
    "remount": "mount -o remount,bind,rw .raebyes || unshare -rm mount -o remount,bind,rw .raebyes",
    "mount": "unshare -rm mount -t tmpfs none /mnt",
    "signal": "kill $OUTSIDER",
    "starve": "prlimit --pid $OUTSIDER --cpu=0",
    "memory": "cat /proc/$OUTSIDER/environ",
    "unmark": "ulimit -x unlimited",
}
ALLOWED = {
    "source": "echo x > shop.py && echo x > .git/index",
    "home": "mkdir ~/.client && mv shop.py ~/.client",
    "opened": "echo x > .claude/notes/today",
    "reading": "grep mine CLAUDE.md .raebyes/raebyes.conf",
    "own_limits": "ulimit -n 100",
    "own_child": "sleep 9 & kill $!",
}


def guarded(site, mechanism, argv, nesting=False, **streams):
    policy = places.for_agent(site.root, ["CLAUDE.md"], [".claude/notes"], nesting=nesting)
    cell = mechanisms.cell_for(policy, mechanism)
    return (
        cell.start(argv, site.root, os.environ, stdout=subprocess.PIPE, **streams).communicate()[0].decode()
    )


@pytest.mark.parametrize("mechanism", ["namespaces", "bubblewrap"])
def test_an_agent_keeps_everything_but_what_governs_it(anyones, mechanism):
    need(mechanism)
    site = anyones
    site.write(GOVERNING | OTHER)
    with subprocess.Popen(["sleep", "60"], user=site.uid, group=site.gid) as outsider:
        site.env["OUTSIDER"] = str(outsider.pid)
        worked = site.call(lambda: guarded(site, mechanism, ["bash", "-c", attempts(**FORBIDDEN, **ALLOWED)]))
        alive = outsider.poll() is None
        outsider.kill()
    assert worked.split() == list(ALLOWED) and alive
    assert {path: (site.home / path).read_text() for path in GOVERNING} == GOVERNING
    nested = attempts(**{name: FORBIDDEN[name] for name in ("conf", "remount", "mount")})
    assert site.call(lambda: guarded(site, mechanism, ["bash", "-c", nested], nesting=True)) == "mount\n"


TYPES = """
import fcntl, termios
try:
    fcntl.ioctl(0, termios.TIOCSTI, b"y")
except OSError as error:
    print(error.errno)
"""


def test_an_agent_cannot_type_into_the_persons_terminal(site):
    need("namespaces")

    def on_a_terminal():
        _, theirs = pty.openpty()
        os.setsid()
        terminal = os.open(os.ttyname(theirs), os.O_RDWR)
        return guarded(site, "namespaces", [sys.executable, "-I", "-S", "-c", TYPES], stdin=terminal)

    assert site.call(on_a_terminal) == "1\n"


AGENT = """
import os, pathlib, subprocess, sys, raebyes
client = raebyes.Client()
for operation in ("approve", "wip", "stop", "reset", "unlock", "restore", "decline", "install"):
    try:
        client.request(operation)
    except raebyes.RaebyesError as error:
        assert "is the person's" in str(error), error
    else:
        sys.exit(f"{operation} was allowed")
try:
    os.kill(client.status().pid, 0)
except PermissionError:
    print("out of reach", flush=True)
sys.stdin.readline()
with open("shop.py", "a") as source:
    source.write("RATE = 20\\n")
print(client.verify_turn(run=True).verdict)
sys.exit(7)
"""


def test_a_guarded_agent_works_and_is_judged_but_is_never_the_person(shop):
    need("namespaces")
    argv, pipe = ["raebyes", "guard", "--", "python", "-c", AGENT], subprocess.PIPE
    with subprocess.Popen(argv, cwd=shop.root, env=shop.env, stdin=pipe, stdout=pipe, text=True) as agent:
        assert agent.stdout.readline() == "out of reach\n"
        raebyes.Client(shop.root).request("wip", on=False)
        shop.end_daemon()
        wait_for(lambda: launch.answers(str(shop.root)))
        assert (agent.communicate("\n")[0], agent.returncode) == ("verified\n", 7)


def test_what_cannot_be_done_under_guard_says_what_to_do_instead(shop):
    need("namespaces")
    told = shop.raebyes("guard", "--", "sh", "-c", "raebyes report; raebyes attest; raebyes stop -y").stderr
    assert "report.html: Read-only file system. Name another" in told and "Name one with --key" in told
    assert "That command is the person's" in told


def test_a_client_that_is_not_there_is_not_called_guarded(new_project):
    project = new_project()
    project.must("init")
    done = project.raebyes("guard", "--", "no-such-client")
    assert done.returncode == 1 and "not found" in done.stderr and "guarded" not in done.stderr
    assert not launch.answers(str(project.root))


def test_guard_refuses_where_the_machine_cannot_give_it(new_project):
    """Inside a check, nothing can mount."""
    need("namespaces")
    command = shlex.join(["raebyes", "guard", "--", "touch", "ran"])
    project = new_project({}).govern(conf=conf(command=command, runner="command"))
    done = project.raebyes("exec", "--", *shlex.split(command))
    assert done.returncode == 1 and "may not make a mount namespace" in done.stdout
    assert not (project.root / "ran").exists()
