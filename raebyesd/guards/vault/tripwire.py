"""Tells the vault at once that a protected path may have changed. Its sweeps find what this misses."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable, Set
from pathlib import Path
from typing import Any

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import EventQueue, ObservedWatch
from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

from raebyesd.workspace.watcher import MOST_WATCHES

# Past this many events in a second the watches rest, because watchdog's queues have no bound.
STORM = 1000
REST = 1.0

_EVENTS: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent, events.FileDeletedEvent),
    *(events.FileMovedEvent, events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
    *(events.DirAttribEvent, events.EventsLostEvent),
]

log = logging.getLogger(__name__)


class _Shortcut(EventQueue):
    """Handles an event in its emitter's thread. Waking the observer's thread would delay each restore."""

    def __init__(self, handler: events.FileSystemEventHandler) -> None:
        super().__init__()
        self._handler = handler

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        if isinstance(item, tuple):
            self._handler.dispatch(item[0])
        else:  # the observer's signal to itself to stop
            super().put(item, block, timeout)


class Tripwire(events.FileSystemEventHandler):
    def __init__(self, root: Path, tripped: Callable[[str], None], wake: threading.Event) -> None:
        """`tripped` gets a path, which is empty if events were lost. `wake` asks for a call of `lay`."""
        # Watchdog holds a move out of a folder for half a second, in case its other half turns up.
        InotifyMoveEventGrouper.delay = 0
        self._root = root
        self._tripped = tripped
        self._wake = wake
        self._observer = Observer()
        self._observer._event_queue = _Shortcut(self)
        self._watches: dict[tuple[str, int], ObservedWatch | None] = {}
        self._second, self._count = 0, 0
        self._resting_until = 0.0
        self._observer.start()

    @property
    def resting(self) -> bool:
        return time.monotonic() < self._resting_until

    def dispatch(self, event: events.FileSystemEvent) -> None:
        second = int(time.monotonic())
        self._second, self._count = second, self._count + 1 if second == self._second else 0
        if self.resting:
            return
        if self._count > STORM:
            self._resting_until = time.monotonic() + REST
            self._wake.set()
        try:
            for location in filter(None, (event.src_path, event.dest_path)):
                self._tripped(os.fsdecode(location)[len(str(self._root)) + 1 :])
        except Exception:  # it would end this folder's watch
            log.exception("the vault failed on an event")

    def lay(self, folders: Set[str]) -> None:
        """A watch stays with its inode, so a folder that has been replaced needs a new one."""
        wanted = set()
        for folder in () if self.resting else sorted(folders, key=len)[:MOST_WATCHES]:
            if (location := self._root / folder).is_dir():
                wanted.add((folder, location.stat().st_ino))
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for key, watch in list(self._watches.items()):
            if key not in wanted or (watch and watch not in alive):
                del self._watches[key]
                if watch:
                    self._observer.unschedule(watch)
        for key in wanted - self._watches.keys():
            self._watches[key] = self._watch(key[0])

    def _watch(self, folder: str) -> ObservedWatch | None:
        try:
            return self._observer.schedule(
                self, self._root / folder, event_filter=_EVENTS, follow_symlink=True
            )
        except OSError as error:
            log.warning("cannot watch %s, so only sweeps guard it: %s", folder or ".", error)
            return None

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
