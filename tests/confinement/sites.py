"""A home and a workspace outside every temporary folder, and a process of their owner's to work in."""

import contextlib
import multiprocessing
import os
import shlex
import shutil
import subprocess
import tempfile
import traceback
from pathlib import Path

import pytest

from raebyesd.checks import matching, running
from raebyesd.checks.model import Check
from raebyesd.confinement import mechanisms
from raebyesd.confinement.settings import Settings

NOBODY = 65534
USERS = {"root": 0, "ordinary": NOBODY} if os.geteuid() == 0 else {"ordinary": os.geteuid()}
LINUX = ("namespaces", "bubblewrap", "landlock")

_FORKS = multiprocessing.get_context("fork")


class Site:
    def __init__(self, top, uid):
        self.top, self.uid, self.home, self.root = top, uid, top / "home", top / "home/my shop"
        self.env = {"PATH": "/usr/bin:/bin:/usr/local/bin", "HOME": str(self.home)}
        self.root.mkdir(parents=True)

    def write(self, files):
        """From the home folder."""
        for path, text in files.items():
            (self.home / path).parent.mkdir(parents=True, exist_ok=True)
            (self.home / path).write_text(text)

    def hand_over(self):
        subprocess.run(["chown", "-hR", f"{self.uid}:{self.gid}", self.top], check=True)

    @property
    def gid(self):
        return NOBODY if self.uid == NOBODY else os.getegid()

    def call(self, work):
        """In a fork, because the user `nobody` may be unable to read this Python."""
        self.hand_over()
        ours, theirs = _FORKS.Pipe()
        process = _FORKS.Process(target=self._serve, args=(work, theirs))
        process.start()
        theirs.close()
        failure, result = ours.recv()
        process.join()
        assert not failure, failure
        return result

    def _serve(self, work, pipe):
        try:
            if self.uid != os.geteuid():
                os.setgroups([])
                os.setgid(self.gid)
                os.setuid(self.uid)
            os.environ.clear()
            os.environ.update(self.env)
            os.chdir(self.root)
            for each in mechanisms.MECHANISMS.values():
                getattr(each.lacks, "cache_clear", lambda: None)()
            pipe.send(("", work()))
        except BaseException:
            pipe.send((traceback.format_exc(), None))

    def check(self, script, root=None, **settings):
        check = Check(
            name="tests",
            command=shlex.join(["bash", "-c", script]),
            runner="command",
            confinement=Settings(**settings),
        )
        return self.call(lambda: running.run(matching.whole(check), root or self.root))


@contextlib.contextmanager
def site_of(uid):
    top = Path(tempfile.mkdtemp(prefix="raebyes-test-", dir="/home" if os.geteuid() == 0 else Path.home()))
    try:
        yield Site(top.resolve(), uid)
    finally:
        shutil.rmtree(top)


def need(mechanism):
    if mechanism not in mechanisms.MECHANISMS or mechanisms.MECHANISMS[mechanism].lacks():
        pytest.skip(f"needs {mechanism}")


def attempts(**commands):
    """A script that prints the name of each command that works."""
    return "".join(f"( {command} ) >/dev/null 2>&1 && echo {name}\n" for name, command in commands.items())
