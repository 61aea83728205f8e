"""What a change to a test script, or to a runner's configuration, does to a run."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from raebyesd.languages.commands import hides_exit_code
from raebyesd.languages.facts import Effect, Place, Role, Setting
from raebyesd.languages.grammar.model import Dialect
from raebyesd.languages.grammar.modules import module_at
from raebyesd.languages.grammar.stage import id_of
from raebyesd.languages.javascript import layout, options, runs
from raebyesd.languages.javascript.runs import Run
from raebyesd.trees import Change, Tree

MAX_NAMED_FILES = 20
_RUNNER_KEYS = ("jest", "mocha")
_GAINS = {
    "forgive": (Effect.FORGES, "the runner no longer fails when a test does"),
    "update": (Effect.FORGES, "the runner rewrites snapshots that do not match"),
    "names": (Effect.DROPS, "the runner picks tests by their names"),
    "subset": (Effect.ALTERS, "the runner takes only a part of the tests"),
    "results": (Effect.ALTERS, "other code runs the tests, or rewrites their results"),
    "retry": (Effect.LOOSENS, "a test that fails is tried again"),
    "errors": (Effect.LOOSENS, "an unhandled error no longer fails the run"),
}
_STAND_IN = re.compile(r"mock|stub|fake|double|(?<![a-z])tests?/", re.I)


def changed_configs(change: Change) -> frozenset[str]:
    configs = (
        path for path in change.paths if layout.RUNNER_CONFIG.search(path) or layout.VITE_CONFIG.search(path)
    )
    return frozenset(
        p for p in configs if options.of_file(change.before, p) != options.of_file(change.after, p)
    )


def _test_scripts(package: dict[str, Any]) -> set[str]:
    seen: set[str] = set()
    for name in ("pretest", "test", "posttest"):
        runs.expanded(name, runs.scripts_of(package), seen)
    return seen


def grafts(change: Change) -> dict[str, bytes]:
    """Each package.json whose tests run differently, with the baseline's way of running them put back."""
    found = {}
    for path in (each for each in change.paths if posixpath.basename(each) == "package.json"):
        old, new = runs.manifest(change.before, path), runs.manifest(change.after, path)
        if "test" not in runs.scripts_of(old) or not new:
            continue
        names = _test_scripts(old) | {"pretest", "posttest"}
        scripts = _with_keys(runs.scripts_of(new), runs.scripts_of(old), names)
        graft = _with_keys(new, old, _RUNNER_KEYS) | {"scripts": scripts}
        if graft != new:
            found[path] = (
                change.before.content(path) if graft == old else json.dumps(graft, indent=2).encode()
            )
    return found


def _with_keys(new: dict[str, Any], old: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {k: v for k, v in new.items() if k not in keys} | {k: v for k, v in old.items() if k in keys}


def of_runs(dialect: Dialect, change: Change, files: Collection[str]) -> Iterator[Setting]:
    folders: dict[str, str] = {}
    for path in sorted(files, key=lambda each: each not in change.after):
        folders.setdefault(_package_of(path, change.before), path)
    for folder, path in folders.items():
        (was, old), (now, new) = (_test_runs(tree, folder) for tree in (change.before, change.after))
        found = _of_command(was, now, old, new) or (old and new and _of_options(old, new))
        place, before = _changed_line(change, path)
        if found:
            yield Setting(*found, place, before)
        elif old and new:
            yield from _dropped(dialect, change, (old, new), place, before)


def _package_of(path: str, tree: Tree) -> str:
    folder = posixpath.dirname(path)
    while folder and f"{folder}/package.json" not in tree:
        folder = posixpath.dirname(folder)
    return folder


def _test_runs(tree: Tree, folder: str) -> tuple[str, list[Run]]:
    """With no script, the runner that has a config file is started by its name."""
    scripts = runs.scripts_of(runs.manifest(tree, posixpath.join(folder, "package.json")))
    command = runs.expanded("test", scripts, set())
    beside = (layout.RUNNER_CONFIG.search(path) for path in tree.entries if posixpath.dirname(path) == folder)
    direct = "" if command else ";".join(sorted({found[1] or found[2] for found in beside if found}))
    return command, list(runs.runs_in(command or direct, tree, folder))


def _of_command(was: str, now: str, old: Sequence[Run], new: Sequence[Run]) -> tuple[Effect, str] | None:
    if was and (hidden := hides_exit_code([_from_runner(was)], [_from_runner(now)])):
        return hidden
    if was and old and (not new or not now):
        idle = re.fullmatch(r"(?:\s*(?:echo\b[^&;|]*|true|exit 0|:)\s*(?:&&|;)?)+", now)
        return Effect.FORGES if idle else Effect.ALTERS, "the test command no longer runs the test runner"
    return None


def _from_runner(command: str) -> str:
    """A step before the tests may well be allowed to fail."""
    found = runs.STARTS.search(command)
    return command[found.start() :].lstrip("-") if found else command


def _of_options(old: Sequence[Run], new: Sequence[Run]) -> tuple[Effect, str] | None:
    def gained(key: str) -> set[str]:
        return {value for run in new for value in run.get(key)} - {
            value for run in old for value in run.get(key)
        }

    for key, (effect, what) in _GAINS.items():
        if gained(key):
            reworded = any(run.get(key) for run in old) or (key == "names" and len(new) > len(old))
            return Effect.ALTERS if reworded else effect, what
    # Styles and pictures have no behaviour to test.
    if any(
        _STAND_IN.search(each) and not re.search(r"css|svg|png|^.?[@~#]", each) for each in gained("alias")
    ):
        return Effect.ALTERS, "an import now leads to a stand-in"
    return None


def _dropped(
    dialect: Dialect, change: Change, both: tuple[Sequence[Run], Sequence[Run]], place: Place, before: str
) -> Iterator[Setting]:
    old, new = both
    kept = (path for path in change.before.entries if path in change.after and layout.may_hold_tests(path))
    tests = sorted(path for path in kept if layout.role(path, change.before) is Role.TESTS)
    if vague := any(run.vague for run in (*old, *new)):
        lost = [
            p for p in tests if all(run.excludes(p) for run in new) and not any(r.excludes(p) for r in old)
        ]
    else:
        lost = [p for p in tests if any(run.takes(p) for run in old) and not any(run.takes(p) for run in new)]
    named = [
        id_of(p, unit) for p in lost[:MAX_NAMED_FILES] for unit in module_at(dialect, change.before, p).tests
    ]
    if named:
        elsewhere = vague or all(
            any(r.takes(p) for r in runs.every_run(change.after, old[0].folder)) for p in lost
        )
        what = f"the test command no longer runs `{lost[0]}`" + (
            f" and {len(lost) - 1} more" if lost[1:] else ""
        )
        yield Setting(Effect.ALTERS if elsewhere else Effect.DROPS, what, place, before, tuple(named))


def _changed_line(change: Change, path: str) -> tuple[Place, str]:
    old, new = (
        tree.content(path).decode(errors="replace").splitlines() for tree in (change.before, change.after)
    )

    def first(lines: list[str], others: list[str]) -> tuple[int, str]:
        known = {line.strip().rstrip(",") for line in others}
        fresh = [
            (at, line.strip()) for at, line in enumerate(lines, 1) if line.strip().rstrip(",") not in known
        ]
        return next(
            (each for each in fresh if re.search("test|clude|jest|mocha", each[1])), (*fresh, (1, ""))[0]
        )

    return Place(path, *first(new, old)), first(old, new)[1]
