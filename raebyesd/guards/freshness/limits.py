"""The conf's `[freshness]` table."""

from typing import Annotated

import msgspec


class Limits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Whether a read stops counting after `lifetime` seconds. Under `--hydrophobic` it always does.
    expire: bool = False
    lifetime: Annotated[float, msgspec.Meta(gt=0)] = 120
