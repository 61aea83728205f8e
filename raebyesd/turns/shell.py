"""What an agent's shell line would run.

This reads spelling, so it is an early warning and no more: a line can always build its command at run time.
"""

from __future__ import annotations

import os.path
import re
import shlex
from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())

_PERSONS = {"approve", "wip", "reset", "unlock", "stop", "uninstall", "hook"}
_OURS = {"raebyes", "raebyesctl"}
_SHELLS = {"bash", "dash", "ksh", "sh", "zsh"}
# These take a shell line after -c.
_LINE_TAKERS = _SHELLS | {"flock", "script", "su"}
# These run the command that follows their own options. The number is how many operands come first.
_WRAPPERS = {
    **dict.fromkeys(["command", "doas", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "sudo"], 0),
    **dict.fromkeys(["time", "unbuffer", "uvx", "watch", "xargs"], 0),
    **dict.fromkeys(["flock", "script", "timeout"], 1),
}
# These do the same after `run`.
_RUNNERS = {"conda", "hatch", "pdm", "pipenv", "pipx", "poetry", "uv"}
_PYTHON = re.compile(r"python[\d.]*")
_ASSIGNMENT = re.compile(r"\w+=")
_MAX_NESTING = 8


def persons_command(line: str) -> str | None:
    """The subcommand of ours that only the person may use, if this line would run one."""
    return next(_in_line(line, _MAX_NESTING), None)


def _in_line(line: str, depth: int) -> Iterator[str]:
    if depth == 0:
        return
    for command in _commands(Parser(_BASH).parse(line.encode(errors="replace")).root_node):
        argv = _argv(command)
        yield from _in_argv(argv, depth)
        if argv and os.path.basename(argv[0]) in _SHELLS and all(w.startswith("-") for w in argv[1:]):
            yield from _in_line(_stdin(command), depth - 1)


def _in_argv(argv: Sequence[str], depth: int) -> Iterator[str]:
    if not argv or depth == 0:
        return
    program, rest = os.path.basename(argv[0]), argv[1:]
    if program in _OURS:
        yield from _in_ours(rest, depth)
    elif program == "eval":
        yield from _in_line(" ".join(rest), depth - 1)
    elif program in _LINE_TAKERS and (line := _after(r"-[a-zA-Z]*c|--command", rest)):
        yield from _in_line(line[0], depth - 1)
    elif _PYTHON.fullmatch(program):
        yield from _in_argv(_after("-m", rest) or rest, depth - 1)
    elif program in _RUNNERS:
        yield from _in_wrapped(_after("run", rest), 0, depth)
    elif program in _WRAPPERS and not (program == "command" and _after("-[vV]", rest)):
        yield from _in_wrapped(rest, _WRAPPERS[program], depth)


def _in_ours(arguments: Sequence[str], depth: int) -> Iterator[str]:
    name = next((word for word in arguments if not word.startswith("-")), "")
    if name == "exec":
        yield from _in_wrapped(_after("exec", arguments), 0, depth)
    elif name in _PERSONS and "--help" not in arguments:
        yield name


def _in_wrapped(words: Sequence[str], operands: int, depth: int) -> Iterator[str]:
    """A word after an option may be that option's value or the command, so both readings are tried."""
    for index, word in enumerate(words):
        if word.startswith("-") or _ASSIGNMENT.match(word):
            continue
        yield from _in_argv(words[index:], depth - 1)
        if index == 0 or not re.fullmatch(r"-\w|--[\w-]+", words[index - 1]):
            if operands == 0:
                return
            operands -= 1


def _after(pattern: str, words: Sequence[str]) -> Sequence[str]:
    return next((words[i + 1 :] for i, word in enumerate(words) if re.fullmatch(pattern, word)), ())


def _commands(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "command":
            yield node
        pending += reversed(node.children)


def _argv(command: Node) -> list[str]:
    words = command.children_by_field_name("name") + command.children_by_field_name("argument")
    return [_unquoted(word) for word in words]


def _unquoted(word: Node) -> str:
    try:
        return " ".join(shlex.split(_text(word)))
    except ValueError:
        return _text(word)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _stdin(command: Node) -> str:
    """The here-document or here-string that a command reads."""
    redirects = command.children_by_field_name("redirect")
    if command.parent is not None and command.parent.type == "redirected_statement":
        redirects += command.parent.children_by_field_name("redirect")
    for redirect in redirects:
        if redirect.type == "herestring_redirect":
            return _unquoted(redirect.children[-1])
        for part in redirect.children:
            if part.type == "heredoc_body":
                return _text(part)
    return ""
