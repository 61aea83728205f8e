"""Typed records in the store, each as JSON with its version."""

from __future__ import annotations

import json
from typing import TypeVar

import msgspec

from raebyes.link import RaebyesError
from raebyesd.storage import NewerVersion
from raebyesd.workspace.store import Store

T = TypeVar("T")


class Damaged(RaebyesError):
    pass


def load_record(store: Store, name: str, kind: type[T], version: int) -> T | None:
    if (text := store.read(name)) is None:
        return None
    where = f"The record {name!r} in {store.folder}"
    try:
        data = json.loads(text)
        if data["version"] > version:
            raise NewerVersion(where)
        return msgspec.convert(data, kind)
    except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise Damaged(f"{where} is damaged ({error}). Move the folder away.") from error


def save_record(store: Store, name: str, record: object, version: int) -> None:
    # msgspec's own encoder refuses the surrogates that stand for bytes of an undecodable file name.
    store.write(name, json.dumps({"version": version, **msgspec.to_builtins(record)}))
