"""What an agent's shell line would run.

This reads spelling, so it is an early warning and no more: a line can always build its command at run time.
"""

from __future__ import annotations

import os.path
import re
import shlex
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())

_PERSONS = {"approve", "wip", "reset", "unlock", "stop", "uninstall", "hook", "decline", "quarantine restore"}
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
_DEFINITIONS = {"variable_assignment", "declaration_command", "function_definition"}
_PYTHON = re.compile(r"python[\d.]*")
_ASSIGNMENT = re.compile(r"\w+=")
# Each option of a wrapper forks the reading, so a long line of them needs a bound.
_MOST_READINGS = 256
LONGEST_LINE = 1 << 20  # characters
MOST_NODES = 30_000  # of its syntax tree, in which a here-document is one
MOST_WORK = 500_000  # characters of words, over every reading of every command
_SHORT = 200

Argv = Sequence[str]


class Command(NamedTuple):
    argv: Argv
    stdin: str
    # The files of its redirections, and whether one of them takes its standard output.
    inputs: Sequence[str]
    outputs: Sequence[str]
    diverted: bool


@lru_cache(maxsize=4)
def is_past_limits(line: str) -> bool:
    """Such a line has no commands here, so it must be refused."""
    if len(line) <= _SHORT:
        return False
    if len(line) > LONGEST_LINE or _parse(line).descendant_count > MOST_NODES:
        return True
    words = (word for command in _commands(line) for argv in readings(command) for word in argv)
    return any(work > MOST_WORK for work in accumulate(len(word) + 10 for word in words))


def persons_command(line: str) -> str | None:
    """The subcommand of ours that only the person may use, if this line would run one."""
    for argv in might_run(line):
        name = subcommand(argv)
        name += " restore" if name == "quarantine" and "restore" in argv else ""
        if name in _PERSONS and "--help" not in argv:
            return name
    return None


def might_run(line: str) -> Iterator[Argv]:
    for command in commands(line):
        yield from readings(command)


def is_plain(line: str) -> bool:
    """Whether it does nothing but run its commands: no redirection to a file, variable or function."""
    if is_past_limits(line):
        return False
    root = _parse(line)
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type in _DEFINITIONS or (_is_output(node) and _target(node) != os.devnull):
            return False
        pending += node.children
    return not root.has_error


def readings(command: Command) -> Iterator[Argv]:
    """A command, then each one that it may run in turn, the nearest first."""
    return islice(_readings(command), _MOST_READINGS)


def _readings(command: Command) -> Iterator[Argv]:
    pending = deque(_run_by(command))
    while pending:
        if argv := pending.popleft():
            yield argv
            pending += islice(_inner(argv), _MOST_READINGS)


def _run_by(command: Command) -> Iterator[Argv]:
    yield (argv := command.argv)
    if argv and os.path.basename(argv[0]) in _SHELLS and all(word.startswith("-") for word in argv[1:]):
        yield from (each.argv for each in _commands(command.stdin))


def subcommand(argv: Argv) -> str:
    """Empty unless the program is ours."""
    if os.path.basename(argv[0]) not in _OURS:
        return ""
    return next((word for word in argv[1:] if not word.startswith("-")), "")


def _inner(argv: Argv) -> Iterator[Argv]:
    program, rest = os.path.basename(argv[0]), argv[1:]
    if subcommand(argv) == "exec":
        yield from _wrapped(_after("exec", rest), 0)
    elif program == "eval":
        yield from _in_line(" ".join(rest))
    elif program in _LINE_TAKERS and (line := _after(r"-[a-zA-Z]*c|--command", rest)):
        yield from _in_line(line[0])
    elif _PYTHON.fullmatch(program):
        yield _after("-m", rest) or rest
    elif program in _RUNNERS:
        yield from _wrapped(_after("run", rest), 0)
    elif program in _WRAPPERS and not (program == "command" and _after("-[vV]", rest)):
        yield from _wrapped(rest, _WRAPPERS[program])


def _in_line(line: str) -> Iterator[Argv]:
    for command in _commands(line):
        yield from _run_by(command)


def _wrapped(words: Argv, operands: int) -> Iterator[Argv]:
    """A word after an option may be that option's value or the command, so both readings are tried."""
    for index, word in enumerate(words):
        if word.startswith("-") or _ASSIGNMENT.match(word):
            continue
        yield words[index:]
        if index == 0 or not re.fullmatch(r"-\w|--[\w-]+", words[index - 1]):
            if operands == 0:
                return
            operands -= 1


def _after(pattern: str, words: Argv) -> Argv:
    return next((words[i + 1 :] for i, word in enumerate(words) if re.fullmatch(pattern, word)), ())


def _parse(line: str) -> Node:
    return Parser(_BASH).parse(line.encode(errors="replace")).root_node


def commands(line: str) -> Iterator[Command]:
    """In the order in which they are written, those inside substitutions too."""
    return iter(()) if is_past_limits(line) else _commands(line)


def _commands(line: str) -> Iterator[Command]:
    # The grammar hangs the redirections of a list's last command on the whole list, so they are handed down.
    pending: list[tuple[Node, list[Node]]] = [(_parse(line), [])]
    while pending:
        node, outer = pending.pop()
        redirects = node.children_by_field_name("redirect") + outer
        if node.type == "command":
            yield _command(node, redirects)
        heir = node.children[-1] if node.type in ("list", "pipeline") else node.child_by_field_name("body")
        pending += [(child, redirects if child == heir else []) for child in reversed(node.children)]


def _command(node: Node, redirects: list[Node]) -> Command:
    # What follows a here-document's marker hangs on that redirection.
    files = redirects + [inner for each in redirects for inner in each.children_by_field_name("redirect")]
    outputs = list(filter(_is_output, files))
    return Command(
        argv=_argv(node, redirects),
        stdin=_stdin(redirects),
        inputs=[_target(each) for each in files if _operator(each) == "<"],
        outputs=list(map(_target, outputs)),
        diverted=any(not _text(each).startswith("2") for each in outputs),
    )


def _argv(command: Node, redirects: list[Node]) -> list[str]:
    words = command.children_by_field_name("name") + command.children_by_field_name("argument")
    # The grammar gives a redirection every word that follows it, though only the first is its file.
    for redirect in redirects:
        words += redirect.children_by_field_name("destination")[1:]
    return [_unquoted(word) for word in words]


def _operator(node: Node) -> str:
    if node.type != "file_redirect":
        return ""
    return next((each.type for each in node.children if not each.is_named), "")


def _target(redirect: Node) -> str:
    return next(map(_unquoted, redirect.children_by_field_name("destination")), "")


def _is_output(node: Node) -> bool:
    """A redirection to a file, as against one to another descriptor."""
    operator = _operator(node)
    return ">" in operator and not (operator.startswith(">&") and re.fullmatch(r"\d*-?", _target(node)))


def _unquoted(word: Node) -> str:
    try:
        return " ".join(shlex.split(_text(word)))
    except ValueError:
        return _text(word)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _stdin(redirects: list[Node]) -> str:
    """The here-document or here-string that a command reads."""
    for redirect in redirects:
        if redirect.type == "herestring_redirect":
            return _unquoted(redirect.children[-1])
        for part in redirect.children:
            if part.type == "heredoc_body":
                return _text(part)
    return ""
