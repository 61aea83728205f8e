"""The files that `raebyes init` writes. A running daemon works them out and writes them itself."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec
import tomlkit

from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS
from raebyesd.checks.detect import detect
from raebyesd.conf import CONF, VERSION, parse_conf
from raebyesd.guards.vault.scope import IGNORE

_NEW_CONF = f"""\
# What RAEBYES runs before a turn may end. Commit this file. An agent's edits to it have no effect.
version = {VERSION}
"""
_UNCOMMITTED = (b"runs.lock", b"graph.lock", b"shims/", b"*.part")


def plan(root: Path, clients: Sequence[str]) -> dict[str, bytes]:
    """Only what differs. All is worked out before anything is written, so a bad file changes nothing."""
    files = {CONF: _conf(root), IGNORE: _ignore(_read(root / IGNORE) or b"")}
    for name in clients:
        if name not in ADAPTERS:
            raise RaebyesError(f"There is no client {name!r}. The clients are: {', '.join(ADAPTERS)}.")
        try:
            if hooks := ADAPTERS[name].hooks:
                files[hooks.path] = hooks.install(_read(root / hooks.path))
        except ValueError as error:
            raise RaebyesError(
                f"{error}. Mend it and run `raebyes init` again; nothing was written."
            ) from error
    return {path: content for path, content in files.items() if content != _read(root / path)}


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _ignore(current: bytes) -> bytes:
    missing = [line for line in _UNCOMMITTED if line not in current.removeprefix(b"\xef\xbb\xbf").split()]
    gap = b"\n" if missing and current and not current.endswith(b"\n") else b""
    return current + gap + b"".join(line + b"\n" for line in missing)


def _conf(root: Path) -> bytes:
    """A conf that names a check is the person's, and stays as it is."""
    current = _read(root / CONF) or _NEW_CONF.encode()
    if parse_conf(current).checks or not (checks := detect(root)):
        return current
    document = tomlkit.parse(current.decode("utf-8-sig"))
    document.pop("check", None)
    document["check"] = msgspec.to_builtins(list(checks))
    return tomlkit.dumps(document).encode()
