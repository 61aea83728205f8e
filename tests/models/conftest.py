import contextlib

import pytest

from canned_server import CannedServer
from raebyes_agent.models import connect
from raebyes_agent.models.model import Message, Tool


def tool(name, required, *optional):
    properties = {each: {"type": "string"} for each in (*required, *optional)}
    return Tool(name, f"Does {name}.", {"type": "object", "properties": properties, "required": required})


TOOLS = [
    tool("print_tree", [], "path", "depth"),
    tool("open_file", ["path"], "line_start"),
    tool("apply_patch", ["patch"]),
]


@pytest.fixture
def tools():
    return TOOLS


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda *answers, probes=None: stack.enter_context(CannedServer(*answers, probes=probes))


@pytest.fixture
def ask(serve):
    """One completion against a server with these answers. `ask.server` is that server."""

    def run(*answers, probes=None, messages=None, tools=TOOLS, on_delta=None, **options):
        run.server = serve(*answers, probes=probes)
        model = connect(run.server.url, None if probes else "gpt-oss-20b", **options)
        return model.complete(messages or [Message("user", "Fix it.")], tools, on_delta=on_delta)

    return run
