"""The proxy's process: the server as its child, a thread for each direction, and the way out."""

from __future__ import annotations

import logging
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from raebyes_mcp.guard import Guard
from raebyes_mcp.relay import Relay
from raebyes_mcp.workspace import Workspace

GRACE = 5  # seconds for last replies, once the client has closed our input
SHORT_GRACE = 1  # seconds for the server to obey SIGTERM, and for its last output
TICK = 0.05

# Its input closes when we end, even by SIGKILL.
_UNDERTAKER = ("/bin/sh", "-c", 'read _; kill -s KILL -- "-$0" 2>/dev/null')

log = logging.getLogger(__name__)


def proxy(command: Sequence[str]) -> NoReturn:
    sys.set_int_max_str_digits(0)  # or a call with a long number in it would pass unread
    try:
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
    except OSError as error:
        sys.exit(f"raebyes-mcp: cannot start {command[0]}: {error.strerror}")
    undertaker = subprocess.Popen(
        [*_UNDERTAKER, str(server.pid)], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0
    )
    code = 1
    try:
        code = _Pumps(server, command[1:]).run()
    except Exception:
        log.exception("the proxy failed")
    finally:
        undertaker.communicate()
        server.wait()
        # A thread may be blocked on our input, which nothing interrupts.
        os._exit(code)


def _hung_up() -> bool:
    """The client's end shows even while we wait for a server that does not read."""
    poller = select.poll()
    poller.register(sys.stdin, select.POLLHUP)
    return any(events & select.POLLHUP for _, events in poller.poll(0))


class _Pumps:
    def __init__(self, server: subprocess.Popen[bytes], arguments: Sequence[str]) -> None:
        assert server.stdin and server.stdout
        self._server, self._input, self._output = server, server.stdin, server.stdout
        self._stopping = threading.Event()
        self._writing = threading.Lock()
        self._code = 0
        self._workspace = Workspace(arguments)
        guard = Guard(self._workspace, arguments)
        self._relay = Relay(self._workspace, guard, self._to_client, self._to_server)

    def run(self) -> int:
        """The server's exit code if it ended first."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stopping.set())
        self._workspace.warm_up()
        upward, downward = self._thread(self._upward), self._thread(self._downward)
        self._wait(lambda: upward.is_alive() and downward.is_alive() and self._runs() and not _hung_up())
        if by_client := _hung_up() or not upward.is_alive():
            self._wait(lambda: self._runs() or any(each.is_alive() for each in self._relay.running()), GRACE)
        else:
            self._wait(self._runs, SHORT_GRACE)
        code = self._server.poll()
        self._end_server()
        downward.join(SHORT_GRACE)
        self._thread(self._relay.abandon).join(SHORT_GRACE)
        if code is None:
            return self._code or int(not (by_client or self._stopping.is_set()))
        return self._code or (128 - code if code < 0 else code)

    def _runs(self) -> bool:
        return self._server.poll() is None

    def _wait(self, condition: Callable[[], bool], patience: float = float("inf")) -> None:
        deadline = time.monotonic() + patience
        while condition() and time.monotonic() < deadline and not self._stopping.is_set():
            time.sleep(TICK)

    def _end_server(self) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(self._server.pid, signal.SIGTERM)
            self._server.wait(SHORT_GRACE)

    def _thread(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except Exception:
                log.exception("the relay failed")
                self._code = 1
                self._stopping.set()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _upward(self) -> None:
        with suppress(ConnectionError), self._input:
            for line in sys.stdin.buffer:
                self._relay.from_client(line)

    def _downward(self) -> None:
        for line in self._output:
            self._relay.from_server(line)

    def _to_server(self, line: bytes) -> None:
        self._input.write(line)
        self._input.flush()

    def _to_client(self, line: bytes) -> None:
        try:
            with self._writing:
                sys.stdout.buffer.write(line)
                sys.stdout.buffer.flush()
        except OSError:
            self._stopping.set()
