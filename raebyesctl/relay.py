"""Carries a hook's payload to the daemon and its reply back, unread. It imports next to nothing."""

import os
import sys

from raebyes.link import DaemonUnavailable, Link, RaebyesError, find_workspace


def relay(client: str, payload: bytes) -> int:
    """Exits 1 on any failure. Clients show that to the person; 2 would lock the agent out of every tool."""
    try:
        if link := _connect(os.fsencode(client) + b"\n" + payload):
            with link:
                _pass_on(link)
    except (RaebyesError, OSError) as error:
        print(f"RAEBYES could not answer, so this is unverified: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 1
    return 0


def _connect(request: bytes) -> Link | None:
    """None where RAEBYES has not been set up."""
    # A hook runs wherever the agent last went, which may be another repository.
    for folder in (os.environ.get("CLAUDE_PROJECT_DIR"), "."):
        if not folder or not (root := find_workspace(folder)):
            continue
        try:
            return Link(root, "hook", request)
        except DaemonUnavailable:
            if os.path.isdir(os.path.join(root, ".raebyes")):
                from raebyes.launch import start_daemon

                start_daemon(root)
                return Link(root, "hook", request)
    return None


def _pass_on(link: Link) -> None:
    while True:
        kind, body = link.receive()
        if kind == "result":
            sys.stdout.buffer.write(body)
            return
        if kind == "output" and (shell_setup := os.environ.get("CLAUDE_ENV_FILE")):
            with open(shell_setup, "ab") as file:
                file.write(body)
