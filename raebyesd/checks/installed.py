"""What a check rests on outside the tree: installed packages, and the files that set its environment."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

import msgspec

from raebyesd.checks.interpreters import project_venv, venv_of
from raebyesd.checks.model import Check
from raebyesd.trees import digest_of

_RECORDS = (".dist-info", ".egg-info", ".egg")
# Python runs these at every start.
_HOOKS = (".pth", "sitecustomize.py", "usercustomize.py")
_ENV_FILES = (".env", ".envrc", ".env.*", "*.env")
_SOURCED = re.compile(r"""(?:^|[\s;&])(?:\.|source\w*|dotenv\w*)[ \t]+["']?([\w./-]+)""")
_MOST_BYTES = 1 << 20
UNDER_NODE = ("node", "vitest", "jest", "mocha")
_NODE_MODULES = "node_modules"


class _Manifest(msgspec.Struct):
    version: str = "0"


def likely_folders(check: Check, root: Path) -> set[str]:
    """Where the check's packages are, as far as that shows without running anything."""
    if check.runner in UNDER_NODE:
        return {os.path.realpath(root / folder / _NODE_MODULES) for folder in (".", check.folder)}
    program, root = shlex.split(check.command)[0], root / check.folder
    on_path = shutil.which(program, path=check.env.get("PATH")) if "/" not in program else None
    venvs = {venv_of(on_path or program, root), None if venv_of(program, root) else project_venv(root)}
    found = (each for venv in venvs if venv for each in (root / venv).glob("lib/*/site-packages"))
    return set(map(os.path.realpath, found))


def packages(folders: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each as `name-version`, with its path. A file that Python runs at start is `name@digest`."""
    for folder in folders:
        if os.path.basename(folder) == _NODE_MODULES:
            yield from _node_packages(Path(folder))
            continue
        with suppress(OSError):
            for name in os.listdir(folder):
                path = f"{folder}/{name}"
                if name.endswith(_RECORDS):
                    yield name.rpartition(".")[0], path
                elif name.endswith(_HOOKS):
                    yield marked(name, path), path


def _node_packages(folder: Path) -> Iterator[tuple[str, str]]:
    """A package of the project's own is linked from outside any `node_modules`, and is no dependency."""
    for manifest in (*folder.glob("[!.@]*/package.json"), *folder.glob("@*/*/package.json")):
        with suppress(OSError, ValueError):
            if not manifest.parent.is_symlink() or _NODE_MODULES in manifest.resolve().parts:
                # Spelled as Python's are, in which `-` and `@` have meanings of their own.
                name = manifest.parent.relative_to(folder).as_posix().lstrip("@").replace("-", "_")
                yield f"{name}-{_version(manifest, manifest.stat().st_ctime_ns)}", str(manifest)


@lru_cache(maxsize=8192)
def _version(manifest: Path, _changed: int) -> str:
    return msgspec.json.decode(manifest.read_bytes(), type=_Manifest).version


def settings(check: Check, root: Path) -> set[str]:
    """The files in the project that the wrapper names or may read, and the `.env` files that are copied."""
    named = (word for part in shlex.split(check.wrapper) for word in (part, *part.replace(";", " ").split()))
    paths = _files(named, root) | ({".env", ".envrc", ".env.local"} if check.wrapper else set())
    scripts = (os.fsdecode(_head(root / path)) for path in paths)
    paths |= _files([word for script in scripts for word in _SOURCED.findall(script)], root)
    patterns = (each for each in check.copy if _sets_variables(each))
    return paths | {file.relative_to(root).as_posix() for each in patterns for file in root.glob(each)}


def _files(words: Iterable[str], root: Path) -> set[str]:
    paths = {os.path.normpath(word) for word in words if not os.path.isabs(word)}
    return {path for path in paths if not path.startswith("..") and os.path.isfile(root / path)}


def _sets_variables(pattern: str) -> bool:
    return any(fnmatchcase(os.path.basename(pattern).replace("*", ".x"), each) for each in _ENV_FILES)


def marked(name: str, path: str | Path) -> str:
    return f"{name}@{digest_of(_head(path))[:16]}"


def _head(path: str | Path) -> bytes:
    # A secrets manager may serve `.env` through a pipe, which is not ours to drain.
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(_MOST_BYTES)
    return b""
