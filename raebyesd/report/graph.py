"""Where the hub graph's nodes go: dependents on the left, hubs on the right."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from raebyesd.imports.lockfile import Hub

MOST_HUBS = 10
MOST_DEPENDENTS = 36
ROW, HUB_ROW = 24, 56
LONGEST_LABEL = 38


@dataclass(frozen=True)
class Drawing:
    height: int
    # Each with its height on the page.
    dependents: dict[str, float]
    hubs: dict[Hub, float]
    whole: bool


def draw(hubs: Sequence[Hub]) -> Drawing:
    largest = sorted(hubs, key=lambda hub: (-len(hub.dependents), hub.id))[:MOST_HUBS]
    # One from each hub in turn, so that the largest leaves room for the others.
    rounds = (
        path
        for index in range(MOST_DEPENDENTS)
        for hub in largest
        for path in hub.dependents[index : index + 1]
    )
    paths = list(dict.fromkeys(rounds))[:MOST_DEPENDENTS]
    # Each goes level with the mean of its hubs, which keeps most edges from crossing.
    paths.sort(key=lambda path: (fmean(i for i, hub in enumerate(largest) if path in hub.dependents), path))
    height = max(ROW * len(paths), HUB_ROW * len(largest))
    return Drawing(
        height,
        {path: round(height * (index + 0.5) / len(paths), 1) for index, path in enumerate(paths)},
        {hub: round(height * (index + 0.5) / len(largest), 1) for index, hub in enumerate(largest)},
        whole=len(largest) == len(hubs) and all({*hub.dependents} <= {*paths} for hub in hubs),
    )


def label(path: str) -> str:
    return path if len(path) <= LONGEST_LABEL else f"…{path[1 - LONGEST_LABEL :]}"
