"""Reads what a make target runs. Not by `make -n`, which still runs some of a Makefile's commands."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from raebyesd.checks.interpreters import text_of

_ASSIGNMENT = re.compile(r"(?:(export|override)\s+)?([\w.]+)\s*(\?|\+|!|:{0,3})=\s*(.*)")
_RULE = re.compile(r"([^:=]+?)\s*::?([^;]*)(?:;(.*))?")
_REFERENCE = re.compile(r"\$[({]([\w.]+)[)}]")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
# Stands for what only make could work out. No command that holds a `$` is taken as plain.
_UNKNOWN = "$?"
_TARGETS = ("test", "tests", "check")
# Steps that the tests' outcomes do not hang on, once the project is set up.
_ASIDE = re.compile(
    r"""(?:\S+\ run\ |\S+\ -m\ )?(?:\S*/)?
    (?: echo | printf | touch | ruff | flake8 | mypy | pyright | pylint | black | isort | venv | virtualenv
      | coverage\ (?:erase|report|html|xml|combine) | (?:uv\ )?pip[\d.]*\ install
      | uv\ (?:sync|venv) | poetry\ install
      | go\ (?:vet|fmt|mod|install|tool\ cover) | gofmt | golangci-lint | staticcheck
      | cargo\ (?:fmt|clippy|check|fetch) | (?:npm|pnpm|yarn)\ (?:ci|install)
    )(?:\s|$)""",
    re.VERBOSE,
)
# These run the tests in environments of their own, which neither a probe nor a shim reaches.
_SEALED = re.compile(r"\b(?:tox|nox|docker|docker-compose|podman)\b")
_TOOLS = {
    "go": re.compile(r"\bgo test\b"),
    "cargo": re.compile(r"\bcargo (?:\+\S+ )?test\b"),
    "node": re.compile(r"\b(?:npm|npx|pnpm|yarn|node|vitest|jest|mocha)\b"),
}


class Recipe(NamedTuple):
    """What a Makefile does to run the tests."""

    target: str
    steps: list[str]
    # None where only make can work out what it exports.
    env: dict[str, str] | None

    @property
    def sealed(self) -> bool:
        return any(map(_SEALED.search, self.steps))

    @property
    def tools(self) -> set[str]:
        """Those that it names, Python's aside."""
        return {name for name, pattern in _TOOLS.items() if any(map(pattern.search, self.steps))}

    @property
    def plain(self) -> tuple[dict[str, str], list[str]] | None:
        """The variables and the words of its only step, if that needs neither make nor a shell."""
        step = plain_command(self.steps[0]) if len(self.steps) == 1 else None
        return (self.env | step[0], step[1]) if step and self.env is not None else None


def recipe_in(folder: Path) -> Recipe | None:
    makefile = read_makefile(folder)
    target = next((name for name in _TARGETS if name in makefile.recipes), "")
    steps = [step for step in makefile.steps(target) if not _ASIDE.match(step)]
    return Recipe(target, steps, makefile.environment()) if steps else None


def is_make(argv: Sequence[str]) -> bool:
    return os.path.basename(argv[0]) in ("make", "gmake")


def makefile_in(folder: Path) -> Path | None:
    names = os.listdir(folder) if folder.is_dir() else []
    return next((folder / name for name in ("GNUmakefile", "makefile", "Makefile") if name in names), None)


@dataclass
class Makefile:
    variables: dict[str, str] = field(default_factory=dict)
    exported: set[str] = field(default_factory=set)
    needs: dict[str, list[str]] = field(default_factory=dict)
    recipes: dict[str, list[str]] = field(default_factory=dict)
    includes: bool = False

    def expand(self, text: str) -> str:
        for _ in range(10):
            text = _REFERENCE.sub(lambda found: self._value(found[1]), text[:100_000])
        return text

    def _value(self, name: str) -> str:
        if name in ("CURDIR", "PWD"):
            return "."
        return self.variables.get(name, _UNKNOWN if self.includes or name in ("MAKE", "HOME") else "")

    def steps(self, target: str, seen: set[str] | None = None) -> Iterator[str]:
        """The commands of a target, after those of its prerequisites."""
        seen = set() if seen is None else seen
        if target not in seen:
            seen.add(target)
            for need in self.needs.get(target, ()):
                yield from self.steps(need, seen)
            for line in self.recipes.get(target, ()):
                steps = (step.strip() for step in self.expand(line).lstrip("@+- \t").split("&&"))
                yield from (step for step in steps if step and not step.startswith("#"))

    def environment(self) -> dict[str, str] | None:
        env = {name: self.expand(f"$({name})") for name in sorted(self.exported & self.variables.keys())}
        return None if "*" in self.exported or any("$" in value for value in env.values()) else env


def read_makefile(root: Path) -> Makefile:
    file, made = makefile_in(root), Makefile()
    targets: list[str] = []
    depth = 0
    for raw in re.sub(r"\\\n\s*", " ", text_of(file) if file else "").splitlines():
        line = raw.partition("#")[0].strip()
        word = re.split(r"[\s(]", line)[0]
        if raw.startswith("\t"):
            for target in targets:
                made.recipes[target].append(f"{raw} {_UNKNOWN}" if depth else raw)
        elif word in ("ifeq", "ifneq", "ifdef", "ifndef", "define", "endif", "endef"):
            depth += -1 if word.startswith("end") else 1
            if word == "define":
                made.variables.update(dict.fromkeys(line.split()[1:2], _UNKNOWN))
        elif word in ("include", "-include", "sinclude"):
            made.includes = True
        elif assignment := _ASSIGNMENT.fullmatch(line):
            _assign(made, assignment, certain=not depth)
        elif word in ("export", ".EXPORT_ALL_VARIABLES:"):
            made.exported.update(line.split()[1:] or "*")
        elif rule := _RULE.fullmatch(line):
            targets = _add_rule(made, rule)
    return made


def _assign(made: Makefile, assignment: re.Match[str], *, certain: bool) -> None:
    keyword, name, operator, value = assignment.groups()
    if keyword == "export" or name == "PYTHONPATH":
        made.exported.add(name)
    if not certain or operator == "!":
        made.variables[name] = _UNKNOWN
    elif operator == "+":
        made.variables[name] = f"{made.variables.get(name, '')} {value}".strip()
    elif operator != "?" or name not in made.variables:
        made.variables[name] = made.expand(value) if operator.startswith(":") else value


def _add_rule(made: Makefile, rule: re.Match[str]) -> list[str]:
    targets = made.expand(rule[1]).split()
    for target in targets:
        made.needs.setdefault(target, []).extend(made.expand(rule[2]).split())
        # A variable for one target alone is more than this reader follows.
        made.recipes.setdefault(target, []).extend(filter(None, [rule[3], _UNKNOWN * ("=" in rule[2])]))
    return targets


def plain_command(step: str) -> tuple[dict[str, str], list[str]] | None:
    """The variables and the words of a step that needs no shell."""
    step = re.sub(r":\$\$\{?PYTHONPATH\}?|\$\$\{?PYTHONPATH\}?:", "", step)
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", step)
    if re.search(r"[$`]", step) or re.search(r"[|&;<>()*?~{]", unquoted):
        return None
    try:
        words = shlex.split(step, comments=True)
    except ValueError:
        return None
    env = {}
    while words and (words[0] == "env" or _VARIABLE.fullmatch(words[0])):
        if variable := _VARIABLE.fullmatch(words.pop(0)):
            env[variable[1]] = variable[2]
    return (env, words) if words else None
