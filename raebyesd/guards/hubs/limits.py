"""The conf's `[hubs]` table."""

from typing import Annotated

import msgspec


class Limits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # A source file that this many others depend on is a hub.
    dependents: Annotated[int, msgspec.Meta(ge=1)] = 3
    # Seconds of silence after which an agent loses its hubs. With 0, no agent is ever refused one.
    lease: Annotated[float, msgspec.Meta(ge=0)] = 300
