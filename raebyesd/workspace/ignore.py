"""Which untracked paths are outside the tree. The rules are a snapshot: a new one hides nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from raebyesd.trees import Tree
from raebyesd.workspace import git

MOST_WILDCARDS = 4  # each one multiplies the time that a match may take by the length of the path
OUTER = "/"  # the key of git's global and per-repository excludes; the other keys are folders


def globs(patterns: Sequence[str]) -> GitIgnoreSpec:
    for pattern in patterns:
        most = max(pattern.count("**"), *(len(re.findall(r"\*+", name)) for name in pattern.split("/")))
        if most > MOST_WILDCARDS and not pattern.startswith("#"):
            raise ValueError(f"{pattern[:80]!r} has more than {MOST_WILDCARDS} `**`, or `*` in one name")
    try:
        # Where re2 is installed pathspec would pick it, and it raises on a name that is not UTF-8.
        return GitIgnoreSpec.from_lines(patterns, backend="simple")
    except re.error as error:
        raise ValueError(f"a pattern has a {error.msg}") from error


# What a run leaves behind. A scratch copy does without these.
CACHES = globs(
    """
    __pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .benchmarks/ htmlcov/ .DS_Store
    .coverage .coverage.* coverage.xml coverage.json coverage.lcov lcov.info junit.xml
    .nyc_output/ coverage.out *.tsbuildinfo
    """.split()  # noqa: SIM905
)
# Installed things, and what the daemon and the clients write for themselves.
_FOREIGN = globs(
    """
    node_modules/ *.egg-info/ .eggs/ .tox/ .nox/ /.raebyes/shims/ /.raebyes/*.part /.claude/*.lock
    /.claude/settings.local.json
    """.split()  # noqa: SIM905
)
# The daemon writes these, so they are outside the tree even when they are committed.
OWN = (".raebyes/antibodies.json", ".raebyes/decisions.json", ".raebyes/graph.lock", ".raebyes/runs.lock")
# These steer a test run from wherever they lie, so no rule for the file itself hides them.
_STEERING = re.compile(
    r"conftest\.py|sitecustomize\.py|\.?pytest\.(?:ini|toml)|.*_test\.go"
    r"|(?:(?:jest|vitest)\.config|\.mocharc)\.(?:[cm]?[jt]s|jsonc?|ya?ml)"
)


@lru_cache(maxsize=1024)
def is_cache(path: str) -> bool:
    return CACHES.match_file(path)


def may_be_in_tree(path: str) -> bool:
    """Of a file that git tracks. Every run rewrites bytecode, committed or not."""
    return path not in OWN and "__pycache__/" not in path


def as_judged(committed: Tree) -> Tree:
    return committed.with_entries({path: None for path in committed.entries if not may_be_in_tree(path)})


def lasting(outside: Iterable[str]) -> set[str]:
    return {path for path in outside if not CACHES.match_file(path)}


def outer_rules(root: Path) -> str:
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git/ignore"
    configured = git.maybe(root, "config", "--path", "core.excludesFile")
    return "\n".join(map(read_rules, [root / (configured or default), git.git_path(root, "info/exclude")]))


def read_rules(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="surrogateescape") if file.is_file() else ""
    except OSError:
        return ""  # as git does


class Ignores:
    def __init__(self, texts: dict[str, str]) -> None:
        self.texts: dict[str, str] = {}
        self._rules: dict[str, list[tuple[re.Pattern[str], bool]]] = {}
        self._answers: dict[str, bool] = {"": False}
        for folder, text in texts.items():
            self.add(folder, text)

    def add(self, folder: str, text: str) -> None:
        """The rules of one folder, named with its final slash; the root is the empty name."""
        self.texts[folder] = text
        self._rules[folder] = [rule for line in reversed(text.splitlines()) for rule in _compiled(line)]

    def hides(self, path: str) -> bool:
        """A folder's path ends with a slash."""
        if path not in self._answers:
            self._answers[path] = self.hides(parent(path)) or self._matches(path)
        return self._answers[path]

    def _matches(self, path: str) -> bool:
        if _STEERING.fullmatch(path, len(parent(path))):
            return False
        if path in OWN or CACHES.match_file(path) or _FOREIGN.match_file(path):
            return True
        for home in [*sorted(folders_above([path]), reverse=True), "", OUTER]:
            relative = path if home == OUTER else path[len(home) :]
            for pattern, hides in self._rules.get(home, ()):
                if pattern.search(relative):
                    return hides
        return False


def parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


def folders_above(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for folder in {path[: path.rfind("/", 0, -1) + 1] for path in paths}:  # `parent`, without its calls
        while folder and folder not in folders:
            folders.add(folder)
            folder = parent(folder)
    return folders


def _compiled(line: str) -> Iterator[tuple[re.Pattern[str], bool]]:
    """A pattern for a path itself, as git has it. Those of pathspec also match all that lies below."""
    line = re.sub(r"(?<=/\*\*)(?=/? *$)", "/*", line)
    with suppress(ValueError):  # git passes over a malformed line
        for each in globs([line]).patterns:
            if each.regex and each.include is not None:
                yield re.compile(each.regex.pattern.replace("(?P<ps_d>/)", "/$")), each.include
