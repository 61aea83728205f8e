"""Hub locks."""

from __future__ import annotations

from raebyesd.guards.model import Context, Guard
from raebyesd.guards.vault.guard import Vault


class Hubs(Guard):
    def __init__(self, context: Context, vault: Vault) -> None:
        self._context = context
