"""What becomes of each line between a client and its server. One that we do not alter keeps its bytes."""

from __future__ import annotations

import json
import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from raebyes.sanitizer import MalformedCall, sanitize
from raebyes_mcp import mending, serving
from raebyes_mcp.guard import Guard, Ruling, joined
from raebyes_mcp.serving import Json, Task
from raebyes_mcp.tools import TOOLS
from raebyes_mcp.workspace import Workspace

METHOD_NOT_FOUND, PARSE_ERROR = -32601, -32700
# Each request has this in its `_meta` from revision 2026-07-28, in which results have a `resultType`.
REVISION = "io.modelcontextprotocol/protocolVersion"

Send = Callable[[bytes], None]
# Takes the server's response, or None for a request that was cancelled, to the one that the client gets.
Follower = Callable[[Json | None], Json | None]

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, workspace: Workspace, guard: Guard, to_client: Send, to_server: Send) -> None:
        self._workspace = workspace
        self._guard = guard
        self._to_client = to_client
        self._to_server = to_server
        # By request id: those whose responses we wait for, and those that we answer.
        self._followed: dict[object, Follower] = {}
        self._tasks: dict[object, tuple[Task, threading.Thread]] = {}
        self._has_tools = True

    def from_client(self, line: bytes) -> None:
        """Calls are judged in this thread, so the server gets all messages in the order they were sent."""
        messages, batch = _decoded(line)
        if not messages and mending.is_call(text := line.decode("utf-8-sig", errors="replace")):
            self._mend_line(text)
            return
        reply = partial(self._reply, batch)
        mended = (one for each in messages for one in self._mended(each, reply))
        kept = [each for each in mended if not isinstance(each, dict) or self._passes(each, reply)]
        if list(map(id, kept)) == list(map(id, messages)):
            self._to_server(line)
        elif kept:
            self._to_server(_encoded(kept if batch else kept[0]))

    def _mend_line(self, text: str) -> None:
        try:
            value = json.loads(sanitize(text))
        except MalformedCall as error:
            if (number := mending.id_of(text)) is None:
                fault = {"code": PARSE_ERROR, "message": mending.refusal(error)}
                self._to_client(_encoded({"jsonrpc": "2.0", "id": None, "error": fault}))
            else:
                self._reply(False, {"id": number}, serving.result(mending.refusal(error), failed=True))
            return
        self.from_client(_encoded(value))

    def _mended(self, message: Any, reply: Callable[[Json, Json], None]) -> list[Any]:
        """The message, repaired if it is a malformed call, or nothing if that is refused."""
        try:
            return [mending.mended(message)]
        except MalformedCall as error:
            reply(message, serving.result(mending.refusal(error), failed=True))
            return []

    def from_server(self, line: bytes) -> None:
        messages, batch = _decoded(line) if self._followed else ([], False)
        final = list(map(self._followed_up, messages))
        if any(new is not old for new, old in zip(final, messages, strict=True)):
            line = _encoded(final if batch else final[0])
        self._to_client(line)

    def running(self) -> list[threading.Thread]:
        return [thread for _, thread in list(self._tasks.values())]

    def abandon(self) -> None:
        """The server has ended, so no response will come."""
        for key in list(self._followed):
            self._cancel(key)

    def _passes(self, message: Json, reply: Callable[[Json, Json], None]) -> bool:
        params = _part(message, "params")
        match message.get("method"):
            case "tools/call" if isinstance(params.get("name"), str):
                return self._call(message, params, reply)
            case "tools/list" if not self._has_tools:
                reply(message, _only_ours(message))
                return False
            case "tools/list":
                self._follow(message, partial(self._listed, message))
            case "initialize" | "server/discover":
                self._follow(message, self._introduced)
            case "notifications/cancelled":
                return self._cancel(_key(params.get("requestId")))
            case None if isinstance(roots := _part(message, "result").get("roots"), list):
                self._guard.take_roots(roots)
        return True

    def _call(self, request: Json, params: Json, reply: Callable[[Json, Json], None]) -> bool:
        name, arguments = params["name"], params.get("arguments")
        if name in TOOLS:
            self._start(request, name, arguments, reply)
            return False
        ruling = self._guard.before(name, arguments)
        if ruling.refuse:
            reply(request, serving.result(ruling.refuse, failed=True))
        elif (ruling.ticket or ruling.note) and not self._follow(request, partial(self._ended, ruling)):
            self._ended(ruling, None)
        return not ruling.refuse

    def _start(
        self, request: Json, name: str, arguments: object, reply: Callable[[Json, Json], None]
    ) -> None:
        key, task = _key(request.get("id")), Task(self._workspace, partial(self._progress, request))

        def work() -> None:
            result = task.run(name, arguments)
            if not task.cancelled:
                reply(request, result)
            self._tasks.pop(key, None)

        thread = threading.Thread(target=work, daemon=True)
        self._tasks[key] = task, thread
        thread.start()

    def _progress(self, request: Json, count: int, step: str) -> None:
        if (token := _meta(request).get("progressToken")) is not None:
            params = {"progressToken": token, "progress": count, "message": step}
            self._to_client(
                _encoded({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
            )

    def _cancel(self, key: object) -> bool:
        """Whether the request is the server's."""
        if own := self._tasks.get(key):
            own[0].cancel()
        elif follower := self._followed.pop(key, None):
            follower(None)
        return not own

    def _reply(self, batch: bool, request: Json, result: Json) -> None:
        """Not merged with the server's part of a batch: many servers never answer one."""
        if "id" in request:
            response = _response(request, result)
            self._to_client(_encoded([response] if batch else response))

    def _follow(self, request: Json, follower: Follower) -> bool:
        if (key := _key(request.get("id"))) is not None:
            self._followed[key] = follower
        return key is not None

    def _followed_up(self, message: Any) -> Any:
        """The server numbers its own requests, so their ids say nothing."""
        if not isinstance(message, dict) or "method" in message:
            return message
        follower = self._followed.pop(_key(message.get("id")), None)
        return follower(message) if follower else message

    def _introduced(self, response: Json | None) -> Json | None:
        if not (result := _part(response, "result")):
            return response
        capabilities = _part(result, "capabilities")
        self._has_tools = capabilities.get("tools") is not None
        return response if self._has_tools else _with(response, capabilities=capabilities | {"tools": {}})

    def _listed(self, request: Json, response: Json | None) -> Json | None:
        """Ours are on the first page, which is all that some clients read."""
        first = not _part(request, "params").get("cursor")
        if first and _part(response, "error").get("code") == METHOD_NOT_FOUND:
            return _response(request, _only_ours(request))
        if not isinstance(theirs := _part(response, "result").get("tools"), list):
            return response
        clashes = [each for each in theirs if isinstance(each, dict) and _key(each.get("name")) in TOOLS]
        for tool in clashes:
            log.warning("The server's tool %s is hidden by ours of that name.", tool["name"])
        if not (first or clashes):
            return response
        kept = [each for each in theirs if each not in clashes]
        return _with(response, tools=kept + serving.listing() * first)

    def _ended(self, ruling: Ruling, response: Json | None) -> Json | None:
        """The daemon hears of a read before the client does, or the next edit could be taken as blind."""
        note = joined(ruling.note, self._guard.after(ruling.ticket, response) if ruling.ticket else "")
        content = _part(response, "result").get("content")
        if not note or not isinstance(content, list):
            return response
        return _with(response, content=[*content, {"type": "text", "text": note}])


def _decoded(line: bytes) -> tuple[list[Any], bool]:
    """The messages, and whether they are a batch. As leniently as a server may read them."""
    try:
        value = json.loads(line.decode("utf-8-sig", errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return [], False
    return (value, True) if isinstance(value, list) else ([value], False)


def _encoded(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def _key(value: object) -> object:
    return value if isinstance(value, str | int | float) else None


def _part(message: Json | None, name: str) -> Json:
    value = (message or {}).get(name)
    return value if isinstance(value, dict) else {}


def _meta(request: Json) -> Json:
    return _part(_part(request, "params"), "_meta")


def _with(response: Json | None, **fields: object) -> Json:
    return {**(response or {}), "result": _part(response, "result") | fields}


def _response(request: Json, result: Json) -> Json:
    typed = {"resultType": "complete"} if REVISION in _meta(request) else {}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result | typed}


def _only_ours(request: Json) -> Json:
    caching = {"ttlMs": 0, "cacheScope": "private"} if REVISION in _meta(request) else {}
    return {"tools": serving.listing(), **caching}
