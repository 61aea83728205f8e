"""The conf's `[vault]` table."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=3, le=10_000)]


class Limits(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Files, and folders with a final slash.
    protect: tuple[str, ...] = ()
    unlock_for: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 600
    git_wait: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 60
    most_logged: Count = 20
    most_kept: Count = 200
    most_megabytes: Annotated[float, msgspec.Meta(gt=0)] = 256

    def __post_init__(self) -> None:
        for path in self.protect:
            parts = set(path.removesuffix("/").split("/"))
            if parts & {"", ".", "..", ".git"} or set(path) & set("*?\0") or parts == {".raebyes"}:
                raise ValueError(
                    f"`protect` takes plain paths in the project, such as 'docs/rules.md' or 'ci/': {path!r}"
                )
