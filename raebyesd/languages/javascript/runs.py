"""The runs that a package's scripts start, and the files that each collects."""

from __future__ import annotations

import json
import math
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from raebyesd.languages.javascript import layout, options
from raebyesd.languages.javascript.options import COMPUTED, Options
from raebyesd.trees import Tree

_RUNNER = re.compile(r"(?:.*/)?_?(vitest|jest|mocha)(?:\.js)?")
STARTS = re.compile(r"(?:\|\|[^&;]*)?(?:vitest|jest|mocha|--test\b)")
_CALLS = re.compile(
    r"\b(?:npm run(?:-script)?|pnpm(?: run)?|yarn(?: run)?|bun run|node --run)"
    r"(?: -\S+)* ([\w:.-]+)(?: --(?= ))?"
)
_ENDINGS = ("ts", "mts", "cts", "js", "mjs", "cjs", "json", "jsonc", "yml", "yaml")
_CONFIGS = {"vitest": ("vitest.config", "vite.config"), "jest": ("jest.config",), "mocha": (".mocharc",)}
_DEFAULTS = {
    "vitest": layout.CONVENTIONAL,
    "jest": re.compile(r"(?:^|[./])(?:test|spec)\.\w+$|(?:^|/)__tests__/"),
    "node": re.compile(r"(?:^|[./_-])test\.\w+$|(?:^|/)test(?:/|-[^/]*$)"),
}
_BUILT = re.compile(r"(?:\./)?\.?(?:dist|build|lib|out|tmp)\b")
MAX_SPELLINGS = 1000
MAX_SCRIPT = 10_000
_known: WeakKeyDictionary[Tree, dict[str, list[Run]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Run:
    runner: str
    folder: str
    options: Options

    def get(self, *keys: str) -> list[str]:
        return [value for key in keys for value in self.options.get(key, ())]

    @property
    def vague(self) -> bool:
        """Whether more decides what it collects than is written here."""
        chosen = self.get("include", "includeRegex", "folders", "paths")
        return "projects" in self.options or any(re.search(rf"{COMPUTED}|\$[({{\w]", each) for each in chosen)

    def takes(self, path: str) -> bool:
        inside = posixpath.relpath(path, self.folder or ".")
        if inside.startswith("../") or self.excludes(path):
            return False
        folders = [_relative(each) for each in self.get("folders")]
        if folders and not any(f"{inside}/".startswith(f"{each}/") or each == "." for each in folders):
            return False
        spellings = [inside, *(inside.removeprefix(f"{each}/") for each in folders)]
        if self.runner in ("mocha", "node"):
            return self._is_named(inside)
        filters = self.get("paths", "filter")
        if filters and not any(_relative(each) in inside or _found(each, inside) for each in filters):
            return False
        if not self.get("include", "includeRegex"):
            return bool(_DEFAULTS[self.runner].search(inside))
        globbed = any(_globbed(each, self.get("include")) for each in spellings)
        return globbed or any(_found(each, f"/{inside}") for each in self.get("includeRegex"))

    def _is_named(self, inside: str) -> bool:
        named = self.get("paths", "include")
        if not named and self.runner == "node":
            return bool(_DEFAULTS["node"].search(inside))
        below = "**/*" if self.runner == "node" or "recursive" in self.options else "*"
        return _globbed(
            inside, [form for each in named or ["test"] for form in (each, f"{each}.*", f"{each}/{below}")]
        )

    def excludes(self, path: str) -> bool:
        inside = posixpath.relpath(path, self.folder or ".")
        globs = [form for each in self.get("exclude") for form in (each, f"{each}/**")]
        patterns = (each.replace("<rootDir>", "^") for each in self.get("excludeRegex"))
        return _globbed(inside, globs) or any(_found(each, f"/{inside}") for each in patterns)


def _relative(pattern: str) -> str:
    return posixpath.normpath(pattern.replace("<rootDir>", ".")).replace("!./", "!")


def _globbed(path: str, patterns: Sequence[str]) -> bool:
    return bool(patterns) and _matcher(tuple(patterns))(path)


@lru_cache(maxsize=256)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.EXTGLOB | glob.BRACE | glob.NEGATE | glob.DOTGLOB
    # Braces multiply, and `{1..9999}` alone spells thousands of patterns.
    modest = [_relative(each) for each in patterns if _spellings(each) <= MAX_SPELLINGS]
    return glob.compile(modest, flags=flags, limit=0).match


def _spellings(pattern: str) -> float:
    groups = (
        math.inf if ".." in each.partition("}")[0] else each.count(",") + 2 for each in pattern.split("{")[1:]
    )
    return math.prod(groups)


def _found(pattern: str, path: str) -> bool:
    try:
        return bool(re.search(pattern, path))
    except re.error:
        return False


def manifest(tree: Tree, path: str) -> dict[str, Any]:
    try:
        found = json.loads(tree.read(path) or b"{}")
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def scripts_of(package: dict[str, Any]) -> dict[str, str]:
    found = package.get("scripts")
    return (
        {key: value for key, value in found.items() if isinstance(value, str)}
        if isinstance(found, dict)
        else {}
    )


def expanded(name: str, scripts: dict[str, str], seen: set[str]) -> str:
    """A script, with those that it calls written out. Their names are added to `seen`."""
    if name in seen or name not in scripts:
        return ""
    seen.add(name)
    command = scripts[name][:MAX_SCRIPT]
    for found in re.findall(r"\b(?:run-[sp]|npm-run-all) ([^&|;]*)", command):
        named = (each for each in scripts if _globbed(each, found.split()))
        command += "".join(f" && npm run {each}" for each in named)
    return _CALLS.sub(lambda called: expanded(called[1], scripts, seen) or called[0], command)[:MAX_SCRIPT]


def runs_in(command: str, tree: Tree, folder: str) -> Iterator[Run]:
    if not STARTS.search(command):
        return
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = [*lexer, ";"]
    except ValueError:
        return
    words: list[str] = []
    for token in tokens:
        if not token or token.strip("&|;<>"):
            words.append(token)
            continue
        at = next((at for at, word in enumerate(words) if _RUNNER.fullmatch(word) or word == "--test"), None)
        if at is not None and words[0] != "echo":
            named = _RUNNER.fullmatch(words[at])
            earlier = [] if named else [word for word in words[:at] if word.startswith("--")]
            given = [word for word in words[at + 1 :] if word not in ("run", "watch", "2")]
            yield _run(named[1] if named else "node", options.of_command([*given, *earlier]), tree, folder)
        words = []


def _run(runner: str, given: Options, tree: Tree, folder: str) -> Run:
    names = given.get("config") or [f"{stem}.{end}" for stem in _CONFIGS.get(runner, ()) for end in _ENDINGS]
    paths = (posixpath.normpath(posixpath.join(folder, name)) for name in names)
    found = options.of_file(tree, next((path for path in paths if path in tree), ""))
    packaged = options.of_file(tree, posixpath.join(folder, "package.json"), runner)
    sources = [packaged, found, given]
    if any(posixpath.join(folder, f"vitest.workspace.{end}") in tree for end in _ENDINGS):
        sources.append({"projects": ("workspace",)})
    keys = {key for each in sources for key in each}
    return Run(runner, folder, {key: tuple(v for each in sources for v in each.get(key, ())) for key in keys})


def every_run(tree: Tree, folder: str) -> list[Run]:
    known = _known.setdefault(tree, {})
    if folder not in known:
        scripts = scripts_of(manifest(tree, posixpath.join(folder, "package.json")))
        found = {name: list(runs_in(expanded(name, scripts, set()), tree, folder)) for name in scripts}
        # A runner that is not known here may collect anything.
        known[folder] = [run for each in found.values() for run in each] if found.get("test") else []
    return known[folder]


def is_collected(path: str, tree: Tree) -> bool:
    """False only where the runs are known, and none of them takes the file."""
    folders = [posixpath.dirname(path)]
    while folders[-1]:
        folders.append(posixpath.dirname(folders[-1]))
    runs = [run for folder in folders for run in every_run(tree, folder)]
    if not runs or any(run.takes(path) for run in runs):
        return True
    if any(run.vague for run in runs):
        return bool(layout.CONVENTIONAL.search(path)) or any(run.runner != "vitest" for run in runs)
    # Tests that are compiled first run from files that the tree does not hold.
    return any(_BUILT.match(each) for run in runs for each in run.get("paths", "include"))
