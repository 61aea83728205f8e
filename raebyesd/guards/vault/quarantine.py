"""Displaced bytes. They lie in a folder of the store, so they can be read with no daemon."""

from __future__ import annotations

import errno
import hashlib
import io
import json
import os
import shutil
import stat
import time
from collections import Counter
from pathlib import Path
from typing import BinaryIO

import msgspec

from raebyes.link import RaebyesError
from raebyesd.guards.vault import disk
from raebyesd.guards.vault.disk import Copy
from raebyesd.limits import VaultLimits
from raebyesd.storage import NewerVersion, write_whole

VERSION = 1


class Item(msgspec.Struct, kw_only=True):
    id: str
    path: str
    why: str
    time: float
    mode: int
    size: int
    digest: str


class Index(msgspec.Struct):
    version: int = VERSION
    issued: int = 0
    items: list[Item] = []
    # How many versions of each path were given up for the limits.
    dropped: dict[str, int] = {}


class Quarantine:
    def __init__(self, store: Path) -> None:
        self.folder = store / "quarantine"
        self.index = _load(self.folder / "index.json")
        self._changed = False

    def find(self, name: str) -> Item:
        for item in self.index.items:
            if item.id == name.upper():
                return item
        raise RaebyesError(f"The quarantine has no {name}. `raebyes quarantine` lists what it has.")

    def file(self, item: Item) -> Path:
        return self.folder / item.digest

    def keep(self, path: str, copy: Copy, why: str) -> Item:
        return self._add(path, copy.mode, io.BytesIO(copy.content), why)

    def keep_parked(self, path: str, place: Path, why: str, limits: VaultLimits) -> list[Item]:
        """A folder is kept file by file. Pipes and empty files have no bytes to keep."""
        mode = place.lstat().st_mode
        if stat.S_ISLNK(mode):
            return [self.keep(path, Copy(mode, os.fsencode(os.readlink(place))), why)]
        if not os.access(place, os.R_OK) or stat.S_ISDIR(mode):
            place.chmod(mode | stat.S_IRWXU)
        if stat.S_ISDIR(mode):
            children = sorted(place.iterdir())
            return [
                item
                for each in children
                for item in self.keep_parked(f"{path}/{each.name}", each, why, limits)
            ]
        if not stat.S_ISREG(mode) or not place.stat().st_size:
            return []
        if place.stat().st_size > limits.most_megabytes * (1 << 20):
            raise OSError(errno.EFBIG, "one is larger than the whole quarantine")
        with place.open("rb") as file:
            return [self._add(path, mode, file, why)]

    def copy_of(self, item: Item) -> Copy:
        if item.size > disk.LARGEST:
            raise RaebyesError(f"{item.id} is over {disk.LARGEST >> 20} MB. It lies in {self.file(item)}.")
        return Copy(item.mode, self.file(item).read_bytes())

    def _add(self, path: str, mode: int, source: BinaryIO, why: str) -> Item:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        part = self.folder / "new.part"
        with part.open("w+b") as file:
            shutil.copyfileobj(source, file)
            size = file.tell()
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        part.replace(self.folder / digest)
        for item in self.index.items:
            if (item.path, item.digest, item.mode) == (path, digest, mode):
                return item
        self.index.issued += 1
        name = f"QRN-{self.index.issued:04}"
        item = Item(id=name, path=path, why=why, time=time.time(), mode=mode, size=size, digest=digest)
        self.index.items.append(item)
        self._changed = True
        return item

    def save(self, limits: VaultLimits) -> bool:
        """Returns whether a version was given up for the limits."""
        if not self._changed:
            return False
        gone = []
        while surplus := _surplus(self.index.items, limits):
            self.index.items.remove(surplus)
            self.index.dropped[surplus.path] = self.index.dropped.get(surplus.path, 0) + 1
            gone.append(surplus)
        _fold(self.index.dropped, limits.most_kept)
        write_whole(self.folder / "index.json", json.dumps(msgspec.to_builtins(self.index)).encode())
        self._changed = False
        for digest in {item.digest for item in gone} - {item.digest for item in self.index.items}:
            (self.folder / digest).unlink(missing_ok=True)
        return bool(gone)


def _surplus(items: list[Item], limits: VaultLimits) -> Item | None:
    """From the middle of the path that takes most room, so a flood spares the first, the last and others'."""
    if len(items) > limits.most_kept:
        versions = Counter(item.path for item in items)
        most = max(versions.values())
        crowd = [item for item in items if versions[item.path] == most]
        return crowd[(len(crowd) - 1) // 2 if len(crowd) > 2 else 0]
    if sum(item.size for item in items) > limits.most_megabytes * (1 << 20):
        return max(items, key=lambda item: item.size)
    return None


def _fold(dropped: dict[str, int], most: int) -> None:
    for path in [each for each in dropped if each != "other files"][most:]:
        dropped["other files"] = dropped.get("other files", 0) + dropped.pop(path)


def _load(file: Path) -> Index:
    if not file.exists():
        return Index()
    try:
        data = json.loads(file.read_text())
        if data["version"] > VERSION:
            raise NewerVersion(file)
        return msgspec.convert(data, Index)
    except (ValueError, KeyError, TypeError) as error:
        raise RaebyesError(f"{file} is damaged ({error}). Move its folder away.") from error
