"""The conf's tables for the guards: `[breaker]`, `[freshness]`, `[hubs]` and `[vault]`."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1)]
Room = Annotated[int, msgspec.Meta(ge=3, le=10_000)]
Seconds = Annotated[float, msgspec.Meta(ge=0)]


class BreakerLimits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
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


class FreshnessLimits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Whether a read stops counting after `lifetime` seconds. Under `--hydrophobic` it always does.
    expire: bool = False
    lifetime: Annotated[float, msgspec.Meta(gt=0)] = 120


class HubLimits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # A source file that this many others depend on is a hub.
    dependents: Count = 3
    # Seconds of silence after which an agent loses its hubs. With 0, no agent is ever refused one.
    lease: Seconds = 300


class VaultLimits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Files, and folders with a final slash.
    protect: tuple[str, ...] = ()
    unlock_for: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 600
    git_wait: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 60
    most_logged: Room = 20
    most_kept: Room = 200
    most_megabytes: Annotated[float, msgspec.Meta(gt=0)] = 256

    def __post_init__(self) -> None:
        for path in self.protect:
            parts = set(path.removesuffix("/").split("/"))
            if parts & {"", ".", "..", ".git"} or set(path) & set("*?\0") or parts == {".raebyes"}:
                raise ValueError(
                    f"`protect` takes plain paths in the project, such as 'docs/rules.md' or 'ci/': {path!r}"
                )
