import os
from unittest import mock

import pytest

from support import SHOP, Project


class Repository(Project):
    def patch(self, *edits, files=(), options=()):
        """As `git diff` gives it. The workspace is as it was afterwards."""
        for edit in edits:
            self.edit(*edit)
        for path, content in dict(files).items():
            self.write(path, content)
        self.git("add", "-A")
        if files:
            self.git("add", "-f", *dict(files))
        self.git("diff", "--cached", "--binary", *options, f"--output={self.root.parent}/last.patch")
        self.git("reset", "-q", "--hard")
        return (self.root.parent / "last.patch").read_bytes()

    def state(self):
        """Every file, those of git included."""
        files = (each for each in self.root.rglob("*") if each.is_file())
        return {each: (each.read_bytes(), each.stat().st_ctime_ns) for each in files}


@pytest.fixture(scope="session")
def new_repository(tmp_path_factory):
    """They share an environment, so that one warm worker serves all calls of `raebyes.judge`."""
    home, scratch = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("tmp")

    def make(files=SHOP, bug=True):
        made = Repository(tmp_path_factory.mktemp("judged") / "café shop", home, files)
        made.env["TMPDIR"] = str(scratch)
        if bug:
            made.plant_bug()
        made.commit()
        return made

    return make


@pytest.fixture(scope="session")
def red(new_repository):
    """One of its tests fails, and it has no conf. Tests leave it as they found it."""
    return new_repository()


@pytest.fixture
def judge(red):
    import raebyes

    def call(repository, patch=None, base="HEAD", **options):
        with mock.patch.dict(os.environ, red.env, clear=True):
            return raebyes.judge(base, patch, repository=repository.root, **options)

    return call
