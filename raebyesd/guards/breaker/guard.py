"""The breaker's place in the daemon."""

from __future__ import annotations

from raebyesd.guards.model import Context, Guard


class Breaker(Guard):
    def __init__(self, context: Context) -> None:
        self._context = context
