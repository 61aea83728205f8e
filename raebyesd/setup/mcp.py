"""`raebyes-mcp` among a client's MCP servers."""

from __future__ import annotations

import json
from collections.abc import Collection

from raebyes_adapters import jsonfile, splice
from raebyesd.setup.draft import Draft

CURSOR = ".cursor/mcp.json"

_KEYS = ("mcpServers", "raebyes")
# The server serves the repository that it starts in, and neither client promises a folder.
_START = 'cd "$0" && exec raebyes-mcp'


def add(draft: Draft, clients: Collection[str]) -> None:
    if "cursor" in clients:
        draft.edit(CURSOR, _with_server)
    if "windsurf" in clients:
        draft.notes.append(
            'Windsurf has no MCP config for a project. For our tools, add this under "mcpServers" in '
            f'~/.codeium/windsurf/mcp_config.json:\n    "raebyes": {json.dumps(_server(str(draft.root)))}'
        )


def remove(draft: Draft) -> None:
    draft.edit(CURSOR, _without_server)


def _server(folder: str = "${workspaceFolder}") -> dict[str, object]:
    return {"command": "sh", "args": ["-c", _START, folder]}


def _with_server(current: bytes | None) -> bytes | None:
    servers = jsonfile.load(CURSOR, current, comments=True).get(_KEYS[0], {})
    if not isinstance(servers, dict):
        raise ValueError(f'{CURSOR}: "{_KEYS[0]}" has a value of the wrong type')
    # A proxy that the person has set up lists our tools too.
    if _KEYS[1] in servers or "raebyes-mcp" in json.dumps(servers):
        return current
    return splice.put(current, _KEYS, _server())


def _without_server(current: bytes | None) -> bytes | None:
    ours = jsonfile.at(jsonfile.as_loaded(current), *_KEYS, "args") == _server()["args"]
    return splice.drop(current, _KEYS) if current and ours else current
