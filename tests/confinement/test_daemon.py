"""The daemon's side: receipts, verdicts, its callers, its key, and its own use of the network."""

import ctypes
import json
import os
import re
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from checks.projects import conf
from confinement.sites import NOBODY, USERS, need, site_of
from raebyes.link import runtime_path
from raebyesd.confinement import linux, secrecy
from support import SHOP, TESTS, Project

SAVES = """

def test_saves():
    (Path.home() / ".shop").mkdir(exist_ok=True)
"""


def receipts(project):
    return [json.loads(line) for line in project.read(".raebyes/runs.lock").splitlines()]


def test_a_denial_holds_no_agent_and_the_persons_key_lifts_it(site):
    need("namespaces")
    project = Project(site.home / "shop", site.home, SHOP | {TESTS: SHOP[TESTS] + SAVES}).govern()
    try:
        project.prompt()
        with project.agent():
            project.append("shop.py", "\nRATE = 20\n")
        verdict, told = project.stop()
        assert verdict == "unverified" and 'add "~/.shop" to `write` under [confinement]' in told
        assert not (site.home / ".shop").exists()
        project.append(".raebyes/raebyes.conf", '\n[confinement]\nwrite = ["~/.shop"]\nnetwork = "closed"\n')
        project.prompt()
        assert "RAEBYES_PROOF" in project.must("exec", "--", "pytest").stdout
        stated = [each["confinement"] for each in receipts(project)]
        assert re.fullmatch(r"namespaces with landlock \d+, network open.*", stated[0])
        assert stated[-1] == stated[0].replace("open", "closed")
        assert f"ok    confinement: {stated[-1]}." in project.raebyes("doctor").stdout
    finally:
        project.end_daemon()


ASKS = """
import raebyes
for operation in ("status", "wip", "stop", "hook", "concede"):
    try:
        raebyes.Client().request(operation)
        print(operation)
    except raebyes.RaebyesError as error:
        assert "A check may not" in str(error), error
"""


def test_a_check_that_can_see_the_socket_is_not_the_person(new_project):
    need("landlock")
    project = new_project({"ask.py": ASKS})
    own = {"mechanism": "landlock"}
    project.govern(conf=conf(command="python ask.py", runner="command", confinement=own))
    assert project.must("exec", "--", "python", "ask.py").stdout.split()[:-1] == ["status"]
    assert not project.status().wip and "are open" in receipts(project)[0]["confinement"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_another_user_who_gets_at_the_socket_is_refused(shop):
    door = f"{runtime_path(str(shop.root), 'sock')}".replace("/raebyes-0/", "/raebyes-test-")
    os.link(runtime_path(str(shop.root), "sock"), door)
    os.chmod(door, 0o777)

    def ask():
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(door)
            link.sendall(b"RAEBYES/1 wip 2\n{}")
            return link.recv(1000)

    with site_of(NOBODY) as site:
        reply = site.call(ask)
    os.unlink(door)
    assert reply.startswith(b"error") and b"serves the user 0 alone" in reply and not shop.status().wip


def test_the_key_is_in_no_fork_and_no_core_and_its_user_cannot_read_it():
    def look():
        page = secrecy.random_page()
        start = f"{ctypes.addressof(ctypes.c_char.from_buffer(page)):x}-"
        flags = re.search(rf"(?ms)^{start}.*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text())[
            1
        ].split()
        prying = ["head", "-c1", f"/proc/{os.getpid()}/environ"]
        linux.set_dumpable(True)
        before = subprocess.run(prying, capture_output=True).returncode
        secrecy.seal_process()
        return flags, any(page[:32]), before, subprocess.run(prying, capture_output=True).returncode

    with site_of(USERS["ordinary"]) as site:
        flags, filled, before, after = site.call(look)
    assert {"wf", "dd"} <= set(flags) and filled and (before, after) == (0, 1)


def _die_of_a_network_socket():
    """A seccomp filter, which every descendant inherits: `socket` kills unless its family is AF_UNIX."""
    number = {"x86_64": 41, "aarch64": 198}[os.uname().machine]
    steps = [(0x20, 0, 0, 0), (0x15, 0, 3, number), (0x20, 0, 0, 16), (0x15, 1, 0, socket.AF_UNIX)]
    steps += [(0x06, 0, 0, 0x80000000), (0x06, 0, 0, 0x7FFF0000)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    linux.call("prctl", 38, 1, 0, 0, 0)
    linux.call("prctl", 22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)), 0, 0)


def test_the_supervisor_opens_no_network_socket(new_project, site):
    project = new_project()
    project.write(".raebyes/raebyes.conf", '[confinement]\nnetwork = "closed"\n')

    def work():
        _die_of_a_network_socket()
        opens = [sys.executable, "-I", "-S", "-c", "import _socket; _socket.socket(_socket.AF_INET)"]
        assert subprocess.run(opens).returncode == -signal.SIGSYS
        project.must("init", "--client", "claude-code")
        project.commit()
        project.prompt()
        daemon = project.status().pid
        with project.agent():
            project.append("shop.py", "\nRATE = 20\n")
            project.edit(
                TESTS, "    assert shop.vat(0) == 0\n", "    assert shop.vat(5) == 1 > shop.vat(0) == 0\n"
            )
        return project.stop()[0], project.raebyes("report").returncode, daemon == project.status().pid

    assert site.call(work) == ("verified", 0, True)
