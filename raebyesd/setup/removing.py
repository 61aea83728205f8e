"""What `raebyes uninstall` takes away. Each step undoes one of `installing`, and keeps later edits."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS
from raebyes_adapters.model import Hooks
from raebyesd.conf import CONF, parse_conf
from raebyesd.imports import lockfile
from raebyesd.ledger.receipts import RUNS
from raebyesd.setup import gate, installing, instructions, lines, mcp, record, shims
from raebyesd.setup.draft import Draft
from raebyesd.workspace import git, store

EXCLUDED = "# RAEBYES keeps these on commits that lack them."

_HOOKS = [adapter.hooks for adapter in ADAPTERS.values() if adapter.hooks]


def plan(root: Path) -> Draft:
    draft = Draft(root)
    for hooks in _HOOKS:
        draft.edit(hooks.path, partial(_without_hooks, hooks))
    instructions.remove(draft)
    mcp.remove(draft)
    gate.remove(draft)
    shims.remove(draft)
    draft.edit(CONF, partial(_earlier_conf, root))
    draft.edit(installing.IGNORE, _unignoring)
    draft.edit(lockfile.PATH, lambda _: None)
    draft.edit(draft.name(git.git_path(root, "info/exclude").resolve()), _unexcluding)
    return draft


def leftovers(draft: Draft) -> list[str]:
    """The files that are, or that name, RAEBYES's, and stay."""
    own = [draft.name(each) for each in sorted((draft.root / ".raebyes").rglob("*")) if each.is_file()]
    shared = [instructions.PROTOCOL, *instructions.FILES, mcp.CURSOR, *(hooks.path for hooks in _HOOKS)]
    calling = re.compile(rb"raebyes(-mcp|-cortex| +hook| +concede)")
    return [
        *(path for path in own if path != RUNS and draft.changes.get(path, True)),
        *(path for path in shared if calling.search(draft.read(path) or b"")),
    ]


def carry_out(draft: Draft) -> Path | None:
    """No daemon may run meanwhile. Returns where the store now is, if there was one."""
    root, file = draft.root, record.location(draft.root)
    spared = record.load(file).folders
    gone = [path for path, each in draft.changes.items() if each is None]
    draft.write()
    retired = _retire_store(root)
    file.unlink(missing_ok=True)
    for path in (*gone, RUNS):
        for folder in (root / path).parents:
            if folder == root or draft.name(folder) in spared or not _removed(folder):
                break
    _removed(git.git_path(root, "raebyes-displaced"))
    return retired


def _removed(folder: Path) -> bool:
    with suppress(OSError):
        folder.rmdir()
    return not os.path.lexists(folder)


def _retire_store(root: Path) -> Path | None:
    """A later daemon would put the hooks back from it. Its pin stays, so that one says that it began anew."""
    folder, _ = store.locate(root)
    receipts = root / RUNS
    if not folder.is_dir() and not receipts.is_file():
        return None
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if receipts.is_file():
        (folder / receipts.name).write_bytes(receipts.read_bytes())
        receipts.unlink()
    return folder.rename(folder.with_name(f"{folder.name}.uninstalled-{time.time_ns()}"))


def _without_hooks(hooks: Hooks, current: bytes | None) -> bytes | None:
    """A broken file is no obstacle if it has nothing of ours."""
    return hooks.remove(current) if current and b"raebyes" in current else current


def _earlier_conf(root: Path, current: bytes | None) -> bytes | None:
    """One that the person has edited stays as it is."""
    if current is None:
        return None
    kept = record.load(record.location(root))
    if current == kept.conf_after and kept.conf_before is None:
        return None
    with suppress(RaebyesError):
        # Whatever the record says, it can only take checks away.
        if current == kept.conf_after and parse_conf(kept.conf_before) == replace(
            parse_conf(current), checks=()
        ):
            return kept.conf_before
    return None if current.split() == installing.with_checks(root, None).split() else current


def _unignoring(current: bytes | None) -> bytes | None:
    text = current or b""
    for line in installing.UNCOMMITTED:
        text = lines.without(text, line)
    return current if text == current else text or None


def _unexcluding(current: bytes | None) -> bytes | None:
    paths = b"|".join(
        re.escape(each.encode()) for each in (CONF, RUNS, lockfile.PATH, *(h.path for h in _HOOKS))
    )
    return current and re.sub(rb"\n%b\n(/(%b)\n)*" % (re.escape(EXCLUDED.encode()), paths), b"", current)
