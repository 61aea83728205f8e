"""`raebyes init`."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import tomlkit

from raebyes.launch import answers
from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS
from raebyesd.checks.detect import detect
from raebyesd.conf import CONF, VERSION, parse_conf
from raebyesd.ledger.receipts import RUNS

DEFAULT_CLIENTS = ("claude-code",)

_NEW_CONF = f"""\
# What RAEBYES runs before a turn may end. Commit this file. An agent's edits to it have no effect.
version = {VERSION}
"""
_HOW_TO_ADD = f"""\
No pytest or unittest tests were found, so turns will end `unverified`. Run `raebyes init` again once there
are some, or add a check to {CONF}:

    [[check]]
    name = "tests"
    command = "python -m pytest"
    runner = "pytest"    # or "unittest", or "command" to go by the exit code alone
"""


@dataclass(frozen=True)
class Setup:
    workspace: str
    checks: list[str]
    clients: list[str]
    written: list[str]
    advice: list[str]


def initialise(root: Path, clients: Sequence[str]) -> Setup:
    """Everything is worked out before anything is written, so a bad file changes nothing."""
    clients = list(dict.fromkeys(clients or DEFAULT_CLIENTS))
    conf, ignore = _conf(root), Path(RUNS).with_name(".gitignore").as_posix()
    files = {CONF: conf, ignore: _read(root / ignore) or f"{Path(RUNS).name}\n".encode()}
    for name in clients:
        if name not in ADAPTERS:
            raise RaebyesError(f"There is no client {name!r}. The clients are: {', '.join(ADAPTERS)}.")
        adapter = ADAPTERS[name]
        try:
            files[adapter.CONFIG] = adapter.install(_read(root / adapter.CONFIG))
        except ValueError as error:
            raise RaebyesError(
                f"{error}. Mend it and run `raebyes init` again; nothing was written."
            ) from error
    written = [path for path, content in files.items() if content != _read(root / path)]
    for path in written:
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_bytes(files[path])
    checks = [check.command for check in parse_conf(conf).checks]
    advice = [] if checks else [_HOW_TO_ADD]
    if not shutil.which("raebyes"):
        advice.append(
            "`raebyes` is not on PATH, so hooks will not find it. Install it with pipx or `uv tool`."
        )
    if CONF in written and answers(str(root)):
        advice.append(
            "The daemon takes up the new conf at your next prompt, or when you run `raebyes approve`."
        )
    return Setup(str(root), checks, clients, written, advice)


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _conf(root: Path) -> bytes:
    """A conf that names a check is the person's, and stays as it is."""
    current = _read(root / CONF) or _NEW_CONF.encode()
    if parse_conf(current).checks or not (checks := detect(root)):
        return current
    document = tomlkit.parse(current.decode("utf-8-sig"))
    document.pop("check", None)
    document["check"] = msgspec.to_builtins(list(checks))
    return tomlkit.dumps(document).encode()
