"""One session of a test runner, as it is told to the daemon."""

from __future__ import annotations

import builtins
import inspect
import os
import re
import sys
from collections import Counter
from typing import NamedTuple

from . import ARMED, SELECTION, WATCHER
from .project import Project

_LINES, _CHARACTERS, _FRAMES = 12, 1200, 100
_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]{6,}|(?<= id=')\d{6,}(?='>)")
_TEMPORARY = re.compile(r"[^\s'\"(\[=]*/pytest-of-[^/\s]+/pytest-\d+(/popen-gw\d+)?")


class Outcome(NamedTuple):
    kind: str
    error: str = ""
    message: str = ""
    trace: str = ""


PASSED = Outcome("passed")
# Sent as a test starts, so it stands when the process dies or hangs.
UNFINISHED = Outcome("failed", "Unfinished", "The run ended during this test.")


def failure(error: BaseException) -> Outcome:
    try:
        text = str(error)
    except Exception:
        text = "(its message cannot be printed)"
    return Outcome("failed", type(error).__name__, text, _trace(error))


def _trace(error: BaseException) -> str:
    """As Python prints it, less the source lines and the repeats."""
    frames, step = [], error.__traceback__
    while step:
        frames.append((step.tb_frame.f_code.co_filename, step.tb_lineno))
        step = step.tb_next
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
    return "\n".join([f'File "{file}", line {line}' for file, line in dict.fromkeys(frames)][-_FRAMES:])


def overall(parts: list[Outcome], subtests: list[Outcome]) -> Outcome:
    """Any failure fails a test. Skipped subtests make it skipped only when none of them passed."""
    for outcome in (*subtests, *parts):
        if outcome.kind == "failed":
            return outcome
    deciding = parts if PASSED in subtests else parts + subtests
    return next((outcome for outcome in deciding if outcome.kind != "passed"), PASSED)


def armed(project: Project) -> bool:
    return os.environ.get(ARMED) == project.folder


class Session:
    def __init__(self, project: Project) -> None:
        del os.environ[ARMED]
        self.project = project
        self._key = os.urandom(8).hex()
        self._uses: Counter[str] = Counter()
        self._only: set[str] | None = None
        self._skip: set[str] = set()
        self.selecting = os.path.exists(f"{project.folder}/{SELECTION}")
        if self.selecting:
            self._load_selection()
        roots = sorted({project.root, project.workspace}, key=len, reverse=True)
        roots += [root.encode("unicode_escape").decode() for root in roots]
        self._roots = re.compile(rf"(?:{'|'.join(map(re.escape, roots))})(?:(/)|(?![\w.]))")
        project.send("begin", self._key)
        for folder in map(str, sys.path):
            if folder.endswith(("site-packages", "dist-packages")):
                project.send("packages", os.path.realpath(folder))

    def _load_selection(self) -> None:
        import json

        with open(f"{self.project.folder}/{SELECTION}", encoding="ascii") as file:
            only, skip = json.load(file)
        self._only, self._skip = None if only is None else set(only), set(skip)

    @property
    def collecting_only(self) -> bool:
        return self._only == set()

    def end(self) -> None:
        self.project.send("end", self._key)

    def close(self) -> None:
        os.environ[ARMED] = self.project.folder

    def steady(self, text: str) -> str:
        """The text without what differs between two runs, or between two copies of the project."""
        text = self._roots.sub(lambda found: "" if found.group(1) else ".", text)
        return _ADDRESS.sub("...", _TEMPORARY.sub("<tmp>", text) if "/pytest-of-" in text else text)

    def identify(self, stem: str, parameters: str) -> str:
        steady = self.steady(parameters)
        if steady == parameters:
            return stem + parameters
        # Rows that differed only by an address are told apart by their order.
        self._uses[stem + steady] += 1
        count = self._uses[stem + steady]
        return stem + steady if count == 1 else f"{stem}{steady[:-1]}#{count}]"

    def origin(self, stem: str, function: object, owner: type | None) -> tuple[str, int]:
        """Where the test that was collected as `stem` is written, and on which line."""
        name = stem.rpartition("::")[2]
        function = inspect.unwrap(getattr(function, "__func__", function))  # type: ignore[arg-type]
        code = getattr(function, "__code__", None)
        file = code and self.project.relative(code.co_filename)
        qualified = getattr(function, "__qualname__", "<unknown>")
        if code and file and "<" not in qualified and (code.co_name in name or name in code.co_name):
            return f"{file}::{qualified.replace('.', '::')}", code.co_firstlineno
        # A decorator has hidden the function, but not the class that holds it.
        holder = next((base for base in getattr(owner, "__mro__", ()) if name in vars(base)), None)
        file = holder and self.project.relative(getattr(inspect.getmodule(holder), "__file__", None) or "<")
        if holder and file and "<" not in holder.__qualname__:
            return f"{file}::{holder.__qualname__.replace('.', '::')}::{name}", 0
        return stem, 0

    def collect(self, test: str, origin: str, line: int) -> bool:
        """Report a test, and say whether it is to run."""
        self.project.send("test", test, origin, str(line))
        names = {test, origin, test.partition("::")[0]}
        return not names & self._skip and (self._only is None or bool(names & self._only))

    def outcome(self, test: str, outcome: Outcome) -> None:
        if outcome is UNFINISHED and hasattr(builtins, WATCHER):
            getattr(builtins, WATCHER).begin(test)
        self.project.send("outcome", self._key, test, *self._fields(outcome))

    def overrule(self, test: str, outcome: Outcome) -> None:
        """As from another session, so that it stands unless the test's own outcome is as bad."""
        self.project.send("outcome", f"{self._key}+", test, *self._fields(outcome))

    def unloaded(self, path: str, outcome: Outcome) -> None:
        self.project.send("unloaded", path, *self._fields(outcome))

    def _fields(self, outcome: Outcome) -> tuple[str, str, str, str]:
        if outcome is PASSED:
            return outcome
        lines = self.steady(outcome.message[: 8 * _CHARACTERS]).strip().splitlines()
        return (
            outcome.kind,
            outcome.error,
            "\n".join(lines[:_LINES])[:_CHARACTERS],
            self.steady(outcome.trace),
        )
