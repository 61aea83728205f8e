"""The protocol for agents, and the line that points each client's instruction file at it."""

from __future__ import annotations

import codecs
import os.path
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from raebyes_adapters import ADAPTERS
from raebyesd.setup import lines
from raebyesd.setup.draft import Draft

PROTOCOL = ".agent/rules/raebyes-cortex.md"
FILES = tuple(dict.fromkeys(adapter.instructions for adapter in ADAPTERS.values()))

# Claude Code and Gemini CLI import what follows an @, and other clients read the sentence.
_POINTER = f"Read and follow @{PROTOCOL} before you change code.".encode()
# These clients read the other file only while they have none of their own, so starting one would hide it.
_STAND_INS = {"claude-code": "AGENTS.md", "opencode": "CLAUDE.md"}


def add(draft: Draft, clients: Iterable[str]) -> None:
    draft.edit(PROTOCOL, lambda current: _protocol() if current is None else current)
    for client in clients:
        path = ADAPTERS[client].instructions
        if not os.path.lexists(draft.root / path) and (draft.root / _STAND_INS.get(client, path)).is_file():
            path = _STAND_INS[client]
        draft.edit(path, partial(_pointing, path))


def remove(draft: Draft) -> None:
    for path in FILES:
        draft.edit(path, _unpointed)
    draft.edit(PROTOCOL, lambda text: None if text and text.split() == _protocol().split() else text)


def _protocol() -> bytes:
    return Path(__file__).with_name("protocol.md").read_bytes()


def _pointing(path: str, current: bytes | None) -> bytes:
    if current is None:
        return _POINTER + b"\n"
    if current.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError(f"{path} is UTF-16, and clients read it as UTF-8")
    return current if PROTOCOL.encode() in current else lines.inserted(current, _paragraph(current))


def _unpointed(current: bytes | None) -> bytes | None:
    if current is None or current.rstrip(b"\r\n") == _POINTER:
        return None
    if (bare := lines.without(current, _paragraph(current))) != current:
        return bare
    return lines.without(current, _POINTER)


def _paragraph(text: bytes) -> bytes:
    return lines.newline(text) + _POINTER
