"""What the hubs keep in the store: lists, as versioned JSON."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from raebyes.link import RaebyesError
from raebyesd.workspace.store import Store

VERSION = 1

Row = TypeVar("Row")
log = logging.getLogger(__name__)


def load(store: Store, name: str, kind: type[Row]) -> list[Row]:
    try:
        data = json.loads(store.read(name) or '{"version": 1, "rows": []}')
        if data["version"] > VERSION:
            raise RaebyesError(f"The {name} in {store.folder} are a newer RAEBYES's. Upgrade this one.")
        return [msgspec.convert(row, kind) for row in data["rows"]]
    except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        # No verdict rests on these, so their loss is no reason to leave the workspace unguarded.
        log.warning("the %s are damaged, and start afresh: %s", name, error)
        return []


def save(store: Store, name: str, rows: Iterable[object]) -> None:
    store.write(name, json.dumps({"version": VERSION, "rows": msgspec.to_builtins(list(rows))}))
