"""What each check rests on outside the tree: now, as the turn opened, and as the baseline had it."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from raebyesd.checks import installed
from raebyesd.checks.model import Check
from raebyesd.trees import digest_of
from raebyesd.workspace.files import Files
from raebyesd.workspace.records import load_record
from raebyesd.workspace.store import Store
from raebyesd.workspace.submodules import digests

VERSION = 1
RECORD = "surroundings"

# Packages as `name-version`, start-up files as `name@digest`, ignored settings as `./path@digest`, and
# submodules as `./path/@digest`.
Reading = frozenset[str]
_SETTING = "./"


def fingerprint(reading: Reading) -> str:
    return digest_of(ascii(sorted(reading)).encode())[:16]


@dataclass(frozen=True)
class Drift:
    before: Reading
    now: Reading

    def __bool__(self) -> bool:
        return self.before != self.now

    @property
    def came(self) -> set[str]:
        return {each for each in self.now - self.before if "@" not in each}

    @property
    def went(self) -> set[str]:
        return {each for each in self.before - self.now if "@" not in each}

    @property
    def removed(self) -> set[str]:
        """The packages that went, less those of which another version came."""
        staying = {each.partition("-")[0].lower() for each in self.came}
        return {each for each in self.went if each.partition("-")[0].lower() not in staying}

    @property
    def files(self) -> set[str]:
        """The settings that changed, and the start-up files that no package accounts for."""
        names = {each.rpartition("@")[0] for each in self.before ^ self.now if "@" in each}
        settings = {each.removeprefix(_SETTING) for each in names if each.startswith(_SETTING)}
        return settings if self.came or self.went else {each.removeprefix(_SETTING) for each in names}

    @property
    def only_installs(self) -> bool:
        return not self.went and not self.files


@dataclass(kw_only=True)
class _Watch:
    baseline: Reading
    # At the turn's start, or between turns at the last one's end.
    mark: Reading
    # Where the last run found its packages.
    folders: frozenset[str] = frozenset()
    since: float = field(default_factory=time.time)


@dataclass(kw_only=True)
class _Record:
    version: int = VERSION
    watches: dict[str, _Watch] = field(default_factory=dict)


class Surroundings:
    def __init__(self, files: Files, store: Store) -> None:
        self._files = files
        self._store = store
        self._lock = threading.RLock()
        self._saved = store.read(RECORD) or ""
        self._watches = (load_record(store, RECORD, _Record, VERSION) or _Record()).watches
        self._now: dict[str, Reading] = {}

    def now(self, check: Check) -> str:
        """The fingerprint at the last `look`. Hooks ask for it, so it costs no I/O."""
        return fingerprint(self.drift(check).now)

    def drift(self, check: Check) -> Drift:
        """Since the baseline."""
        with self._lock:
            if _key(check) not in self._now:
                self.look([check])
            return Drift(self._watches[_key(check)].baseline, self._now[_key(check)])

    def in_this_turn(self, check: Check) -> Drift:
        with self._lock:
            now = self.drift(check).now
            return Drift(self._watches[_key(check)].mark, now)

    def look(self, checks: Collection[Check]) -> None:
        with self._lock:
            linked = {f"{_SETTING}{path}/@{digest[:16]}" for path, digest in digests(self._files.root)}
            for check in checks:
                watch = self._watches.get(_key(check))
                self._now[_key(check)] = now = self._read(check, watch.folders if watch else ()) | linked
                self._watches.setdefault(_key(check), _Watch(baseline=now, mark=now))
            self._save()

    def learn(self, check: Check, folders: frozenset[str]) -> None:
        """After a run. What lies in a folder that is new to us was there before, unless it is younger."""
        with self._lock:
            self.drift(check)
            watch = self._watches[_key(check)]
            new = folders - watch.folders - installed.likely_folders(check, self._files.root)
            old = {name for name, path in installed.packages(new) if _changed_at(path) < watch.since}
            watch.baseline, watch.mark = watch.baseline | old, watch.mark | old
            watch.folders = folders or watch.folders
            self.look([check])

    def turn_ended(self, checks: Collection[Check], *, accepted: bool) -> None:
        with self._lock:
            self.look(checks)
            self._watches = {_key(check): self._watches[_key(check)] for check in checks}
            self._now = {key: self._now[key] for key in self._watches}
            for key, watch in self._watches.items():
                watch.mark = self._now[key]
                if accepted:
                    watch.baseline, watch.since = watch.mark, time.time()
            self._save()

    def adopt(self, checks: Collection[Check]) -> None:
        """At the person's prompt: what changed since the last turn's end was their doing."""
        with self._lock:
            self.look(checks)
            for check in checks:
                watch, now = self._watches[_key(check)], self._now[_key(check)]
                if watch.baseline == watch.mark:
                    watch.since = time.time()
                watch.baseline, watch.mark = watch.baseline - (watch.mark - now) | (now - watch.mark), now
            self._save()

    def _read(self, check: Check, folders: Iterable[str]) -> Reading:
        root, tree = self._files.root, self._files.last.tree
        packages = installed.packages({*folders, *installed.likely_folders(check, root)})
        ignored = (each for each in installed.settings(check, root) if each not in tree)
        settings = (
            installed.marked(_SETTING + each, root / each) for each in ignored if (root / each).is_file()
        )
        return frozenset([*(name for name, _ in packages), *settings])

    def _save(self) -> None:
        text = json.dumps(msgspec.to_builtins(_Record(watches=self._watches), order="deterministic"))
        if text != self._saved:
            self._store.write(RECORD, text)
            self._saved = text


def _key(check: Check) -> str:
    return ascii((check.name, check.command, check.wrapper, check.copy))


def _changed_at(path: str) -> float:
    with suppress(OSError):
        return os.lstat(path).st_ctime
    return 0
