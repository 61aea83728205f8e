"""The guards, in the order in which they are asked."""

from __future__ import annotations

from raebyesd.guards.breaker.guard import Breaker
from raebyesd.guards.freshness.guard import Freshness
from raebyesd.guards.hubs.guard import Hubs
from raebyesd.guards.model import Context, Guard
from raebyesd.guards.vault.guard import Vault
from raebyesd.ledger.guard import Ledger


def assemble(context: Context) -> tuple[Breaker, list[Guard]]:
    """The breaker, which `exec` consults too, and all of them."""
    breaker = Breaker(context)
    listeners = context.keeper.journal.listeners
    listeners.append(breaker.noted)  # the vault may find a breach as it starts
    vault = Vault(context)
    others = [vault, Hubs(context, vault), Freshness(context), Ledger(context, vault)]
    listeners += [guard.noted for guard in others]
    return breaker, [breaker, *others]
