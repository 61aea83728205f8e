"""unittest's command line, and how to make its discovery find a project's tests."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from raebyesd.checks.arguments import Arguments, parse, project_path, spelled
from raebyesd.checks.model import Extent

PROGRAMS: tuple[str, ...] = ()

_HARMLESS = frozenset(
    ("-v", "-q", "-f", "-c", "-b", "--verbose", "--quiet", "--failfast", "--catch", "--buffer", "--locals")
)
_DISCOVERY = {
    "-s": "start",
    "--start-directory": "start",
    "-p": "pattern",
    "--pattern": "pattern",
    "-t": "top",
    "--top-level-directory": "top",
}
_VALUED = frozenset(("-k", "--durations", *_DISCOVERY))


def combine(
    own: Sequence[str], asked: Sequence[str], cwd: str, root: Path
) -> tuple[list[str], Extent] | None:
    check, caller = parse(own, _VALUED), parse(asked, _VALUED)
    kept = [option for option in check.options if option[0] not in _DISCOVERY]
    added = [option for option in caller.options if option[0] not in _DISCOVERY and option not in kept]
    if cwd != "." or not all(each[0] in (_VALUED if each[1:] else _HARMLESS) for each in added):
        return None
    filtered = any(option[0] == "-k" for option in added)
    search, names = _search(caller), _test_names(caller)
    if (not search and not names) or (search, names) == (_search(check), _test_names(check)):
        return [*own, *spelled(added)], "narrowed" if filtered else "whole"
    if names:
        allowed = not search and all(_is_ours(name, root) for name in names)
        return ([*spelled(kept + added), *names], "narrowed") if allowed else None
    folders = [search[key] for key in ("start", "top") if key in search]
    if not all((root / folder).is_dir() and project_path(folder, cwd, root) for folder in folders):
        return None
    places = [(f"-{key[0]}", value) for key, value in search.items()]
    return ["discover", *spelled(places + kept + added)], "narrowed" if filtered else "unknown"


def _test_names(arguments: Arguments) -> list[str]:
    return [] if arguments.operands[:1] == ["discover"] else arguments.operands


def _search(arguments: Arguments) -> dict[str, str]:
    """Where discovery looks, less what is the default."""
    search = {_DISCOVERY[name]: "".join(value) for name, *value in arguments.options if name in _DISCOVERY}
    if not _test_names(arguments):
        search.update(zip(("start", "pattern", "top"), arguments.operands[1:], strict=False))
    search = {key: os.path.normpath(value) for key, value in search.items()}
    defaults = {"start": ".", "pattern": "test*.py", "top": search.get("start", ".")}
    return {key: value for key, value in search.items() if value != defaults[key]}


def _is_ours(name: str, root: Path) -> bool:
    """unittest imports, and may call, whatever a dotted name leads to."""
    if name.endswith(".py"):
        return (root / name).is_file() and project_path(name, ".", root) is not None
    top = name.partition(".")[0]
    paths = [f"{folder}{top}{end}" for folder in ("", "src/") for end in ("", ".py")]
    ours = any((root / path).exists() and project_path(path, ".", root) for path in paths)
    return ours and all(part.isidentifier() for part in name.split("."))


def detect(root: Path, tests: Mapping[str, str]) -> list[str] | None:
    files = [PurePosixPath(path) for path in tests]
    if not any("unittest" in text or "TestCase" in text for text in tests.values()):
        return None
    named = all(file.name.startswith("test") for file in files)
    pattern = (
        [] if named else ["-p", "*test*.py" if any(f.name.startswith("test") for f in files) else "*_test.py"]
    )
    # Discovery enters only packages, so it has to start at the folder above the outermost one.
    tops = [_above_packages(file.parent, root) for file in files]
    start = max(sorted(set(tops)), key=tops.count)
    arguments = pattern if start == "." else ["-s", start, *pattern]
    return ["discover", *arguments] if arguments else []


def _above_packages(folder: PurePosixPath, root: Path) -> str:
    while folder.parts and (root / folder / "__init__.py").is_file():
        folder = folder.parent
    return str(folder)
