"""What each agent has seen."""

from __future__ import annotations

from raebyesd.guards.model import Context, Guard


class Freshness(Guard):
    def __init__(self, context: Context) -> None:
        self._context = context
