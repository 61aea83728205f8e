"""The checks that a repository's package.json files describe."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from raebyesd.checks.model import Check
from raebyesd.checks.node.scripts import MANAGERS, call_in, manifest, runs_members, scripts_of, steps
from raebyesd.checks.project import Project

_LOCKS = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn"}
_EVERY_MEMBER = {"npm": "npm test --workspaces --if-present", "pnpm": "pnpm -r test"}
_DIRECT = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_TEST_FILE = re.compile(r"(?:[._-](?:test|spec)|(?:^|/)(?:test|__tests__)/.*)\.[cm]?[jt]sx?$")
# Steps that test nothing, or that another language's check covers.
_NO_TEST = re.compile(r"(?:echo|exit|true|:)(?: |$)|.*\b(?:pytest|unittest|cargo test|go test)\b")
_SHOWPIECES = frozenset({"example", "examples", "demo", "demos", "samples", "benchmarks", "test", "tests"})


def detect(project: Project) -> list[Check]:
    checks: list[Check] = []
    covered: set[str] = set()
    packages = project.folders_with("package.json")
    for folder in packages or ["."]:
        if folder in covered or _SHOWPIECES.intersection(folder.split("/")):
            continue
        members = _members(project, folder, packages)
        if found := _check(project, folder, members):
            checks.append(found[0])
            covered.update(found[1])
    return checks


def _check(project: Project, folder: str, members: list[str]) -> tuple[Check, list[str]] | None:
    """A package's check, and the members of its workspace whose tests that runs too."""
    home, manager = project.root / folder, _manager(project.root, folder)
    runners = {each: runner for each in members if (runner := _runner(project.root / each, "test"))}
    theirs = next((runner for runner in runners.values() if runner != "command"), "command")
    for script, command in (("test", f"{manager} test"), ("test:unit", f"{manager} run test:unit")):
        if runner := _runner(home, script):
            if any(map(runs_members, steps(["npm", "run", script], home))):
                return _made(theirs if runner == "command" else runner, command, folder), members
            alike = [each for each in runners if runners[each] == runner]
            reached = runner != "command" and _reaches_members(project, folder, members)
            return _made(runner, command, folder), alike if reached else []
    if runners:
        listed = manager == "pnpm" or "workspaces" in manifest(home)
        command = _EVERY_MEMBER.get(manager, "") if listed else ""
        return (_made(theirs, command, folder), members) if command else None
    return _without_script(project, folder, members)


def _made(runner: str, command: str, folder: str) -> Check:
    name = shlex.split(command)[0] if runner == "command" else runner
    return msgspec.convert({"name": name, "runner": runner, "command": command, "folder": folder}, Check)


def _runner(home: Path, script: str) -> str | None:
    if script not in scripts_of(home):
        return None
    found = [step for step in steps(["npm", "run", script], home) if not _NO_TEST.match(" ".join(step))]
    return next((call.runner for call in map(call_in, found) if call), "command") if found else None


def _manager(root: Path, folder: str) -> str:
    for home in (root / folder, *(root / each for each in Path(folder).parents)):
        named = str(manifest(home).get("packageManager", "")).partition("@")[0]
        locked = (manager for name, manager in _LOCKS.items() if (home / name).exists())
        if manager := named if named in MANAGERS else next(locked, ""):
            # Any of them can run a script, once the packages are installed.
            return manager if shutil.which(manager) else "npm"
    return "npm"


def _members(project: Project, folder: str, packages: list[str]) -> list[str]:
    patterns = [os.path.normpath(each) for each in _member_patterns(project, folder)]

    def is_member(path: str) -> bool:
        named = any(fnmatchcase(path, each) for each in patterns)
        return named and not any(fnmatchcase(path, each[1:]) for each in patterns if each[0] == "!")

    inner = {each: os.path.relpath(each, folder) for each in packages if each != folder}
    return [each for each, path in inner.items() if not path.startswith("..") and is_member(path)]


def _member_patterns(project: Project, folder: str) -> Iterator[str]:
    listed = manifest(project.root / folder).get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    yield from map(str, listed if isinstance(listed, list) else ())
    block = re.search(r"(?ms)^packages:(.*?)(?=^\w|\Z)", project.text(folder, "pnpm-workspace.yaml"))
    yield from re.findall(r"[!\w*.@][\w*./@-]*", re.sub("#.*", "", block[1])) if block else ()


def _own_tests(project: Project, folder: str, members: list[str]) -> list[str]:
    theirs = tuple(f"{each}/" for each in members)
    return [path for path in project.under(folder) if _TEST_FILE.search(path) and not path.startswith(theirs)]


def _reaches_members(project: Project, folder: str, members: list[str]) -> bool:
    home = project.root / folder
    configs = [*home.glob("vite*.config.*"), *home.glob("jest.config.*"), home / "package.json"]
    projects = any(re.search(r"\bprojects\b", project.text(folder, each.name)) for each in configs)
    return projects or any(home.glob("vitest.workspace.*")) or not _own_tests(project, folder, members)


def _without_script(project: Project, folder: str, members: list[str]) -> tuple[Check, list[str]] | None:
    nested = (each for each in project.folders_with("package.json") if Path(folder) in Path(each).parents)
    tests = _own_tests(project, folder, [each for each in nested if each not in members])
    needs = manifest(project.root / folder).get("devDependencies")
    for runner, command in _DIRECT.items():
        if tests and isinstance(needs, dict) and runner in needs:
            return _made(runner, f"npx --no-install {command}", folder), members
    if any(re.search(r"""['"]node:test['"]""", project.text(path)) for path in tests):
        return _made("node", "node --test", folder), members
    return None
