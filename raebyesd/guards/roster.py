"""The guards, in the order in which they are asked."""

from __future__ import annotations

from raebyesd.guards.breaker.guard import Breaker
from raebyesd.guards.enforced import Enforced
from raebyesd.guards.freshness.guard import Freshness
from raebyesd.guards.hubs.guard import Hubs
from raebyesd.guards.ledger.guard import Ledger
from raebyesd.guards.steplock.guard import StepLock
from raebyesd.guards.steplock.slices import Slices
from raebyesd.guards.vault.guard import Vault
from raebyesd.installation import OneVersion
from raebyesd.turns.guard import Context, Guard


def assemble(context: Context) -> tuple[Breaker, list[Guard]]:
    """The breaker, which `exec` consults too, and all of them."""
    breaker = Breaker(context)
    listeners = context.keeper.journal.listeners
    listeners.append(breaker.noted)  # the vault may find a breach as it starts
    vault, freshness = Vault(context), Freshness(context)
    others = [vault, Hubs(context, vault), freshness, Ledger(context, vault), Enforced(context)]
    others += [Slices(context, freshness), StepLock(context), OneVersion()]
    listeners += [guard.noted for guard in others]
    return breaker, [breaker, *others]
