"""The tests that a change can reach. Leaving one out could pass a broken tree, so any doubt gives up."""

from __future__ import annotations

from collections.abc import Set

from raebyesd.imports.graph import Graph, TooLarge, graph_of
from raebyesd.imports.readers import READERS, reader_of
from raebyesd.languages.facts import Role
from raebyesd.rules.roles import is_prose, is_yardstick
from raebyesd.trees import Change, Tree


def affected_tests(change: Change) -> frozenset[str] | None:
    """Test files of `change.after`, by the old graph or the new. None means: run everything."""
    trees = (change.before, change.after)
    if not all(_is_plain(path, tree) for path in change.paths for tree in trees if path in tree):
        return None
    code = {path for path in change.paths if reader_of(path)}
    if not code:
        return frozenset()
    try:
        old, new = map(graph_of, trees)
    except TooLarge:
        return None
    if not all(old.is_tested(path) or new.is_tested(path) for path in code):
        return None
    if _may_load_unseen(old, code) or _may_load_unseen(new, code):
        return None
    return (_reaching(old, code) | _reaching(new, code)).intersection(new.tests)


def _is_plain(path: str, tree: Tree) -> bool:
    """Code whose effects follow its imports, or prose that nothing uses."""
    if reader := reader_of(path):
        return reader.is_traceable(path, tree)
    if not is_prose(path) or path.startswith(".raebyes/") or is_yardstick(path, tree):
        return False
    return not any(each.may_read(path, tree) for each in READERS.values())


def _only_tests(graph: Graph, paths: Set[str]) -> bool:
    return all(graph.files[path].role is Role.TESTS for path in graph.files.keys() & paths)


def _may_load_unseen(graph: Graph, changed: Set[str]) -> bool:
    """Whether the change may run by a way that is no edge."""
    named = {path for links in graph.files.values() for path in links.names}
    leading = {path for path in graph.upstream(changed) if graph.files[path].role is not Role.TESTS}
    # As with a framework's settings: something outside the tree reads the name, and imports the file.
    if any(not graph.is_tested(path) for path in leading & named):
        return True
    loaders = (links for path, links in graph.files.items() if path in named or graph.is_tested(path))
    starts = tuple({start for links in loaders for start in links.guesses})
    return any(path.startswith(starts) for path in leading)


def _reaching(graph: Graph, changed: Set[str]) -> frozenset[str]:
    spawning = [path for path, links in graph.files.items() if links.spawns]
    return graph.tests_reaching([*changed, *([] if _only_tests(graph, changed) else spawning)])
