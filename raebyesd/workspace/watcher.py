"""Hints of what changed, so that a hook need not stat every file. No verdict rests on them."""

from __future__ import annotations

import errno
import logging
import os
import threading
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from raebyesd.trees import Tree
from raebyesd.workspace.files import LARGE, Files, Snapshot
from raebyesd.workspace.ignore import CACHES, folders_above

MOST_WATCHES = 128  # each is a thread
MOST_HINTS = 10_000

_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]

log = logging.getLogger(__name__)


class Watcher(events.FileSystemEventHandler):
    def __init__(self, files: Files) -> None:
        self._files = files
        self._observer = Observer()
        self._watches: dict[tuple[str, bool], ObservedWatch] = {}
        self._hints: set[str] = set()
        self._hints_lock = threading.Lock()
        self._lock = threading.Lock()
        self._lost = True
        self._exhausted = False
        self._covers_all = False
        # Gets each path that is hinted at, or nothing where anything may have changed.
        self.on_hint: Callable[[str], None] = lambda _: None
        self._observer.start()

    def glance(self) -> Tree:
        """The tree as far as the hints tell."""
        with self._lock:
            if self._exhausted:
                return self._files.snapshot().tree
            with self._hints_lock:
                hints, lost = self._hints, self._lost
                self._hints, self._lost = set(), False
            if not lost:
                return self._files.refresh(hints)
            snapshot = self._files.snapshot()
            self._watch(plan := _plan(snapshot))
            self._covers_all = plan == self._watches.keys() and not self._exhausted
            return snapshot.tree

    @property
    def spares_walks(self) -> bool:
        return self._covers_all and len(self._files.last.tree.entries) >= LARGE

    def quick_snapshot(self) -> Snapshot:
        """Of a large tree, only as good as the hints. A full walk must follow before anything rests on it."""
        if not self.spares_walks:
            return self._files.snapshot()
        self.glance()
        return self._files.revisit()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        root = self._files.root
        paths = [
            os.path.relpath(os.fsdecode(each), root) for each in (event.src_path, event.dest_path) if each
        ]
        with self._hints_lock:
            if isinstance(event, events.EventsLostEvent) or len(self._hints) > MOST_HINTS:
                self._lost = True
            elif event.is_directory:
                self._lost |= not all(CACHES.match_file(f"{path}/") for path in paths)
            else:
                self._hints.update(paths)
            lost = self._lost
        for path in [""] if lost else paths:
            self.on_hint(path)

    def _watch(self, plan: set[tuple[str, bool]]) -> None:
        # A watch ends with its folder, and one of the same name may have taken its place.
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for key, watch in list(self._watches.items()):
            if key not in plan or watch not in alive:
                self._observer.unschedule(self._watches.pop(key))
        for folder, recursive in sorted(plan - self._watches.keys())[: MOST_WATCHES - len(self._watches)]:
            try:
                self._watches[folder, recursive] = self._observer.schedule(
                    self, self._files.root / folder, recursive=recursive, event_filter=_EVENTS
                )
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EMFILE):
                    log.warning("the system has no watches left, so every hook looks at every file")
                    self._exhausted = True
                    self._observer.unschedule_all()
                    return
                log.warning("cannot watch %s: %s", folder or ".", error)


def _plan(snapshot: Snapshot) -> set[tuple[str, bool]]:
    """Folders to watch, and whether recursively: never into `.git`, a virtualenv or the like."""
    foreign = (path for path in snapshot.outside if path.endswith("/") and not CACHES.match_file(path))
    shallow = folders_above(foreign) | {""}
    inside = (
        folder for above in shallow & snapshot.listings.keys() for folder in snapshot.listings[above].folders
    )
    deep = set(inside).difference(shallow, snapshot.outside)
    return {(folder, False) for folder in shallow} | {(folder, True) for folder in deep}
