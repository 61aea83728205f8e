"""Carries a hook's payload to the daemon and its reply back, unread. It imports next to nothing."""

import os
import sys

from raebyes.link import DaemonUnavailable, Link, RaebyesError, find_workspace, is_set_up

# Other clients show exit code 1 to the person, and go on.
_DENY_ON_ERROR = ("copilot-cli", "antigravity")
# A reply that begins so is for a client that takes a refusal only from stderr and the exit code.
_EXIT_2 = b"exit 2\n"


def relay(client: str, payload: bytes) -> int:
    """Never exits 2 on a failure, which would lock the agent out of every tool."""
    try:
        if link := _connect(os.fsencode(client) + b"\n" + payload):
            with link:
                return _pass_on(link)
    except (RaebyesError, OSError) as error:
        print(f"RAEBYES could not answer, so this is unverified: {error}", file=sys.stderr)
        # Copilot runs Claude's hooks too.
        return 0 if client.partition(":")[0] in _DENY_ON_ERROR or "COPILOT_HOOK_DIR" in os.environ else 1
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
            if is_set_up(root):
                from raebyes.launch import start_daemon

                start_daemon(root)
                return Link(root, "hook", request)
    return None


def _pass_on(link: Link) -> int:
    while True:
        kind, body = link.receive()
        if kind == "result":
            refused = body.startswith(_EXIT_2)
            stream = (sys.stderr if refused else sys.stdout).buffer
            stream.write(body.removeprefix(_EXIT_2))
            stream.flush()
            return 2 if refused else 0
        if kind == "output" and (shell_setup := os.environ.get("CLAUDE_ENV_FILE")):
            with open(shell_setup, "ab") as file:
                file.write(body)
