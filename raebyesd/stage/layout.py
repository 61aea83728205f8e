"""Makes the stage, serves it for as long as its agent lives, and removes it. The workspace is only read."""

from __future__ import annotations

import os
import re
import shutil
import signal
import tempfile
import threading
import time
from pathlib import Path

from raebyes.link import runtime_path, workspace_key
from raebyesd.conf import CONF, parse_conf
from raebyesd.judge.copies import lent, unshared
from raebyesd.server import serve
from raebyesd.setup.installing import with_checks
from raebyesd.stage import memory
from raebyesd.stage.prompter import Prompter
from raebyesd.workspace import git, scratch, store
from raebyesd.workspace.files import Files
from raebyesd.workspace.ignore import outer_rules
from raebyesd.workspace.temporary import forget_temporary


def serve_copy(root: Path, origin: Path, owner: int) -> int:
    """`root` is a new name in an empty folder, which goes with it."""
    git.forget_inherited_repository()
    root.mkdir()
    try:
        with tempfile.TemporaryDirectory(dir=root.parent) as folder:
            _lay_out(root, origin, store.Store(Path(folder)))
        scratch.ORIGINS[root] = origin
        threading.Thread(target=_follow, args=[owner], daemon=True).start()
        code = serve(root, None, stay=True, extension=lambda judge: Prompter(judge, origin).operations())
        for suffix in ("lock", "log"):
            Path(runtime_path(str(root), suffix)).unlink(missing_ok=True)
        return code
    finally:
        for each in (store.home() / workspace_key(str(root)), root):
            shutil.rmtree(each, ignore_errors=True)
        forget_temporary(root)
        root.parent.rmdir()


def _follow(owner: int) -> None:
    while os.getppid() == owner:
        time.sleep(0.2)
    while signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:  # it would end with no clearing up
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGTERM)


def _lay_out(root: Path, origin: Path, contents: store.Store) -> None:
    files = Files(origin, contents, {})
    files.pin([CONF])
    tree = files.learn_rules().tree
    conf = with_checks(origin, tree.read(CONF))
    outside = [path for path in lent(files) if not path.startswith(".raebyes/")]
    _clone(root, origin, outside)
    tree = tree.with_files({CONF: conf, **memory.books(origin)})
    scratch.fill(root, tree, contents, origin, outside, unshared(parse_conf(conf).checks))


def _clone(root: Path, origin: Path, outside: list[str]) -> None:
    """With the workspace's history and index, and no way to push to it."""
    options = ("-q", "--shared", "--no-checkout", "--template=", "--origin=origin")
    git.ask(root, "clone", *options, "--", str(origin), ".")
    git.ask(root, "remote", "remove", "origin")
    index = git.ask(origin, "ls-files", "--stage")
    git.ask(root, "update-index", "--index-info", lines=index.split("\n") if index else ())
    # A rule for a folder does not match the link that stands for it.
    links = ("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path.rstrip("/")).replace("\n", "?") for path in outside)
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/exclude").write_bytes(os.fsencode("\n".join([outer_rules(origin), *links, ""])))
