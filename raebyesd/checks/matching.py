"""Recognises a caller's command as a way to run one of the checks."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from raebyesd.checks.launchers import Command, is_ordinary, launcher_for, split_command
from raebyesd.checks.model import Check, Invocation
from raebyesd.checks.runners import RUNNERS


def whole(check: Check) -> Invocation:
    return Invocation(check=check, argv=tuple(shlex.split(check.command)), extent="whole")


def match(checks: Iterable[Check], argv: Sequence[str], cwd: str, root: Path) -> Invocation | None:
    """`cwd` is the caller's folder, relative to `root`. The invocation itself always runs in the root."""
    checks, argv, cwd = tuple(checks), tuple(argv), os.path.normpath(cwd)
    if not argv or os.path.isabs(cwd) or cwd.partition("/")[0] == ".." or "\0" in "".join(argv):
        return None
    for check in checks if cwd == "." else ():
        wrapper = tuple(shlex.split(check.wrapper))
        if wrapper and argv[: len(wrapper)] == wrapper:
            alike = (each for each in checks if each.wrapper == check.wrapper)
            if unwrapped := match(alike, argv[len(wrapper) :], cwd, root):
                return unwrapped
    if cwd == "." and (named := _named(checks, argv)):
        return named
    asked = split_command(argv)
    if asked is None:
        return None
    found = [each for check in checks if (each := _variant(check, asked, cwd, root))]
    return _best(found, asked)


def _named(checks: tuple[Check, ...], argv: tuple[str, ...]) -> Invocation | None:
    for check in checks:
        if whole(check).argv == argv:
            return whole(check)
    for check in checks:
        if list(argv) in map(shlex.split, check.aliases):
            return Invocation(check=check, argv=argv, extent="unknown")
    return None


def _variant(check: Check, asked: Command, cwd: str, root: Path) -> Invocation | None:
    own = split_command(shlex.split(check.command))
    if check.runner not in RUNNERS or not is_ordinary(asked, own, cwd, root):
        return None
    same = own if own and own.runner == asked.runner else None
    launcher = same.launcher if same else launcher_for(asked.runner, own, root)
    combined = RUNNERS[asked.runner].combine(same.arguments if same else (), asked.arguments, cwd, root)
    if launcher is None or combined is None:
        return None
    arguments, extent = combined
    extent = "unknown" if extent == "whole" and not same else extent
    return Invocation(check=check, argv=(*launcher, *arguments), extent=extent)


def _best(found: list[Invocation], asked: Command) -> Invocation | None:
    """Among several checks, the one that the caller's words come closest to."""

    def distance(invocation: Invocation) -> tuple[bool, bool, int]:
        own = split_command(shlex.split(invocation.check.command))
        words = [word for word in (own.arguments if own else ()) if not word.startswith("-")]
        unasked = sum(
            not any(each.startswith(word.rstrip("/")) for each in asked.arguments) for word in words
        )
        return invocation.check.runner != asked.runner, invocation.extent != "whole", unasked

    ranked = sorted(found, key=distance)
    if len(ranked) > 1 and distance(ranked[0]) == distance(ranked[1]) and distance(ranked[0])[2]:
        return None  # either choice would run something other than what was asked for
    return ranked[0] if ranked else None
