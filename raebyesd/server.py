"""The daemon's process: its lock, its socket, and one thread a request. `raebyes.link` has the format."""

from __future__ import annotations

import logging
import os
import select
import socket
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from raebyes.launch import ALREADY_RUNNING, prepare_runtime_folder
from raebyes.link import INSIDE, PROTOCOL, RaebyesError, runtime_path
from raebyesd import door, installation
from raebyesd.api import Api, Extension
from raebyesd.checks import process
from raebyesd.confinement import peers, secrecy
from raebyesd.outbox import Outbox
from raebyesd.runs.job import Job
from raebyesd.storage import took_lock
from raebyesd.workspace import custody, git, store
from raebyesd.workspace.scratch import ORIGINS

LARGEST_REQUEST = 64 << 20
PATIENCE = 30  # seconds for a caller to send its request
PULSE = 2  # seconds between signs of life to a caller that waits
ROUND = 3  # seconds of quiet after which the daemon looks whether it should end

log = logging.getLogger(__name__)


def serve(
    root: Path,
    hydrophobic: bool | None,
    cortex: bool | None = None,
    *,
    stay: bool = False,
    extension: Extension | None = None,
) -> int:
    """Until SIGTERM, SIGINT or `stop`, until the workspace or the socket is removed, or the store fails.

    Unless it is to `stay`, it also ends when it has long been idle.
    """
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    inherited = door.inherited()
    prepare_runtime_folder()
    with open(runtime_path(str(root), "lock"), "wb") as lock, ExitStack() as stack:
        if not took_lock(lock):
            return ALREADY_RUNNING
        secrecy.seal_process()
        git.forget_inherited_repository()
        custody.settle(root)
        folder, _ = store.locate(root)
        if not stack.enter_context(store.held(folder)):
            return ALREADY_RUNNING
        workspace = custody.Custody(root, folder)
        os.environ[INSIDE] = str(root)
        if not inherited and os.path.lexists(runtime_path(str(root), "sock")):
            process.end_orphans(root)  # the last daemon was killed
        api = Api(root, hydrophobic, cortex, extension)
        try:
            entrance = stack.enter_context(door.Door(root, api.closing, inherited))
            threading.Thread(target=custody.prune, args=[folder.parent], daemon=True).start()
            outdated = _listen(root, workspace, api, entrance, stay)
        finally:
            api.close()
        if outdated:
            entrance.hand_over([sys.executable, "-P", "-m", "raebyesd", str(root), *["--stay"] * stay])
    return 0


def _listen(root: Path, workspace: custody.Custody, api: Api, entrance: door.Door, stay: bool) -> bool:
    """True if it ended to make way for another version, or for the daemon of another clone at its path."""
    exchanges, outdated = _Exchanges(api), False
    while not api.closing.is_set():
        called = entrance.wait(ROUND)
        # A stage goes with its daemon, so that one stays, and gives no verdict.
        if outdated := called and root not in ORIGINS and _is_outdated(workspace):
            break
        if called:
            exchanges.begin(entrance.callers())
        elif not entrance.is_there() or workspace.is_gone() or workspace.is_replaced() or api.is_broken():
            break
        elif not stay and not exchanges.open and not _workers() and api.may_leave(exchanges.quiet_for()):
            log.info("idle, so the daemon ends")
            entrance.shut()
            exchanges.begin(entrance.callers())
            _join_workers()
            break
    api.closing.set()
    if not outdated:
        entrance.shut()
    for exchange in list(exchanges.open):
        exchange.interrupt()
    _join_workers()
    return outdated


def _is_outdated(workspace: custody.Custody) -> bool:
    return installation.is_replaced() or workspace.is_replaced()


def _workers() -> list[threading.Thread]:
    """Requests, and checks that have outlived theirs."""
    others = (each for each in threading.enumerate() if each is not threading.main_thread())
    return [each for each in others if each.is_alive() and not each.daemon]


def _join_workers() -> None:
    while workers := _workers():
        workers[0].join()


class _Exchanges:
    def __init__(self, api: Api) -> None:
        self.open: set[_Exchange] = set()
        self._api = api
        self._last = time.monotonic()

    def begin(self, connections: Iterable[socket.socket]) -> None:
        for connection in connections:
            self.open.add(exchange := _Exchange(connection, self._api))
            threading.Thread(target=self._run, args=[exchange]).start()

    def _run(self, exchange: _Exchange) -> None:
        try:
            exchange.run()
        finally:
            self._last = time.monotonic()
            self.open.discard(exchange)

    def quiet_for(self) -> float:
        return time.monotonic() - self._last


class _Exchange:
    def __init__(self, connection: socket.socket, api: Api) -> None:
        self._connection = connection
        self._api = api
        self._cancel = threading.Event()
        self._outbox = Outbox(connection)
        self._watcher = threading.Thread(target=self._watch_caller, daemon=True)

    def run(self) -> None:
        with self._connection:
            reply = self._reply()
            self._cancel.set()
            if self._api.is_broken():
                self._api.closing.set()
            self._outbox.finish(*reply, self._api.closing)
            self.interrupt()
            if self._watcher.ident:
                self._watcher.join()

    def interrupt(self) -> None:
        """Wakes whatever waits for the caller. The reply still goes out."""
        self._cancel.set()
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RD)

    def _reply(self) -> tuple[str, bytes]:
        try:
            return "result", self._answer()
        except RaebyesError as error:
            return "error", str(error).encode(errors="backslashreplace")
        except Exception as error:
            log.exception("a request failed")
            return "error", f"The daemon failed: {error!a}. Its log has more.".encode()

    def _answer(self) -> bytes:
        self._connection.settimeout(PATIENCE)
        peer = peers.peer_of(self._connection)
        with self._connection.makefile("rb") as stream:
            operation, body = read_request(stream)
        peers.admit(peer, operation)
        self._connection.settimeout(None)
        self._watcher.start()
        output = partial(self._outbox.stream, "output")
        job = Job(self._progress, output, self._cancel, peer.pid, confined=peer.standing != "free")
        return self._api.answer(operation, body, job)

    def _watch_caller(self) -> None:
        """A caller that hangs up, or shuts its half, has been interrupted."""
        poller = select.poll()
        poller.register(self._connection, select.POLLIN)
        while not poller.poll(1000 * PULSE) and not self._cancel.is_set():
            self._outbox.pulse()
        self._cancel.set()

    def _progress(self, text: str) -> None:
        self._outbox.stream("progress", text.encode(errors="backslashreplace"))


def read_request(stream: BinaryIO) -> tuple[str, bytes]:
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
