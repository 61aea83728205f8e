"""HTTP to one server. It follows no redirect and uses no proxy, so a prompt goes only where it was sent."""

from __future__ import annotations

import http.client
import json
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

from raebyes_agent.models import faults
from raebyes_agent.models.model import Cancelled, CutStream, Json, ModelError, Unreachable

PROBE_PATIENCE = 5.0
PATIENCE = 900.0  # seconds of silence: a CPU takes minutes to load a model or to read a long prompt
MOST_BYTES = 32 << 20

_BROKEN = (OSError, http.client.HTTPException)


class Endpoint:
    def __init__(self, url: str, key: str = "", patience: float = PATIENCE) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            self._address = parts.hostname or "", parts.port
            plain = re.fullmatch(r"[!-~]+", url) and not (parts.username or parts.query)
        except ValueError:
            plain = False
        if not plain or parts.scheme not in ("http", "https") or not parts.hostname:
            raise ModelError("The server's URL must look like http://127.0.0.1:8080, with no login or query.")
        if not re.fullmatch(r"[ -~]*", key):
            raise ModelError("The API key has a character that an HTTP header cannot hold.")
        self._prefix = re.sub(r"(/v1(/chat/completions)?|/api(/chat)?)?/*$", "", parts.path, count=1)
        self._secure = parts.scheme == "https"
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {key}"} if key else {}
        )
        self._patience = patience
        self.url = f"{parts.scheme}://{parts.netloc}{self._prefix}"

    def probe(self, path: str) -> Json:
        """The object at `path`, or an empty one if this server has none there."""
        patience = min(PROBE_PATIENCE, self._patience)
        with self._connection(patience) as connection, suppress(*_BROKEN, ValueError, RecursionError):
            response = self._send(connection, path, None)
            found = json.loads(response.read(MOST_BYTES))
            if response.status == http.client.SERVICE_UNAVAILABLE:
                raise ModelError(f"{self.url} is not ready. Try again soon. It says: {faults.words(found)}")
            if response.status == http.client.OK and isinstance(found, dict):
                return found
        return {}

    def ask(self, path: str, body: Json | None = None) -> Json:
        """The one object that a server of a known kind must give."""
        return next(iter([*self.stream(path, body)]), {})

    def stream(self, path: str, body: Json | None, cancel: threading.Event | None = None) -> Iterator[Json]:
        """Each object of the response. Closing the iterator hangs up, so the server stops generating."""
        with self._connection(self._patience) as connection, _cut_on(cancel, connection.sock):
            try:
                with self._send(connection, path, body) as response:
                    if response.status != http.client.OK:
                        raise faults.named(response.status, response.read(MOST_BYTES))
                    yield from _objects(response)
            except TimeoutError as error:
                raise ModelError(f"{self.url} sent nothing for {self._patience:g} seconds.") from error
            except (*_BROKEN, ValueError, RecursionError) as error:
                raise CutStream(f"The server's reply broke off: {str(error)[:200]}") from error

    @contextmanager
    def _connection(self, patience: float) -> Iterator[http.client.HTTPConnection]:
        kind = http.client.HTTPSConnection if self._secure else http.client.HTTPConnection
        with closing(kind(*self._address, timeout=PROBE_PATIENCE)) as connection:
            try:
                connection.connect()
            except (OSError, UnicodeError) as error:
                raise Unreachable(f"No model server answers at {self.url}: {error}.") from error
            connection.sock.settimeout(patience)
            yield connection

    def _send(
        self, connection: http.client.HTTPConnection, path: str, body: Json | None
    ) -> http.client.HTTPResponse:
        # A name that is not UTF-8 leaves lone surrogates in a text, and servers refuse their escapes.
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        connection.request("GET" if body is None else "POST", self._prefix + path, data, self._headers)
        return connection.getresponse()


def _objects(response: http.client.HTTPResponse) -> Iterator[Json]:
    for text in _texts(response):
        found = json.loads(text)
        if not isinstance(found, dict):
            raise ValueError("it holds something other than JSON objects")
        if found.get("error") or found.get("object") == "error" or found.get("type") == "error":
            raise faults.named(response.status, text)
        yield found


def _texts(response: http.client.HTTPResponse) -> Iterator[bytes]:
    """Server-sent events, JSON lines, or the one document of a server that does not stream."""
    if response.headers.get_content_type() == "application/json":
        yield response.read(MOST_BYTES)
        return
    left = MOST_BYTES
    while line := response.readline(left):
        if not (left := left - len(line)):
            raise ModelError(f"The server's reply is longer than {MOST_BYTES >> 20} MB.")
        text = line.removeprefix(b"data:").strip()
        if text == b"[DONE]":
            return
        if line.startswith(b"error:"):  # as llama-server once sent them
            raise faults.named(response.status, line.removeprefix(b"error:"))
        if text and line.startswith((b"data:", b"{")):
            yield text


@contextmanager
def _cut_on(cancel: threading.Event | None, line: socket.socket) -> Iterator[None]:
    """Only a shutdown wakes a read that waits for the first token. What that read then raises is noise."""
    if cancel is None:
        yield
        return
    over = threading.Event()

    def watch() -> None:
        while not over.wait(0.05):
            if cancel.is_set():
                with suppress(OSError):
                    socket.socket.shutdown(line, socket.SHUT_RDWR)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except ModelError:
        if not cancel.is_set():
            raise
    finally:
        over.set()
    if cancel.is_set():
        raise Cancelled("The reply was stopped.")
