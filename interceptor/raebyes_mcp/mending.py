"""Malformed tool calls. The SDK's sanitizer repairs one or refuses it, and no server gets to guess."""

from __future__ import annotations

import json
import re
from typing import Any

from raebyes.sanitizer import MalformedCall, sanitize, tool_name
from raebyes_mcp.serving import Json

_CALL = re.compile(r"""method["']?\s*:\s*["']tools\\?/call["']""")
_ID = re.compile(r"""[{,]\s*["']?id["']?\s*:\s*(0|-?[1-9][0-9]{0,30}|"[^"\\\x00-\x1f]*")\s*,""")


def is_call(text: str) -> bool:
    """Of a line that is not JSON."""
    return bool(_CALL.search(text))


def id_of(text: str) -> object:
    """Of a call that is not JSON. Only one before the parameters is sure to be the request's own."""
    found = _ID.search(text.partition("params")[0])
    return json.loads(found[1]) if found else None


def refusal(error: MalformedCall) -> str:
    return f"RAEBYES refused this call, and nothing was done. {error}"


def mended(message: Any) -> Any:
    """The same object, unless it is a call whose name has a marker or whose arguments are a text."""
    if not isinstance(message, dict) or message.get("method") != "tools/call":
        return message
    params = message.get("params")
    if not isinstance(params, dict) or not isinstance(name := params.get("name"), str):
        return message
    repairs: Json = {} if tool_name(name) == name else {"name": tool_name(name)}
    if isinstance(arguments := params.get("arguments"), str):
        repairs["arguments"] = json.loads(sanitize(arguments)) if arguments.strip() else {}
    return message | {"params": params | repairs} if repairs else message
