"""The daemon's listening socket. It sleeps until a caller, a signal or the daemon's end wakes it."""

from __future__ import annotations

import errno
import os
import select
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from raebyes.link import runtime_path

_HANDED_OVER = "RAEBYES_LISTENER"


def inherited() -> socket.socket | None:
    """The socket of the version that this process was before an upgrade."""
    if not (number := os.environ.pop(_HANDED_OVER, "")):
        return None
    listener = socket.socket(fileno=int(number))
    listener.set_inheritable(False)
    return listener


class Door:
    def __init__(self, root: Path, closing: threading.Event, listener: socket.socket | None) -> None:
        self._address = Path(runtime_path(str(root), "sock"))
        self._closing = closing
        self._listener = listener or socket.socket(socket.AF_UNIX)
        # A signal may go to any thread, and only the main one runs handlers.
        self._bell, self._rope = socket.socketpair()
        self._rope.setblocking(False)
        signal.set_wakeup_fd(self._rope.fileno())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        threading.Thread(target=self._ring, daemon=True).start()
        if not listener:
            self._address.unlink(missing_ok=True)
            self._listener.bind(str(self._address))
            self._listener.listen(128)
        self._listener.setblocking(False)
        self._own = self._identity()
        self._poller = select.poll()
        for each in (self._listener, self._bell):
            self._poller.register(each, select.POLLIN)

    def __enter__(self) -> Door:
        return self

    def __exit__(self, *_: object) -> None:
        signal.set_wakeup_fd(-1)
        for each in (self._listener, self._bell, self._rope):
            each.close()

    def _ring(self) -> None:
        self._closing.wait()
        with suppress(OSError):
            self._rope.send(b"\0")

    def wait(self, seconds: float) -> bool:
        """Whether a caller is waiting. A signal sets `closing`."""
        ready = dict(self._poller.poll(1000 * seconds))
        if self._bell.fileno() in ready:
            self._closing.set()
        return bool(ready) and not self._closing.is_set()

    def callers(self) -> Iterator[socket.socket]:
        try:
            while True:
                yield self._listener.accept()[0]
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):  # they wait until others have been served
                self._closing.wait(0.1)

    def is_there(self) -> bool:
        return self._identity() == self._own

    def shut(self) -> None:
        """Whoever comes now finds no daemon, and starts one. Those that came before are still `callers`."""
        if self.is_there():
            self._address.unlink(missing_ok=True)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RD)

    def hand_over(self, argv: list[str]) -> None:
        """Become that program. The socket stays open throughout, so its callers only wait."""
        self._listener.set_inheritable(True)
        with suppress(OSError):  # it has been uninstalled
            os.execve(argv[0], argv, os.environ | {_HANDED_OVER: str(self._listener.fileno())})
        self.shut()

    def _identity(self) -> int | None:
        with suppress(OSError):
            return self._address.stat().st_ino
        return None
