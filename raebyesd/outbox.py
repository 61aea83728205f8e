"""The frames of one reply. A caller that stops reading holds up no check, and so no other caller."""

from __future__ import annotations

import select
import socket
import threading
from contextlib import suppress

MOST_UNREAD = 8 << 20  # bytes of output; what comes while that much waits is left out
STALL = 2  # seconds for which a caller that reads nothing is waited for, once
COLLECTION = 600  # seconds for which the end of a reply is kept for such a caller

_LEFT_OUT = b"\n[RAEBYES left out %d bytes here, because the output was not being read.]\n"


class Outbox:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._writable = select.poll()
        self._writable.register(connection, select.POLLOUT)
        self._lock = threading.Lock()
        self._unread = bytearray()
        self._left_out = 0
        self._stalled = False

    def stream(self, kind: str, body: bytes) -> None:
        with self._lock:
            if len(self._unread) < MOST_UNREAD:
                self._add(kind, body)
            else:
                self._left_out += len(body)
            self._flush(0 if self._stalled else STALL)

    def pulse(self) -> None:
        """Tells a caller that has heard nothing that the daemon is still at work."""
        with self._lock:
            if not self._unread:
                self._add("alive", b"")
            self._flush(0)

    def finish(self, kind: str, body: bytes, closing: threading.Event) -> None:
        with self._lock:
            self._add(kind, body)
            for _ in range(COLLECTION // STALL):
                self._flush(STALL)
                if not self._unread or closing.is_set():
                    return

    def _add(self, kind: str, body: bytes) -> None:
        if left_out := self._left_out:
            self._left_out = 0
            self._add("output", _LEFT_OUT % left_out)
        self._unread += f"{kind} {len(body)}\n".encode() + body

    def _flush(self, patience: float) -> None:
        """Until all is sent, or the caller has taken nothing for that long."""
        try:
            while self._unread and self._writable.poll(1000 * patience):
                with suppress(BlockingIOError):
                    del self._unread[: self._connection.send(self._unread, socket.MSG_DONTWAIT)]
        except OSError:  # it has hung up
            self._unread.clear()
        self._stalled = bool(self._unread)
