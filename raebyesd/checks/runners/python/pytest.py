"""pytest's command line, and the signs of a project that uses it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from raebyesd.checks.arguments import Arguments, parse, project_path, spelled
from raebyesd.checks.interpreters import text_of
from raebyesd.checks.model import Extent

PROGRAMS: tuple[str, ...] = ("pytest", "py.test")


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A caller may give only these. Any other option might load code, change an outcome or write a file.
_FLAGS = _names("""
    -q -v -x -s -l --quiet --verbose --exitfirst --showlocals --no-showlocals --no-header --no-summary
    --full-trace --disable-warnings --disable-pytest-warnings --strict-markers --strict-config --cache-clear
    --ff --failed-first --nf --new-first --setup-show --continue-on-collection-errors --no-fold-skipped
    --xfail-tb --force-short-summary --no-cov --cov-branch
""")
_SETTINGS = _names("""
    -r -n --tb --maxfail --color --code-highlight --capture --show-capture --durations --durations-min
    --verbosity --numprocesses --maxprocesses --dist --timeout --log-level --log-cli-level --cov --cov-report
""")
_NARROWING_FLAGS = _names("--lf --last-failed --sw --stepwise --sw-skip --stepwise-skip")
_FILTERS = _names("-k -m --deselect --ignore --ignore-glob")
_REFUSED = _names("""
    -p -c -o -W --config-file --override-ini --rootdir --confcutdir --basetemp --import-mode --junitxml
    --junit-xml --cov-config --doctest-glob --log-file
""")
_VALUED = _SETTINGS | _FILTERS | _REFUSED

_CONFIGS = {
    **dict.fromkeys(("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py"), ""),
    **dict.fromkeys(("pyproject.toml", "setup.cfg", "setup.py", "tox.ini"), "pytest"),
    **dict.fromkeys(("requirements.txt", "requirements-dev.txt", "requirements-test.txt"), "pytest"),
}
_STYLE = re.compile(
    r"^(?:import pytest|from pytest |(?:async )?def test|class Test\w*(?:\(\))?:)", re.MULTILINE
)


def combine(
    own: Sequence[str], asked: Sequence[str], cwd: str, root: Path
) -> tuple[list[str], Extent] | None:
    check, caller = _parse_own(own, root), parse(asked, _VALUED)
    added = [option for option in caller.options if option not in check.options]
    paths = [_target(operand, cwd, root) for operand in caller.operands or ["."] * (cwd != ".")]
    if None in paths or not all(map(_harmless, added)):
        return None
    narrowed = any(option[0] in _FILTERS | _NARROWING_FLAGS for option in added)
    added = [_rebased(option, cwd) for option in added]
    if not paths or set(paths) == {os.path.normpath(operand) for operand in check.operands}:
        return [*own, *spelled(added)], "narrowed" if narrowed else "whole"
    # Paths come first, where no option can take one as its value.
    return [*filter(None, paths), *spelled(check.options), *spelled(added)], "narrowed"


def _parse_own(words: Sequence[str], root: Path) -> Arguments:
    """A check may use a plugin's option, and what follows one is its value unless it is a path."""
    pairs = pairwise(words)
    valued = {name for name, value in pairs if not os.path.exists(root / value.partition("::")[0])}
    return parse(words, _VALUED | (valued - _FLAGS - _NARROWING_FLAGS))


def _harmless(option: tuple[str, ...]) -> bool:
    name, *value = option
    if not value:
        return name in _FLAGS | _NARROWING_FLAGS or name == "--cov"
    if name == "--cov-report":
        return value[0] in ("", "html", "xml", "json") or value[0].startswith("term")
    return name in _SETTINGS | _FILTERS


def _target(operand: str, cwd: str, root: Path) -> str | None:
    path, separator, names = operand.partition("::")
    inner = None if path.startswith("@") else project_path(path, cwd, root)
    return inner and inner + separator + names


def _rebased(option: tuple[str, ...], cwd: str) -> tuple[str, ...]:
    if cwd != "." and option[0] in ("--ignore", "--ignore-glob"):
        return option[0], os.path.normpath(os.path.join(cwd, option[1]))
    return option


def detect(root: Path, tests: Mapping[str, str]) -> list[str] | None:
    configured = any(
        (root / name).is_file() and word in text_of(root / name) for name, word in _CONFIGS.items()
    )
    beside = any((root / path).with_name("conftest.py").is_file() for path in tests)
    if not tests:
        settings = "".join(text_of(root / name) for name in _CONFIGS)
        return [] if configured and re.search("--doctest-|python_files", settings) else None
    if not (configured or beside or any(map(_STYLE.search, tests.values()))):
        return None
    # By default pytest passes over a file such as `tests.py`.
    found = any(re.search(r"(^|/)test_[^/]*$|_test\.py$", path) for path in tests)
    return [] if found or any("python_files" in text_of(root / name) for name in _CONFIGS) else sorted(tests)
