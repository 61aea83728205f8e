"""The vault's place in the daemon."""

from __future__ import annotations

from raebyesd.guards.model import Context, Guard


class Vault(Guard):
    def __init__(self, context: Context) -> None:
        self._context = context

    def read(self, path: str) -> bytes | None:
        """A protected file's golden bytes."""
        file = self._context.keeper.root / path
        return file.read_bytes() if file.is_file() else None

    def write(self, path: str, content: bytes) -> None:
        """The daemon's own write to a protected file."""
        (self._context.keeper.root / path).write_bytes(content)
