"""`.raebyes/graph.lock`: JSON in a stable order, one hub a line."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from raebyes.link import RaebyesError
from raebyesd.storage import NewerVersion

PATH = ".raebyes/graph.lock"
VERSION = 1


@dataclass(frozen=True)
class Hub:
    id: str
    path: str
    # The source files that depend on it directly.
    dependents: tuple[str, ...]


def render(hubs: Iterable[Hub]) -> bytes:
    rows = ",".join(f"\n{json.dumps(vars(hub))}" for hub in sorted(hubs, key=lambda hub: hub.id))
    return f'{{"version": {VERSION}, "hubs": [{rows}\n]}}\n'.encode()


def parse(content: bytes) -> list[Hub]:
    """Raises RaebyesError, with the cause, on anything but a whole file of a known version."""
    try:
        data = json.loads(content)
        if data["version"] > VERSION:
            raise NewerVersion(PATH)
        return msgspec.convert(data["hubs"], list[Hub])
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise RaebyesError(f"{PATH} is damaged ({error}). `raebyes spawn` writes it again.") from error
