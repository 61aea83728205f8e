"""Keeps the chart and `graph.lock` in step with the files, in the background."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from raebyes.link import RaebyesError
from raebyesd.conf import CONF, Conf, parse_conf
from raebyesd.guards.hubs import ids, records
from raebyesd.guards.hubs.chart import Chart
from raebyesd.guards.hubs.worker import Worker
from raebyesd.guards.vault.guard import Vault
from raebyesd.imports import lockfile
from raebyesd.imports.graph import matters
from raebyesd.trees import Change, Tree
from raebyesd.turns.guard import Context

TICK = 0.5
RESTING_TICK = 30

log = logging.getLogger(__name__)


class Atlas:
    def __init__(self, context: Context, vault: Vault, on_tick: Callable[[], None]) -> None:
        self.chart = Chart()
        self.conf = Conf()
        # The first chart has been tried for.
        self.ready = threading.Event()
        self.wake = threading.Event()
        self._context = context
        self._keeper = context.keeper
        self._vault = vault
        self._on_tick = on_tick
        self._worker = Worker()
        self._known = records.load(self._keeper.store, ids.RECORD, ids.Known)
        self._surveying = threading.Lock()
        self._writing = threading.Lock()
        self._charted: tuple[Tree, Tree] | None = None
        self._rendered: bytes | None = None
        self._stirred = False
        context.watcher.on_hint = self._hinted
        self._thread = threading.Thread(target=self._keep_up, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self.wake.set()
        self._worker.close()
        self._thread.join(timeout=2)

    def stored_baseline(self) -> Tree:
        """Less what a pull has brought during the turn, which only git can tell, and too slowly."""
        return self._keeper.tree(self._keeper.state.baseline)

    def chart_of(self, change: Change) -> Chart:
        with self._surveying:
            self._charted = change.before, change.after
            with suppress(RaebyesError):  # the verdict names what is wrong with the conf
                self.conf = parse_conf(change.before.read(CONF))
            found = self._worker.survey(change, self.conf.hubs.dependents)
            if found is not self.chart.survey:
                known = ids.assign(self._known, found.hubs, change.after.entries)
                if known != self._known:
                    records.save(self._keeper.store, ids.RECORD, known)
                self._known, self.chart = known, Chart(found, ids.by_path(known))
                self._rendered = lockfile.render(self.chart.hubs())
            self.ready.set()
            return self.chart

    def chart_within(self, patience: float, change: Change) -> Chart | None:
        """None if it fails or takes longer. It is finished all the same."""
        pending: Future[Chart | None] = Future()

        def work() -> None:
            try:
                pending.set_result(self.chart_of(change))
            except Exception as error:
                log.warning("no import graph: %r", error)
                pending.set_result(None)

        threading.Thread(target=work, daemon=True).start()
        with suppress(TimeoutError):
            return pending.result(patience)
        return None

    def publish(self) -> None:
        with self._writing:
            if (content := self._rendered) and content != self._vault.read(lockfile.PATH):
                self._vault.write(lockfile.PATH, content)

    def _hinted(self, path: str) -> None:
        """For edits that no hook tells of. A glance at every hint would store each state of a growing log."""
        if not path or matters(path):
            self._stirred = True
            if self._keeper.state.at_rest:
                self.wake.set()

    def _keep_up(self) -> None:
        last_failure = ""
        while not self._context.closing.is_set():
            try:
                self._tick()
            except Exception as error:
                if repr(error) != last_failure and not self._context.closing.is_set():
                    log.exception("the hubs were not brought up to date")
                last_failure = repr(error)
            self.ready.set()
            self.wake.wait(RESTING_TICK if self._keeper.state.at_rest and not self._stirred else TICK)
            self.wake.clear()

    def _tick(self) -> None:
        files = self._keeper.files
        if not self.ready.is_set():
            self._context.watcher.glance()  # starts the watches, and misses what changes meanwhile
            files.snapshot()
        if self._stirred and not self._context.bench.running:
            self._stirred = False
            self._context.watcher.glance()
        trees = self.stored_baseline(), files.last.tree
        if trees != self._charted:
            self.chart_of(Change(*trees))
        self.publish()
        self._on_tick()
