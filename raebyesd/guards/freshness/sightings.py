"""The files that a shell line showed to the agent, or wrote by name.

This reads spelling. In doubt a file counts as seen: a needless denial costs more than a missed one.
"""

from __future__ import annotations

import glob
import os.path
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from raebyesd.turns import shell
from raebyesd.turns.shell import Argv

MOST_NAMES = 200
MOST_FOLDERS = 8
TICK = 0.02  # seconds by which the file system's clock may lag

_SILENT_SEARCH = r"-[a-zA-Z]*[qlc][a-zA-Z]*|--(quiet|silent|count|files(-with(out)?-match(es)?)?)"
# Each program that prints its files, with the options under which it does not.
_SHOWERS = {
    **dict.fromkeys(["cat", "head", "tail", "nl", "tac", "less", "more", "bat", "batcat", "pr"], ""),
    **dict.fromkeys(["awk", "gawk", "cut", "sort", "diff", "jq", "yq", "od", "xxd", "hexdump"], ""),
    **dict.fromkeys(["grep", "egrep", "fgrep", "rg", "ag", "ack"], _SILENT_SEARCH),
    **dict.fromkeys(["sed", "perl"], r"-[a-z]*i.*|--in-place.*"),
    "git": r"--(stat|numstat|name-only|name-status|quiet)",
}
_GIT_SHOWS = {"diff", "blame", "grep"}
# A path inside a script, a here-document or a redirection.
_PATH = re.compile(r"[\w./@+-]+")


def seen_in(line: str, cwd: str, began: float) -> set[str]:
    """Absolute paths. `began` is when the line began to run."""
    folders, seen, words = [cwd], set[str](), list[str]()
    for command in islice(shell.commands(line), MOST_NAMES):
        for argv in shell.readings(command):
            words += argv[1:]
            if argv[0] in ("cd", "pushd") and len(argv) > 1:
                folders = _entered(argv[-1], folders)
            elif _shows(argv) and not command.diverted:
                seen.update(_files([*argv[1:], *command.inputs], folders))
        words += command.outputs
    words += (word for word in _PATH.findall(line) if "." in word or "/" in word)
    return seen | {path for path in _files(words, folders) if _changed_since(path, began)}


def _shows(argv: Argv) -> bool:
    program, rest = os.path.basename(argv[0]), argv[1:]
    if program not in _SHOWERS or (program == "git" and _GIT_SHOWS.isdisjoint(rest)):
        return False
    return not any(word and re.fullmatch(_SHOWERS[program], word) for word in rest)


def _entered(name: str, folders: list[str]) -> list[str]:
    """The latest first. A `cd` in a subshell does not last, so the earlier folders stay candidates."""
    places = (os.path.join(folder, os.path.expanduser(name)) for folder in folders)
    return [*islice(filter(os.path.isdir, places), 1), *folders][:MOST_FOLDERS]


def _files(words: Iterable[str], folders: list[str]) -> Iterator[str]:
    names = (word for word in dict.fromkeys(words) if word and not re.search(r"^-|[\0\n]", word))
    found = (path for name in islice(names, MOST_NAMES) for path in _named(name, folders))
    return islice(found, MOST_NAMES)


def _named(name: str, folders: list[str]) -> list[str]:
    name = os.path.expanduser(re.sub(r"^\$(PWD|\{PWD\}|\(pwd\))/", "", name))
    for folder in folders:
        if os.path.isfile(path := os.path.join(folder, name)):
            return [path]
        # A pattern such as sed's `/*/` would otherwise walk the whole disk.
        if re.search(r"[*?\[]", name) and not os.path.isabs(name) and ".." not in name:
            matches = (os.path.join(folder, each) for each in glob.iglob(name, root_dir=folder))
            if files := list(filter(os.path.isfile, islice(matches, MOST_NAMES))):
                return files
    return []


def _changed_since(path: str, began: float) -> bool:
    with suppress(OSError):
        return os.stat(path).st_ctime >= began - TICK
    return False
