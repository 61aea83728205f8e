"""The socket to a workspace's daemon.

A request is the line `RAEBYES/1 <operation> <length>` and that many bytes. The reply is a series of
frames, each the line `<kind> <length>` and that many bytes: any number of `output` and `progress`,
then one `result` or `error`. Between them comes `alive`, every few seconds.

Every hook runs this module, so it imports nothing that the interpreter has to load from source.
"""

import _socket
import os
from _blake2 import blake2s

PROTOCOL = "RAEBYES/1"
# Holds the workspace's root in a check's environment. A check that asked for a run would wait for itself.
INSIDE = "RAEBYES_INSIDE"
SILENCE = 120  # seconds without a frame after which a daemon is taken to be stopped or stuck


class RaebyesError(Exception):
    """An expected failure. The message names the cause and, where there is one, the way out."""


class DaemonUnavailable(RaebyesError):
    """No daemon answers for this workspace, so the request was not made."""


class DaemonGone(RaebyesError):
    """The daemon ended with the request in its hands."""


def find_workspace(start: str) -> "str | None":
    """The root of the git worktree that holds `start`."""
    folder = os.path.realpath(start)
    while not os.path.exists(os.path.join(folder, ".git")):
        folder, name = os.path.split(folder)
        if not name:
            return None
    return folder


def require_workspace(start: str) -> str:
    if (root := find_workspace(start)) is None:
        raise RaebyesError(
            f"{os.path.realpath(start)} is not in the working tree of a git repository. "
            "Go to one, or make one with `git init`."
        )
    return root


def is_set_up(root: str) -> bool:
    return os.path.isdir(os.path.join(root, ".raebyes"))


def workspace_key(root: str) -> str:
    return blake2s(os.fsencode(root), digest_size=12).hexdigest()


def runtime_folder() -> str:
    # No variable moves it: a hook, an agent's shell and a terminal each have another TMPDIR.
    return f"/tmp/raebyes-{os.getuid()}"


def runtime_path(root: str, suffix: str) -> str:
    return f"{runtime_folder()}/{workspace_key(root)}.{suffix}"


def require_private(folder: str) -> None:
    found = os.lstat(folder)
    if found.st_uid != os.getuid() or found.st_mode & 0o170077 != 0o040000:
        raise RaebyesError(f"{folder} must be a folder of your own with mode 0700. Remove it and try again.")


class Link:
    """One request and its reply."""

    def __init__(self, root: str, operation: str, body: bytes) -> None:
        self._pending = bytearray()
        try:
            require_private(runtime_folder())
            self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        except OSError as error:
            raise _unavailable(root, error) from error
        try:
            self._socket.connect(runtime_path(root, "sock"))
            self._socket.settimeout(SILENCE)  # not before: with one, a full backlog refuses
            self._socket.sendall(f"{PROTOCOL} {operation} {len(body)}\n".encode() + body)
        except (BrokenPipeError, ConnectionResetError, _socket.timeout):
            pass  # refused on its header alone, or not read at all; `receive` says which
        except OSError as error:
            self._socket.close()
            raise _unavailable(root, error) from error

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def receive(self) -> tuple[str, bytes]:
        """The next frame that says something. An `error` frame is raised."""
        while (frame := self._frame())[0] == "alive":
            pass
        return frame

    def _frame(self) -> tuple[str, bytes]:
        while (end := self._pending.find(b"\n")) < 0:
            self._fill()
        kind, size = self._pending[:end].decode().split()
        stop = end + 1 + int(size)
        while len(self._pending) < stop:
            self._fill()
        body = bytes(self._pending[end + 1 : stop])
        del self._pending[:stop]
        if kind == "error":
            raise RaebyesError(body.decode(errors="replace"))
        return kind, body

    def interrupt(self) -> None:
        """Pass on Ctrl-C. The reply still comes."""
        self._socket.shutdown(_socket.SHUT_WR)

    def _fill(self) -> None:
        try:
            chunk = self._socket.recv(1 << 16)
        except ConnectionError:
            chunk = b""
        except _socket.timeout as error:
            raise RaebyesError(f"The daemon has been silent for {SILENCE} s. Is it suspended?") from error
        if not chunk:
            raise DaemonGone("The daemon went away before it replied. Start it with `raebyes spawn`.")
        self._pending += chunk


def _unavailable(root: str, error: OSError) -> DaemonUnavailable:
    if isinstance(error, PermissionError):
        return DaemonUnavailable("This process may not reach the daemon's socket; is it in a sandbox?")
    if not is_set_up(root):
        return DaemonUnavailable(f"RAEBYES is not set up in {root}. Run `raebyes init` there first.")
    return DaemonUnavailable(f"No daemon is running for {root}. The next hook starts it, or `raebyes spawn`.")
