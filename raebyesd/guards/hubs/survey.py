"""A tree's hubs, and what a change to them puts at risk. Pure, and small enough to send between processes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from raebyesd.imports.graph import Graph, graph_of
from raebyesd.trees import Change


@dataclass(frozen=True, kw_only=True)
class Core:
    """A hub, before it has an id."""

    digest: str
    defines: tuple[str, ...]
    dependents: tuple[str, ...]
    untested: tuple[str, ...]
    # The number of files that import each other in a ring with it, itself included, or 0.
    cycle: int


@dataclass(frozen=True, kw_only=True)
class Impact:
    """Of a changed file that is a hub, or was one before the change."""

    dependents: tuple[str, ...]
    # The test files that reach those, and the dependents that none does.
    tests: frozenset[str]
    untested: tuple[str, ...]


@dataclass(frozen=True)
class Survey:
    hubs: Mapping[str, Core] = field(default_factory=dict)
    impacts: Mapping[str, Impact] = field(default_factory=dict)


def survey(change: Change, threshold: int) -> Survey:
    old, new = graph_of(change.before), graph_of(change.after)
    hubs = {
        path: Core(
            digest=change.after.entries[path].digest,
            defines=tuple(sorted(new.files[path].defines)),
            dependents=new.dependents(path),
            untested=tuple(each for each in new.dependents(path) if not new.is_tested(each)),
            cycle=new.cycles.get(path, 0),
        )
        for path in new.hubs(threshold)
    }
    impacts = {path: _impact(path, old, new) for path in change.paths & {*hubs, *old.hubs(threshold)}}
    heirs = [set(hub.dependents) for path, hub in hubs.items() if path not in change.before]

    def is_settled(path: str) -> bool:
        """Nothing is left that depended on it, or it was renamed and its dependents have followed."""
        left = impacts[path].dependents
        return not left or (path not in change.after and any(each.issuperset(left) for each in heirs))

    return Survey(hubs, {path: impacts[path] for path in sorted(impacts) if not is_settled(path)})


def _impact(path: str, old: Graph, new: Graph) -> Impact:
    # An import of a file that is gone leaves no edge in the new graph, and is the likeliest to break.
    dependents = sorted({*old.dependents(path), *new.dependents(path)} & new.files.keys())
    return Impact(
        dependents=tuple(dependents),
        tests=new.tests_reaching(dependents),
        untested=tuple(each for each in dependents if new.tests and not new.is_tested(each)),
    )
