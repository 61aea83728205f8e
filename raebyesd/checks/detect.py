"""Works out a repository's checks from its files. It runs none of the tests."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from raebyesd.checks.makefile import recipe_in
from raebyesd.checks.model import Check
from raebyesd.checks.project import Project
from raebyesd.checks.runners import RUNNERS

# A file in the root, what it must hold, and the command that it stands for.
_OTHERS = (
    ("justfile", r"(?m)^@?test\b.*:", "just test"),
    ("gradlew", ".", "./gradlew test"),
    ("mvnw", ".", "./mvnw test"),
    ("pom.xml", ".", "mvn test"),
    ("mix.exs", ".", "mix test"),
    ("Package.swift", "testTarget", "swift test"),
    (".rspec", ".", "bundle exec rspec"),
)


def detect(root: Path) -> list[Check]:
    project = Project(root)
    found = [check for runner in dict.fromkeys(RUNNERS.values()) for check in runner.detect(project)]
    return _named([_behind_make(check, found, root) for check in found] or _by_exit_code(project))


def _behind_make(check: Check, found: list[Check], root: Path) -> Check:
    """Where a Makefile runs one check's tests and no other's, it knows best how."""
    recipe = None if check.runner in ("pytest", "unittest") else recipe_in(root / check.folder)
    if recipe is None or recipe.sealed:
        return check
    make, own = f"make {recipe.target}", shlex.split(check.command)
    if recipe.plain and recipe.plain[1][:2] == own[:2]:
        env, argv = recipe.plain
        return replace(check, command=shlex.join(argv), env=check.env | env, aliases=(*check.aliases, make))
    inside = [each for each in found if Path(each.folder).is_relative_to(check.folder)]
    if inside != [check]:
        return check
    if recipe.tools == {check.runner}:
        return replace(check, command=make)
    # `make check` is as often a linter.
    return check if recipe.target == "check" else replace(check, aliases=(*check.aliases, make))


def _by_exit_code(project: Project) -> list[Check]:
    recipe = recipe_in(project.root)
    commands = [f"make {recipe.target}"] if recipe and recipe.target != "check" else []
    commands += (command for name, sign, command in _OTHERS if re.search(sign, project.text(name)))
    return [Check(name="tests", command=command, runner="command") for command in commands[:1]]


def _named(checks: list[Check]) -> list[Check]:
    """A name has its folder in it, so that it stays the same when another package is added."""
    seen: Counter[str] = Counter()
    named = []
    for check in checks:
        name = check.name if check.folder == "." else f"{check.name}:{check.folder}"
        seen[name] += 1
        named.append(replace(check, name=name if seen[name] == 1 else f"{name}#{seen[name]}"))
    return named
