"""The tests that Go's packages declare. A test binary's own list could leave some out."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from raebyesd.checks.drivers.go_words import CHOOSE_FILES, Words
from raebyesd.checks.drivers.session import Session

_FORMAT = (
    "\x1e{{.ImportPath}}\x1f{{.Dir}}{{range .TestGoFiles}}\x1f{{.}}{{end}}"
    "{{range .XTestGoFiles}}\x1f{{.}}{{end}}"
)
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/) | `[^`]*` | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | [{}]
    | \bfunc\s+(?P<name>(?:Test|Fuzz|Example)(?P<suffix>\w*))\s*\((?P<parameters>[^()]*)\)""",
    re.VERBOSE | re.DOTALL,
)
_OUTPUT = re.compile(r"(?i)/[/*]\s*(?:unordered )?output:")


class Package(NamedTuple):
    folder: str
    files: list[str]
    # The file and the line of each, by name.
    tests: dict[str, tuple[str, int]]


def packages_of(session: Session, words: Words) -> dict[str, Package]:
    """By import path."""
    listed = _listed(session, words, "-find", "-f", _FORMAT)
    return {name: _package(session, folder, files) for name, folder, *files in listed if folder}


def unloadable(session: Session, words: Words) -> set[str]:
    """The packages that import, or whose tests import, something that is missing or does not parse."""
    form = "{{if or .Error .DepsErrors}}\x1e{{or .ForTest .ImportPath}}{{end}}"
    return {name.removesuffix(".test") for (name,) in _listed(session, words, "-test", "-f", form)}


def _listed(session: Session, words: Words, *options: str) -> list[list[str]]:
    asked = Words({name: words.flags[name] for name in CHOOSE_FILES & words.flags.keys()}, words.packages, [])
    lines: list[str] = []
    session.call(["list", "-e", *options, *asked.spelled()], lines.append)
    return [line[1:].rstrip("\n").split("\x1f") for line in lines if line.startswith("\x1e")]


def _package(session: Session, folder: str, names: list[str]) -> Package:
    package = Package(session.relative(folder), [], {})
    for name in names:
        package.files.append(path := os.path.normpath(f"{package.folder}/{name}"))
        with open(f"{folder}/{name}", encoding="utf-8-sig", errors="replace") as file:
            for test, line in declared(file.read()):
                package.tests.setdefault(test, (path, line))
    return package


def declared(source: str) -> Iterator[tuple[str, int]]:
    """The functions that `go test` runs, with their lines. An example runs only if it states its output."""
    line, counted, depth = 1, 0, 0
    example, states_output = "", False
    for token in _TOKEN.finditer(source):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if (name := token["name"]) and not token["suffix"][:1].islower():
            line, counted = line + source.count("\n", counted, token.start()), token.start()
            if name.startswith("Example"):
                example, states_output = "" if token["parameters"].strip() else name, False
            elif not re.search(r"\bM\s*,?\s*$", token["parameters"]):
                yield name, line
        elif example and depth and token["comment"]:
            states_output |= bool(_OUTPUT.match(token[0]))
        elif example and not depth and token[0] == "}":
            if states_output:
                yield example, line
            example = ""
