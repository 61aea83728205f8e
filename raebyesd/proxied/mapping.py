"""The conf's `[[mcp_tool]]`."""

from __future__ import annotations

from typing import Literal

import msgspec


class McpTool(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a server's tool does. Past `kind`, each field is the name of one of the tool's arguments."""

    name: str
    kind: Literal["read", "write", "edit", "move", "delete", "shell", "other"]
    path: str = "path"
    content: str = "content"
    old: str = "old"
    new: str = "new"
    to: str = "to"
    command: str = "command"
    cwd: str = "cwd"
