"""What the hubs keep in the store: lists, as versioned JSON."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Generic, TypeVar

import msgspec

from raebyesd.workspace.records import Damaged, load_record, save_record
from raebyesd.workspace.store import Store

VERSION = 1

Row = TypeVar("Row")
log = logging.getLogger(__name__)


class _Rows(msgspec.Struct, Generic[Row]):
    rows: list[Row]


def load(store: Store, name: str, kind: type[Row]) -> list[Row]:
    try:
        record = load_record(store, name, _Rows[kind], VERSION)  # type: ignore[valid-type]
    except Damaged as error:
        # No verdict rests on these, so their loss is no reason to leave the workspace unguarded.
        log.warning("the %s start afresh: %s", name, error)
        return []
    return record.rows if record else []


def save(store: Store, name: str, rows: Iterable[object]) -> None:
    save_record(store, name, _Rows(list(rows)), VERSION)
