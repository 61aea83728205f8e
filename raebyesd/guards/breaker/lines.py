"""What the breaker needs to know of a call: whether it only looks, and whether it waits."""

from __future__ import annotations

import os.path
import re

from raebyes_adapters.model import Event
from raebyesd.checks.runners.python.launchers import MANAGERS
from raebyesd.turns import shell
from raebyesd.turns.shell import Argv

_WAYS_OUT = {"concede", "hubs", "log", "replay", "slice", "status", "verify-turn"}
_OUR_TOOLS = re.compile(r"raebyes[_-]+(concede|status|verify[_-]turn)$")
_WAITS = {"sleep", "wait", "watch"}

# Each program that only looks, with the arguments that would make it write or run something.
_LOOKERS = {
    **dict.fromkeys(["cat", "head", "tail", "nl", "tac", "cut", "tr", "wc", "od", "column", "jq"], ""),
    **dict.fromkeys(["grep", "egrep", "fgrep", "diff", "cmp", "ls", "stat", "du", "which"], ""),
    **dict.fromkeys(["cd", "pwd", "echo", "printf", "true", "sleep", "basename", "dirname", "realpath"], ""),
    "find": r"-(delete|exec|ok|fprint|fls).*",
    "rg": r"--(pre|hostname-bin)(=.*)?",
    "sort": r"-\w*o.*|--(o|compress).*",
    "tree": r"-\w*[oR].*",
    "git": r"--(output|ext-diff|open-files).*|-O.*",
}
_GIT_LOOKS = {"status", "diff", "log", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse"}
_ADDRESS = r"(\d+|\$|\+\d+|/[^/]*/)"
_SED_PRINTS = re.compile(rf"(\s*({_ADDRESS}(,{_ADDRESS})?)?[pq=](;|$))+")


def is_way_out(event: Event) -> bool:
    """It asks RAEBYES itself how things stand, or concedes."""
    if event.kind != "shell" and event.after != "shell":
        return bool(_OUR_TOOLS.search(event.tool))
    return only_looks(event.text) and any(_is_way_out(each.argv) for each in shell.commands(event.text))


def only_looks(line: str) -> bool:
    """Whatever is not plainly read-only is taken to write."""
    return shell.is_plain(line) and all(looks(each.argv) for each in shell.commands(line))


def looks(argv: Argv) -> bool:
    if not argv or _is_way_out(argv):
        return bool(argv)
    program, rest = argv[0], argv[1:]
    if program == "sed":
        scripts = [word for word in rest if word not in ("-n", "-E")]
        options = any(word.startswith("-") for word in scripts)
        return bool(scripts and not options and _SED_PRINTS.fullmatch(scripts[0]))
    if program not in _LOOKERS or (program == "git" and _git_command(rest) not in _GIT_LOOKS):
        return False
    return not any(word and re.fullmatch(_LOOKERS[program], word) for word in rest)


def waits(line: str) -> bool:
    return any(os.path.basename(argv[0]) in _WAITS for argv in shell.might_run(line))


def _is_way_out(argv: Argv) -> bool:
    if len(argv) > 2 and argv[0] in MANAGERS and argv[1] == "run":
        argv = argv[2:]
    return bool(argv) and shell.subcommand(argv) in _WAYS_OUT


def _git_command(words: Argv) -> str:
    while words and words[0] in ("--no-pager", "-C"):
        words = words[2 if words[0] == "-C" else 1 :]
    return words[0] if words else ""
