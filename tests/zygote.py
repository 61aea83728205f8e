"""Runs `init` and the daemon in forks of one warm interpreter. Importing is half of a scenario's time."""

import multiprocessing
import os
import sys
import time
import traceback
from pathlib import Path

from raebyes.launch import answers, prepare_runtime_folder
from raebyes.link import runtime_path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "raebyesctl.cli",
        "raebyesctl.setup",
        "raebyesd.server",
        "raebyesd.languages.python.statements",
        __name__,
    ]
)


def command(root, env, *arguments):
    """The exit code of `raebyes ARGUMENTS`."""
    return _forked(_command, root, env, arguments)


def daemon(root, env, *flags):
    """Returns once it answers."""
    assert _forked(_daemon, root, env, flags) == 0, Path(runtime_path(str(root), "log")).read_text()


def _forked(target, root, env, arguments):
    process = _FORKS.Process(target=_enter, args=(target, root, env, arguments))
    process.start()
    process.join()
    return process.exitcode


def _enter(target, root, env, arguments):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(root)
    prepare_runtime_folder()
    log = os.open(runtime_path(str(root), "log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    sys.exit(target(root, arguments))


def _command(_, arguments):
    from raebyesctl.cli import run

    return run(arguments)


def _daemon(root, flags):
    from raebyesd.server import serve

    if pid := os.fork():
        while not answers(str(root)):
            if os.waitpid(pid, os.WNOHANG)[0]:
                return 1
            time.sleep(0.005)
        return 0
    os.setsid()
    os.chdir("/")
    try:
        # A killed daemon shows as ended before its last thread has let go of the lock.
        while serve(root, "--hydrophobic" in flags if flags else None) and not answers(str(root)):
            time.sleep(0.02)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
