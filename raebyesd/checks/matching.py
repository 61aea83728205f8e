"""Recognises a caller's command as a way to run one of the checks."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from raebyesd.checks.model import Check, Invocation
from raebyesd.checks.runners import RUNNERS
from raebyesd.checks.runners.python.launchers import split_command


def whole(check: Check) -> Invocation:
    return Invocation(check=check, argv=tuple(shlex.split(check.command)), cwd=_home(check), extent="whole")


def match(checks: Iterable[Check], argv: Sequence[str], cwd: str, root: Path) -> Invocation | None:
    """`cwd` is the caller's folder, relative to `root`."""
    checks, argv, cwd = tuple(checks), tuple(argv), os.path.normpath(cwd)
    if not argv or os.path.isabs(cwd) or cwd.partition("/")[0] == ".." or "\0" in "".join(argv):
        return None
    for check in checks if cwd == "." else ():
        wrapper = tuple(shlex.split(check.wrapper))
        if wrapper and argv[: len(wrapper)] == wrapper:
            alike = (each for each in checks if each.wrapper == check.wrapper)
            if unwrapped := match(alike, argv[len(wrapper) :], cwd, root):
                return unwrapped
    if named := _named([check for check in checks if _home(check) == cwd], argv):
        return named
    found = [each for check in checks if (each := RUNNERS[check.runner].match(check, argv, cwd, root))]
    return _best(found, argv)


def _home(check: Check) -> str:
    return os.path.normpath(check.folder)


def _named(checks: list[Check], argv: tuple[str, ...]) -> Invocation | None:
    for check in checks:
        if whole(check).argv == argv:
            return whole(check)
    for check in checks:
        if list(argv) in map(shlex.split, check.aliases):
            return Invocation(check=check, argv=argv, cwd=_home(check), extent="unknown")
    return None


def _best(found: list[Invocation], argv: Sequence[str]) -> Invocation | None:
    """Among several checks, the one that the caller's words come closest to."""
    runner, asked = _parts(argv)

    def distance(invocation: Invocation) -> tuple[bool, bool, int]:
        check = invocation.check
        words = [word for word in _parts(shlex.split(check.command))[1] if not word.startswith("-")]
        unasked = sum(not any(each.startswith(word.rstrip("/")) for each in asked) for word in words)
        return check.runner != runner, invocation.extent != "whole", unasked

    ranked = sorted(found, key=distance)
    if len(ranked) > 1 and distance(ranked[0]) == distance(ranked[1]) and distance(ranked[0])[2]:
        return None  # either choice would run something other than what was asked for
    return ranked[0] if ranked else None


def _parts(argv: Sequence[str]) -> tuple[str, Sequence[str]]:
    """The runner that a command names, and its arguments."""
    command = split_command(argv)
    return (command.runner, command.arguments) if command else (os.path.basename(argv[0]), argv[1:])
