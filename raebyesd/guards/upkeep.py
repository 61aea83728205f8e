"""A guard's limits and its own record, both cheap enough for every hook."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import TypeVar

import msgspec

from raebyes.link import RaebyesError
from raebyesd.conf import CONF, Conf, parse_conf
from raebyesd.turns.keeper import Keeper
from raebyesd.workspace.store import Store

T = TypeVar("T")


def standing_conf(keeper: Keeper) -> Conf:
    """Without asking git, so what a pull brings holds from the next turn. The defaults if it is broken."""
    with suppress(RaebyesError):
        return parse_conf(keeper.tree(keeper.state.baseline).read(CONF))
    return Conf()


def load(store: Store, name: str, kind: type[T], version: int) -> T | None:
    if (text := store.read(name)) is None:
        return None
    where = f"The record {name!r} in {store.folder}"
    try:
        data = json.loads(text)
        if data["version"] > version:
            raise RaebyesError(f"{where} was written by a newer RAEBYES. Upgrade this one.")
        return msgspec.convert(data, kind)
    except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise RaebyesError(f"{where} is damaged ({error}). Move the folder away.") from error


def save(store: Store, name: str, record: object, version: int) -> None:
    # msgspec's own encoder refuses the surrogates that stand for bytes of an undecodable file name.
    store.write(name, json.dumps({"version": version, **msgspec.to_builtins(record)}))
