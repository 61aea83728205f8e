"""Whose call an MCP call is. Where its client has hooks, they have announced it, and they count it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import psutil

from raebyes_adapters.model import Event
from raebyesd.recent import Recent
from raebyesd.turns import processes
from raebyesd.turns.presence import Call, Presence

_LONE = "mcp-"


class Caller(NamedTuple):
    session: str
    agent: str
    # A hook came before this very call, and one will follow it.
    announced: bool = False

    @property
    def lone(self) -> bool:
        """Its client has no hooks."""
        return self.session.startswith(_LONE)

    def event(self, cwd: str = "") -> Event:
        # Nothing that goes back over MCP reaches the person, so nothing counts as shown.
        return Event(kind="other", session=self.session, agent=self.agent, cwd=cwd, mute=True, proxied=True)


class Callers:
    """Its users hold the keeper's lock."""

    def __init__(self, presence: Presence) -> None:
        self._presence = presence
        # By client, the session of its last announced call; by hook's call, the client that made it.
        self._hooked = Recent[str, str]()
        self._made_by = Recent[str, str]()

    def identify(self, proxy: int, tool: str) -> Caller:
        """Goes by the kernel's word for the proxy, so a caller cannot name itself."""
        try:
            client, ancestors = _lineage(psutil.Process(proxy))
        except psutil.Error:
            client, ancestors = f"{_LONE}{proxy}", []
        if event := self._announced(client, ancestors, tool):
            self._hooked[client], self._made_by[event.call] = event.session, client
            return Caller(event.session, event.agent, announced=True)
        sessions = [each for each in self._presence.sessions_of(ancestors) if not each.startswith(_LONE)]
        session = next(iter(sessions), self._hooked.get(client, client))
        return Caller(session, session)

    def _announced(self, client: str, ancestors: list[psutil.Process], tool: str) -> Event | None:
        """An editor may start its hooks and its servers from different processes, so the name counts too."""

        def signs(call: Call) -> tuple[bool, bool]:
            named = bool(tool) and call.event.kind == "tool" and call.event.tool.endswith(tool)
            return call.client in ancestors, named and self._made_by.get(call.event.call, client) == client

        live = [
            call for call in reversed(self._presence.calls()) if not call.event.proxied and any(signs(call))
        ]
        return max(live, key=signs).event if live else None


@lru_cache(maxsize=64)
def _lineage(proxy: psutil.Process) -> tuple[str, list[psutil.Process]]:
    """A name for its client, which all of that client's proxies share, and its ancestors."""
    client = processes.client_of(proxy.pid) or proxy
    return f"{_LONE}{client.pid}-{client.create_time():.0f}", proxy.parents()
