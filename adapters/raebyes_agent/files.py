"""Changing several files at once, or none of them, and showing such a change as a diff."""

from __future__ import annotations

import os
import stat
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from raebyes.link import RaebyesError

FILE, EXECUTABLE, SYMLINK = 0o100644, 0o100755, 0o120000


class Content(NamedTuple):
    mode: int  # git's
    data: bytes  # of a link, its target


# Each path, before and after. None is no file.
Steps = Mapping[str, tuple[Content | None, Content | None]]


def read(file: Path) -> Content | None:
    if file.is_symlink():
        return Content(SYMLINK, os.fsencode(os.readlink(file)))
    if not file.is_file():
        return None
    return Content(EXECUTABLE if file.stat().st_mode & 0o100 else FILE, file.read_bytes())


def swap(root: Path, steps: Steps) -> None:
    """A file that is as wanted already is no obstacle, so a swap that was killed can be made again."""
    found = {path: read(root / path) if _is_direct(root, path) else None for path in steps}
    if moved := sorted(path for path, sides in steps.items() if found[path] not in sides):
        raise RaebyesError(f"{', '.join(moved[:10])} changed in the meantime. Nothing was written.")
    done: list[str] = []
    try:
        # Removals come first: a folder may take a file's name.
        for path in sorted(steps, key=lambda path: steps[path][1] is not None):
            if found[path] != steps[path][1]:
                _put(root, path, steps[path][1])
                done.append(path)
    except BaseException as error:
        for each in reversed(done):
            _put(root, each, found[each])
        if isinstance(error, OSError):
            raise RaebyesError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error
        raise


def _is_direct(root: Path, path: str) -> bool:
    folder = (root / path).parent
    return folder.is_relative_to(root) and os.path.realpath(folder) == str(folder)


def _put(root: Path, path: str, content: Content | None) -> None:
    if not _is_direct(root, path):
        raise OSError(0, "It lies behind a link")
    file = root / path
    part = file.with_name(f".{uuid4().hex}.part")
    try:
        if content is None:
            file.unlink()
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        if content.mode == SYMLINK:
            part.symlink_to(os.fsdecode(content.data))
        else:
            part.write_bytes(content.data)
            part.chmod(_permissions(file if file.is_file() else part, content.mode))
        part.replace(file)
    finally:
        with suppress(OSError):
            part.unlink()
        with suppress(OSError):  # at the first folder that holds something
            for folder in Path(path).parents[:-1]:
                (root / folder).rmdir()


def _permissions(model: Path, mode: int) -> int:
    """A private file stays private."""
    bits = stat.S_IMODE(model.stat().st_mode)
    if bool(bits & 0o100) == (mode == EXECUTABLE):
        return bits
    return bits | (bits & 0o444) >> 2 if mode == EXECUTABLE else bits & ~0o111


def diff(steps: Steps) -> bytes:
    """A patch that `git apply` takes, whatever the person's settings."""
    if not steps:
        return b""
    with tempfile.TemporaryDirectory(prefix="raebyes-") as temporary:
        folder = Path(temporary).resolve()
        _git(folder, "init", "-q", "--template=")
        swap(folder, {path: (None, old) for path, (old, _) in steps.items()})
        _git(folder, "add", "-Af")
        before = _git(folder, "write-tree").decode().strip()
        swap(folder, steps)
        _git(folder, "read-tree", "--empty")
        _git(folder, "add", "-Af")
        return _git(folder, "-c", "core.quotePath=false", "diff", "--cached", "--binary", before)


def _git(folder: Path, *arguments: str) -> bytes:
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True)
    if done.returncode:
        raise RaebyesError(f"Git cannot make a diff: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
