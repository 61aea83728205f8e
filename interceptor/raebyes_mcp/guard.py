"""Puts a server's tool calls to the daemon, which knows what each does and holds every rule."""

from __future__ import annotations

import logging
import os
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from raebyes.launch import answers
from raebyes.link import RaebyesError
from raebyes_mcp.serving import Json
from raebyes_mcp.workspace import Workspace

STIR = 1  # seconds between two signs to the daemon that the agent is at work
RETRY = 10  # seconds for which a daemon that could not start is left alone
MOST_OUTPUT = 4000  # characters from a result's end, by which the daemon tells that a command failed

log = logging.getLogger(__name__)


class Ruling(NamedTuple):
    refuse: str = ""
    # For the agent, beside the server's result.
    note: str = ""
    # Names the call to the daemon, if that waits to hear how it ended.
    ticket: str = ""


class Guard:
    def __init__(self, workspace: Workspace, arguments: Sequence[str]) -> None:
        self._workspace = workspace
        self._judged: frozenset[str] | None = None
        self._stirred = self._failed_at = float("-inf")
        self._failure = ""
        self._folder = _first_served(arguments)  # where relative paths start

    def take_roots(self, roots: list[Any]) -> None:
        """A server that asks for the client's roots serves those in place of its arguments."""
        uris = (each.get("uri") for each in roots if isinstance(each, dict))
        with suppress(ValueError):
            paths = (unquote(urlsplit(uri).path) for uri in uris if isinstance(uri, str))
            self._folder = next(filter(os.path.isdir, paths), self._folder)

    def before(self, tool: str, arguments: object) -> Ruling:
        """A failure of ours lets the call through, and says so."""
        if self._judged is not None and tool not in self._judged:
            self._stir_soon()
            return Ruling()
        if not self._workspace.root():
            return Ruling()
        try:
            if self._judged is None:
                self._stir(tool)
            if tool not in (self._judged or ()):
                return Ruling()
            ticket, given = uuid.uuid4().hex, arguments if isinstance(arguments, dict) else {}
            reply = self._ask("mcp-before", tool=tool, arguments=given, call=ticket, cwd=self._folder)
        except (RaebyesError, OSError) as error:
            return Ruling(note=_unjudged(error))
        if reply["refuse"]:
            return Ruling(refuse=joined(reply["refuse"], reply["tell_agent"], reply["halt"]))
        return Ruling(note=reply["tell_agent"], ticket=ticket)

    def after(self, ticket: str, response: Json | None) -> str:
        """What the agent is to be told. There is no response to a call that was cancelled."""
        result = (response or {}).get("result")
        result = result if isinstance(result, dict) else {}
        # The client repeats a call that needs input, and polls for one that became a task.
        unfinished = not response or result.get("resultType", "complete") != "complete" or "task" in result
        blocks = result["content"] if isinstance(result.get("content"), list) else []
        output = "\n".join(
            str(each.get("text", ""))[-MOST_OUTPUT:] for each in blocks if isinstance(each, dict)
        )
        failed = "error" in (response or {}) or result.get("isError") is True
        try:
            reply = self._ask(
                "mcp-after", call=ticket, failed=failed, unfinished=unfinished, output=output[-MOST_OUTPUT:]
            )
        except (RaebyesError, OSError) as error:
            return _unjudged(error)
        return str(reply["tell_agent"])

    def _stir(self, tool: str = "") -> None:
        self._stirred = time.monotonic()
        self._judged = frozenset(self._ask("mcp-stir", tool=tool))

    def _stir_soon(self) -> None:
        """Off the path of a call that is only relayed."""

        def stir() -> None:
            try:
                self._stir()
            except (RaebyesError, OSError) as error:
                _unjudged(error)

        if time.monotonic() - self._stirred > STIR:
            self._stirred = time.monotonic()
            threading.Thread(target=stir, daemon=True).start()

    def _ask(self, operation: str, **arguments: object) -> Any:
        client = self._workspace.client()
        if time.monotonic() - self._failed_at < RETRY and not answers(client.root):
            raise RaebyesError(self._failure)
        try:
            return self._workspace.using(client, lambda each: each.request(operation, **arguments))
        except RaebyesError as error:
            self._failure, self._failed_at = str(error), time.monotonic()
            raise


def _first_served(arguments: Sequence[str]) -> str:
    """A folder after an option, as in `uv --directory X`, is not one that the server serves."""
    plain = (each for before, each in pairwise(["", *arguments]) if before == "--" or before[:1] != "-")
    return os.path.abspath(next(filter(os.path.isdir, map(os.path.expanduser, plain)), "."))


def joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _unjudged(error: Exception) -> str:
    text = f"RAEBYES could not judge this call, so it is unverified: {error}"
    log.warning("%s", text)
    return text
