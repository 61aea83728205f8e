"""The import graph of one tree. Pure.

Importing networkx is slow, so it waits until a graph is built, which the daemon leaves to its worker.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from raebyes.link import RaebyesError
from raebyesd.imports.readers import READERS, python, reader_of
from raebyesd.imports.readers.model import Links
from raebyesd.languages.facts import Role
from raebyesd.languages.memo import Memo
from raebyesd.trees import Tree

if TYPE_CHECKING:
    from networkx import DiGraph

MOST_FILES = 20_000

_graphs: Memo[Graph] = Memo(2, lambda _: 1)


class TooLarge(RaebyesError):
    pass


def matters(path: str) -> bool:
    """Whether the graph may change with this file."""
    return bool(reader_of(path)) or any(reader.steers(path) for reader in READERS.values())


class _Last:
    """Each tree is much like the one before it, and is worked out from that."""

    sifted = Tree.of({}), Tree.of({})
    built: tuple[Tree, dict[str, object], Graph] | None = None


def code_of(tree: Tree) -> Tree:
    """The files that matter."""
    whole, code = _Last.sifted
    code = code.with_paths_from(tree, filter(matters, tree.differing(whole)))
    _Last.sifted = tree, code
    if len(code.entries) > MOST_FILES:
        raise TooLarge(f"The tree has more than {MOST_FILES:,} files of code, so no import graph is kept.")
    return Tree(code.entries, tree.load)


def graph_of(tree: Tree) -> Graph:
    code = code_of(tree)
    return _graphs.get(code.hash, lambda: _unaltered(code) or _built(code))


def _unaltered(code: Tree) -> Graph | None:
    """The last graph, if only the insides of its files' functions have changed, as in most edits."""
    if not (built := _Last.built):
        return None
    old, outlines, graph = built
    changed = code.differing(old)
    same = all(
        path in code and path in outlines and python.outline(path, code) == outlines[path] for path in changed
    )
    return graph if same else None


def _built(code: Tree) -> Graph:
    readers = dict.fromkeys(READERS.values())
    graph = Graph({path: each for reader in readers for path, each in reader.links(code).items()})
    outlines = {
        path: python.outline(path, code, each.role)
        for path, each in graph.files.items()
        if path.endswith(".py")
    }
    _Last.built = code, outlines, graph
    return graph


class Graph:
    """An edge leads from a file to one that it needs."""

    def __init__(self, files: Mapping[str, Links]) -> None:
        self.files = files
        self.tests = sorted(
            path for path, links in files.items() if links.role is Role.TESTS or links.holds_tests
        )

    @cached_property
    def _sources(self) -> DiGraph[str]:
        """Who depends on whom among the files that are shipped."""
        sources = {path for path, links in self.files.items() if links.role is Role.SOURCE}
        return _digraph({path: self.files[path].imports & sources for path in sources})

    @cached_property
    def _runs(self) -> DiGraph[str]:
        """What may run when a file does."""
        return _digraph({path: links.imports | links.loads for path, links in self.files.items()})

    def dependents(self, path: str) -> tuple[str, ...]:
        """The source files that depend on this one directly."""
        return self._dependents.get(path, ())

    def hubs(self, threshold: int) -> list[str]:
        return [path for path, dependents in self._dependents.items() if len(dependents) >= threshold]

    @cached_property
    def _dependents(self) -> Mapping[str, tuple[str, ...]]:
        return {path: tuple(sorted(self._sources.predecessors(path))) for path in sorted(self._sources)}

    @cached_property
    def cycles(self) -> Mapping[str, int]:
        """Each source file that imports itself through others, with the number of files in that tangle."""
        import networkx

        tangles = networkx.strongly_connected_components(self._sources)
        return {path: len(tangle) for tangle in tangles if len(tangle) > 1 for path in tangle}

    def upstream(self, paths: Collection[str]) -> set[str]:
        """These files, and all that can lead to one of them."""
        import networkx

        layers = networkx.bfs_layers(self._runs.reverse(copy=False), [*self.files.keys() & paths])
        return {path for layer in layers for path in layer}

    def is_tested(self, path: str) -> bool:
        return bool(self._reached_by.get(path))

    def tests_reaching(self, paths: Iterable[str]) -> frozenset[str]:
        bits = 0
        for path in paths:
            bits |= self._reached_by.get(path, 0)
        return frozenset(test for at, test in enumerate(self.tests) if bits >> at & 1)

    @cached_property
    def _reached_by(self) -> Mapping[str, int]:
        """For each file, a bit for each test. With cycles drawn together, one pass settles them all."""
        import networkx

        tangles = networkx.condensation(self._runs)
        tangle_of = tangles.graph["mapping"]
        bits = dict.fromkeys(tangles, 0)
        for at, test in enumerate(self.tests):
            bits[tangle_of[test]] |= 1 << at
        for tangle in networkx.topological_sort(tangles):
            for needed in tangles.successors(tangle):
                bits[needed] |= bits[tangle]
        return {path: bits[tangle] for path, tangle in tangle_of.items()}


def _digraph(needs: Mapping[str, Iterable[str]]) -> DiGraph[str]:
    import networkx

    graph: DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(needs)
    graph.add_edges_from((path, needed) for path, each in needs.items() for needed in each)
    return graph
