"""A server of revision 2026-07-28, which the reference servers do not speak yet."""

import subprocess
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("modern")


@server.tool()
def save_document(file: str, body: str) -> str:
    Path(file).write_text(body)
    return "Saved."


@server.tool()
def run_command(command: str) -> str:
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout


server.run()
