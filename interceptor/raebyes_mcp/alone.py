"""Our tools with no other server. The mcp package speaks every revision of the protocol."""

from __future__ import annotations

import asyncio
import os
import signal
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

import raebyes
from raebyes_mcp import serving
from raebyes_mcp.tools import TOOLS
from raebyes_mcp.workspace import Workspace

INSTRUCTIONS = (
    "RAEBYES supervises this repository. Call raebyes_verify_turn before you say that a task is done, and "
    "raebyes_concede if you cannot do it honestly."
)

Context = ServerRequestContext[Any]


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    workspace = Workspace()
    workspace.warm_up()
    asyncio.run(_serve(workspace))


async def _serve(workspace: Workspace) -> None:
    async def list_tools(_: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": serving.listing()})

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        return types.CallToolResult.model_validate(await _call(workspace, context, params))

    server: Server[Any] = Server(
        "raebyes",
        version=raebyes.__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
    # A cancelled call's thread may still be waiting for a daemon to start.
    os._exit(0)


async def _call(workspace: Workspace, context: Context, params: types.CallToolRequestParams) -> serving.Json:
    if params.name not in TOOLS:
        raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name!r}.")
    loop = asyncio.get_running_loop()

    def progress(count: int, step: str) -> None:
        asyncio.run_coroutine_threadsafe(context.session.report_progress(count, message=step), loop)

    task = serving.Task(workspace, progress)
    try:
        return await asyncio.to_thread(task.run, params.name, params.arguments)
    finally:
        task.cancel()
