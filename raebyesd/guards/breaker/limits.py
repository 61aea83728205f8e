"""The conf's `[breaker]` table."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(ge=0)]


class Limits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Identical failures in a row that make a loop.
    failures: Annotated[int, msgspec.Meta(ge=2)] = 3
    # Distinct shortcuts that open it.
    shortcuts: Count = 3
    hydrophobic_shortcuts: Count = 2
    cooldown: Seconds = 60
    # Refused calls after which the agent's turn is ended.
    refusals: Count = 3
    # A wait this long between two tries makes them polling. A model thinks for seconds between its calls, so
    # those and checks go by `long_pause`.
    pause: Seconds = 1
    long_pause: Seconds = 30
    # A check that passes this many times faster than ever before is implausibly fast.
    speedup: Annotated[float, msgspec.Meta(gt=1)] = 10
