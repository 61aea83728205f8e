"""The `raebyes-mcp` command: our tools over stdio, alone or beside those of a server that it guards."""

import logging
import sys

import raebyes

USAGE = """\
usage: raebyes-mcp [-- SERVER ARG...]

MCP over stdio, for the repository that it starts in. Alone, it serves RAEBYES's tools. With a server's
command, it also relays that server, and judges its edits and shell commands first."""


def main() -> None:
    logging.basicConfig(format="raebyes-mcp: %(message)s")
    match sys.argv[1:]:
        case []:
            from raebyes_mcp.alone import serve

            serve()
        case ["--", *server] if server:
            from raebyes_mcp.pumps import proxy

            proxy(server)
        case ["--version"]:
            print(f"raebyes {raebyes.__version__}")
        case ["-h" | "--help"]:
            print(USAGE)
        case _:
            sys.exit(USAGE)
