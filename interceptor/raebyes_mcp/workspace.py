"""Which repository is served, and the way to its daemon."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from raebyes.client import Client
from raebyes.launch import answers, start_daemon
from raebyes.link import INSIDE, DaemonUnavailable, RaebyesError, find_workspace, is_set_up

T = TypeVar("T")

log = logging.getLogger(__name__)


class Workspace:
    def __init__(self, arguments: Sequence[str] = ()) -> None:
        """Some clients start their servers in `/`, so a folder among the server's arguments will do."""
        self._places = [os.getcwd(), *filter(os.path.isdir, map(os.path.expanduser, arguments))]
        self._starting = threading.Lock()

    def root(self) -> str | None:
        """None until `raebyes init` has been run, which may be after we started."""
        roots = filter(None, map(find_workspace, self._places))
        return next(filter(is_set_up, roots), None)

    def client(self, on_progress: Callable[[str], None] = lambda _: None) -> Client:
        if not (root := self.root()):
            raise RaebyesError(
                f"RAEBYES is not set up for {self._places[0]}. Run `raebyes init` in the repository, "
                "and have the client start `raebyes-mcp` there."
            )
        if os.environ.get(INSIDE) == root:
            raise RaebyesError("A check cannot ask the daemon that waits for it.")
        return Client(root, on_progress=on_progress)

    def using(self, client: Client, request: Callable[[Client], T]) -> T:
        """Starts the daemon if none runs."""
        try:
            return request(client)
        except DaemonUnavailable:
            self._start(client.root)
            return request(client)

    def warm_up(self) -> None:
        """The first start takes the baseline, which must be from before the agent's first edit."""

        def start() -> None:
            try:
                self._start(self.client().root)
            except (RaebyesError, OSError) as error:
                log.warning("%s", error)

        threading.Thread(target=start, daemon=True).start()

    def _start(self, root: str) -> None:
        with self._starting:
            if not answers(root):
                start_daemon(root)
