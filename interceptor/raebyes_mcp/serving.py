"""Listing and calling our tools, in MCP's JSON. The server and the proxy share this."""

from __future__ import annotations

import itertools
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec

from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyes.wire import Report
from raebyes_mcp.tools import TOOLS, Answer, Tool
from raebyes_mcp.workspace import Workspace

HEARTBEAT = 5  # seconds; clients give up on a call that shows no progress

Json = dict[str, Any]

log = logging.getLogger(__name__)


@cache
def listing() -> list[Json]:
    return [_described(name, tool) for name, tool in TOOLS.items()]


def _described(name: str, tool: Tool) -> Json:
    hints = {"readOnlyHint": tool.read_only, "destructiveHint": False, "openWorldHint": False}
    return {
        "name": name,
        "title": tool.title,
        "description": " ".join((tool.arguments.__doc__ or "").split()),
        "inputSchema": _schema(tool.arguments),
        **({"outputSchema": _schema(tool.result)} if tool.result else {}),
        "annotations": {"title": tool.title, "idempotentHint": tool.read_only, **hints},
    }


def _schema(kind: type) -> Json:
    """With no `$ref`, which some clients do not follow."""
    [top], parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = {
                key: each for key, each in parts[node["$ref"]].items() if key not in ("title", "description")
            }
        return {key: inlined(each) for key, each in node.items()}

    return dict(inlined(top))


def result(text: str, data: object = None, *, failed: bool = False) -> Json:
    structured = {} if data is None else {"structuredContent": msgspec.to_builtins(data)}
    return {"content": [{"type": "text", "text": text}], **structured, "isError": failed}


class Task:
    """One call of one of our tools. `run` blocks, and any other thread may `cancel` it."""

    def __init__(self, workspace: Workspace, on_progress: Callable[[int, str], None]) -> None:
        self._workspace = workspace
        self._on_progress = on_progress
        self._client: Client | None = None
        self._steps = itertools.count(1)
        self._step = "Working"
        self._telling = threading.Lock()
        self._over = threading.Event()
        self.cancelled = False

    def run(self, name: str, arguments: object) -> Json:
        tool = TOOLS[name]
        try:
            # Not strict, since small models quote their numbers and flags.
            given = msgspec.convert({} if arguments is None else arguments, tool.arguments, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            return result(f"The arguments of {name} are not valid: {error}", failed=True)
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            return result(*self._answer(name, given))
        except Exception as error:
            if not isinstance(error, RaebyesError | OSError):
                log.exception("%s failed", name)
            if tool.result is not Report:
                return result(f"RAEBYES could not do that: {error}", failed=True)
            report = Report(verdict="unverified", summary=str(error))
            return result(f"RAEBYES could not answer, so this is unverified: {error}", report, failed=True)
        finally:
            with self._telling:
                self._over.set()

    def cancel(self) -> None:
        self.cancelled = True
        if self._client:
            self._client.interrupt()

    def _answer(self, name: str, given: object) -> Answer:
        def ask(client: Client) -> Answer:
            client.request("mcp-stir", tool=name)
            return TOOLS[name].run(client, given)

        self._client = self._workspace.client(self._tell)
        if self.cancelled:
            self._client.interrupt()
        return self._workspace.using(self._client, ask)

    def _beat(self) -> None:
        while not self._over.wait(HEARTBEAT):
            self._tell(self._step)

    def _tell(self, step: str) -> None:
        # The client may have gone, or stopped waiting, a moment ago.
        with self._telling, suppress(OSError, RuntimeError):
            self._step = step
            if not (self.cancelled or self._over.is_set()):
                self._on_progress(next(self._steps), step)
