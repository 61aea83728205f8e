"""Ending the daemon for `uninstall`, and taking back one that only `doctor` needed."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from raebyes import launch
from raebyes.client import Client
from raebyes.link import RaebyesError, runtime_path
from raebyesd.ledger import journal
from raebyesd.storage import took_lock
from raebyesd.turns import state
from raebyesd.workspace import store

PATIENCE = 60  # seconds for the daemon to end


@contextmanager
def kept_away(root: Path) -> Iterator[None]:
    """Ends the daemon and holds its lock, so that no hook starts another meanwhile."""
    launch.prepare_runtime_folder()
    deadline = time.monotonic() + PATIENCE
    with open(runtime_path(str(root), "lock"), "wb") as lock:
        while not took_lock(lock):
            if time.monotonic() > deadline:
                raise RaebyesError(f"The daemon did not end within {PATIENCE} s. Nothing was changed.")
            with suppress(RaebyesError):  # it is leaving already
                Client(root).request("stop")
            time.sleep(0.1)
        yield


@contextmanager
def on_trial(root: Path) -> Iterator[bool]:
    """Whether a daemon that starts inside is the first. That one goes with its store, unless it is used.

    A first daemon takes every change for an agent's until a hook fires, and its store goes on doing so.
    It would undo the very edits that `doctor` asks for.
    """
    (folder, _), was_pinned = store.locate(root), store.pinned(root)
    first = not folder.exists() and not launch.answers(str(root))
    try:
        yield first
    finally:
        if first and _is_unused(folder):
            with kept_away(root):
                if _is_unused(folder):  # a hook may have come meanwhile
                    shutil.rmtree(folder)
                    if not was_pinned:
                        store.unpin(root)


def _is_unused(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    with closing(store.Store(folder)) as kept:
        saved = state.load(kept)
    # The notice of a lost baseline is given again by the next daemon, since the pin stays.
    quiet = all(entry.kind in ("daemon", "notice") for entry in journal.read(folder))
    return quiet and not (saved and saved.hooks_seen)
