"""The daemon's process: its lock, its socket, and one thread a request. `raebyes.link` has the format."""

from __future__ import annotations

import fcntl
import logging
import os
import select
import signal
import socket
import struct
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from raebyes.launch import ALREADY_RUNNING, prepare_runtime_folder
from raebyes.link import INSIDE, PROTOCOL, RaebyesError, runtime_path
from raebyesd.api import Api
from raebyesd.verdict.job import Job
from raebyesd.workspace import git

LARGEST_REQUEST = 64 << 20
PATIENCE = 30  # seconds for a caller to send its request

log = logging.getLogger(__name__)


def serve(root: Path, hydrophobic: bool | None, cortex: bool | None = None) -> int:
    """Until SIGTERM, SIGINT or `stop`, or until the workspace or the socket is removed."""
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    prepare_runtime_folder()
    with open(runtime_path(str(root), "lock"), "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return ALREADY_RUNNING
        git.forget_inherited_repository()
        os.environ[INSIDE] = str(root)
        api = Api(root, hydrophobic, cortex)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: api.closing.set())
        try:
            _listen(root, api)
        finally:
            api.close()
    return 0


def _listen(root: Path, api: Api) -> None:
    address = Path(runtime_path(str(root), "sock"))
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen(128)
        listener.settimeout(0.1)
        own, marker = _identity(address), git.git_path(root, "raebyes-store")
        while not api.closing.is_set() and _identity(address) == own and marker.parent.exists():
            with suppress(TimeoutError):
                threading.Thread(target=_Exchange(listener.accept()[0], api).run).start()
        api.closing.set()
        if _identity(address) == own:
            address.unlink()
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()


def _identity(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None


class _Exchange:
    def __init__(self, connection: socket.socket, api: Api) -> None:
        self._connection = connection
        self._api = api
        self._cancel = threading.Event()
        self._sending = threading.Lock()

    def run(self) -> None:
        with self._connection, self._connection.makefile("rb") as stream:
            try:
                self._connection.settimeout(PATIENCE)
                operation, body = _read_request(stream)
                self._connection.settimeout(None)
                threading.Thread(target=self._watch_caller, daemon=True).start()
                job = Job(
                    self._progress, partial(self._send, "output"), self._cancel, _peer(self._connection)
                )
                self._send("result", self._api.answer(operation, body, job))
            except RaebyesError as error:
                self._send("error", str(error).encode(errors="backslashreplace"))
            except Exception as error:
                log.exception("a request failed")
                self._send("error", f"The daemon failed: {error!a}. Its log has more.".encode())
            finally:
                self._cancel.set()

    def _watch_caller(self) -> None:
        """A caller that hangs up, or shuts its half, has been interrupted."""
        poller = select.poll()
        with suppress(ValueError, OSError):
            poller.register(self._connection, select.POLLIN)
            while not (self._cancel.is_set() or self._api.closing.is_set() or poller.poll(100)):
                pass
        self._cancel.set()

    def _progress(self, text: str) -> None:
        self._send("progress", text.encode(errors="backslashreplace"))

    def _send(self, kind: str, body: bytes) -> None:
        with self._sending, suppress(OSError):
            self._connection.sendall(f"{kind} {len(body)}\n".encode() + body)


def _peer(connection: socket.socket) -> int:
    option = (socket.SOL_SOCKET, socket.SO_PEERCRED) if sys.platform == "linux" else (0, 2)  # LOCAL_PEERPID
    return int(struct.unpack_from("i", connection.getsockopt(*option, 12))[0])


def _read_request(stream: BinaryIO) -> tuple[str, bytes]:
    try:
        match stream.readline(200).decode(errors="replace").split():
            case [protocol, operation, size] if protocol == PROTOCOL and size.isdecimal():
                if int(size) > LARGEST_REQUEST:
                    raise RaebyesError(f"The request is larger than {LARGEST_REQUEST >> 20} MB.")
                if len(body := stream.read(int(size))) == int(size):
                    return operation, body
    except OSError as error:
        raise RaebyesError(f"The request did not arrive: {error}") from error
    raise RaebyesError(f"This daemon speaks {PROTOCOL}, and that is not a whole request in it. Restart it.")
