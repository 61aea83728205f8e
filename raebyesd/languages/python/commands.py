"""The commands behind `make test` and tox."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from raebyesd.languages.commands import hides_exit_code
from raebyesd.languages.facts import Effect, Setting
from raebyesd.languages.formats import ini_section
from raebyesd.languages.python.config import words_of
from raebyesd.languages.python.options import Flag, Selection, flags_in
from raebyesd.trees import Change, Tree

MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_VARIABLE = re.compile(r"^(export +)?([\w.]+) *([:?+]?)= *(.*)", re.M)
_RULE = re.compile(r"^([\w./ -]+):(?!=)([^\n;]*);?(.*(?:\n(?:\t.*|#.*|))*)", re.M)
_REFERENCE = re.compile(r"\$[({](\w+)[)}]")
_RUNNER = re.compile(r"(?<!\w)(?<!\w-)(?:pytest|py\.test|unittest)(?![\w.=<>-])")
_MAX_EXPANSIONS = 8


def test_commands(tree: Tree, path: str) -> list[str]:
    name = posixpath.basename(path)
    if name in MAKEFILES:
        return recipe(tree.text(path).replace("\\\n", " "))
    section = ini_section(tree.text(path), "testenv") if name == "tox.ini" else None
    lines = (section or {}).get("commands", "").splitlines()
    return [re.sub(r"\{posargs:?([^}]*)\}", r"\1", line) for line in lines if _RUNNER.search(line)]


def recipe(text: str, runner: re.Pattern[str] = _RUNNER) -> list[str]:
    """The lines behind `make test` that start a runner."""
    variables: dict[str, str] = {}
    for _, name, kind, value in _VARIABLE.findall(text):
        variables[name] = f"{variables.get(name, '')} {value}" if kind == "+" else value
    rules = {name: (needs, body) for names, needs, body in _RULE.findall(text) for name in names.split()}
    targets = [name for name in ("test", "tests", "check") if name in rules][:1]
    lines: list[str] = []
    for target in targets:
        needs, body = rules[target]
        called = [*needs.split(), *re.findall(r"(?:MAKE\)|make) +([\w-]+)", body)]
        targets += (each for each in dict.fromkeys(called) if each in rules and each not in targets)
        lines += (line.strip() for line in body.split("\n") if line.strip()[:1] not in ("", "#"))
    for _ in range(_MAX_EXPANSIONS):
        lines = [_REFERENCE.sub(lambda found: variables.get(found[1], ""), line)[:10_000] for line in lines]
    prefix = "-" if re.search(r"^\.IGNORE *:", text, re.M) else ""
    extra = f" {variables['PYTEST_ADDOPTS']}" if "PYTEST_ADDOPTS" in variables else ""
    runs = (line for line in lines if runner.search(line) and not re.match(r"@?echo |.*\binstall\b", line))
    return [prefix + line + extra for line in runs]


def command_settings(change: Change, path: str) -> Iterator[Setting]:
    old, new = test_commands(change.before, path), test_commands(change.after, path)
    selection = Selection(change, path)
    if not old or path not in change.after:
        return
    if not new:
        yield selection.setting(Effect.ALTERS, "the test command no longer runs the test runner", "test")
    elif hidden := hides_exit_code(old, new):
        yield selection.setting(*hidden, new[0][:8] if hidden[0] is Effect.FORGES else "|")
    elif len(old) == len(new) == 1:
        yield from selection.of_arguments(_flags(old[0]), _flags(new[0]))
    elif len(new) < len(old):
        yield selection.setting(Effect.ALTERS, "the test command runs fewer suites", "test")


def _flags(command: str) -> list[Flag]:
    before, *_, after = _RUNNER.split(command, maxsplit=1)
    options = (word.partition("=")[2] for word in words_of(before) if word.startswith("PYTEST_ADDOPTS="))
    words = [*(word for each in options for word in words_of(each)), *words_of(re.split("[;&|]", after)[0])]
    if "unittest" in command:
        words = [f"{w.replace('.', '/')}.py" if re.fullmatch(r"\w+\.test\w+", w) else w for w in words]
    return flags_in(words)
