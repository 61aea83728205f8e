"""The conf's `[confinement]` table."""

from typing import Annotated, Literal

import msgspec

Network = Literal["open", "closed"]
Place = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$", max_length=4096)]
Places = Annotated[tuple[Place, ...], msgspec.Meta(max_length=200)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    # `auto` takes the first of the others that this machine has.
    mechanism: Literal["auto", "namespaces", "bubblewrap", "landlock", "seatbelt", "none"] = "auto"
    network: Network = "open"
    # Files and folders: absolute, from `~`, or from the workspace's root.
    write: Places = ()
    read: Places = ()
    protect: Places = ()
    hide: Places = ()
    most_processes: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 2048
    most_output_megabytes: Annotated[float, msgspec.Meta(gt=0)] = 1024
