"""How receipts and records spell their times, and the bytes over which they are hashed."""

import json
from datetime import UTC, datetime

import msgspec


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def canonical(value: object) -> bytes:
    return json.dumps(msgspec.to_builtins(value), sort_keys=True, separators=(",", ":")).encode()
