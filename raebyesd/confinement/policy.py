"""What a confined command may do, as data. Nothing here touches the disk."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from raebyesd.confinement.settings import Network

Access = Literal["write", "read", "hidden"]
Role = Literal["agent", "check"]

TOP = Path("/")


@dataclass(frozen=True, kw_only=True)
class Policy:
    # Resolved paths, `TOP` among them. The deepest one above a file decides.
    places: Mapping[Path, Access]
    network: Network = "open"
    role: Role = "check"
    # Whether an agent may build a sandbox of its own out of mounts.
    nesting: bool = False

    def access(self, path: Path) -> Access:
        return access_in(self.places, path)

    @cached_property
    def steps(self) -> dict[Path, Access]:
        """The places that differ from what lies around them, outer ones first."""
        ordered = sorted(self.places.items(), key=lambda item: (len(item[0].parts), item[0]))
        return {path: access for path, access in ordered if access != self.access(path.parent)}

    @cached_property
    def fences(self) -> dict[Path, Access]:
        """The steps that a list of writable folders cannot express, and so take a mount."""
        found: dict[Path, Access] = {}
        for path, access in self.steps.items():
            if access != "write" or not found.keys().isdisjoint(path.parents):
                found[path] = access
        return found

    @cached_property
    def pins(self) -> list[Path]:
        """Folders that could be renamed, fence and all, to put another there. Outer ones first."""
        above = {
            folder for path, access in self.fences.items() if access != "write" for folder in path.parents
        }
        return sorted(each for each in above - {TOP} if self.access(each.parent) == "write")


def access_in(places: Mapping[Path, Access], path: Path) -> Access:
    while (access := places.get(path)) is None:
        path = path.parent
    return access
