"""Reads a package's scripts, far enough to see which test runners they start."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from raebyesd.checks.interpreters import text_of

MANAGERS = ("npm", "pnpm", "yarn")
VARIABLE = re.compile(r"[A-Za-z_]\w*=")

_PROGRAMS = {"vitest": "vitest", "jest": "jest", "mocha": "mocha", "_mocha": "mocha", "ts-mocha": "mocha"}
_JEST_FRONTS = ("react-scripts", "craco", "react-app-rewired", "tsdx")
_NOT_LAUNCHERS = ("echo", "printf", "rm", "rimraf", "mkdir", "eslint", "prettier", "tsc", "cd")
_SEQUENCERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
_ORCHESTRATORS = ("turbo", "lerna", "nx")
_EVERY_MEMBER = ("--workspaces", "-ws", "--ws", "-r", "--recursive")
_PLACES = ("--prefix", "-C", "--dir", "--cwd")
_QUIET = ("-s", "--silent", "--if-present", "--no-bail", "--stream")
_MOST_DEPTH = 6


@dataclass(frozen=True)
class Call:
    """A runner on a command line. `launcher` ends with the runner's own program."""

    runner: str
    launcher: tuple[str, ...]
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Request:
    """A package manager is asked to run a script."""

    script: str
    arguments: tuple[str, ...] = ()
    folder: str = "."
    every_member: bool = False
    # It has options that this reader does not know.
    odd: bool = False


def manifest(folder: Path) -> dict[str, Any]:
    try:
        content = json.loads(text_of(folder / "package.json"))
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def scripts_of(folder: Path) -> dict[str, str]:
    scripts = manifest(folder).get("scripts")
    found = scripts.items() if isinstance(scripts, dict) else ()
    return {name: text for name, text in found if isinstance(text, str)}


def commands_in(script: str) -> list[list[str]]:
    lexer = shlex.shlex(script.replace("\n", ";"), posix=True, punctuation_chars="();|&")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip("();|&"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:
        return [script.split()]
    return [words for words in commands if words]


def call_in(words: Sequence[str]) -> Call | None:
    names = [re.sub(r"\.[cm]?js$", "", os.path.basename(word)) for word in words]
    if not names or names[0] in _NOT_LAUNCHERS:
        return None
    for after, name in enumerate(names, 1):
        launcher, rest = tuple(words[:after]), tuple(words[after:])
        if VARIABLE.match(launcher[-1]):
            continue
        if name in ("node", "tsx") and "--test" in rest:
            return Call("node", launcher, tuple(word for word in rest if word != "--test"))
        if name in _JEST_FRONTS and rest[:1] == ("test",):
            return Call("jest", (*launcher, "test"), rest[1:])
        if name in _PROGRAMS:
            command = name == "vitest" and rest[:1] in (("run",), ("watch",), ("dev",))
            return Call(_PROGRAMS[name], launcher, rest[command:])
    return None


def request_in(words: Sequence[str]) -> Request | None:
    if not words or words[0] not in MANAGERS:
        return None
    npm, rest, request = words[0] == "npm", list(words[1:]), Request("")
    while rest and (npm or not request.script):
        name, joined, value = (word := rest.pop(0)).partition("=")
        if word == "--":
            break
        if name in _PLACES or (npm and name in ("-w", "--workspace")):
            request = replace(request, folder=value if joined or not rest else rest.pop(0))
        elif word in _EVERY_MEMBER or word in ("workspaces", "foreach"):
            request = replace(request, every_member=True)
        elif word.startswith("-"):
            request = replace(request, odd=request.odd or word not in _QUIET)
        elif request.script:
            request = replace(request, arguments=(*request.arguments, word))
        elif word not in ("run", "run-script"):
            request = replace(request, script="test" if word in ("t", "tst") else word)
    passed_on = rest[1:] if rest[:1] == ["--"] else rest
    return replace(request, arguments=(*request.arguments, *passed_on)) if request.script else None


def steps(words: Sequence[str], folder: Path, depth: int = 0) -> Iterator[Sequence[str]]:
    """The commands that these words come to, with the package's own scripts followed."""
    scripts = scripts_of(folder)
    start = next((at for at, word in enumerate(words) if word in (*MANAGERS, *_SEQUENCERS)), len(words))
    request, names = request_in(words[start:]), []
    if request and not request.every_member:
        folder /= request.folder
        scripts = scripts_of(folder)
        names = [request.script] if request.script in scripts else []
    elif not request:
        patterns = [re.sub(r"^(npm|pnpm|yarn)(:| run | )", "", word) for word in words[start + 1 :]]
        names = [name for each in patterns for name in scripts if fnmatchcase(name, each)]
    if not names or depth > _MOST_DEPTH:
        yield words
        return
    for name in names:
        for script in (scripts.get(each, "") for each in (f"pre{name}", name, f"post{name}")):
            for command in commands_in(script):
                yield from steps(command, folder, depth + 1)


def runs_members(words: Sequence[str]) -> bool:
    """Whether a step runs the tests of a workspace's packages."""
    if not any(word.startswith("test") for word in words):
        return False
    request = request_in(words)
    return bool(request and (request.every_member or "--filter" in words)) or any(
        word in _ORCHESTRATORS for word in words[:3]
    )
