"""The `raebyes` command. Every hook imports this module, so Typer loads only when it is needed."""

import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if len(arguments) == 2 and arguments[0] == "hook" and not arguments[1].startswith("-"):
        from raebyesctl.relay import relay

        # The relay has flushed its reply, and taking the interpreter down would be a tenth of its time.
        os._exit(relay(arguments[1], sys.stdin.buffer.read()))
    import gc

    # A command is mostly imports, which make many objects and no garbage.
    gc.set_threshold(50_000)
    from raebyesctl.everyday import usual_form
    from raebyesctl.failures import exit_code

    if command := usual_form(arguments):
        os._exit(exit_code(command, "--json" in arguments and "--" not in arguments))
    from raebyesctl.cli import run

    code = run(arguments)
    gc.freeze()  # spares the last collection
    sys.exit(code)


def daemon_main() -> None:
    from raebyesctl.cli import run

    arguments = sys.argv[1:]
    sys.exit(run(arguments if arguments == ["--version"] else ["spawn", "--foreground", *arguments]))
