"""What `raebyes init` writes. A running daemon works it out and writes it itself."""

from __future__ import annotations

import os.path
import shutil
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import tomlkit

from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS
from raebyes_adapters.model import Adapter
from raebyesd.checks.detect import detect
from raebyesd.conf import CONF, VERSION, parse_conf
from raebyesd.setup import gate, instructions, lines, mcp, record, shims, switches
from raebyesd.setup.draft import Draft
from raebyesd.workspace import git

DEFAULT_CLIENT = "claude-code"
IGNORE = ".raebyes/.gitignore"
UNCOMMITTED = (b"runs.lock", b"graph.lock", b"shims/", b"*.part")

_NEW_CONF = f"""\
# What RAEBYES runs before a turn may end. Commit this file. An agent's edits to it have no effect.
version = {VERSION}
"""
_CLOSED = b'\n[confinement]\nnetwork = "closed"  # or "open"\n'


@dataclass(frozen=True)
class Outcome:
    checks: list[str]
    # Of what changed: the files to commit, and those that stay on this machine.
    written: list[str]
    local: list[str]
    notes: list[str]


def clients_in_use(root: Path) -> list[str]:
    """By names alone: no client is run, and none of its files is read."""
    return [name for name, adapter in ADAPTERS.items() if is_used(adapter, root)] or [DEFAULT_CLIENT]


def is_used(adapter: Adapter, root: Path) -> bool:
    signs, home = adapter.signs, os.path.expanduser("~")
    places = [*(root / each for each in signs.project), *(Path(home, each) for each in signs.home)]
    return any(map(os.path.exists, places)) or any(map(shutil.which, signs.programs))


def plan(root: Path, clients: Sequence[str]) -> Draft:
    if unknown := [name for name in clients if name not in ADAPTERS]:
        raise RaebyesError(f"There is no client {unknown[0]!r}. The clients are: {', '.join(ADAPTERS)}.")
    draft = Draft(root)
    is_new = not draft.read(CONF)
    draft.edit(CONF, partial(with_checks, root))
    if is_new:
        _match_sandboxes(draft, [ADAPTERS[name] for name in clients])
    draft.edit(IGNORE, _ignoring)
    for hooks in filter(None, (ADAPTERS[name].hooks for name in clients)):
        draft.edit(hooks.path, hooks.install)
    for name in clients:
        draft.notes += [f"{each.found} {each.fix}" for each in switches.examine(draft, name, at_home=False)]
    instructions.add(draft, clients)
    mcp.add(draft, clients)
    shims.add(draft, parse_conf(draft.read(CONF)).checks)
    gate.add(draft)
    return draft


def _match_sandboxes(draft: Draft, adapters: Sequence[Adapter]) -> None:
    """A check runs outside the client's sandbox, and is not to have a network that the agent lacks."""
    offline = [
        each.title
        for each in adapters
        if each.is_offline(
            [draft.read(path) for path in (*each.settings, *map(switches.in_home, each.home_settings))]
        )
    ]
    if not offline:
        return
    # Beside a client that has the network, the tests may well need it.
    if len(offline) == len(adapters):
        draft.edit(CONF, lambda text: (text or b"") + _CLOSED)
        rest = f"so the checks have none. If they need it, or a local database, open it in {CONF}."
    else:
        rest = f'but the checks have. `network = "closed"` under [confinement] in {CONF} takes it away.'
    draft.notes.append(f"{offline[0]}'s sandbox has no network, {rest}")


def outcome(draft: Draft) -> Outcome:
    shared = [path for path in draft.changes if not path.startswith((shims.FOLDER, ".git/", "/"))]
    ignored = _ignored(draft.root, shared)
    local = [path for path in draft.changes if path not in shared or path in ignored]
    unshared = f"Git ignores {', '.join(ignored)}, so each teammate must run `raebyes init`."
    return Outcome(
        checks=[check.command for check in parse_conf(draft.read(CONF)).checks],
        written=[path for path in draft.changes if path not in local],
        local=local,
        notes=draft.notes + [unshared] * bool(ignored),
    )


def _ignored(root: Path, paths: list[str]) -> list[str]:
    return (
        git.maybe(root, "-c", "core.quotePath=off", "check-ignore", "--", *paths).splitlines()
        if paths
        else []
    )


def carry_out(draft: Draft) -> None:
    if not (changes := draft.changes):
        return
    file = record.location(draft.root)
    kept = record.load(file)
    if conf := changes.get(CONF):
        found = draft.before[CONF]
        if not found or found.content != kept.conf_after:
            kept.conf_before = found and found.content
        kept.conf_after = conf.content
    for folder in {folder for path in changes for folder in (draft.root / path).parents}:
        with suppress(OSError), os.scandir(folder) as members:
            kept.folders |= set() if any(members) else {draft.name(folder)}
    draft.write()
    file.write_bytes(msgspec.json.encode(kept))


def _ignoring(current: bytes | None) -> bytes:
    text = current or b""
    for line in UNCOMMITTED:
        text = text if line in text[lines.start(text) :].split() else lines.inserted(text, line)
    return text


def with_checks(root: Path, current: bytes | None) -> bytes:
    """A conf that names a check is the person's, and stays as it is."""
    current = current or _NEW_CONF.encode()
    if parse_conf(current).checks or not (checks := detect(root)):
        return current
    mark, text = current[: lines.start(current)], current.decode("utf-8-sig")
    if "check" in tomllib.loads(text):
        document = tomlkit.parse(text)
        del document["check"]
        text = tomlkit.dumps(document)
    tables = b"\n" + tomlkit.dumps({"check": msgspec.to_builtins(list(checks))}).strip().encode()
    return lines.inserted(mark + text.encode(), tables.replace(b"\n", lines.newline(current)))
