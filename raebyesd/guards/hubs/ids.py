"""Each hub's id. One is never given out twice, and follows its file through a rename."""

from __future__ import annotations

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass

from raebyesd.guards.hubs.survey import Core

RECORD = "hub ids"
ALIKE = 0.5


@dataclass(frozen=True)
class Known:
    """A file as it was when it was last a hub. Its place in the list is its number."""

    path: str
    digest: str
    defines: tuple[str, ...]
    dependents: tuple[str, ...]


def by_path(known: Sequence[Known]) -> dict[str, str]:
    return {each.path: f"HUB-{number:04}" for number, each in enumerate(known, 1)}


def assign(known: Sequence[Known], hubs: Mapping[str, Core], present: Container[str]) -> list[Known]:
    """`present` holds the tree's paths."""
    result = list(known)
    places = {each.path: at for at, each in enumerate(known)}
    vacant = {at for path, at in places.items() if path not in hubs}
    for path, hub in sorted(hubs.items()):
        now = Known(path, hub.digest, hub.defines, hub.dependents)
        if path in places:
            result[places[path]] = now
            continue
        scores = ((_likeness(known[at], now, known[at].path in present), -at) for at in vacant)
        score, best = max(scores, default=(0, 0))
        if score >= ALIKE:
            vacant.remove(-best)
            result[-best] = now
        else:
            result.append(now)
    return result


def _likeness(old: Known, new: Known, still_there: bool) -> float:
    followed = _overlap(old.dependents, new.dependents)
    if still_there:  # a rename may be a copy first, and a removal last
        return float(old.digest == new.digest and followed > 0)
    return _overlap(old.defines, new.defines) if old.defines or new.defines else followed


def _overlap(one: Collection[str], other: Collection[str]) -> float:
    return len({*one} & {*other}) / max(1, len({*one, *other}))
